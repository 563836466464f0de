// What libFuzzer's inputs are fed to. Each aborts if a promise is broken.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdio>
#include <cstdlib>

#include "util/bytes.hpp"

namespace uet::fuzz {

using Input = FuzzedDataProvider;

inline void require(bool holds, const char* file = __builtin_FILE(), int line = __builtin_LINE()) noexcept {
  if (holds) return;
  std::printf("%s:%d: a promise is broken\n", file, line);
  std::fflush(stdout);
  std::abort();
}

void parse_packet(Input& input);
void parse_address(Input& input);
void parse_settings(Input& input);
void run_plain_cores(Input& input);
void run_keyed_cores(Input& input);

}  // namespace uet::fuzz
