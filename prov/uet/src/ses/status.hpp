#pragma once

#include <cstdint>

namespace uet::ses {

/// How an operation ended.
enum class Status : std::uint8_t {
  kOk,
  kTruncated,
  kCancelled,
  kNoMessage,
  kPeerTimeout,
  kPeerReset,
  kBadKey,
  kDenied,
  kOutOfBounds,
  kUnsupported,
  kWrongJob,
  kPeerGone,
  // These three are timeouts whose cause is known.
  kNoListener,
  kUnreachable,
  kLargePacketsLost,
  kNoMemory,
};

constexpr const char* cause_of(Status status) noexcept {
  switch (status) {
    case Status::kOk:
      return "success";
    case Status::kTruncated:
      return "the message was longer than the receive buffer";
    case Status::kCancelled:
      return "the receive was cancelled";
    case Status::kNoMessage:
      return "no message matched the peek";
    case Status::kPeerTimeout:
      return "no answer within FI_UET_PEER_TIMEOUT; the peer is gone, UDP to it is blocked, or its key or CRC setting "
             "differs";
    case Status::kPeerReset:
      return "the peer closed its endpoint, restarted, or gave up on us, as it does if its large packets do not reach "
             "us";
    case Status::kBadKey:
      return "the peer has no memory region with that key";
    case Status::kDenied:
      return "the peer's memory region does not allow that access";
    case Status::kOutOfBounds:
      return "the access reaches outside the peer's memory region";
    case Status::kUnsupported:
      return "the peer has no such receive context, or cannot do that atomic there";
    case Status::kWrongJob:
      return "the peer does not admit our JobID; FI_UET_JOB_ID or the auth_key differs there";
    case Status::kPeerGone:
      return "the peer has gone: it has stopped answering, and its host says that nothing listens on its port";
    case Status::kNoListener:
      return "nothing listens on the peer's port; the peer is not running, or a firewall rejects UDP to it";
    case Status::kUnreachable:
      return "the peer is unreachable; there is no route to it, its host is down, or a firewall forbids UDP to it";
    case Status::kLargePacketsLost:
      return "the peer gets our small packets but not our large ones; the path's MTU is below this interface's, "
             "or a switch trims them all";
    case Status::kNoMemory:
      return "this process ran out of memory";
  }
  return "unknown error";
}

}  // namespace uet::ses
