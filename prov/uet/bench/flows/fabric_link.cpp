#include "bench/flows/fabric_link.hpp"

#include <utility>

#include "bench/pattern.hpp"

namespace uet::bench::flows {
namespace {

constexpr unsigned kNumberBits = 32;
constexpr std::uint64_t kNumberMask = (std::uint64_t{1} << kNumberBits) - 1;
/// With two, a ping never waits for the completion of the last one.
constexpr std::size_t kPingPongSlots = 2;

/// Differs between the flows that share an endpoint, so that a byte from another shows too.
constexpr std::uint64_t pattern_of(std::uint64_t tag) noexcept { return tag ^ (tag >> kNumberBits << 20U); }

}  // namespace

FabricLink::Shape::Shape(const Flow& flow, Side side, bool checked) noexcept
    : message_size{flow.message_size}, is_checked{checked} {
  if (flow.is_ping_pong) {
    sends = receives = kPingPongSlots;
  } else {
    (side == kSender ? sends : receives) = std::max<std::size_t>(flow.window / message_size, 1);
  }
}

FabricLink::FabricLink(Endpoint& endpoint, MutableBytes memory, const Shape& shape, std::size_t flow_index)
    : endpoint_{endpoint},
      shape_{shape},
      flow_index_{flow_index},
      sends_{make_slots(shape.sends, memory)},
      receives_{make_slots(shape.receives, memory.last(shape.buffers_for(shape.receives) * shape.message_size))} {}

std::vector<FabricLink::Slot> FabricLink::make_slots(std::size_t count, MutableBytes memory) const {
  std::vector<Slot> slots(count);
  for (std::size_t index = 0; index < count; ++index) {
    slots[index].buffer = memory.subspan(index % shape_.buffers_for(count) * shape_.message_size, shape_.message_size);
  }
  return slots;
}

std::uint64_t FabricLink::tag_of(std::uint64_t number) const noexcept {
  return flow_index_ << kNumberBits | (number & kNumberMask);
}

// A receive takes any message of its flow, so one that overtakes another shows.
void FabricLink::post(Slot& slot) { endpoint_.receive(slot.operation, slot.buffer, tag_of(0), kNumberMask); }

void FabricLink::connect(const std::string& address) {
  peer_ = endpoint_.add_peer(address);
  for (Slot& slot : receives_) post(slot);
}

bool FabricLink::try_send(Message message) {
  Slot& slot = sends_[sent_ % sends_.size()];
  if (slot.operation.pending) return false;
  const bool is_data = message == Message::kData;
  if (is_data && shape_.is_checked && !std::exchange(next_is_filled_, true)) {
    fill_with_pattern(slot.buffer, pattern_of(tag_of(sent_)));
  }
  if (!endpoint_.try_send(slot.operation, slot.buffer.first(is_data ? shape_.message_size : 0), tag_of(sent_), peer_)) {
    return false;
  }
  next_is_filled_ = false;
  ++sent_;
  return true;
}

std::optional<Message> FabricLink::try_receive() {
  Slot& slot = receives_[received_ % receives_.size()];
  if (slot.operation.pending) return std::nullopt;
  const std::size_t length = slot.operation.length;
  if (slot.operation.tag != tag_of(received_) || (length != 0 && length != shape_.message_size)) {
    throw std::runtime_error{"flow " + std::to_string(flow_index_ + 1) + " expected message " +
                             std::to_string(received_) + ", got message " +
                             std::to_string(slot.operation.tag & kNumberMask) + " of " + std::to_string(length) +
                             " bytes"};
  }
  if (shape_.is_checked) verify_pattern(slot.buffer.first(length), pattern_of(slot.operation.tag));
  ++received_;
  post(slot);
  return length == 0 ? Message::kMark : Message::kData;
}

bool FabricLink::try_drain() {
  return std::ranges::none_of(sends_, [](const Slot& slot) { return slot.operation.pending; });
}

}  // namespace uet::bench::flows
