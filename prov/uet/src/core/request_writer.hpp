#pragma once

#include "pds/target.hpp"
#include "ses/packer.hpp"

namespace uet::core {

/// Lays out one request packet: PDS header, SES header, payload and, while its PDC opens, the opening trailer.
class RequestWriter {
 public:
  /// `opening` is the trailer or empty. `ack_for`, if any, owes an ACK that the packet takes along if it can.
  RequestWriter(ses::Lane lane, pds::Load load, bool asks_credit, Bytes opening, pds::Target* ack_for,
                std::size_t max_size) noexcept;

  pds::Load load() const noexcept { return load_; }
  std::size_t size() const noexcept { return header_size_ + load_.length() + opening_.size(); }
  /// Whether a user waits for this packet's ACK.
  bool awaited() const noexcept;
  bool reads_live_memory() const noexcept { return lane_ == ses::Lane::kBulk && send().served; }
  void write(wire::Builder<wire::CcRequest> header, pds::Transmitter& out, Time now) const noexcept;
  /// Whether the next parts of its message differ from it only in their numbers.
  bool may_have_followers() const noexcept {
    return lane_ == ses::Lane::kBulk && !asks_credit_ && opening_.empty() && !send().region.revoked();
  }
  /// Right after `write`.
  void write_followers(std::size_t count, pds::Transmitter& out) const noexcept;

 private:
  const ses::Bundle& bundle() const noexcept { return static_cast<const ses::Bundle&>(load_.cargo()); }
  const ses::Send& send() const noexcept { return static_cast<const ses::Send&>(load_.cargo()); }
  void write_bundle_header(MutableBytes room, Counters& counters, Time now) const noexcept;

  ses::Lane lane_;
  pds::Load load_;
  bool asks_credit_;
  Bytes opening_;
  pds::Target* ack_for_ = nullptr;
  bool bundled_ = false;
  std::size_t header_size_ = asks_credit_ ? wire::CcRequest::kSize : wire::Request::kSize;
};

}  // namespace uet::core
