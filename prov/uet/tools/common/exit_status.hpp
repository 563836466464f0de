// How every program answers --version, and how it ends.
#pragma once

#include <cerrno>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string>

namespace uet {

inline constexpr int kExitUsage = 2;

inline std::string version_line() { return std::string{program_invocation_short_name} + " " PACKAGE_VERSION; }

/// Returns what `body` does, unless it throws. std::invalid_argument stands for a wrong command line.
int exit_status_of(const auto& body) noexcept {
  const auto complain = [](const std::exception& error, const char* ending) {
    // In one write, since the processes of a run share the stream.
    std::cerr << std::string{program_invocation_short_name} + ": " + error.what() + ending;
  };
  try {
    return body();
  } catch (const std::invalid_argument& error) {
    complain(error, "; see --help\n");
    return kExitUsage;
  } catch (const std::exception& error) {
    complain(error, "\n");
    return EXIT_FAILURE;
  }
}

}  // namespace uet
