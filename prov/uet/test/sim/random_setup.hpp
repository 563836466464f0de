// The networks and settings that seeded jobs run on.
#pragma once

#include "sim/network.hpp"

namespace uet::test {

template <class T>
T one_of(std::mt19937_64& random, std::initializer_list<T> choices) {
  return std::data(choices)[random() % choices.size()];
}

inline sim::Network::Options random_network(std::uint64_t seed) {
  std::mt19937_64 random{~seed};
  return {.seed = seed,
          .mtu = one_of<std::size_t>(random, {1280, 1500, 1500, 9000, 65'535}),
          .paths = one_of(random, {1U, 4U, 8U}),
          .delay = one_of<Duration>(random, {2us, 20us, 3ms}),
          .path_skew = one_of<Duration>(random, {0us, 10us, 400us}),
          .jitter = one_of<Duration>(random, {0us, 0us, 30us, 2ms}),
          .loss = one_of(random, {0.0, 0.01, 0.05, 0.2}),
          .duplication = one_of(random, {0.0, 0.02, 0.2}),
          .marking = one_of(random, {0.0, 0.0, 0.3}),
          .trimming = one_of(random, {0.0, 0.0, 0.1}),
          .near_wrap = random() % 2 == 0,
          .sprays_each_packet = random() % 4 == 0};
}

inline core::Config random_config(std::mt19937_64& random) {
  core::Config config{.ordered = random() % 4 != 0,
                      .send_queue_size = one_of<std::size_t>(random, {2, 16, 1024}),
                      .unexpected_bytes = one_of<std::size_t>(random, {0, 16 * kKiB, 256 * kKiB, 64 * kMiB}),
                      .unexpected_messages = one_of<std::size_t>(random, {3, 4 * kMiB, 4 * kMiB}),
                      .held_bytes = one_of<std::size_t>(random, {0, 32 * kKiB, 32 * kMiB, 32 * kMiB}),
                      .congestion{.max_window = one_of<std::size_t>(random, {8 * kKiB, 200 * kKiB, 2 * kMiB})},
                      .idle_timeout = one_of<Duration>(random, {50us, 2ms, 1s})};
  config.congestion.algorithm =
      one_of(random, {cc::Algorithm::kNscc, cc::Algorithm::kNscc, cc::Algorithm::kRccc, cc::Algorithm::kBoth});
  if (random() % 8 == 0) {
    config.delivery = core::Delivery::kSinglePath;
    config.congestion.max_window =
        16 * kKiB;  // Under jitter, go-back-N sends a window for each packet that gets through.
  }
  return config;
}

}  // namespace uet::test
