// What the provider offers, and how that meets an application's hints.
#pragma once

#include <rdma/fabric.h>

#include <cstdint>
#include <memory>

namespace uet::fabric {

struct FreeInfo {
  void operator()(fi_info* info) const noexcept { fi_freeinfo(info); }
};
using InfoPtr = std::unique_ptr<fi_info, FreeInfo>;

/// Null gives an empty one. Only libfabric knows how long the structures have become.
InfoPtr duplicate(const fi_info* info);

/// Missing hints ask for nothing.
template <class Attr>
const Attr& or_empty(const Attr* attr) noexcept {
  static constexpr Attr kEmpty{};
  return attr ? *attr : kEmpty;
}

inline constexpr std::uint64_t kTransmitOpFlags =
    FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE;
inline constexpr std::uint64_t kReceiveOpFlags = FI_COMPLETION;
inline constexpr std::size_t kMaxErrorData = 256;

/// The attributes that meet `hints`, without names or addresses. Throws FI_ENODATA if we cannot meet them.
InfoPtr negotiate(std::uint32_t api_version, const fi_info* hints);

}  // namespace uet::fabric
