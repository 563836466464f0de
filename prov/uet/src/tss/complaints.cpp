#include "tss/complaints.hpp"

#include <algorithm>

#include "tss/crc_layer.hpp"
#include "tss/greeting.hpp"
#include "wire/extensions.hpp"

namespace uet::tss {
namespace {

struct Complaint {
  std::uint64_t Counters::* counter;
  std::string_view text;
};

constexpr Complaint complaint_of(Fault fault) noexcept {
  constexpr auto kMismatched = &Counters::rx_other_protection;
  switch (fault) {
    case Fault::kUnexpectedKey:
      return {kMismatched, "is refused: it has FI_UET_KEY_FILE set, and we do not"};
    case Fault::kUnexpectedCrc:
      return {kMismatched, "is refused: it has FI_UET_CRC on, and we do not"};
    case Fault::kMissingKey:
      return {kMismatched, "is refused: we have FI_UET_KEY_FILE set, and it sends without a key"};
    case Fault::kMissingCrc:
      return {kMismatched, "is refused: we have FI_UET_CRC on, and it does not"};
    case Fault::kOtherKey:
      return {kMismatched, "is refused: its key is not in our FI_UET_KEY_FILE"};
    case Fault::kOtherVersion:
      return {kMismatched, "is refused: it opens encrypted sessions by another version of the protocol"};
    case Fault::kBadCrc:
      return {&Counters::rx_bad_crcs, "sent a packet whose CRC is wrong: it was damaged, or FI_UET_CRC is off there"};
    case Fault::kBadTag:
      break;
  }
  return {&Counters::rx_unauthentic, "sent a packet that fails authentication: it was forged, damaged or readdressed"};
}

/// A source port is only entropy, so this prefers the port that the packet claims.
net::Address claimed_sender(const net::Packet& packet, const net::Address& local) noexcept {
  if (const auto greeting = Greeting::parse(packet.bytes)) return {packet.source.ip, greeting->listening_port};
  const std::size_t trailer_size = has_right_crc(packet, local) ? Settings::kCrcOverhead : 0;
  return {packet.source.ip, port_in_opening(packet.bytes, trailer_size).value_or(packet.source.port)};
}

}  // namespace

void Complaints::add(Fault fault, const net::Packet& packet) {
  const Complaint complaint = complaint_of(fault);
  ++(counters_.*complaint.counter);
  if (now_ >= period_end_) {
    period_end_ = now_ + kPeriod;
    made_.clear();
  }
  const std::size_t name = hash_words(net::Address{packet.source.ip}.hash(), fault);
  if (made_.size() == kMostInPeriod || std::ranges::contains(made_, name)) return;
  made_.push_back(name);
  warn_(claimed_sender(packet, local_), complaint.text);
}

std::optional<std::uint16_t> port_in_opening(Bytes packet, std::size_t trailer_size) noexcept {
  using wire::Opening;
  if (packet.size() < wire::Request::kSize + Opening::kSize + trailer_size) return std::nullopt;
  const auto header = *wire::View<wire::Request>::parse(packet);
  const auto opening = *wire::View<Opening>::parse(packet.last(Opening::kSize + trailer_size));
  const bool opens = is_pdc_request(header[wire::Request::kType]) && header[wire::Request::kSyn] &&
                     opening[Opening::kVersion] == wire::kExtensionVersion;
  return opens ? std::optional{opening[Opening::kListeningPort]} : std::nullopt;
}

}  // namespace uet::tss
