// What users of the core ask for, and what they get back.
#pragma once

#include <sys/uio.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "net/address.hpp"

namespace uet::ses {

inline constexpr std::size_t kMaxIov = 4;
inline constexpr std::size_t kMaxInjectSize = 1024;
inline constexpr std::uint64_t kMaxMessageSize = (std::uint64_t{1} << 40U) - 1;

/// The caller's name for an operation, returned in its completion. Only `context` is ever compared.
struct Cookie {
  void* context = nullptr;
  std::uint64_t flags = 0;
};

/// What must have happened before a send completes.
enum class Completes : std::uint8_t {
  kWhenReusable,   ///< The buffer will not be read again.
  kWhenDelivered,  ///< The peer has put it in a receive buffer or among its unexpected messages.
  kWhenMatched,    ///< The peer has matched it to a receive.
};

/// The `buffers` array, of at most kMaxIov entries, may die when the call returns.
struct SendRequest {
  net::Address to;
  std::span<const iovec> buffers;
  bool tagged = false;
  std::uint64_t tag = 0;
  std::optional<std::uint64_t> data;
  Cookie cookie;
  Completes completes = Completes::kWhenReusable;
  bool inject = false;  ///< The bytes too may die when the call returns. At most kMaxInjectSize.
  bool more = false;    ///< Another send follows at once.
};

struct ReceiveRequest {
  std::optional<net::Address> from;
  std::span<const iovec> buffers;
  bool tagged = false;
  std::uint64_t tag = 0;
  std::uint64_t ignore = 0;
  Cookie cookie;
};

/// What becomes of the message that a peek finds.
enum class Peek : std::uint8_t { kLeave, kClaim, kDiscard };

enum class Status : std::uint8_t {
  kOk,
  kTruncated,
  kCancelled,
  kNoMessage,    ///< A peek found nothing.
  kPeerTimeout,  ///< The peer was silent for the whole peer timeout.
  kPeerReset,    ///< The peer closed, restarted, or gave up on us.
};

struct Completion {
  Cookie cookie;
  Status status = Status::kOk;
  net::Address peer;
  std::uint64_t length = 0;    ///< Bytes received; for a peek or a discard, the message's length.
  std::uint64_t overflow = 0;  ///< Bytes that did not fit.
  void* buffer = nullptr;
  std::uint64_t tag = 0;
  std::optional<std::uint64_t> data;
};

/// Called from inside the core, so it must not call back into it.
class CompletionSink {
 public:
  virtual ~CompletionSink() = default;

  /// Each accepted operation ends here exactly once, unless the endpoint closes first.
  virtual void complete(const Completion& completion) noexcept = 0;
  /// A send that had completed as reusable, an inject for instance, never reached `peer`.
  virtual void lost_send(const net::Address& peer, bool tagged, Status status) noexcept = 0;
  /// Something for the log.
  virtual void warn(const net::Address& peer, std::string_view problem) noexcept = 0;
};

}  // namespace uet::ses
