#include "tools/stat/tables.hpp"

#include <algorithm>

#include "tools/stat/diagnosis.hpp"
#include "tools/stat/figures.hpp"

namespace uet::stat {
namespace {

enum class Shown : std::uint8_t { kCount, kSize, kTime, kRisingCount, kRisingSize };

struct Figure {
  const char* heading;
  const char* counter;
  Shown shown;
};

constexpr Figure kSent{"TX", "tx_bytes", Shown::kRisingSize};
constexpr Figure kReceived{"RX", "rx_bytes", Shown::kRisingSize};
constexpr Figure kResent{"RESENT", "retransmits", Shown::kRisingCount};
constexpr Figure kTrims{"TRIMS", "lost_by_trim", Shown::kRisingCount};
constexpr Figure kMarks{"MARKS", "marks_received", Shown::kRisingCount};
constexpr Figure kRoundTrip{"RTT", "rtt_ns", Shown::kTime};
constexpr Figure kSending{"SENDING", "messages_in_flight", Shown::kCount};
constexpr Figure kUnmatched{"UNMATCHED", "sends_unmatched", Shown::kCount};
constexpr Figure kAwaited{"AWAITED", "replies_awaited", Shown::kCount};
constexpr Figure kStalled{"STALLED", "stalled_ns", Shown::kTime};

constexpr std::array kEndpointFigures{Figure{"PEERS", "active_peers", Shown::kCount},
                                      kSent,
                                      kReceived,
                                      kResent,
                                      kSending,
                                      kUnmatched,
                                      Figure{"POSTED", "posted_receives", Shown::kCount},
                                      Figure{"UNEXP", "unexpected_messages", Shown::kCount},
                                      kStalled};
constexpr std::array kPeerFigures{
    kSent,      kReceived, kResent,  Figure{"WINDOW", "window_bytes", Shown::kSize}, kRoundTrip, kSending,
    kUnmatched, kAwaited,  kStalled, Figure{"SILENT", "silent_ns", Shown::kTime}};
constexpr std::array kPathFigures{kSent,
                                  Figure{"PACKETS", "tx_packets", Shown::kRisingCount},
                                  Figure{"LOST", "lost", Shown::kRisingCount},
                                  Figure{"TIMEOUTS", "lost_by_timeout", Shown::kRisingCount},
                                  kTrims,
                                  kMarks,
                                  kRoundTrip};

/// Labels on the left, then figures, then a note.
class Table {
 public:
  Table(std::vector<std::string> labels, std::span<const Figure> figures, const TableOptions& options)
      : label_count_{labels.size()}, figures_{figures}, options_{options} {
    for (const Figure& figure : figures) labels.push_back(figure.heading + std::string{is_rate(figure) ? "/s" : ""});
    rows_.push_back({std::move(labels), "NOTE"});
  }

  void add(std::vector<std::string> labels, const Values& values, Duration interval, std::string note) {
    Row row{std::move(labels), std::move(note)};
    for (const Figure& figure : figures_) row.cells.push_back(values.empty() ? "-" : cell(figure, values, interval));
    if (options_.all_counters) {
      values.for_each([&](const Column& column, std::uint64_t value) {
        if (value != 0) row.counters += ' ' + column.name + '=' + std::to_string(value);
      });
    }
    rows_.push_back(std::move(row));
  }

  void append_to(std::vector<std::string>& lines) {
    if (options_.live) std::ranges::stable_partition(rows_, [](const Row& row) { return !row.note.empty(); });
    std::vector<std::size_t> widths(rows_.front().cells.size());
    for (const Row& row : rows_) {
      for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row.cells[i].size());
    }
    if (!lines.empty()) lines.emplace_back();
    for (const Row& row : rows_) {
      std::string line;
      for (std::size_t i = 0; i < widths.size(); ++i) {
        const std::string padding(widths[i] - row.cells[i].size(), ' ');
        line += (i == 0 ? "" : " ") + (i < label_count_ ? row.cells[i] + padding : padding + row.cells[i]);
      }
      // The screen does not wrap, and a row fills most terminals.
      lines.push_back(row.note.empty() || options_.live ? line : line + ' ' + row.note);
      if (options_.live && !row.note.empty() && &row != &rows_.front()) lines.push_back("    " + row.note);
      if (!row.counters.empty()) lines.push_back("   " + row.counters);
    }
  }

 private:
  struct Row {
    std::vector<std::string> cells;
    std::string note;
    std::string counters;
  };

  bool is_rate(const Figure& figure) const noexcept {
    return options_.live && (figure.shown == Shown::kRisingCount || figure.shown == Shown::kRisingSize);
  }

  std::string cell(const Figure& figure, const Values& values, Duration interval) const {
    auto value = static_cast<double>(values[figure.counter]);
    if (is_rate(figure)) {
      if (interval <= 0ns) return "-";
      value = static_cast<double>(values.rise(figure.counter)) / std::chrono::duration<double>{interval}.count();
    }
    if (figure.shown == Shown::kTime) return as_time(value);
    return figure.shown == Shown::kSize || figure.shown == Shown::kRisingSize ? as_size(value) : as_count(value);
  }

  std::size_t label_count_;
  std::span<const Figure> figures_;
  const TableOptions& options_;
  std::vector<Row> rows_;
};

}  // namespace

std::vector<std::string> as_tables(const Survey& survey, const TableOptions& options) {
  Table endpoints{{"PID", "COMMAND", "ADDRESS", "VIA"}, kEndpointFigures, options};
  Table peers{{"PID", "ADDRESS", "PEER"}, kPeerFigures, options};
  Table paths{{"PID", "ADDRESS", "PEER", "PORT"}, kPathFigures, options};
  const auto add_peer = [&](const std::string& pid, const Endpoint& endpoint, const Peer& peer) {
    peers.add({pid, endpoint.address, peer.address}, peer.values, endpoint.interval, note_on(peer));
    if (options.depth < Depth::kPaths) return;
    for (const Path& path : peer.paths) {
      paths.add({pid, endpoint.address, peer.address, std::to_string(path.source_port)}, path.values, endpoint.interval,
                note_on(path));
    }
  };
  for (const Job& job : survey.jobs) {
    const std::string pid = std::to_string(job.pid);
    if (job.endpoints.empty()) endpoints.add({pid, job.command, "-", "-"}, {}, {}, name_of(job.condition));
    for (const Endpoint& endpoint : job.endpoints) {
      endpoints.add({pid, job.command, endpoint.address, endpoint.interface + '/' + endpoint.datapath}, endpoint.values,
                    endpoint.interval, note_on(survey, job, endpoint));
      if (options.depth < Depth::kPeers) continue;
      for (const Peer& peer : endpoint.peers) add_peer(pid, endpoint, peer);
    }
  }

  std::vector<std::string> lines;
  endpoints.append_to(lines);
  if (options.depth >= Depth::kPeers) peers.append_to(lines);
  if (options.depth >= Depth::kPaths) paths.append_to(lines);
  return lines;
}

}  // namespace uet::stat
