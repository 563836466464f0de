// Who sends how much to whom.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "util/bytes.hpp"
#include "util/time.hpp"

namespace uet::sim {

struct Flow {
  std::size_t from = 0;
  std::size_t to = 0;
  std::uint64_t bytes = 0;
  Duration start{};
};

enum class Pattern : std::uint8_t {
  kSingle,       ///< From the last host to the first.
  kIncast,       ///< From the last hosts to the first.
  kPermutation,  ///< From each host to the one half the hosts further on.
  kAllToAll,
  kListed,  ///< The `listed` flows.
};

struct Load {
  /// Throws std::invalid_argument if they do not fit among that many hosts.
  std::vector<Flow> flows(std::size_t hosts) const;

  Pattern pattern = Pattern::kSingle;
  /// Only this many hosts send: those with the highest numbers. By default all do.
  std::optional<std::size_t> senders;
  /// Of each flow.
  std::uint64_t bytes = 2'000'000;
  /// Each flow starts this long after the one before.
  Duration stagger{};
  std::vector<Flow> listed;
  /// A flow is cut into messages of this size, of which `outstanding` are posted at once.
  std::size_t message_size = 16 * kMiB;
  std::size_t outstanding = 256;
};

}  // namespace uet::sim
