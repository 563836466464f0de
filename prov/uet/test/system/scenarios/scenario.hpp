#pragma once

#include <chrono>
#include <iostream>
#include <string>

#include "bench/pair.hpp"
#include "test/system/claims.hpp"

namespace uet::bench {

/// The leader sends two messages, and after each both sides wait for their PDCs to close.
void run_idle(Pair& pair);
/// The leader receives a message whose first packet a firewall drops until `release_command` is run.
void run_withheld(Pair& pair, const std::string& release_command);
/// The follower sends and then makes no call for two seconds, in which the leader receives and reads its memory.
void run_computing(Pair& pair);
/// The leader posts no receive until every message has come. It then serves RMA, takes the last, and takes the rest.
void run_unexpected(Pair& pair, std::size_t messages, std::size_t size);
/// In each round a new process sends and exits at once, and another receives and exits at once.
void run_closing(Pair& pair, std::size_t rounds);
/// The leader gets one message and one RMA write whose lengths do not fit in 32 bits.
void run_huge(Pair& pair);

/// Prints a line like those of report_counters.
inline void report_time(std::string_view name, Duration time) {
  std::cout << name << "_us " << std::chrono::duration_cast<std::chrono::microseconds>(time).count() << '\n';
}

}  // namespace uet::bench
