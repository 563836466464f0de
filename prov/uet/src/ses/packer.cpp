#include "ses/packer.hpp"

#include <utility>

namespace uet::ses {
namespace {

/// Any packet may have to be sent as an opening one.
constexpr std::size_t kPdsOverhead = wire::Request::kSize + wire::Opening::kSize;

constexpr std::uint64_t divide_up(std::uint64_t a, std::uint64_t b) noexcept { return (a + b - 1) / b; }

template <class Queue>
auto* after(Queue& queue, typename Queue::value_type& element) noexcept {
  const auto next = std::next(queue.iterator_to(element));
  return next == queue.end() ? nullptr : &*next;
}

template <class Queue>
auto pop_oldest(Queue& queue, typename Queue::value_type*& unsent) noexcept -> decltype(queue.pop()) {
  if (queue.empty()) return {};
  if (unsent == &queue.front()) unsent = after(queue, *unsent);
  return queue.pop();
}

}  // namespace

Packer::Packer(Sequence first, bool ordered, std::size_t packet_size, Services& services) noexcept
    : services_{services}, ordered_{ordered}, next_sequence_{first}, bundles_{services.bundles}, bulk_{services.sends} {
  set_packet_size(packet_size);
}

void Packer::set_packet_size(std::size_t size) noexcept {
  packet_capacity_ = size - kPdsOverhead;
  bundle_capacity_ = packet_capacity_ - wire::BundleHeader::kSize;
}

Bundle& Packer::append(Envelope& envelope, const Buffers& payload) {
  if (unannounced_ > 0) announce_bulk();
  envelope.sequence = next_sequence_;
  Bundle& bundle = append_record(envelope, true, payload);
  ++next_sequence_;
  return bundle;
}

void Packer::enqueue(SendPtr& send) {
  Envelope& envelope = send->envelope;
  if (is_small(envelope)) {
    Bundle& bundle = append(envelope, send->payload);
    bundle.watched.push(std::move(send));
    return;
  }
  envelope.sequence = next_sequence_++;
  unsent_bytes_ += envelope.payload_size();
  Send& queued = bulk_.push(std::move(send));
  if (unsent_bulk_ == nullptr) unsent_bulk_ = &queued;
  // A bundle is taken in as a whole, so none may reach across a barrier.
  unannounced_ = ordered_ && !envelope.barrier ? unannounced_ + 1 : 0;
  last_bundle_sealed_ = last_bundle_sealed_ || envelope.barrier;
}

Sequence Packer::oldest_sequence() const noexcept {
  return std::min(bundles_.empty() ? next_sequence_ : bundles_.front().first_sequence,
                  bulk_.empty() ? next_sequence_ : bulk_.front().envelope.sequence);
}

pds::Load Packer::take_unsent(Lane lane) noexcept {
  if (lane == Lane::kSmall) {
    Bundle& bundle = *std::exchange(unsent_bundle_, after(bundles_, *unsent_bundle_));
    unsent_bytes_ -= bundle.size;
    return {bundle, 0, bundle.size, true};
  }

  Send& send = *unsent_bulk_;
  const std::uint64_t total = send.envelope.payload_size();
  const std::uint64_t left = total - send.next_offset;
  const std::size_t capacity = packet_capacity_ - send.envelope.header_size();
  if (send.next_offset == 0 || cut_size_ > capacity) {
    // Even sizes let the last packet, and the next message, join the same burst.
    cut_size_ = divide_up(left, divide_up(left, capacity));
  }
  // A message that has been refused or deferred ends with an empty packet.
  const std::uint64_t length = send.answered ? 0 : std::min(left, cut_size_);
  const pds::Load load{send, send.next_offset, length, send.answered || length == left};
  send.next_offset += length;
  unsent_bytes_ -= load.last() ? left : length;
  if (load.last()) unsent_bulk_ = after(bulk_, send);
  return load;
}

std::size_t Packer::take_followers(pds::Load leader, std::size_t most) noexcept {
  if (leader.offset() == 0 || leader.last()) return 0;
  Send& send = *unsent_bulk_;
  const std::uint64_t before_last_byte = send.envelope.payload_size() - send.next_offset - 1;
  const std::size_t count =
      std::min(most, std::min(before_last_byte, send.payload.piece_from(send.next_offset).size()) / leader.length());
  send.next_offset += count * leader.length();
  unsent_bytes_ -= count * leader.length();
  return count;
}

BundlePool::Ptr Packer::pop_bundle() noexcept {
  BundlePool::Ptr bundle = pop_oldest(bundles_, unsent_bundle_);
  if (bundle) finished_below_[std::to_underlying(Lane::kSmall)] = bundle->last_sequence + 1;
  return bundle;
}

SendPtr Packer::pop_bulk() noexcept {
  SendPtr send = pop_oldest(bulk_, unsent_bulk_);
  if (send) finished_below_[std::to_underlying(Lane::kBulk)] = send->envelope.sequence + 1;
  return send;
}

/// Lets the receiver match earlier large messages, and so the small one that follows, before their packets come.
void Packer::announce_bulk() {
  unannounced_ = std::min(unannounced_, bulk_.size());
  auto send = std::prev(bulk_.end(), static_cast<std::ptrdiff_t>(unannounced_));
  for (; unannounced_ > 0; --unannounced_, ++send) ++append_record(send->envelope, false, {}).announcement_count;
}

Bundle& Packer::append_record(const Envelope& envelope, bool whole, const Buffers& payload) {
  const std::size_t size = envelope.header_size() + (whole ? envelope.payload_size() : 0);
  if (unsent_bundle_ == nullptr || last_bundle_sealed_ || bundles_.back().size + size > bundle_capacity_) {
    Bundle& fresh = bundles_.push(services_.bundles.make(services_.sends));
    fresh.first_sequence = envelope.sequence;
    if (unsent_bundle_ == nullptr) unsent_bundle_ = &fresh;
    last_bundle_sealed_ = false;
  }
  Bundle& bundle = bundles_.back();
  const MutableBytes room = std::span{bundle.bytes}.subspan(bundle.size, size);
  payload.read(write_header(envelope, {.last = whole}, room));
  bundle.size += size;
  bundle.last_sequence = envelope.sequence;
  ++bundle.record_count;
  unsent_bytes_ += size;
  return bundle;
}

}  // namespace uet::ses
