#pragma once

#include <cstdint>
#include <string>

#include "util/time.hpp"

namespace uet::doctor {

enum class Mode : std::uint8_t { kHost, kLead, kFollow, kListen, kConnect, kHelp, kVersion };

struct Options {
  Mode mode = Mode::kHost;
  std::string peer;
  std::string remote_shell = "ssh";
  std::uint16_t port = 4793;
  Duration time_limit = 2min;
};

extern const char* const kUsage;

/// Throws std::invalid_argument.
Options parse_options(int argc, char** argv);

}  // namespace uet::doctor
