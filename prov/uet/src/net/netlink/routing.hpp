#pragma once

#include <memory>
#include <optional>

#include "net/address.hpp"

struct nl_msg;
struct nl_sock;
struct nlmsghdr;  // NOLINT(readability-identifier-naming)

namespace uet::net {

using MacAddress = std::array<std::uint8_t, 6>;

/// What a frame needs to leave an Ethernet interface.
struct Hop {
  friend bool operator==(const Hop&, const Hop&) = default;

  MacAddress next{};
  MacAddress own{};
  std::size_t mtu = 0;
};

/// Rules may route by either address.
struct IpPair {
  friend bool operator==(const IpPair&, const IpPair&) = default;
  std::size_t hash() const noexcept { return hash_words(Address{source}.hash(), Address{destination}.hash()); }

  Ip source;
  Ip destination;
};

struct Route {
  /// The gateway, or else the destination.
  Ip neighbour;
  /// Unless it is the link's.
  std::optional<std::size_t> mtu;
};

/// The kernel's routes through one interface, and a copy of that interface's state and neighbours.
/// Calls wait for the kernel, are not thread-safe, and throw if they fail.
class Routing {
 public:
  explicit Routing(unsigned interface_index);

  bool is_ethernet() const noexcept { return link_.is_ethernet; }
  std::size_t mtu() const noexcept { return link_.mtu; }

  /// Readable when there are changes to follow.
  int fd() const noexcept;
  /// Brings the copy up to date. True if routes may have changed.
  bool follow_changes();

  /// Nothing unless packets would leave by this interface as they are.
  std::optional<Route> find_route(const IpPair& pair);
  /// Nothing while the link is down or the neighbour is not resolved.
  std::optional<Hop> hop_for(const Route& route) const noexcept;
  /// The kernel checks an old neighbour entry only when it uses that itself. This has it check now.
  void confirm_if_stale(const Ip& neighbour);

 private:
  using Socket = std::unique_ptr<nl_sock, void (*)(nl_sock*)>;
  struct Link {
    bool is_ethernet = false;
    bool carrying = false;
    MacAddress address{};
    std::size_t mtu = 0;
  };
  struct Neighbour {
    MacAddress address;
    bool stale;
  };

  void copy_all();
  /// True if routes may have changed.
  bool absorb(nlmsghdr& message);
  void absorb_link(nlmsghdr& message);
  void absorb_neighbour(nlmsghdr& message);
  void ask(nl_msg* request, auto visit_answer);

  int index_;
  Socket requests_;
  Socket events_;
  Link link_;
  HashMap<Address, Neighbour> neighbours_;
  bool missed_events_ = false;
};

}  // namespace uet::net
