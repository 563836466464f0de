// The core's outcomes in libfabric's terms.
#pragma once

#include <rdma/fi_errno.h>

#include <string>

#include "net/socket_address.hpp"
#include "ses/operation.hpp"

namespace uet::fabric {

struct Outcome {
  int fi_errno;
  const char* cause;
  bool involves_peer = true;
};

constexpr Outcome outcome_of(ses::Status status) noexcept {
  switch (status) {
    case ses::Status::kOk:
      return {FI_SUCCESS, "success", false};
    case ses::Status::kTruncated:
      return {FI_ETRUNC, "the message was longer than the receive buffer"};
    case ses::Status::kCancelled:
      return {FI_ECANCELED, "the receive was cancelled", false};
    case ses::Status::kNoMessage:
      return {FI_ENOMSG, "no message matched the peek", false};
    case ses::Status::kPeerTimeout:
      return {FI_ETIMEDOUT,
              "no answer within FI_UET_PEER_TIMEOUT; the peer is gone, UDP to it is blocked, or its key or CRC setting "
              "differs"};
    case ses::Status::kPeerReset:
      return {FI_ECONNRESET, "the peer closed its endpoint, restarted, or gave up on us"};
    case ses::Status::kBadKey:
      return {FI_ENOKEY, "the peer has no memory region with that key"};
    case ses::Status::kDenied:
      return {FI_EACCES, "the peer's memory region does not allow that access"};
    case ses::Status::kOutOfBounds:
      return {FI_EACCES, "the access reaches outside the peer's memory region"};
    case ses::Status::kUnsupported:
      return {FI_EOPNOTSUPP, "the peer has no such receive context, or cannot do that atomic there"};
    case ses::Status::kWrongJob:
      return {FI_EACCES, "the peer does not admit our JobID; FI_UET_JOB_ID or the auth_key differs there"};
  }
  return {FI_EOTHER, "unknown error", false};
}

/// "peer 192.0.2.1:4793 on eth0: PROBLEM"
inline std::string about_peer(const net::Address& peer, const std::string& interface, std::string_view problem) {
  return ("peer " + net::to_string(peer) + " on " + interface + ": ").append(problem);
}

}  // namespace uet::fabric
