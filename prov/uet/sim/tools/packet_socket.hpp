#pragma once

#include <functional>

#include "net/xdp/mapping.hpp"
#include "sim/bridge.hpp"
#include "util/file_descriptor.hpp"

namespace uet::sim {

/// Whole Ethernet frames, from and to some interfaces. They arrive in a ring with the time of their arrival, so
/// reading them takes no system call, and being late to read them does not make them a burst.
class PacketSocket {
 public:
  static constexpr std::size_t kBatch = 64;
  using Receiver = std::function<void(std::size_t port, EthernetFrame, Time arrival)>;

  /// Throws std::system_error.
  explicit PacketSocket(const std::vector<std::string>& interfaces);

  int fd() const noexcept { return socket_.get(); }
  /// Hands over up to kBatch frames, and returns how many it read.
  std::size_t receive(const Receiver& receiver);
  /// What an interface refuses is lost.
  void send(std::span<const Bridge::Departure> departures);

  /// Frames that found the ring full since the last call.
  std::uint64_t take_overruns() const noexcept;

 private:
  std::size_t join(const std::string& interface);
  void map_ring(std::size_t mtu);

  FileDescriptor socket_;
  std::vector<int> indexes_;
  HashMap<int, std::size_t> port_of_;
  std::optional<net::xdp::Mapping> ring_;
  std::size_t slot_size_ = 0;
  std::size_t slots_per_block_ = 0;
  std::size_t next_slot_ = 0;
  bool warned_of_size_ = false;
};

}  // namespace uet::sim
