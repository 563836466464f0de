// What libFuzzer's inputs are fed to. Each aborts if a promise is broken.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdio>
#include <cstdlib>
#include <print>
#include <source_location>

#include "util/bytes.hpp"

namespace uet::fuzz {

using Input = FuzzedDataProvider;

// NOLINTNEXTLINE(bugprone-exception-escape): that would abort too.
inline void require(bool holds, std::source_location where = std::source_location::current()) noexcept {
  if (holds) return;
  std::println("{}:{}: a promise is broken", where.file_name(), where.line());
  std::fflush(stdout);
  std::abort();
}

void parse_packet(Input& input);
void parse_address(Input& input);
void parse_settings(Input& input);
void run_plain_cores(Input& input);
void run_keyed_cores(Input& input);

}  // namespace uet::fuzz
