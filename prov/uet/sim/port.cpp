#include "sim/port.hpp"

namespace uet::sim {

using net::TrafficClasses;

PortCounters& PortCounters::operator+=(const PortCounters& other) noexcept {
  delivered += other.delivered;
  lost += other.lost;
  marked += other.marked;
  trimmed += other.trimmed;
  dropped += other.dropped;
  cut += other.cut;
  return *this;
}

void Port::Queue::push(FramePtr frame) {
  bytes += frame->size;
  frames.push_back(std::move(frame));
}

FramePtr Port::Queue::pop_first() noexcept {
  FramePtr frame = std::move(frames.front());
  frames.pop_front();
  bytes -= frame->size;
  return frame;
}

FramePtr Port::Queue::pop_last() noexcept {
  FramePtr frame = std::move(frames.back());
  frames.pop_back();
  bytes -= frame->size;
  return frame;
}

void Port::scale(double factor) noexcept {
  const auto apply = [&](auto& value) {
    value = std::max<std::uint64_t>(1, static_cast<std::uint64_t>(static_cast<double>(value) * factor));
  };
  apply(settings_.rate);
  apply(settings_.queue);
  if (!settings_.ecn) return;
  apply(settings_.ecn->from);
  apply(settings_.ecn->to);
}

void Port::enqueue(FramePtr frame, Time now) {
  transmit(now);
  has_priority(*frame) ? admit_priority(std::move(frame)) : admit_data(std::move(frame));
  transmit(now);
}

Time Port::deadline() const noexcept {
  return std::min(has_queued() ? free_at_ : kNever, cable_.frames.empty() ? kNever : cable_.frames.front()->arrival);
}

FramePtr Port::advance(Time now) {
  transmit(now);
  if (cable_.frames.empty() || cable_.frames.front()->arrival > now) return nullptr;
  FramePtr frame = cable_.pop_first();
  if (!frame->spared) ++counters_.delivered;
  return frame;
}

bool Port::has_priority(const Frame& frame) const noexcept {
  const TrafficClasses& classes = settings_.classes;
  const unsigned dscp = frame.traffic_class >> TrafficClasses::kDscpShift;
  return (dscp == classes.control && dscp != classes.data) || classes.trim_of(frame.traffic_class) != net::Trim::kNone;
}

void Port::admit_data(FramePtr frame) {
  // An empty queue takes a frame of any size, or a small one would block the link for good.
  if (data_.frames.empty() || data_.bytes + frame->size <= settings_.queue) return data_.push(std::move(frame));

  const bool last_makes_room = data_.bytes - data_.frames.back()->size + frame->size <= settings_.queue;
  if (!settings_.random_victim || !last_makes_room || !chance(0.5, *random_)) return trim_or_drop(std::move(frame));
  trim_or_drop(data_.pop_last());
  data_.push(std::move(frame));
}

void Port::admit_priority(FramePtr frame) {
  if (priority_.frames.empty() || priority_.bytes + frame->size <= 2 * settings_.queue) {
    priority_.push(std::move(frame));
  } else {
    ++counters_.dropped;
  }
}

void Port::trim_or_drop(FramePtr frame) {
  const TrafficClasses& classes = settings_.classes;
  if (!classes.trimming || frame->trimmed_size == 0 ||
      frame->traffic_class >> TrafficClasses::kDscpShift != classes.data) {
    ++counters_.dropped;
    return;
  }
  ++counters_.trimmed;
  const unsigned dscp = settings_.last_hop ? classes.trimmed_last_hop : classes.trimmed;
  frame->traffic_class =
      static_cast<std::uint8_t>(dscp << TrafficClasses::kDscpShift | (frame->traffic_class & TrafficClasses::kEcnMask));
  frame->size = std::min(frame->size, frame->trimmed_size);
  frame->trimmed = true;
  admit_priority(std::move(frame));
}

void Port::transmit(Time now) {
  while (free_at_ <= now && has_queued()) {
    const bool is_data = priority_.frames.empty();
    FramePtr frame = (is_data ? data_ : priority_).pop_first();
    if (is_data) mark_if_congested(*frame);

    const std::uint64_t work = frame->size * 8 * std::nano::den + remainder_;
    free_at_ = now + Duration{work / settings_.rate};
    remainder_ = work % settings_.rate;

    if (now < cut_until_) {
      ++counters_.cut;
    } else if (!frame->spared && chance(settings_.loss, *random_)) {
      ++counters_.lost;
    } else {
      frame->arrival =
          std::max(free_at_ + settings_.delay, cable_.frames.empty() ? now : cable_.frames.back()->arrival);
      cable_.push(std::move(frame));
    }
  }
}

void Port::mark_if_congested(Frame& frame) {
  const bool capable = (frame.traffic_class & TrafficClasses::kEcnMask) != 0;
  if (!settings_.ecn || data_.bytes <= settings_.ecn->from || !capable) return;
  const auto [from, to] = *settings_.ecn;
  if (data_.bytes < to && !chance(static_cast<double>(data_.bytes - from) / static_cast<double>(to - from), *random_)) {
    return;
  }
  ++counters_.marked;
  frame.traffic_class |= TrafficClasses::kEcnMask;
}

}  // namespace uet::sim
