#include "tools/doctor/report.hpp"

#include <algorithm>
#include <array>
#include <iostream>

#include "util/terminal.hpp"

namespace uet::doctor {
namespace {

std::string counted(unsigned count, const char* noun) { return text(count, ' ', noun, count == 1 ? "" : "s"); }

}  // namespace

void Report::print(const std::string& place, const Findings& findings) {
  constexpr std::array kLabels{"ok       ", "warning  ", "problem  "};
  for (const Finding& finding : findings.all()) {
    if (finding.severity == Severity::kWarning) ++warnings_;
    if (finding.severity == Severity::kProblem) ++problems_;
    std::cout << kLabels.at(static_cast<std::size_t>(finding.severity))
              << without_control_characters(text(place, ' ', finding.topic, ": ", finding.fact)) << '\n';
    if (!finding.remedy.empty()) std::cout << "         -> " << without_control_characters(finding.remedy) << '\n';
  }
  std::cout.flush();
}

void Report::print_total() const {
  std::cout << counted(problems_, "problem") << ", " << counted(warnings_, "warning") << '\n' << std::flush;
}

std::string comma_list(const std::vector<std::string>& items) {
  std::string list;
  for (const std::string& item : items) list += (list.empty() ? "" : ", ") + item;
  return list;
}

std::string port_list(std::vector<std::uint16_t> ports) {
  constexpr std::size_t kMostRuns = 8;
  std::ranges::sort(ports);
  std::vector<std::string> runs;
  auto first = ports.begin();
  while (first != ports.end() && runs.size() < kMostRuns) {
    auto last = first;
    while (last + 1 != ports.end() && last[1] == *last + 1) ++last;
    runs.push_back(first == last ? text(*first) : text(*first, '-', *last));
    first = last + 1;
  }
  if (first != ports.end()) runs.push_back(text("and ", ports.end() - first, " more"));
  return comma_list(runs);
}

}  // namespace uet::doctor
