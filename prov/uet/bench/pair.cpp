#include "bench/pair.hpp"

namespace uet::bench {

Pair::Pair(Settings settings, std::vector<std::string> arguments)
    : settings_{std::move(settings)}, channel_{open_channel(std::move(arguments))} {}

Channel Pair::open_channel(std::vector<std::string> arguments) {
  if (settings_.is_follower) return channel_to_starter();
  arguments.insert(arguments.begin(), kFollowerFlag);
  return follower_.start(settings_.host.empty() ? "sh -c" : settings_.remote_shell + " " + settings_.host, arguments);
}

Endpoint Pair::connect(const std::string& provider, std::size_t memory_size, std::uint64_t extra_caps) {
  Endpoint endpoint{{
      .provider = provider,
      .host = settings_.host.empty() ? "127.0.0.1" : settings_.host,
      .host_is_local = settings_.is_follower,
      .memory_size = memory_size,
      .extra_caps = extra_caps,
      .on_stall = [this] { channel_.has_input(); },  // Throws if the peer has gone.
  }};
  channel_.send_string(endpoint.address());
  endpoint.set_peer(channel_.receive_string());
  barrier(endpoint);
  return endpoint;
}

void Pair::barrier(Endpoint& endpoint) {
  channel_.send(std::byte{});
  while (!channel_.has_input()) endpoint.progress();
  channel_.receive<std::byte>();
}

void Pair::finish() const {
  if (is_leader()) follower_.join();
}

}  // namespace uet::bench
