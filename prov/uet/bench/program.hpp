#pragma once

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>
#include <optional>

#include "bench/pair.hpp"

namespace uet::bench {

/// Lets an option take sizes such as 64KiB.
inline CLI::AsSizeValue size_with_unit() { return CLI::AsSizeValue{/*kb_is_1000=*/false}; }

inline void add_remote_shell_option(CLI::App& app, std::string& remote_shell) {
  app.add_option("--rsh", remote_shell, "The remote shell; this program must have the same path there")
      ->envname("UET_RSH");
}

/// Adds --version and reads the command line. Returns the exit status if there is nothing more to do.
inline std::optional<int> parse_command_line(CLI::App& app, int argc, char** argv) {
  constexpr int kBadUsage = 2;
  app.set_version_flag("--version", std::string{program_invocation_short_name} + " " PACKAGE_VERSION);
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kBadUsage;
  }
}

/// The `main` of a program that runs as a Pair. `Program` declares its options in a constructor that takes the
/// CLI::App, and has `run(Pair&)`.
template <class Program>
int run_as_pair(int argc, char** argv) noexcept {
  Pair::Settings settings;
  try {
    CLI::App app;
    app.option_defaults()->always_capture_default();
    const CLI::Validator host_name{
        [](const std::string& text) { return text.starts_with('-') ? "unknown option " + text : std::string{}; }, ""};
    app.add_option("host", settings.host, "Where to start the second process (default: here, over loopback)")
        ->check(host_name);
    add_remote_shell_option(app, settings.remote_shell);
    app.add_flag(Pair::kFollowerFlag, settings.is_follower)->group("");
    Program program{app};
    if (const std::optional<int> status = parse_command_line(app, argc, argv)) return *status;

    std::signal(SIGPIPE, SIG_IGN);
    Pair pair{settings, {argv + 1, argv + argc}};
    program.run(pair);
    pair.finish();
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::cerr << program_invocation_short_name << (settings.is_follower ? " (second process): " : ": ") << error.what()
              << '\n';
    return EXIT_FAILURE;
  }
}

}  // namespace uet::bench
