#include "tss/session.hpp"

namespace uet::tss {

using wire::Tss;

void Session::seal(std::span<const iovec> pieces, MutableBytes packet, Time now) {
  const std::uint64_t counter = next_counter_++;
  const std::uint64_t number = counter / terms_.ours.rekey_packets;
  if (!sending_ || sending_->number != number) {
    sending_ = derive(true, number);
    if (number > 0) ++counters_.tss_rekeys;
  }
  // Threads read the clock before they take their turns, so it can seem to step back.
  last_sent_ = std::max(last_sent_, now);
  wire::Builder<Tss>{}
      .set(Tss::kType, wire::PdsType::kTss)
      .set(Tss::kHasSource, true)
      .set(Tss::kKeyId, terms_.key.id())
      .set(Tss::kSession, terms_.theirs.id)
      .set(Tss::kEpoch, static_cast<std::uint16_t>((last_sent_ - began_) / kEpochLength))
      .set(Tss::kCounter, counter)
      .write(packet);
  sending_->cipher.seal(pieces, packet);
}

/// A key is kept only once a packet has authenticated under it, so forgeries cannot push out the one in use.
bool Session::with_receiving_cipher(std::uint64_t counter, auto authenticates) {
  const std::uint64_t number = counter / terms_.theirs.rekey_packets;
  std::optional<Generation>& kept = receiving_[number % receiving_.size()];
  if (kept && kept->number == number) return authenticates(kept->cipher);
  Generation derived = derive(false, number);
  if (!authenticates(derived.cipher)) return false;
  if (!kept || kept->number < number) kept = std::move(derived);
  return true;
}

Session::Verdict Session::open(Bytes packet, MutableBytes plain, Time now) {
  const auto header = *wire::View<Tss>::parse(packet);
  if (!is_new(header, now)) return Verdict::kReplayed;
  const std::uint64_t counter = header[Tss::kCounter];
  if (!with_receiving_cipher(counter, [&](Cipher& cipher) { return cipher.open(packet, plain); })) {
    return Verdict::kForged;
  }
  window_.add(counter);
  last_heard_ = now;
  expecting_since_ = kNever;
  return Verdict::kAuthentic;
}

bool Session::peek(Bytes packet, MutableBytes plain, Time now) {
  const auto header = *wire::View<Tss>::parse(packet);
  if (!is_new(header, now)) return false;
  with_receiving_cipher(header[Tss::kCounter], [&](Cipher& cipher) {
    cipher.peek(packet, plain);
    return false;
  });
  return true;
}

bool Session::is_new(const wire::View<Tss>& header, Time now) const noexcept {
  const Time earliest_sent = terms_.asked + header[Tss::kEpoch] * kEpochLength;
  return now - earliest_sent <= kOldestPacket && window_.is_new(header[Tss::kCounter]);
}

Session::Generation Session::derive(bool for_sending, std::uint64_t number) const {
  const Salt& opener = (terms_.we_opened ? terms_.ours : terms_.theirs).salt;
  const Salt& answerer = (terms_.we_opened ? terms_.theirs : terms_.ours).salt;
  std::array context{opener[0], opener[1], answerer[0], answerer[1], number};
  for (std::uint64_t& word : context) boost::endian::native_to_big_inplace(word);
  Cipher::Material material;
  terms_.key.derive(for_sending == terms_.we_opened ? "uet opener" : "uet answerer", std::as_bytes(std::span{context}),
                    material.bytes);
  return {number, Cipher{material}};
}

}  // namespace uet::tss
