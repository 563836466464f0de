#pragma once

#include <utility>

#include "ses/services.hpp"

namespace uet::ses {

/// Each has a PDC of its own, so that small messages never wait behind large ones.
enum class Lane : std::uint8_t { kSmall, kBulk };

/// Numbers the messages of one flow and makes packets of them: small ones are bundled, and large ones cut up.
/// It keeps each until its packets are done with.
class Packer {
 public:
  Packer(Sequence first, bool ordered, std::size_t packet_size, Services& services) noexcept;

  /// For the packets that are cut from now on.
  void set_packet_size(std::size_t size) noexcept;
  bool is_small(const Envelope& envelope) const noexcept {
    return envelope.header_size() + envelope.payload_size() <= bundle_capacity_;
  }
  /// Copies a small message into a bundle, and gives it its number.
  Bundle& append(Envelope& envelope, const Buffers& payload);
  /// Takes a message of any size, to be handed back when it is finished. The caller keeps it if this throws.
  void enqueue(SendPtr& send);
  Sequence next_sequence() const noexcept { return next_sequence_; }

  /// Bundles and large messages that are on their way.
  std::size_t depth() const noexcept { return bundles_.size() + bulk_.size(); }
  std::size_t message_count() const noexcept {
    std::size_t count = bulk_.size();
    for (const Bundle& bundle : bundles_) count += bundle.record_count - bundle.announcement_count;
    return count;
  }
  std::uint64_t unsent_bytes() const noexcept { return unsent_bytes_; }
  /// Every message before this one has been taken in by the receiver.
  Sequence oldest_sequence() const noexcept;
  /// Whether the lane has finished with `sequence` or a later message.
  bool has_passed(Lane lane, Sequence sequence) const noexcept {
    return finished_below_[std::to_underlying(lane)] > sequence;
  }
  bool is_on_its_way(Sequence sequence) const noexcept {
    return sequence >= oldest_sequence() && sequence < next_sequence_;
  }
  bool any_bundle(auto matches) const noexcept { return std::any_of(bundles_.begin(), bundles_.end(), matches); }
  bool any_send(auto matches) const noexcept {
    const auto any_in = [&](const auto& sends) { return std::any_of(sends.begin(), sends.end(), matches); };
    return any_in(bulk_) || any_bundle([&](const Bundle& bundle) { return any_in(bundle.watched); });
  }

  void for_each_send(auto visit) noexcept {
    for (Send& send : bulk_) visit(send);
    for (Bundle& bundle : bundles_) std::for_each(bundle.watched.begin(), bundle.watched.end(), visit);
  }

  bool has_unsent(Lane lane) const noexcept {
    return lane == Lane::kSmall ? unsent_bundle_ != nullptr : unsent_bulk_ != nullptr;
  }
  /// Whether only some of a message's packets have been cut.
  bool is_midway(Lane lane) const noexcept {
    return lane == Lane::kBulk && unsent_bulk_ != nullptr && unsent_bulk_->next_offset > 0;
  }
  /// Cuts the next packet.
  pds::Load take_unsent(Lane lane) noexcept;
  /// Cuts up to `most` followers of the packet just cut, from the middle of a message and one buffer. Returns how many.
  std::size_t take_followers(pds::Load leader, std::size_t most) noexcept;

  /// These give up the oldest of their lane, if there is one.
  BundlePool::Ptr pop_bundle() noexcept;
  SendPtr pop_bulk() noexcept;

 private:
  void announce_bulk();
  Bundle& append_record(const Envelope& envelope, bool whole, const Buffers& payload);

  Services& services_;
  bool ordered_;
  std::size_t bundle_capacity_ = 0;
  std::size_t packet_capacity_ = 0;
  Sequence next_sequence_;
  std::array<Sequence, 2> finished_below_{};
  std::uint64_t unsent_bytes_ = 0;

  PooledQueue<Bundle, BundlePool> bundles_;
  Bundle* unsent_bundle_ = nullptr;
  bool last_bundle_sealed_ = false;
  PooledQueue<Send> bulk_;
  Send* unsent_bulk_ = nullptr;
  std::uint64_t cut_size_ = 0;  ///< Of that message's packets.
  /// Large messages posted since the last small one.
  std::size_t unannounced_ = 0;
};

}  // namespace uet::ses
