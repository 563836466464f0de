#include "tools/stat/diagnosis.hpp"

#include "tools/stat/figures.hpp"

namespace uet::stat {
namespace {

/// A live peer that is waited for answers more than twice in this time.
constexpr std::uint64_t kSuspiciousNanoseconds = Duration{1s}.count();
/// A few packets are repeated whenever a peer is slow to run.
constexpr std::uint64_t kFewestWorthNoting = 10;
constexpr double kLeastPercentWorthNoting = 1;

/// Each of these means that packets are thrown away here for a reason that an operator can remove.
constexpr std::array kDropCounters{"rx_socket_drops", "rx_xdp_dropped", "rx_bad_checksums",    "rx_bad_crcs",
                                   "rx_malformed",    "rx_wrong_job",   "rx_other_protection", "rx_unauthentic",
                                   "tx_errors",       "out_of_memory",  "peer_failures"};

class Notes {
 public:
  void add(const std::string& note) {
    if (!note.empty()) text_ += text_.empty() ? note : "; " + note;
  }
  /// For a count of packets that is a large share of those sent.
  void add_share(const Values& values, const char* counter, const char* what) {
    const std::uint64_t part = values.rise(counter);
    const std::uint64_t sent = std::max(values.rise("tx_packets"), part);
    if (part < kFewestWorthNoting) return;
    const double percent = 100 * static_cast<double>(part) / static_cast<double>(sent);
    if (percent >= kLeastPercentWorthNoting) add(as_count(percent) + "% " + what);
  }
  const std::string& text() const noexcept { return text_; }

 private:
  std::string text_;
};

bool is_stalled(const Values& peer) noexcept { return peer["stalled_ns"] >= kSuspiciousNanoseconds; }

std::string cause_of_stall(const Values& peer) {
  if (peer["rx_packets"] == 0) return "has not answered at all";
  if (peer["silent_ns"] >= kSuspiciousNanoseconds) return "silent for " + as_time(peer["silent_ns"]);
  if (peer["messages_in_flight"] > 0) {
    return peer.rise("tx_refused") > 0 ? "has no room for our messages" : "answers, but our data does not arrive";
  }
  if (peer["sends_unmatched"] > 0) return "has posted no receive for " + as_count(peer["sends_unmatched"]) + " of ours";
  return peer["replies_awaited"] > 0 ? "owes us a reply" : "has not finished a message to us";
}

std::string note_on_condition(const Survey& survey, const Job& job, const Endpoint& endpoint) {
  if (job.condition == Condition::kRunning) return endpoint.values.empty() ? "busy inside a call" : "";
  std::string condition = name_of(job.condition);
  if (endpoint.values.empty() || job.condition == Condition::kUnreadable) return condition;
  return condition + ", figures " + as_time(survey.age_of(endpoint).count()) + " old";
}

}  // namespace

std::string note_on(const Path& path) {
  Notes notes;
  if (path.values["failing"] != 0) notes.add("failing");
  notes.add_share(path.values, "lost", "lost");
  notes.add_share(path.values, "marks_received", "marked");
  return notes.text();
}

std::string note_on(const Peer& peer) {
  if (is_stalled(peer.values)) return cause_of_stall(peer.values);
  Notes notes;
  const auto failing = std::ranges::count_if(peer.paths, [](const Path& path) { return path.values["failing"] != 0; });
  if (failing > 0) notes.add(as_count(failing) + " of " + as_count(peer.paths.size()) + " paths failing");
  notes.add_share(peer.values, "retransmits", "resent");
  notes.add_share(peer.values, "lost_by_trim", "trimmed");
  notes.add_share(peer.values, "marks_received", "marked");
  if (peer.values.rise("penalties_received") >= kFewestWorthNoting) notes.add("reads too slowly");
  return notes.text();
}

std::string note_on(const Survey& survey, const Job& job, const Endpoint& endpoint) {
  Notes notes;
  notes.add(note_on_condition(survey, job, endpoint));
  if (endpoint.values["receiver_full"] != 0) notes.add("full of unread completions or unexpected messages");
  // The job lists the worst first.
  for (const Peer& peer : endpoint.peers) {
    const std::string note = note_on(peer);
    if (note.empty()) continue;
    notes.add("peer " + peer.address + ": " + note);
    break;
  }
  const auto stalled = std::ranges::count_if(endpoint.peers, is_stalled, &Peer::values);
  if (stalled > 1) notes.add(as_count(stalled) + " peers stalled");
  for (const char* counter : kDropCounters) {
    if (const std::uint64_t count = endpoint.values.rise(counter)) notes.add(counter + (' ' + as_count(count)));
  }
  return notes.text();
}

}  // namespace uet::stat
