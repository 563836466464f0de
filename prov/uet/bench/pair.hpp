#pragma once

#include <string>
#include <vector>

#include "bench/endpoint.hpp"
#include "tools/common/channel.hpp"
#include "tools/common/peer_process.hpp"

namespace uet::bench {

/// Two processes that run one program with the same arguments. The leader starts the follower, and the remote shell's
/// standard streams are their control channel, so that it needs no port and shares no fault with the fabric.
class Pair {
 public:
  struct Settings {
    /// The follower's host. If empty, both run here and talk over loopback.
    std::string host;
    std::string remote_shell = "ssh";
    bool is_follower = false;
  };
  static constexpr const char* kFollowerFlag = "--follower";

  Pair(Settings settings, std::vector<std::string> arguments);

  bool is_leader() const noexcept { return !settings_.is_follower; }
  /// Empty if both run here.
  const std::string& follower_host() const noexcept { return settings_.host; }
  Channel& channel() noexcept { return channel_; }

  /// Both call this. Nothing crosses the fabric yet.
  Endpoint connect(const std::string& provider, std::size_t memory_size, std::uint64_t extra_caps = 0);
  /// Returns when both have called it, and keeps `endpoint` progressing until then.
  void barrier(Endpoint& endpoint);
  /// The leader waits for the follower to exit, and throws if it failed.
  void finish() const;

 private:
  Channel open_channel(std::vector<std::string> arguments);

  Settings settings_;
  PeerProcess follower_;
  Channel channel_;
};

}  // namespace uet::bench
