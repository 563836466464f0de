#include "pds/transmitter.hpp"

#include "wire/extensions.hpp"

namespace uet::pds {
namespace {

constexpr std::array<std::byte, wire::kMaxPacketSize> kPadding{};

}  // namespace

void Transmitter::send_control(const net::Address& to, net::Entropy entropy, Bytes header, Bytes body,
                               net::TrafficClass traffic_class) noexcept {
  const std::array pieces{net::to_iovec(header), net::to_iovec(body)};
  const std::size_t size = header.size() + body.size();
  send({.destination = to,
        .entropy = entropy,
        .traffic_class = traffic_class,
        .packet_size = size,
        .size = size,
        .pieces = std::span{pieces}.first(body.empty() ? 1 : 2)},
       1);
}

void Transmitter::send_nack(const Link& link, wire::NackCode code, wire::Psn psn, bool retransmitted,
                            wire::Psn expected) noexcept {
  using wire::Nack;
  ++counters_.nacks_sent;
  auto nack = link.header<Nack>(wire::PdsType::kNack, psn);
  nack.set(Nack::kCode, code).set(Nack::kRetransmitted, retransmitted).set(Nack::kPayload, expected.value());
  send_control(link.peer, rotate_entropy(), nack.bytes());
}

void Transmitter::begin_burst(const net::Address& to, net::Entropy entropy, std::size_t limit, Tally* tally) noexcept {
  flush();
  burst_ = {.destination = to, .entropy = entropy};
  burst_tally_ = tally;
  volley_length_ = std::clamp<std::size_t>(limit / net::kMaxBurstBytes, 1, net::kMaxVolleyBursts);
  limit_ = std::min(limit, volley_length_ * net::kMaxBurstBytes);
  largest_packet_size_ = wire::kMaxPacketSize;
}

bool Transmitter::burst_takes(std::size_t size) const noexcept {
  if (packets_.empty() || limit_ == 0) return false;
  const std::size_t packet_size = std::max(size, burst_.packet_size);
  const std::size_t padded = packets_.size() * packet_size;
  // The last packet may be a short one, for which a burst that is otherwise full has room.
  const std::size_t in_earlier_bursts = volley_length_ > 1 ? (volley_length_ - 1) * packets_per_burst(packet_size) : 0;
  const std::size_t in_last_burst = packets_.size() - std::min(packets_.size(), in_earlier_bursts);
  if (!fits_one_burst(in_last_burst + 1, in_last_burst * packet_size + size)) return false;
  // Padding saves system calls and costs bandwidth, so it may be a third of the burst at most.
  return packet_size <= largest_packet_size_ && padded + size <= limit_ && 3 * (padded - burst_.size) <= padded + size;
}

std::size_t Transmitter::burst_room() const noexcept {
  if (packets_.back().size != burst_.packet_size) return 0;
  const std::size_t most =
      std::min(limit_ / burst_.packet_size, volley_length_ * packets_per_burst(burst_.packet_size));
  return most - std::min(most, packets_.size());
}

MutableBytes Transmitter::add_packet(std::size_t size, std::size_t header_size, bool paddable) noexcept {
  const MutableBytes header = std::span{headers_[packets_.size()]}.first(header_size);
  packets_.push_back({size, pieces_.size()});
  add_piece(header);
  burst_.packet_size = std::max(size, burst_.packet_size);
  burst_.size += size;
  if (!paddable) largest_packet_size_ = std::min(size, largest_packet_size_);
  return header;
}

void Transmitter::add_piece(Bytes piece) noexcept { pieces_.push_back(net::to_iovec(piece)); }

void Transmitter::add_zeros(std::size_t size) noexcept { add_piece(std::span{kPadding}.first(size)); }

void Transmitter::flush() noexcept {
  if (packets_.empty()) return;
  Pieces padded;
  const std::size_t size = (packets_.size() - 1) * burst_.packet_size + packets_.back().size;
  if (size != burst_.size) pad_into(padded);
  const Pieces& pieces = padded.empty() ? pieces_ : padded;
  burst_.size = size;
  burst_.pieces = {pieces.data(), pieces.size()};
  send(burst_, packets_.size());
  if (burst_tally_ != nullptr) burst_tally_->on_burst(burst_, packets_.size());
  packets_.clear();
  pieces_.clear();
}

void Transmitter::pad_into(Pieces& padded) const noexcept {
  std::size_t next = 1;
  for (std::size_t i = 0; i < pieces_.size(); ++i) {
    if (next < packets_.size() && packets_[next].first_piece == i) {
      const std::size_t missing = burst_.packet_size - packets_[next - 1].size;
      if (missing > 0) padded.push_back(net::to_iovec(std::span{kPadding}.first(missing)));
      ++next;
    }
    padded.push_back(pieces_[i]);
  }
}

void Transmitter::send(const net::Burst& burst, std::size_t packets) noexcept {
  if (!allowances_.spend(burst, packets)) [[unlikely]] {
    counters_.tx_withheld += packets;
    return;
  }
  counters_.tx_packets += packets;
  counters_.tx_bytes += burst.size;
  if (packets > 1 && !fits_one_burst(packets, burst.size)) return send_as_volley(burst);
  ++counters_.tx_bursts;
  sink_.send(burst);
}

void Transmitter::send_as_volley(const net::Burst& whole) noexcept {
  boost::container::static_vector<net::Burst, net::kMaxVolleyBursts> bursts;
  net::Burst rest = whole;
  const std::size_t full_size = packets_per_burst(whole.packet_size) * whole.packet_size;
  while (!fits_one_burst((rest.size + whole.packet_size - 1) / whole.packet_size, rest.size)) {
    net::Burst& burst = bursts.emplace_back(rest);
    std::size_t count = 0;
    for (burst.size = 0; burst.size < full_size; ++count) burst.size += rest.pieces[count].iov_len;
    burst.pieces = rest.pieces.first(count);
    rest.pieces = rest.pieces.subspan(count);
    rest.size -= full_size;
  }
  bursts.push_back(rest);
  counters_.tx_bursts += bursts.size();
  sink_.send_volley({bursts.data(), bursts.size()});
}

}  // namespace uet::pds
