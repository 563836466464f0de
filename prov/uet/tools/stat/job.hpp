// What uet-stat knows of the running jobs. All text in here is printable.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "util/time.hpp"

namespace uet::stat {

struct Column {
  std::string name;
  bool is_level = false;
};
using Columns = std::vector<Column>;

/// The counters of one endpoint, peer or path. The job names them, and may be of another version than we.
class Values {
 public:
  Values() = default;
  Values(std::shared_ptr<const Columns> columns, std::vector<std::uint64_t> totals)
      : columns_{std::move(columns)}, totals_{std::move(totals)} {}

  bool empty() const noexcept { return totals_.empty(); }
  /// Calls `visit(column, value)`.
  void for_each(auto visit) const {
    for (std::size_t i = 0; i < totals_.size(); ++i) visit((*columns_)[i], totals_[i]);
  }
  /// Zero for a name that the job does not have.
  std::uint64_t operator[](std::string_view name) const noexcept { return find(totals_, name); }
  /// How far a count has risen since the baseline, or in all if there is none.
  std::uint64_t rise(std::string_view name) const noexcept { return find(totals_, name) - find(baseline_, name); }

  /// A count that has fallen shows that the peer was forgotten in between, and then they have all begun again.
  void take_baseline(const Values& earlier) {
    if (earlier.totals_.size() != totals_.size()) return;
    for (std::size_t i = 0; i < totals_.size(); ++i) {
      if (!(*columns_)[i].is_level && totals_[i] < earlier.totals_[i]) return;
    }
    baseline_ = earlier.totals_;
  }

 private:
  std::uint64_t find(const std::vector<std::uint64_t>& values, std::string_view name) const noexcept {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if ((*columns_)[i].name == name) return values[i];
    }
    return 0;
  }

  std::shared_ptr<const Columns> columns_;
  std::vector<std::uint64_t> totals_;
  std::vector<std::uint64_t> baseline_;
};

struct Path {
  std::uint16_t entropy = 0;
  std::uint16_t source_port = 0;
  Values values;
};

struct Peer {
  std::string address;
  Values values;
  std::vector<Path> paths;
};

struct Endpoint {
  std::string address;
  std::string interface;
  std::string datapath;
  /// Empty if the job has given none.
  Values values;
  std::vector<Peer> peers;
  /// When the job read the values.
  Time taken;
  /// Since the baseline, if there is one.
  Duration interval{};
};

/// From best to worst.
enum class Condition : std::uint8_t { kRunning, kUnanswering, kStopped, kUnreadable };

inline const char* name_of(Condition condition) noexcept {
  constexpr std::array kNames{"running", "unanswering", "stopped", "unreadable"};
  return kNames.at(static_cast<std::size_t>(condition));
}

/// One process.
struct Job {
  pid_t pid = 0;
  uid_t uid = 0;
  std::string command;
  Condition condition = Condition::kRunning;
  std::vector<Endpoint> endpoints;
};

struct Survey {
  /// How old the endpoint's values are.
  Duration age_of(const Endpoint& endpoint) const noexcept { return std::max(time - endpoint.taken, 0ns); }

  Time time;
  std::vector<Job> jobs;
};

enum class Depth : std::uint8_t { kEndpoints, kPeers, kPaths };

}  // namespace uet::stat
