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
  bool involves_peer;
};

constexpr int errno_of(ses::Status status) noexcept {
  using enum ses::Status;
  switch (status) {
    case kOk:
      return FI_SUCCESS;
    case kTruncated:
      return FI_ETRUNC;
    case kCancelled:
      return FI_ECANCELED;
    case kNoMessage:
      return FI_ENOMSG;
    case kPeerTimeout:
    case kNoListener:
    case kUnreachable:
    case kLargePacketsLost:
      return FI_ETIMEDOUT;
    case kPeerGone:
      return FI_ECONNREFUSED;
    case kPeerReset:
      return FI_ECONNRESET;
    case kBadKey:
      return FI_ENOKEY;
    case kDenied:
    case kOutOfBounds:
    case kWrongJob:
      return FI_EACCES;
    case kUnsupported:
      return FI_EOPNOTSUPP;
    case kNoMemory:
      return FI_ENOMEM;
  }
  return FI_EOTHER;
}

constexpr Outcome outcome_of(ses::Status status) noexcept {
  const int error = errno_of(status);
  return {error, ses::cause_of(status),
          error != FI_SUCCESS && error != FI_ECANCELED && error != FI_ENOMSG && error != FI_EOTHER};
}

/// "peer 192.0.2.1:4793 on eth0: PROBLEM"
inline std::string about_peer(const net::Address& peer, const std::string& interface, std::string_view problem) {
  return ("peer " + net::to_string(peer) + " on " + interface + ": ").append(problem);
}

}  // namespace uet::fabric
