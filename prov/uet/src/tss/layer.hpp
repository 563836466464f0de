#pragma once

#include <boost/container/static_vector.hpp>
#include <optional>

#include "tss/complaints.hpp"
#include "wire/extensions.hpp"

namespace uet::tss {

/// What surrounds a layer. All of it outlives the layer.
struct Surroundings {
  net::Address local;
  net::PacketSink& network;
  const Time& now;
  Counters& counters;
  Complaints& complaints;
};

/// Protects the packets that the core sends, and checks those that arrive before the core sees them.
class Layer : public net::PacketSink {
 public:
  Layer(const Surroundings& around, std::size_t overhead) noexcept : around_{around}, overhead_{overhead} {}

  /// The packet without its protection, if it is for the core. It is valid until the next call.
  virtual std::optional<net::Packet> receive(const net::Packet& packet) = 0;
  Time deadline() const noexcept { return deadline_; }
  virtual void advance() {}
  /// Whether packets wait in it that it may yet send.
  virtual bool holds_packets() const noexcept { return false; }
  /// Drops those that are still there at `time`.
  virtual void hold_until(Time /*time*/) noexcept {}

  std::size_t max_packet_size(const net::Address& destination) noexcept final {
    return std::clamp(around_.network.max_packet_size(destination), overhead_, wire::kMaxPacketSize) - overhead_;
  }
  net::Refusals refusals(const net::Address& destination) noexcept final {
    return around_.network.refusals(destination);
  }
  unsigned entropy_count() const noexcept final { return around_.network.entropy_count(); }
  bool sprays_each_packet() const noexcept final { return around_.network.sprays_each_packet(); }

 protected:
  const Surroundings& around() const noexcept { return around_; }
  void set_deadline(Time deadline) noexcept { deadline_ = deadline; }

  /// Sends what `protect(pieces, room)` makes of each packet. The burst stays whole unless it has outgrown the limit.
  void forward(const net::Burst& burst, auto protect) {
    boost::container::static_vector<iovec, net::kMaxBurstPackets> packets;
    net::Burst out = burst;
    out.size = 0;
    const auto flush = [&] {
      out.packet_size = packets.front().iov_len;
      out.pieces = {packets.data(), packets.size()};
      around_.network.send(out);
      packets.clear();
      out.size = 0;
    };
    net::for_each_packet(burst, [&](std::span<const iovec> pieces) {
      const std::size_t size = net::size_of(pieces) + overhead_;
      if (out.size + size > room_.size()) flush();
      const MutableBytes room = std::span{room_}.subspan(out.size, size);
      protect(pieces, room);
      packets.push_back({room.data(), size});
      out.size += size;
    });
    flush();
  }

 private:
  Surroundings around_;
  std::size_t overhead_;
  Time deadline_ = kNever;
  std::array<std::byte, net::kMaxBurstBytes> room_;
};

/// Copies the pieces to `out`, one after another.
inline void gather(std::span<const iovec> pieces, std::byte* out) noexcept {
  for (const iovec& piece : pieces)
    out = std::copy_n(static_cast<const std::byte*>(piece.iov_base), piece.iov_len, out);
}

}  // namespace uet::tss
