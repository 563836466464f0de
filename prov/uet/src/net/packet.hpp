// The packet interface: all that the protocol knows of the network.
#pragma once

#include <sys/uio.h>

#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <span>

#include "net/address.hpp"
#include "util/bytes.hpp"
#include "util/time.hpp"

namespace uet::net {

/// Picks a source port, and so a path. Packets with equal values arrive in order.
enum class Entropy : std::uint8_t {
  kListeningPort = 0,  ///< The one source port at which replies are heard.
  kQuickest = 1,       ///< The cheapest for a run of packets to one peer.
};

enum class TrafficClass : std::uint8_t { kData, kControl };

/// Where a switch cut a packet down to its headers, if one did.
enum class Trim : std::uint8_t { kNone, kInFabric, kLastHop };

/// One received UDP payload. It is valid only during the call that hands it over.
struct Packet {
  Address source;  ///< Its port is the sender's entropy, not its name.
  Bytes bytes;
  bool congestion_experienced = false;
  /// The bytes of a trimmed packet are the start of the original, and no checksum covers them.
  Trim trim = Trim::kNone;
  /// How long ago it reached this host. That time says nothing of the network.
  Duration waited{};
};

inline constexpr std::size_t kMaxBurstPackets = 64;
/// UDP allows a little more. But a send that comes to 64 KiB with its headers is segmented in software, at half the
/// speed.
inline constexpr std::size_t kMaxBurstBytes = 65'440;

/// Bursts that take one path may share a system call.
inline constexpr std::size_t kMaxVolleyBursts = 4;

/// Packets that leave together. Each is `packet_size` long, but the last may be shorter, and no piece spans two.
struct Burst {
  Address destination;
  Entropy entropy{};
  TrafficClass traffic_class = TrafficClass::kData;
  std::size_t packet_size = 0;
  std::size_t size = 0;
  std::span<const iovec> pieces;
  /// Its bytes are the same however often they are read.
  bool is_steady = false;
};

inline iovec to_iovec(Bytes bytes) noexcept { return {const_cast<std::byte*>(bytes.data()), bytes.size()}; }

inline std::size_t size_of(std::span<const iovec> pieces) noexcept {
  std::size_t size = 0;
  for (const iovec& piece : pieces) size += piece.iov_len;
  return size;
}

/// Calls `visit` with the pieces of each packet.
void for_each_packet(const Burst& burst, auto visit) {
  for (std::span<const iovec> rest = burst.pieces; !rest.empty();) {
    std::size_t count = 0;
    for (std::size_t size = 0; size < burst.packet_size && count < rest.size(); ++count) size += rest[count].iov_len;
    visit(rest.first(count));
    rest = rest.subspan(count);
  }
}

/// The network's word, most often an ICMP error, that a packet of ours did not arrive. Anyone can forge it.
struct Refusal {
  enum class Cause : std::uint8_t { kClosedPort, kNoWay };

  Cause cause = Cause::kNoWay;
  Duration age{};
  /// How the packet began, with zeros for what was not quoted.
  std::array<std::byte, 12> quote{};
};
using Refusals = boost::container::static_vector<Refusal, 4>;

class PacketSink {
 public:
  virtual ~PacketSink() = default;

  /// Is done with the bytes on return. What cannot be sent is lost, like any other packet.
  virtual void send(const Burst& burst) noexcept = 0;
  /// Up to kMaxVolleyBursts, which differ only in their bytes.
  virtual void send_volley(std::span<const Burst> bursts) noexcept {
    for (const Burst& burst : bursts) send(burst);
  }
  /// The largest UDP payload that the route to `destination` carries.
  virtual std::size_t max_packet_size(const Address& destination) noexcept = 0;
  /// The latest for packets to `destination`. Asking costs system calls.
  virtual Refusals refusals(const Address& destination) noexcept = 0;
  /// Entropy values run from 0 to one less than this.
  virtual unsigned entropy_count() const noexcept = 0;
  /// Whether packets cost the same one by one as in bursts, so that each should take a path of its own.
  virtual bool sprays_each_packet() const noexcept = 0;
};

}  // namespace uet::net
