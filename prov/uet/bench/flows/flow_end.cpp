#include "bench/flows/flow_end.hpp"

#include <utility>

namespace uet::bench::flows {
namespace {

/// Keeps one stream from holding up the others of its process.
constexpr int kMessagesPerStep = 8;

}  // namespace

bool FlowEnd::greet() {
  if (!has_greeted_)
    has_greeted_ = side_ == kSender ? link_->try_send(Message::kMark) : link_->try_receive().has_value();
  return has_greeted_ && link_->try_drain();
}

bool FlowEnd::step(Time origin, bool commands_have_ended) {
  if (has_ended_) return link_->try_drain();
  const Duration now = std::chrono::steady_clock::now() - origin;
  if (now < flow_.start) return false;
  if (side_ == kReceiver) {
    flow_.is_ping_pong ? answer() : receive_stream(now);
  } else if (answer_is_due_) {
    take_answer(now);
  } else if (is_over(now, commands_have_ended)) {
    has_ended_ = link_->try_send(Message::kMark);
  } else {
    flow_.is_ping_pong ? ping(now) : send_stream();
  }
  return false;
}

bool FlowEnd::is_over(Duration now, bool commands_have_ended) const noexcept {
  // However late this process runs, every flow has a message to report on.
  if (sent_ == 0) return false;
  if (!flow_.messages && !flow_.length) return commands_have_ended;
  return sent_ == flow_.messages || (flow_.length && now >= flow_.start + *flow_.length);
}

void FlowEnd::send_stream() {
  for (int count = 0; count < kMessagesPerStep && sent_ != flow_.messages; ++count) {
    if (!link_->try_send(Message::kData)) return;
    ++sent_;
  }
}

void FlowEnd::receive_stream(Duration now) {
  for (int count = 0; count < kMessagesPerStep && !has_ended_; ++count) {
    const auto message = link_->try_receive();
    if (!message) return;
    has_ended_ = message == Message::kMark;
    if (!has_ended_) arrivals_.push_back({now});
  }
}

void FlowEnd::ping(Duration now) {
  if (!arrivals_.empty() && now < arrivals_.back().time + flow_.gap) return;
  if (!ping_time_) ping_time_ = now;
  answer_is_due_ = link_->try_send(Message::kData);
  if (answer_is_due_) ++sent_;
}

void FlowEnd::take_answer(Duration now) {
  if (!link_->try_receive()) return;
  arrivals_.push_back({now, now - std::exchange(ping_time_, std::nullopt).value_or(now)});
  answer_is_due_ = false;
}

void FlowEnd::answer() {
  if (!answer_is_due_) {
    const auto message = link_->try_receive();
    has_ended_ = message == Message::kMark;
    answer_is_due_ = message == Message::kData;
  }
  if (answer_is_due_) answer_is_due_ = !link_->try_send(Message::kData);
}

}  // namespace uet::bench::flows
