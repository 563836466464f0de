// How a Peer finds that the other end has gone.
#include "core/peer.hpp"
#include "core/silence_causes.hpp"

namespace uet::core {

void Peer::watch(Time now) noexcept {
  const bool waits = is_awaited();
  if (!waits && std::ranges::none_of(in_, [&](const InFlow& flow) { return flow.is_overdue(now); }))
    return vigil_.rest();

  switch (vigil_.advance(now, !waits, [&](Duration within) { return was_refused(within); })) {
    case Vigil::Finding::kNothing:
      break;
    case Vigil::Finding::kLongSilence: {
      const ses::Status cause = cause_of_silence(context_, address_, vigil_.silence(now));
      context_.services.sink->warn(address_, cause == ses::Status::kPeerTimeout
                                                 ? "operations have waited 5 s for an answer"
                                                 : ses::cause_of(cause));
      break;
    }
    case Vigil::Finding::kAskAgain:
      // RUDI asks often enough by itself.
      if (out_) out_->send_keep_alives(true, now);
      for (InFlow& flow : in_) flow.send_keep_alives(now);
      break;
    case Vigil::Finding::kGone:
      fail(ses::Status::kPeerGone, now);
      closing_.clear();
      vigil_.rest();
      break;
  }
}

/// A peer that has never been heard may only be late. With a key, nothing unauthenticated may end a connection.
bool Peer::was_refused(Duration within) noexcept {
  if (context_.config.security.keys || !(heard_ || context_.introductions.has_met(address_))) return false;
  return std::ranges::any_of(context_.out.sink().refusals(address_), [&](const net::Refusal& refusal) {
    return refusal.cause == net::Refusal::Cause::kClosedPort && refusal.age < within && has_sent(refusal.quote);
  });
}

bool Peer::has_sent(Bytes quote) noexcept {
  using wire::ForwardHeader;
  const auto header = *wire::View<ForwardHeader>::parse(quote);
  if (header[ForwardHeader::kType] == wire::PdsType::kRudiRequest) {
    return rudi_ && rudi_->has_in_flight((*wire::View<wire::Rudi>::parse(quote))[wire::Rudi::kPacketId]);
  }
  const pds::Target* target = find_target(header[ForwardHeader::kSourcePdc]).target;
  if (target != nullptr) return target->link().remote == header[ForwardHeader::kDestinationPdc];
  return out_ && out_->has_sent(header);
}

}  // namespace uet::core
