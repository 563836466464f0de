// What a Peer may have of us until it has shown that it is at the address that it claims.
#include "core/peer.hpp"

namespace uet::core {
namespace {

constexpr unsigned kMostOpeningsOfStranger = 4;
/// What we may keep for a message or a held packet, besides its payload.
constexpr std::uint64_t kStatePerFragment = 512;

}  // namespace

void Peer::distrust(Time now) {
  context_.introductions.refund_all_if_unused();
  context_.out.allowances().impose(address_);
  stranger_ = Stranger{now, now};
}

bool Peer::stranger_may_open() const noexcept { return stranger_->openings < kMostOpeningsOfStranger; }

void Peer::on_stranger_heard(std::size_t packet_size, Time now) noexcept {
  context_.out.allowances().earn(address_, packet_size);
  if (now < stranger_->next_challenge) return;
  stranger_->next_challenge = now + pds::backoff(pds::kMinRetransmitTimeout, now - stranger_->first_heard);
  context_.introductions.challenge(address_);
}

bool Peer::admit_from_stranger(const ses::Request& request) noexcept {
  bool fetches = false;
  std::uint64_t cost = 0;
  std::optional<ses::Sequence> message = stranger_->last_message;
  request.for_each([&](const ses::Fragment& fragment) {
    fetches = fetches || fragment.envelope.fetches();
    cost += kStatePerFragment + fragment.payload.size();
    // Any packet of a message may make us find room for all of it.
    if (std::exchange(message, fragment.envelope.sequence) != fragment.envelope.sequence) {
      cost += std::min(fragment.envelope.payload_size(), ses::kMaxMessageSize);
    }
  });
  if (fetches || !context_.introductions.charge(cost)) return false;
  stranger_->charged += cost;
  stranger_->last_message = message;
  return true;
}

}  // namespace uet::core
