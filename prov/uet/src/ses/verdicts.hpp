// The guaranteed response to a request packet: one verdict for each message in it.
#pragma once

#include <array>

#include "ses/envelope.hpp"

namespace uet::ses {

using Verdict = wire::ReturnCode;

/// How an operation ends that met this verdict.
constexpr Status status_of(Verdict verdict) noexcept {
  switch (verdict) {
    case Verdict::kOk:
      return Status::kOk;
    case Verdict::kBadKey:
    case Verdict::kInitiatorError:  // Only a region that closes takes a payload away.
      return Status::kBadKey;
    case Verdict::kOperationViolation:
      return Status::kDenied;
    case Verdict::kBadJobId:
      return Status::kWrongJob;
    case Verdict::kBadAddress:
      return Status::kOutOfBounds;
    case Verdict::kUnsupportedAtomic:
    case Verdict::kUnalignedAtomic:
    case Verdict::kBadIndex:
      return Status::kUnsupported;
    default:
      return Status::kPeerReset;
  }
}

class VerdictWriter {
 public:
  VerdictWriter() noexcept {}  // NOLINT(modernize-use-equals-default): that would zero the buffer.

  void add(Verdict verdict) noexcept {
    bytes_[Response::kSize + count_++] = static_cast<std::byte>(verdict);
    all_ok_ = all_ok_ && verdict == Verdict::kOk;
  }

  /// Empty if the default response says it all.
  Bytes finish(Sequence first) noexcept {
    if (all_ok_) return {};
    wire::Builder<Response> header;
    header.set(Response::kMessageId, static_cast<std::uint16_t>(first));
    if (count_ > 1) {
      header.set(Response::kOpcode, wire::ResponseOpcode::kBundle).set(Response::kReturnCode, Verdict::kOk);
    } else {
      const auto verdict = static_cast<Verdict>(bytes_[Response::kSize]);
      const bool deferred = verdict == Verdict::kDeferred;
      header.set(Response::kOpcode, wire::ResponseOpcode::kResponse)
          .set(Response::kList, deferred ? wire::MatchList::kOverflow : wire::MatchList::kExpected)
          .set(Response::kReturnCode, deferred ? Verdict::kOk : verdict);
    }
    header.write(bytes_);
    return std::span{bytes_}.first(Response::kSize + (count_ > 1 ? count_ : 0));
  }

 private:
  using Response = wire::Response;

  std::array<std::byte, Response::kSize + wire::kMaxPacketSize / kHeaderSize> bytes_;
  std::size_t count_ = 0;
  bool all_ok_ = true;
};

class VerdictReader {
 public:
  explicit VerdictReader(const wire::View<wire::Response>& response) noexcept : response_{response} {}

  /// For the packet's message number `index`.
  Verdict operator[](std::size_t index) const noexcept {
    using wire::Response;
    if (response_[Response::kOpcode] == wire::ResponseOpcode::kBundle) {
      return index < response_.rest().size() ? static_cast<Verdict>(response_.rest()[index]) : Verdict::kOk;
    }
    const Verdict code = response_[Response::kReturnCode];
    if (code != Verdict::kOk && code != Verdict::kNull) return code;
    const bool deferred =
        response_[Response::kList] == wire::MatchList::kOverflow && response_[Response::kModifiedLength] == 0;
    return deferred ? Verdict::kDeferred : Verdict::kOk;
  }

 private:
  wire::View<wire::Response> response_;
};

}  // namespace uet::ses
