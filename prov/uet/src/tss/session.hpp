#pragma once

#include "tss/cipher.hpp"
#include "tss/greeting.hpp"
#include "tss/replay_window.hpp"
#include "tss/timing.hpp"
#include "util/counters.hpp"

namespace uet::tss {

/// What two endpoints have agreed on in one exchange of greetings: a series of keys for each direction.
/// The salt that we drew for it is in no other session, and it alone counts its packets, so no nonce comes twice.
class Session {
 public:
  /// What one end has told the other.
  struct End {
    wire::SessionId id;
    Salt salt;
    std::uint32_t rekey_packets;
  };
  struct Terms {
    Key key;
    net::Address peer;
    bool we_opened;
    End ours;
    End theirs;
    /// No later than the peer began to count epochs.
    Time asked;
  };
  enum class Verdict : std::uint8_t { kAuthentic, kReplayed, kForged };

  Session(Terms terms, Counters& counters, Time now)
      : terms_{std::move(terms)}, counters_{counters}, began_{now}, last_heard_{now}, last_sent_{now} {}

  const Terms& terms() const noexcept { return terms_; }

  /// `packet` has exactly the room for `pieces` and the overhead.
  void seal(std::span<const iovec> pieces, MutableBytes packet, Time now);
  /// `plain` is as long as the ciphertext.
  Verdict open(Bytes packet, MutableBytes plain, Time now);
  /// Decrypts the start of a trimmed packet, which cannot be authenticated, and so changes nothing.
  /// False if it cannot be a new one.
  [[nodiscard]] bool peek(Bytes packet, MutableBytes plain, Time now);

  /// Whether the peer has shown that it is there, and that its greeting was no recording.
  bool confirmed() const noexcept { return terms_.we_opened || !window_.empty(); }
  bool can_send(Time now) const noexcept { return now - last_heard_ < kLongestSilence && !is_too_old(now); }
  bool has_expired(Time now) const noexcept {
    return now - std::max(last_heard_, last_sent_) >= kIdleSessionLifetime || is_too_old(now);
  }

  void expect_answer(Time now) noexcept { expecting_since_ = std::min(expecting_since_, now); }
  /// Whether the peer may have lost the session, by a restart for instance.
  bool is_in_doubt(Time now) const noexcept { return expecting_since_ <= now - kSuspiciousSilence; }

  void mark_outdated() noexcept { outdated_ = true; }
  /// Whether it should give way to a new one. It works until then.
  bool is_outdated(Time now) const noexcept { return outdated_ || now - began_ >= kRenewalAge; }

 private:
  /// The key for one run of `rekey_packets` counters.
  struct Generation {
    std::uint64_t number;
    Cipher cipher;
  };

  bool is_too_old(Time now) const noexcept { return now - began_ >= 2 * kRenewalAge; }
  bool is_new(const wire::View<wire::Tss>& header, Time now) const noexcept;
  Generation derive(bool for_sending, std::uint64_t number) const;
  bool with_receiving_cipher(std::uint64_t counter, auto authenticates);

  Terms terms_;
  Counters& counters_;
  Time began_;
  Time last_heard_;
  Time last_sent_;
  Time expecting_since_ = kNever;
  bool outdated_ = false;

  /// Its 48 bits outlast a session at 39 billion packets a second.
  std::uint64_t next_counter_ = 0;
  std::optional<Generation> sending_;
  /// By parity, since the packets of two generations mix on their way.
  std::array<std::optional<Generation>, 2> receiving_;
  ReplayWindow window_;
};

}  // namespace uet::tss
