// uet-stat: shows the endpoints of the jobs on this host.
#include <sys/ioctl.h>

#include <clocale>
#include <thread>

#include "tools/common/command_line.hpp"
#include "tools/common/descriptor_limit.hpp"
#include "tools/stat/exports.hpp"
#include "tools/stat/survey.hpp"
#include "tools/stat/tables.hpp"

namespace uet::stat {
namespace {

/// Replaces what the terminal shows with as much of `lines` as fits.
std::string as_screen(std::vector<std::string> lines, const winsize& window) {
  if (window.ws_row > 2 && lines.size() >= window.ws_row) {
    const std::size_t kept = window.ws_row - 2U;
    lines[kept] = "(" + std::to_string(lines.size() - kept) + " more lines)";
    lines.resize(kept + 1);
  }
  // Home, and no wrapping until the end. Each line is erased as it is written, which spares a flicker.
  std::string screen = "\033[H\033[?7l";
  for (const std::string& line : lines) screen += "\033[K" + line + '\n';
  return screen + "\033[J\033[?7h";
}

class StatTool {
 public:
  explicit StatTool(CLI::App& app) {
    app.description("Shows the uet endpoints of your jobs on this host, or as root of all jobs.");
    app.footer("Exit status: 0; 1 after a failure, or if a process given with --pid cannot be shown; 2 for wrong use.");
    app.add_option("-p,--pid", pids_, "Only these processes")
        ->type_name("PID,...")
        ->delimiter(',')
        ->check(CLI::Range(1, INT_MAX).description(""));
    app.add_flag("--peers", peers_, "Also each active peer");
    app.add_flag("--paths", paths_, "Also each peer, and each source port towards it");
    auto* counters = app.add_flag("-c,--counters", all_counters_, "Under each row, all its counters that are not zero");
    auto* watch = app.add_flag("-w,--watch", watch_, "Refresh until interrupted, and show rates");
    add_time_within(app, "-i,--interval", interval_, Bounds::of_time(50ms),
                    "The time between refreshes (1s); implies --watch");
    app.add_option("-n,--count", count_, "End after this many refreshes; implies --watch")
        ->type_name("N")
        ->check(CLI::Range(1, INT_MAX).description(""));
    auto* json = app.add_flag("--json", json_, "Print JSON, on one line for each refresh")->excludes(counters);
    app.add_flag("--prometheus", prometheus_, "Print metrics in Prometheus's text format")
        ->excludes(json, counters, watch, "--interval", "--count");
    add_time_within(app, "--timeout", timeout_, Bounds::of_time(10ms), "How long to wait for the jobs to answer (2s)");
    app.final_callback([&] { watch_ = watch_ || app.count("--interval") + app.count("--count") > 0; });
  }

  int run() {
    // Whatever the user's locale, JSON and Prometheus are UTF-8.
    std::setlocale(LC_CTYPE, "C.UTF-8");
    allow_all_descriptors();  // We hold one for each domain on the host.
    Survey survey = take_survey(pids_, timeout_);
    const bool has_all = report_missing(survey);
    if (!has_all && survey.jobs.empty()) return EXIT_FAILURE;
    if (watch_) {
      watch(std::move(survey));
    } else {
      show(survey);
    }
    return has_all ? EXIT_SUCCESS : EXIT_FAILURE;
  }

 private:
  /// False if any is.
  bool report_missing(const Survey& survey) const {
    std::set<pid_t> missing = pids_;
    for (const Job& job : survey.jobs) missing.erase(job.pid);
    for (const pid_t pid : missing) std::cerr << program_invocation_short_name << ": " << why_not_listed(pid) << '\n';
    return missing.empty();
  }

  void watch(Survey earlier) const {
    for (std::uint64_t shown = 0; !count_ || shown < *count_; ++shown) {
      std::this_thread::sleep_until(earlier.time + interval_);
      Survey survey = take_survey(pids_, timeout_);
      if (!pids_.empty() && survey.jobs.empty()) return;
      take_baselines(survey, earlier);
      show(survey);
      earlier = std::move(survey);
    }
  }

  Depth depth() const noexcept {
    if (paths_) return Depth::kPaths;
    return peers_ ? Depth::kPeers : Depth::kEndpoints;
  }

  std::string text_of(const Survey& survey) const {
    if (json_) return as_json(survey, depth());
    if (prometheus_) return as_prometheus(survey, depth());
    const std::vector<std::string> lines = as_tables(survey, {depth(), watch_, all_counters_});
    if (winsize window{}; watch_ && ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0) return as_screen(lines, window);
    std::string text;
    for (const std::string& line : lines) text += line + '\n';
    return watch_ ? text + '\n' : text;
  }

  void show(const Survey& survey) const {
    if (!(std::cout << text_of(survey) << std::flush)) {
      throw std::system_error{errno, std::generic_category(), "cannot write the output"};
    }
  }

  std::set<pid_t> pids_;
  bool peers_ = false;
  bool paths_ = false;
  bool all_counters_ = false;
  bool watch_ = false;
  bool json_ = false;
  bool prometheus_ = false;
  Duration interval_ = 1s;
  Duration timeout_ = 2s;
  std::optional<std::uint64_t> count_;
};

}  // namespace
}  // namespace uet::stat

int main(int argc, char** argv) { return uet::run_tool<uet::stat::StatTool>(argc, argv); }
