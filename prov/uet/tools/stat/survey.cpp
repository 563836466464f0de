#include "tools/stat/survey.hpp"

#include <sys/stat.h>

#include <charconv>
#include <fstream>
#include <map>
#include <thread>

#include "tools/stat/board_reader.hpp"
#include "tools/stat/board_text.hpp"
#include "util/bytes.hpp"

namespace uet::stat {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostBoardsOfJob = 256;
constexpr std::size_t kMostTextOfJob = 16 * kMiB;
/// A job does not hear the bell while it rests from its last answer.
constexpr Duration kRingInterval = 5ms;

fs::path folder_of(pid_t pid) { return "/proc/" + std::to_string(pid); }

/// A folder of /proc may go at any moment, or be closed to us.
void for_each_entry(const fs::path& folder, auto visit) {
  std::error_code error;
  for (fs::directory_iterator entry{folder, error}; entry != fs::directory_iterator{}; entry.increment(error)) {
    visit(entry->path());
  }
}

std::set<pid_t> all_processes() {
  std::set<pid_t> pids;
  for_each_entry("/proc", [&](const fs::path& entry) {
    const std::string name = entry.filename();
    pid_t pid = 0;
    if (std::from_chars(name.data(), name.data() + name.size(), pid).ec == std::errc{}) pids.insert(pid);
  });
  if (pids.empty()) throw std::runtime_error{"/proc lists no process; is it mounted?"};
  return pids;
}

/// Nothing if it has gone. Its command line is left alone, since reading that can wait for the process.
std::optional<Job> describe_process(pid_t pid) {
  std::string line;
  std::getline(std::ifstream{folder_of(pid) / "stat"}, line, '\0');
  // "PID (COMMAND) STATE ...", where the command may hold any character.
  const std::size_t open = line.find('(');
  const std::size_t close = line.rfind(") ");
  struct ::stat status{};
  if (close == std::string::npos || ::stat(folder_of(pid).c_str(), &status) != 0) return std::nullopt;
  const char state = line[close + 2];
  if (state == 'Z' || state == 'X') return std::nullopt;
  return Job{pid, status.st_uid, printable(line.substr(open + 1, close - open - 1)),
             state == 'T' || state == 't' ? Condition::kStopped : Condition::kRunning};
}

/// Gathers the endpoints of one process.
class Interview {
 public:
  /// Passes over the boards that have been `seen`: a child shares its parent's between vfork and exec.
  Interview(pid_t pid, std::set<ino_t>& seen) {
    for_each_entry(folder_of(pid) / "fd", [&](const fs::path& descriptor) {
      try {
        std::unique_ptr<BoardReader> board = BoardReader::open(descriptor);
        if (!board || board->is_blank() || !seen.insert(board->inode()).second) return;
        if (waiting_.size() == kMostBoardsOfJob) return worsen(Condition::kUnreadable);
        waiting_.push_back(std::move(board));
      } catch (const std::system_error&) {
        worsen(Condition::kUnreadable);
      }
    });
    if (!waiting_.empty() || condition_ != Condition::kRunning) job_ = describe_process(pid);
    if (!job_ || job_->condition == Condition::kStopped) take_what_is_there();
  }

  bool is_over() const noexcept { return waiting_.empty(); }

  void go_on() {
    std::erase_if(waiting_, [&](const auto& board) { return board->has_answer() && take(*board); });
    for (const auto& board : waiting_) board->ask();
  }

  std::optional<Job> finish() {
    if (!is_over()) {
      // It may have ended or stopped while we waited.
      job_ = describe_process(job_->pid);
      take_what_is_there();
    }
    if (!job_ || (endpoints_.empty() && !has_more_)) return std::nullopt;
    job_->condition = std::max(job_->condition, condition_);
    job_->endpoints = std::move(endpoints_);
    return std::move(job_);
  }

