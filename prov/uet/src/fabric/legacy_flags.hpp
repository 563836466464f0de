// Flags that programs for libfabric 1.x still pass, and whose macros 2.x has dropped or made warn.
#pragma once

#include <cstdint>

namespace uet::fabric::legacy {

inline constexpr int kMrBasic = 1;                         ///< FI_MR_BASIC
inline constexpr int kMrScalable = 2;                      ///< FI_MR_SCALABLE
inline constexpr std::uint64_t kOrderStrict = 0x1FF;       ///< FI_ORDER_STRICT
inline constexpr std::uint64_t kRegMr = 1ULL << 59U;       ///< FI_REG_MR
inline constexpr std::uint32_t kProvSpecific = 1U << 31U;  ///< FI_PROV_SPECIFIC

}  // namespace uet::fabric::legacy
