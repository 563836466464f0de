// What users of the core ask for, and what they get back.
#pragma once

#include <sys/uio.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "net/address.hpp"
#include "ses/atomic.hpp"
#include "ses/status.hpp"
#include "wire/job_id.hpp"

namespace uet::ses {

inline constexpr std::size_t kMaxIov = 4;
inline constexpr std::size_t kMaxInjectSize = 1024;
inline constexpr std::uint64_t kMaxMessageSize = (std::uint64_t{1} << 40U) - 1;
/// Of target memory in one atomic operation.
inline constexpr std::size_t kMaxAtomicSize = 32 * kKiB;

using wire::JobId;

/// Picks one of an endpoint's receive queues.
using QueueIndex = std::uint8_t;

/// The caller's name for an operation, returned in its completion. Only `context` is ever compared.
struct Cookie {
  void* context = nullptr;
  std::uint64_t flags = 0;
  void* owner = nullptr;
};

/// Picks operations by their cookies.
using CookieFilter = std::function<bool(const Cookie&)>;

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
  bool fence = false;   ///< It, and what follows it to that peer, waits until all before it has completed.
  QueueIndex queue = 0;
};

enum class Access : std::uint8_t { kWrite, kRead, kAtomic, kFetchingAtomic };

/// An operation on a peer's memory. It completes once it has taken effect there, and its results are here.
/// The arrays that it names, and with `inject` the bytes of `source` too, may die when the call returns.
struct AccessRequest {
  net::Address to;
  Access access = Access::kWrite;
  std::span<const iovec> source;   ///< What is written, or an atomic's operands.
  std::span<const iovec> compare;  ///< For the atomics that take two operands. Always copied.
  std::span<const iovec> results;  ///< What is read, or the values before an atomic.
  std::uint64_t key = 0;
  std::uint64_t address = 0;
  std::uint64_t length = 0;  ///< Of the peer's memory. Each array in use is exactly this long.
  Atomic atomic{};
  std::optional<std::uint64_t> data;
  Cookie cookie;
  bool inject = false;
  bool more = false;
  bool fence = false;
  /// A read or write that may take effect more than once, in any order, even after its completion. It needs a region
  /// that allows this. With `data`, `inject` or `fence` it is an ordinary one.
  bool idempotent = false;
  QueueIndex queue = 0;
};

/// Memory that peers may access.
struct RegionDescription {
  std::uint64_t key = 0;
  std::span<const iovec> memory;  ///< At most kMaxIov entries.
  std::uint64_t address = 0;      ///< What peers call its first byte.
  bool readable = false;
  bool writable = false;
  bool idempotent = false;
  void* owner = nullptr;
  std::optional<JobId> job;  ///< The one that it admits, if that is not its endpoint's.
};

/// A peer's access that has taken effect. Idempotent ones are not reported.
struct RemoteAccess {
  Access access = Access::kWrite;
  void* region_owner = nullptr;  ///< Null for an access of no bytes, which needs no region.
  net::Address peer;
  QueueIndex queue = 0;
  std::uint64_t length = 0;
  std::optional<std::uint64_t> data;
  Atomic atomic{};
};

struct ReceiveRequest {
  std::optional<net::Address> from;
  std::span<const iovec> buffers;
  bool tagged = false;
  std::uint64_t tag = 0;
  std::uint64_t ignore = 0;
  Cookie cookie;
  /// If set, the buffer takes one message after another until fewer than this many bytes are left.
  std::optional<std::size_t> min_free;
  QueueIndex queue = 0;
};

/// What becomes of the message that a peek finds.
enum class Peek : std::uint8_t { kLeave, kClaim, kDiscard };

struct Completion {
  Cookie cookie;
  Status status = Status::kOk;
  net::Address peer;
  std::uint64_t length = 0;    ///< Bytes received; for a peek or a discard, the message's length.
  std::uint64_t overflow = 0;  ///< Bytes that did not fit.
  void* buffer = nullptr;
  std::uint64_t tag = 0;
  std::optional<std::uint64_t> data;
  bool releases_buffer = false;  ///< It is the last for a buffer with `min_free`.
  bool only_releases = false;    ///< And it reports no message.
  QueueIndex queue = 0;          ///< Of a receive.
};

/// Called from inside the core, so it must not call back into it.
class CompletionSink {
 public:
  virtual ~CompletionSink() = default;

  /// Each accepted operation ends here exactly once, unless the endpoint closes first.
  virtual void complete(const Completion& completion) noexcept = 0;
  /// A send that had completed as reusable, an inject for instance, never reached `peer`.
  virtual void lost_send(const net::Address& peer, bool tagged, Status status) noexcept = 0;
  virtual void accessed(const RemoteAccess& access) noexcept = 0;
  /// Whether the application has named `peer`, by putting it in its address vector.
  virtual bool knows(const net::Address& peer) noexcept = 0;
  /// Whether it could not keep the reports of more messages for now. Their senders then wait.
  virtual bool is_full() noexcept { return false; }
  /// Something for the log.
  virtual void warn(const net::Address& peer, std::string_view problem) noexcept = 0;
};

}  // namespace uet::ses
