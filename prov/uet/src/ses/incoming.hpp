#pragma once

#include "ses/outbox.hpp"

namespace uet::ses {

class Handler;
struct Unexpected;

/// A message whose packets are arriving.
struct Incoming {
  Incoming(const net::Address& source, std::uint32_t source_flow, const Envelope& message) noexcept
      : from{source}, flow{source_flow}, envelope{message}, expected{message.payload_size()} {}

  net::Address from;
  std::uint32_t flow;
  Envelope envelope;
  Handler* handler = nullptr;
  /// Once this is not kOk the payload is no longer placed, and the sender is told.
  Verdict verdict = Verdict::kOk;
  bool told = false;
  bool has_first = false;
  bool has_last = false;
  std::uint64_t expected;
  std::uint64_t received = 0;

  // For a send.
  ReceivePtr receive;
  Unexpected* unexpected = nullptr;
  std::uint64_t staged_end = 0;
  // For an access.
  Region* region = nullptr;
  RegionUse region_use;
  Storage operands;
};

/// Takes in the messages of some kinds. Each call may set the verdict.
class Handler {
 public:
  virtual ~Handler() = default;

  /// The message's turn has come. It does not move until it has ended.
  virtual void begin(Incoming& incoming) = 0;
  virtual void place(Incoming& incoming, const Fragment& fragment) = 0;
  /// All its packets have come, whatever the verdict.
  virtual void finish(Incoming& incoming) = 0;
  /// The rest will never come.
  virtual void abandon(Incoming& incoming, Status status) = 0;
};

}  // namespace uet::ses
