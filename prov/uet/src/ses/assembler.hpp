#pragma once

#include "ses/intake.hpp"

namespace uet::ses {

/// Turns the packets of one flow back into messages. In an ordered flow each message begins only after the one
/// before it has; once it has begun, its packets are placed in whatever order they come.
class Assembler {
 public:
  Assembler(const net::Address& from, const MessageId& first, bool ordered, Intake& intake, Counters& counters);

  Sequence sequence_of(const Request& request) const noexcept { return widen(request.first.envelope.sequence, next_); }
  bool in_turn(Sequence sequence) const noexcept {
    return !ordered_ || sequence < next_ || (sequence == next_ && !behind_barrier_);
  }
  /// False if the first message that the request would begin has to wait at its sender.
  bool has_room_for(const Request& request) const noexcept;
  /// The request is in turn.
  void deliver(const Request& request, VerdictWriter& verdicts);
  /// Whether no message from `sequence` on, nor the one before it, has begun.
  bool is_short_of(Sequence sequence) const noexcept { return next_ < sequence; }
  bool has_half_messages() const noexcept { return !arriving_.empty(); }
  std::size_t half_messages() const noexcept { return arriving_.size(); }
  /// Ends the messages that are half here.
  void abandon(Status status);

 private:
  bool has_begun(Sequence sequence) const noexcept;
  Verdict deliver(const Fragment& fragment);
  Verdict begin(const Fragment& fragment, Sequence sequence);
  Verdict continue_with(Incoming& incoming, const Fragment& fragment);
  void forget_if_ended(const Incoming& incoming) noexcept;

  net::Address from_;
  std::uint32_t flow_;
  bool ordered_;
  bool behind_barrier_ = false;
  Sequence next_;
  Intake& intake_;
  Counters& counters_;
  HashMap<Sequence, Pool<Incoming>::Ptr> arriving_;
};

}  // namespace uet::ses
