#include "tools/doctor/options.hpp"

#include <getopt.h>

#include <algorithm>
#include <array>

#include "tools/common/bounds.hpp"
#include "tools/common/environment.hpp"
#include "tools/doctor/report.hpp"

namespace uet::doctor {

const char* const kUsage = R"(Usage: uet-doctor [OPTION]... [PEER]
       uet-doctor --listen [OPTION]...
       uet-doctor --connect [OPTION]... PEER

Checks this host for uet jobs, under the FI_ variables of the environment, and says what to do about each finding.
Given a peer, it checks that host too, and the path in both directions.

  --rsh COMMAND   starts the other half on PEER, where this program must have the same path (UET_RSH, or ssh)
  --listen        is the other half, where there is no ssh; it serves one check
  --connect       uses the other half that listens on PEER
  --port NUMBER   the TCP port of --listen and --connect (4793)
  --timeout TIME  ends the program, however far it has got (2min)
  -h, --help
  --version

The exit status is 0 if there is no problem, 1 if there is one, and 2 after a wrong command line.
)";

namespace {

std::uint64_t quantity_in(const char* option, const Bounds& bounds) try {
  return bounds.read(optarg);
} catch (const std::invalid_argument& error) {
  throw std::invalid_argument{text(option, ": ", error.what())};
}

void take_peer(Options& options, std::span<char*> words) {
  if (words.size() > 1) throw std::invalid_argument{"expected one peer at most"};
  if (words.empty()) {
    if (options.mode == Mode::kConnect) throw std::invalid_argument{"--connect needs a peer"};
    return;
  }
  options.peer = words.front();
  // It becomes a word of a shell line, and an argument of ssh.
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view{".-_:@%"}.contains(static_cast<char>(letter));
  };
  if (options.peer.empty() || options.peer.starts_with('-') || !std::ranges::all_of(options.peer, is_plain)) {
    throw std::invalid_argument{"'" + options.peer + "' is not a host's name or address"};
  }
  if (options.mode == Mode::kHost) options.mode = Mode::kLead;
  if (options.mode != Mode::kLead && options.mode != Mode::kConnect)
    throw std::invalid_argument{"--listen takes no peer"};
}

}  // namespace

Options parse_options(int argc, char** argv) {
  constexpr std::array kOptions{option{"rsh", required_argument, nullptr, 'r'},
                                option{"listen", no_argument, nullptr, 'l'},
                                option{"connect", no_argument, nullptr, 'c'},
                                option{"follower", no_argument, nullptr, 'f'},
                                option{"port", required_argument, nullptr, 'p'},
                                option{"timeout", required_argument, nullptr, 't'},
                                option{"help", no_argument, nullptr, 'h'},
                                option{"version", no_argument, nullptr, 'v'},
                                option{}};
  Options options;
  if (const auto shell = variable("UET_RSH"); shell && !shell->empty()) options.remote_shell = *shell;
  const auto choose = [&](Mode mode) {
    if (options.mode != Mode::kHost && options.mode != mode)
      throw std::invalid_argument{"give --listen or --connect, not both"};
    options.mode = mode;
  };
  for (int letter = 0; (letter = ::getopt_long(argc, argv, ":h", kOptions.data(), nullptr)) != -1;) {
    switch (letter) {
      case 'r':
        options.remote_shell = optarg;
        if (options.remote_shell.empty()) throw std::invalid_argument{"--rsh needs a command"};
        break;
      case 'l':
        choose(Mode::kListen);
        break;
      case 'c':
        choose(Mode::kConnect);
        break;
      case 'f':
        choose(Mode::kFollow);
        break;
      case 'p':
        options.port = static_cast<std::uint16_t>(quantity_in("--port", {&kCount, 1, UINT16_MAX}));
        break;
      case 't':
        options.time_limit = Duration{quantity_in("--timeout", Bounds::of_time(1s, 1h))};
        break;
      case 'h':
        return {.mode = Mode::kHelp};
      case 'v':
        return {.mode = Mode::kVersion};
      case ':':
        throw std::invalid_argument{text(argv[optind - 1], " needs a value")};
      default:
        throw std::invalid_argument{optopt != 0 && !std::string_view{argv[optind - 1]}.starts_with("--")
                                        ? text("unknown option -", static_cast<char>(optopt))
                                        : text("unknown option ", argv[optind - 1])};
    }
  }
  take_peer(options, {argv + optind, argv + argc});
  return options;
}

}  // namespace uet::doctor
