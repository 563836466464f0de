#pragma once

#include <cstdint>
#include <sstream>
#include <string>
#include <vector>

namespace uet::doctor {

enum class Severity : std::uint8_t {
  kOk,
  kWarning,  ///< Jobs run, but could run better.
  kProblem,  ///< Jobs fail, or the network does not do what they ask of it.
};

struct Finding {
  Severity severity = Severity::kOk;
  std::string topic;
  std::string fact;
  std::string remedy;
};

/// What the checks of one host or one direction have found.
class Findings {
 public:
  void ok(std::string topic, std::string fact, std::string hint = {}) {
    add({Severity::kOk, std::move(topic), std::move(fact), std::move(hint)});
  }
  void warning(std::string topic, std::string fact, std::string remedy) {
    add({Severity::kWarning, std::move(topic), std::move(fact), std::move(remedy)});
  }
  void problem(std::string topic, std::string fact, std::string remedy) {
    add({Severity::kProblem, std::move(topic), std::move(fact), std::move(remedy)});
  }
  void add(Finding finding) { all_.push_back(std::move(finding)); }

  const std::vector<Finding>& all() const noexcept { return all_; }

 private:
  std::vector<Finding> all_;
};

/// Prints findings on standard output, and counts them.
class Report {
 public:
  void print(const std::string& place, const Findings& findings);
  void print_total() const;
  bool has_problems() const noexcept { return problems_ > 0; }

 private:
  unsigned warnings_ = 0;
  unsigned problems_ = 0;
};

/// Its arguments as one string.
std::string text(const auto&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

std::string comma_list(const std::vector<std::string>& items);
/// "5-7, 9", with only the first few runs.
std::string port_list(std::vector<std::uint16_t> ports);

}  // namespace uet::doctor
