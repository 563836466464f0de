#pragma once

#include "test/fabric/host.hpp"

namespace uet::test {

/// A veth with an address, whose far end is a port of the test's bridge.
struct Cable {
  unsigned number;
  net::Ip ip;
  std::string device;
  std::string port;
  std::string mac;
};

/// AF_XDP never sees loopback. So each site can have a cable of its own, and routing rules send the packets between
/// their addresses over the bridge, though all are in the test's one namespace.
class Cables {
 public:
  enum class Datapaths : std::uint8_t { kXdp, kMixed };
  struct Tally {
    std::uint64_t sent = 0;
    std::uint64_t sent_by_xdp = 0;
  };

  static Cables& instance();

  void use(Datapaths datapaths) { datapaths_ = datapaths; }
  bool in_use() const { return datapaths_.has_value(); }
  /// For a new namespace.
  void forget() { cables_.clear(); }

  /// Its MTU is loopback's, up to 9000. It knows the others as permanent neighbours.
  Cable add(bool v4, unsigned queues = 1);
  /// When mixed, every other one does, and the IP versions differ in which is first.
  bool gets_xdp(const Cable& cable) const;
  /// Applies an nftables rule to the packets between cables.
  static void on_bridge(const std::string& rule);

  void count(const Tally& more);
  const Tally& tally() const { return tally_; }

 private:
  std::optional<Datapaths> datapaths_;
  std::vector<Cable> cables_;
  Tally tally_;
};

}  // namespace uet::test
