#pragma once

#include <rdma/fi_ext_uet.h>

#include <boost/endian/conversion.hpp>

#include "fabric/error.hpp"
#include "ses/operation.hpp"

namespace uet::fabric {

inline constexpr std::size_t kAuthKeySize = FI_UET_AUTH_KEY_SIZE;

/// The JobID in the authorization key of a domain, an endpoint or a region, if that has one.
template <class Attr>
std::optional<ses::JobId> job_of(const Attr& attr) {
  if (attr.auth_key_size == 0) return std::nullopt;
  if (attr.auth_key_size != kAuthKeySize || !attr.auth_key) {
    fail(FI_EINVAL, "an authorization key is a JobID of 3 bytes, the most significant first");
  }
  return ses::JobId{boost::endian::load_big_u24(attr.auth_key)};
}

}  // namespace uet::fabric
