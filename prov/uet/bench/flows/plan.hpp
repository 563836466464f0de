// What a run of uet-flows is to do. Every process derives the same plan from the same arguments.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "util/bytes.hpp"
#include "util/time.hpp"

namespace uet::bench::flows {

enum Side : std::uint8_t { kSender, kReceiver };
inline constexpr std::array kSides{kSender, kReceiver};

constexpr Side opposite(Side side) noexcept { return side == kSender ? kReceiver : kSender; }

/// An endpoint is called HOST or HOST/NAME.
inline std::string host_of(const std::string& endpoint) { return endpoint.substr(0, endpoint.find('/')); }

/// A stream of equal messages, or a ping-pong. With neither `messages` nor `length`, it ends with the last command.
struct Flow {
  std::array<std::string, kSides.size()> endpoints;
  bool is_ping_pong = false;
  std::size_t message_size = 0;
  /// The bytes of a stream that may be under way.
  std::size_t window = 8 * kMiB;
  Duration start{};
  std::optional<Duration> length;
  std::optional<std::uint64_t> messages;
  /// The pause between the exchanges of a ping-pong.
  Duration gap{};
  /// If set, the flow uses a plain TCP socket with this congestion control, and no endpoint.
  std::optional<std::string> socket_congestion;
};

struct Command {
  Duration time;
  std::string line;
};

/// All times count from the common start.
struct Plan {
  std::vector<Flow> flows;
  /// In order of time.
  std::vector<Command> commands;
  std::string provider = "uet";
  std::string remote_shell = "ssh";
  std::optional<int> receive_buffer;
  Duration timeout = 60s;
  bool checks_data = false;
  bool starts_cold = false;
  bool yields = false;

  /// Each once, in order of appearance.
  std::vector<std::string> hosts() const {
    std::vector<std::string> names;
    for (const Flow& flow : flows) {
      for (const auto& endpoint : flow.endpoints) {
        if (std::ranges::count(names, host_of(endpoint)) == 0) names.push_back(host_of(endpoint));
      }
    }
    return names;
  }

  /// Calls `visit(flow_index, side)` for each end of a flow on `host`, in an order that all processes share.
  void for_each_end_on(const std::string& host, auto visit) const {
    for (std::size_t index = 0; index < flows.size(); ++index) {
      for (const Side side : kSides) {
        if (host_of(flows[index].endpoints[side]) == host) visit(index, side);
      }
    }
  }
};

/// A stream's message has reached the receiver, as have all before it; or a ping has been answered.
struct Arrival {
  Duration time;
  Duration round_trip{};
};

}  // namespace uet::bench::flows
