// The command line of the programs that start copies of themselves.
#pragma once

#include <csignal>

#include "bench/pair.hpp"
#include "tools/common/command_line.hpp"

namespace uet::bench {

using Arguments = std::vector<std::string>;

inline void add_remote_shell_option(CLI::App& app, std::string& remote_shell) {
  app.add_option("--rsh", remote_shell, "The remote shell; this program must have the same path there")
      ->envname("UET_RSH");
}

/// Runs one process's part. All of them write to one standard error, so a failure ends with `place`.
int play_part(const std::string& place, const auto& part) try {
  std::signal(SIGPIPE, SIG_IGN);
  part();
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  throw std::runtime_error{error.what() + place};
}

/// `Program` declares its options in a constructor that takes the CLI::App, and has `run(Pair&)`.
template <class Program>
class PairTool {
 public:
  PairTool(CLI::App& app, Arguments arguments) : arguments_{std::move(arguments)}, program_{with_pair_options(app)} {}

  int run() {
    return play_part(settings_.is_follower ? " (second process)" : "", [this] {
      Pair pair{settings_, arguments_};
      program_.run(pair);
      pair.finish();
    });
  }

 private:
  CLI::App& with_pair_options(CLI::App& app) {
    app.option_defaults()->always_capture_default();
    const CLI::Validator host_name{
        [](const std::string& text) { return text.starts_with('-') ? "unknown option " + text : std::string{}; }, ""};
    app.add_option("host", settings_.host, "Where to start the second process (default: here, over loopback)")
        ->check(host_name);
    add_remote_shell_option(app, settings_.remote_shell);
    app.add_flag(Pair::kFollowerFlag, settings_.is_follower)->group("");
    return app;
  }

  Arguments arguments_;
  Pair::Settings settings_;
  Program program_;
};

/// The `main` of a program that runs as a Pair.
template <class Program>
int run_as_pair(int argc, char** argv) {
  return run_tool<PairTool<Program>>(argc, argv, Arguments{argv + 1, argv + argc});
}

}  // namespace uet::bench