 private:
  void worsen(Condition condition) noexcept {
    condition_ = std::max(condition_, condition);
    has_more_ = has_more_ || condition == Condition::kUnreadable;
  }

  void take_what_is_there() {
    for (const auto& board : waiting_) {
      worsen(Condition::kUnanswering);
      if (!take(*board)) has_more_ = true;
    }
    waiting_.clear();
  }

  /// False if the board was changing.
  bool take(const BoardReader& board) try {
    const std::optional<BoardReader::Content> content = board.read(room_);
    if (!content) return false;
    room_ -= content->text.size();
    if (auto endpoints = parse_board(content->text, content->taken)) {
      std::ranges::move(*endpoints, std::back_inserter(endpoints_));
    } else {
      worsen(Condition::kUnreadable);
    }
    return true;
  } catch (const std::length_error&) {
    worsen(Condition::kUnreadable);
    return true;
  }

  std::optional<Job> job_;
  std::vector<std::unique_ptr<BoardReader>> waiting_;
  std::vector<Endpoint> endpoints_;
  Condition condition_ = Condition::kRunning;
  /// It may have endpoints that we could not read.
  bool has_more_ = false;
  std::size_t room_ = kMostTextOfJob;
};

/// Calls `visit(item, earlier_item)` for those that have the same `key`.
template <class Item, class Key>
void for_each_match(std::vector<Item>& items, const std::vector<Item>& earlier, Key Item::* key, auto visit) {
  std::map<Key, const Item*> by_key;
  for (const Item& item : earlier) by_key.emplace(item.*key, &item);
  for (Item& item : items) {
    if (const auto found = by_key.find(item.*key); found != by_key.end()) visit(item, *found->second);
  }
}

void take_peer_baselines(Peer& peer, const Peer& earlier) {
  peer.values.take_baseline(earlier.values);
  for_each_match(peer.paths, earlier.paths, &Path::entropy,
                 [](Path& path, const Path& before) { path.values.take_baseline(before.values); });
}

void take_endpoint_baselines(Endpoint& endpoint, const Endpoint& earlier) {
  if (earlier.values.empty()) return;
  endpoint.interval = endpoint.taken - earlier.taken;
  endpoint.values.take_baseline(earlier.values);
  for_each_match(endpoint.peers, earlier.peers, &Peer::address, take_peer_baselines);
}

}  // namespace

Survey take_survey(const std::set<pid_t>& pids, Duration timeout) {
  std::set<ino_t> seen;
  std::vector<Interview> interviews;
  for (const pid_t pid : pids.empty() ? all_processes() : pids) interviews.emplace_back(pid, seen);

  const Time deadline = std::chrono::steady_clock::now() + timeout;
  while (true) {
    std::ranges::for_each(interviews, &Interview::go_on);
    if (std::ranges::all_of(interviews, &Interview::is_over) || std::chrono::steady_clock::now() >= deadline) break;
    std::this_thread::sleep_for(kRingInterval);
  }

  Survey survey{std::chrono::steady_clock::now()};
  for (Interview& interview : interviews) {
    if (std::optional<Job> job = interview.finish()) survey.jobs.push_back(std::move(*job));
  }
  return survey;
}

std::string why_not_listed(pid_t pid) {
  const std::string process = "process " + std::to_string(pid);
  if (!describe_process(pid)) return "there is no " + process;
  // Reading a link of the process takes the same right as opening one of its descriptors.
  std::error_code error;
  if (fs::read_symlink(folder_of(pid) / "exe", error).empty() && error == std::errc::permission_denied) {
    return process + " is another user's, or has privileges that we lack";
  }
  return process + " has no enabled uet endpoint";
}

void take_baselines(Survey& survey, const Survey& earlier) {
  for_each_match(survey.jobs, earlier.jobs, &Job::pid, [](Job& job, const Job& before) {
    for_each_match(job.endpoints, before.endpoints, &Endpoint::address, take_endpoint_baselines);
  });
}

}  // namespace uet::stat
