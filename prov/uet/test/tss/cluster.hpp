// What the tests of TSS, the CRC and JobIDs on the virtual network share.
#pragma once

#include <gmock/gmock.h>

#include "test/sim/fixture.hpp"
#include "test/tss/seeded_keys.hpp"
#include "tss/greeting.hpp"

namespace uet::test {

inline bool is_greeting(const sim::Packet& packet) { return tss::Greeting::parse(packet.bytes).has_value(); }

/// Whether it has a run of the letter with which tests fill what must not be seen.
inline bool shows_secret(const sim::Packet& packet) {
  return std::search_n(packet.bytes.begin(), packet.bytes.end(), 8, std::byte{'s'}) != packet.bytes.end();
}

inline core::Config keyed(const std::shared_ptr<SeededKeys>& keys, core::Config config = {}) {
  config.security.keys = keys;
  return config;
}
inline core::Config keyed(std::uint64_t seed, const core::Config& config = {}) {
  return keyed(std::make_shared<SeededKeys>(seed), config);
}

/// Hosts with settings of their own, on a network that keeps a copy of every packet.
struct Cluster {
  explicit Cluster(const sim::Network::Options& options = {}) : network{options} { set_rule({}); }

  sim::Host& add(core::Config config) {
    config.security.local_ip = net::Ip::v4({10, 0, 0, static_cast<std::uint8_t>(hosts.size())});
    return *hosts.emplace_back(&network.add_host(config));
  }
  void set_rule(const sim::Network::Rule& rule) {
    network.set_rule([this, rule](const sim::Packet& packet) {
      recording.push_back(packet);
      return rule ? rule(packet) : sim::Treatment{};
    });
  }
  /// Past the rule and the recording.
  void inject(sim::Packet packet) {
    sim::Host& host = network.host(sim::Host::number_of(packet.destination.ip));
    host.on_packet(std::move(packet));
    network.run_for(1us);
  }

  Buffer& send(sim::Host& from, const sim::Host& to, Buffer bytes) {
    Buffer& buffer = buffers.emplace_back(std::move(bytes));
    const iovec piece{buffer.data(), buffer.size()};
    EXPECT_TRUE(from.post({.to = to.address(),
                           .buffers = {&piece, 1},
                           .cookie = {&buffer},
                           .completes = ses::Completes::kWhenDelivered}));
    return buffer;
  }
  Buffer& receive(sim::Host& at, std::size_t size) {
    Buffer& buffer = buffers.emplace_back(size);
    const iovec piece{buffer.data(), size};
    at.post(ses::ReceiveRequest{.buffers = {&piece, 1}, .cookie = {&buffer}});
    return buffer;
  }
  Buffer& expose(sim::Host& at, std::size_t size, ses::RegionDescription region) {
    Buffer& memory = buffers.emplace_back(pattern(size, buffers.size()));
    const iovec piece{memory.data(), size};
    region.memory = {&piece, 1};
    region.readable = region.writable = true;
    at.regions().add(region);
    return memory;
  }
  /// Its buffer is the source, the results or both.
  Buffer& access(sim::Host& from, const sim::Host& to, ses::AccessRequest request) {
    Buffer& buffer = buffers.emplace_back(pattern(request.length, buffers.size()));
    const iovec piece{buffer.data(), buffer.size()};
    request.to = to.address();
    request.source = request.results = {&piece, 1};
    request.cookie = {&buffer};
    EXPECT_TRUE(from.post_access(request));
    return buffer;
  }

  /// Nothing if the operation is still open after `limit`.
  std::optional<ses::Status> ending(const sim::Host& host, const Buffer& buffer, Duration limit = 1s) {
    std::optional<ses::Status> status;
    network.run_until(
        [&] {
          for (const ses::Completion& completion : host.completions()) {
            if (completion.cookie.context == &buffer) status = completion.status;
          }
          return status.has_value();
        },
        limit);
    return status;
  }
  bool transfer(sim::Host& from, sim::Host& to, Buffer bytes, Duration limit = 1s) {
    const Buffer& received = receive(to, bytes.size());
    const Buffer& sent = send(from, to, std::move(bytes));
    return ending(from, sent, limit) == ses::Status::kOk && ending(to, received, limit) == ses::Status::kOk &&
           received == sent;
  }
  bool transfer(sim::Host& from, sim::Host& to, std::size_t size, Duration limit = 1s) {
    return transfer(from, to, pattern(size, buffers.size()), limit);
  }

  void expect_idle_without_state() {
    EXPECT_TRUE(network.run_until_idle(3min));
    for (const sim::Host* host : hosts) {
      expect_no_state(*host);
      EXPECT_EQ(host->counters().tss_sessions, 0U);
    }
  }

  std::deque<Buffer> buffers;
  std::vector<sim::Packet> recording;
  sim::Network network;
  std::vector<sim::Host*> hosts;
};

/// Two hosts that have the same key, each in a file of its own.
struct KeyedPair : Cluster {
  explicit KeyedPair(const sim::Network::Options& options = {}, const core::Config& config = {})
      : Cluster{options},
        sender_keys{std::make_shared<SeededKeys>(2 * options.seed)},
        receiver_keys{std::make_shared<SeededKeys>(2 * options.seed + 1)},
        sender{add(keyed(sender_keys, config))},
        receiver{add(keyed(receiver_keys, config))} {}

  using Cluster::transfer;
  bool transfer(std::size_t size, Duration limit = 1s) { return transfer(sender, receiver, size, limit); }

  std::shared_ptr<SeededKeys> sender_keys;
  std::shared_ptr<SeededKeys> receiver_keys;
  sim::Host& sender;
  sim::Host& receiver;
};

}  // namespace uet::test
