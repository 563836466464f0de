// What the provider offers, and how that meets an application's hints.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_ext_uet.h>

#include <cstdint>
#include <memory>

#include "core/config.hpp"
#include "net/netlink/interface.hpp"

namespace uet::fabric {

struct FreeInfo {
  void operator()(fi_info* info) const noexcept { fi_freeinfo(info); }
};
using InfoPtr = std::unique_ptr<fi_info, FreeInfo>;

/// Null gives an empty one. Only libfabric knows how long the structures have become.
InfoPtr duplicate(const fi_info* info);

/// A copy for an fi_info, on which fi_freeinfo will call free.
void* c_copy(const void* bytes, std::size_t size);

/// Missing hints ask for nothing.
template <class Attr>
const Attr& or_empty(const Attr* attr) noexcept {
  static constexpr Attr kEmpty{};
  return attr ? *attr : kEmpty;
}

inline constexpr std::uint64_t kTransmitOpFlags = FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE |
                                                  FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE |
                                                  FI_UET_IDEMPOTENT;
/// Nothing tells the sender of a datagram what became of it.
inline constexpr std::uint64_t kReliableFlags = FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE | FI_FENCE;
inline constexpr std::uint64_t kReceiveOpFlags = FI_COMPLETION | FI_MULTI_RECV;
inline constexpr std::size_t kMaxErrorData = 256;

/// The attributes of an FI_EP_RDM endpoint that meet `hints`, without names or addresses. Throws FI_ENODATA if we
/// cannot meet them.
InfoPtr offer_reliable(std::uint32_t api_version, const fi_info* hints);
/// The same for FI_EP_DGRAM, whose messages must fit one packet of the interface beside the `overhead` of its
/// protection.
InfoPtr offer_datagram(std::uint32_t api_version, const fi_info* hints, const net::Interface& interface,
                       std::size_t overhead);
/// The attributes of an object that is opened with `info`, which the application may have edited.
InfoPtr accept(std::uint32_t api_version, const fi_info& info, const net::Interface& interface, std::size_t overhead);

/// `config`, changed to keep the promises of the `granted` attributes.
core::Config configured(core::Config config, const fi_info& granted) noexcept;

}  // namespace uet::fabric
