#pragma once

#include <boost/container/static_vector.hpp>

#include "pds/allowances.hpp"
#include "pds/silence_budget.hpp"
#include "pds/tally.hpp"
#include "wire/pds.hpp"

namespace uet::pds {

/// RUD takes packets in any order. ROD takes only the next one, so its packets keep to one path.
enum class Mode : std::uint8_t { kRud, kRod };

/// The two ends of a PDC, as its packets name them.
struct Link {
  net::Address peer;
  wire::PdcId local{};
  wire::PdcId remote{};

  template <class Layout>
  wire::Builder<Layout> header(wire::PdsType type, wire::Psn psn) const noexcept {
    return wire::Builder<Layout>{}
        .set(Layout::kType, type)
        .set(Layout::kPsn, psn)
        .set(Layout::kSourcePdc, local)
        .set(Layout::kDestinationPdc, remote);
  }
  wire::Builder<wire::Control> control(wire::ControlType type, wire::Psn psn) const noexcept {
    return header<wire::Control>(wire::PdsType::kControl, psn).set(wire::Control::kControlType, type);
  }
};

/// Hands an endpoint's packets to the network: control packets one by one, and requests in bursts.
class Transmitter {
 public:
  static constexpr std::size_t kMaxHeaderSize = 72;
  static constexpr std::size_t kMaxBodyPieces = 4;

  /// The sink adds `packet_overhead` bytes to each packet.
  Transmitter(net::PacketSink& sink, std::uint16_t listening_port, std::size_t packet_overhead, Counters& counters)
      : sink_{sink}, listening_port_{listening_port}, packet_overhead_{packet_overhead}, counters_{counters} {}

  Counters& counters() const noexcept { return counters_; }
  net::PacketSink& sink() const noexcept { return sink_; }
  Allowances& allowances() noexcept { return allowances_; }
  SilenceBudget& silence_budget() noexcept { return silence_budget_; }
  std::uint16_t listening_port() const noexcept { return listening_port_; }

  /// Each call gives the next path, so that a dead one cannot swallow every reply.
  net::Entropy rotate_entropy() noexcept { return static_cast<net::Entropy>(rotation_++ % sink_.entropy_count()); }
  /// For a question that is repeated. A peer without the PDC can only answer to the source port, so every other
  /// attempt leaves from the one where we listen.
  net::Entropy query_entropy(unsigned attempt) noexcept {
    return attempt % 2 == 1 ? net::Entropy::kListeningPort : rotate_entropy();
  }
  void send_control(const net::Address& to, net::Entropy entropy, Bytes header, Bytes body = {},
                    net::TrafficClass traffic_class = net::TrafficClass::kControl) noexcept;
  void send_nack(const Link& link, wire::NackCode code, wire::Psn psn, bool retransmitted,
                 wire::Psn expected = {}) noexcept;

  /// Starts a burst of at most `limit` bytes, after sending the one before. `tally` must last until it is sent.
  /// A limit of several times net::kMaxBurstBytes makes it a volley: that many bursts on one path.
  void begin_burst(const net::Address& to, net::Entropy entropy, std::size_t limit, Tally* tally = nullptr) noexcept;
  /// Whether a burst is under way that a packet of `size` bytes can join.
  bool burst_takes(std::size_t size) const noexcept;
  /// Whether it can take another like those that it has.
  bool burst_is_open() const noexcept { return burst_takes(burst_.packet_size); }
  /// The same, unless that would begin the next burst of a volley.
  bool burst_is_partial() const noexcept {
    return burst_is_open() && packets_.size() % packets_per_burst(burst_.packet_size) != 0;
  }
  /// How many more it can take that are like the last one.
  std::size_t burst_room() const noexcept;
  net::Entropy burst_entropy() const noexcept { return burst_.entropy; }
  /// Starts a packet of `size` bytes, and returns the room for its header. `paddable` if its header gives its length.
  MutableBytes add_packet(std::size_t size, std::size_t header_size, bool paddable) noexcept;
  /// Says whether the bytes of that packet stay as they are. Without this, they may not.
  void set_steady(bool steady) noexcept { burst_.is_steady = steady && (packets_.size() == 1 || burst_.is_steady); }
  Bytes last_header() const noexcept { return headers_[packets_.size() - 1]; }
  /// Adds `count` packets like the last one, whose bodies lie end to end in `bodies`. `renumber` edits each header.
  void repeat_packet(std::size_t count, Bytes bodies, auto renumber) noexcept {
    const std::size_t size = burst_.packet_size;
    const std::size_t body_size = bodies.size() / count;
    const std::size_t first = packets_.size();
    const auto model = headers_[first - 1];
    std::size_t piece = pieces_.size();
    packets_.resize(first + count, boost::container::default_init);
    pieces_.resize(piece + 2 * count, boost::container::default_init);
    burst_.size += count * size;
    for (std::size_t added = 0; added < count; ++added) {
      const MutableBytes header = std::span{headers_[first + added] = model}.first(size - body_size);
      renumber(header);
      packets_[first + added] = {size, piece};
      pieces_[piece++] = net::to_iovec(header);
      pieces_[piece++] = net::to_iovec(bodies.subspan(added * body_size, body_size));
    }
  }
  /// Continues that packet. The bytes must last until the burst is sent.
  void add_piece(Bytes piece) noexcept;
  void add_zeros(std::size_t size) noexcept;
  void flush() noexcept;

 private:
  struct Entry {
    std::size_t size;
    std::size_t first_piece;
  };
  static constexpr std::size_t kMaxPackets = net::kMaxVolleyBursts * net::kMaxBurstPackets;
  /// A header, the body, and the opening trailer or padding.
  static constexpr std::size_t kMaxPieces = kMaxPackets * (kMaxBodyPieces + 2);
  using Pieces = boost::container::static_vector<iovec, kMaxPieces>;

  std::size_t packets_per_burst(std::size_t packet_size) const noexcept {
    return std::min(net::kMaxBurstPackets, net::kMaxBurstBytes / (packet_size + packet_overhead_));
  }
  bool fits_one_burst(std::size_t packets, std::size_t size) const noexcept {
    return packets <= net::kMaxBurstPackets && size + packets * packet_overhead_ <= net::kMaxBurstBytes;
  }
  void pad_into(Pieces& padded) const noexcept;
  void send(const net::Burst& burst, std::size_t packets) noexcept;
  void send_as_volley(const net::Burst& whole) noexcept;

  net::PacketSink& sink_;
  std::uint16_t listening_port_;
  std::size_t packet_overhead_;
  Counters& counters_;
  Allowances allowances_;
  SilenceBudget silence_budget_;
  unsigned rotation_ = 0;

  net::Burst burst_;
  Tally* burst_tally_ = nullptr;
  std::size_t limit_ = 0;
  std::size_t volley_length_ = 1;
  std::size_t largest_packet_size_ = 0;  ///< That the burst can be padded to.
  boost::container::static_vector<Entry, kMaxPackets> packets_;
  Pieces pieces_;
  std::array<std::array<std::byte, kMaxHeaderSize>, kMaxPackets> headers_;
};

}  // namespace uet::pds
