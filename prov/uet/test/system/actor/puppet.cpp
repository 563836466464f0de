#include <poll.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <iostream>
#include <sstream>

#include "bench/cpu_time.hpp"
#include "test/system/actor/node.hpp"
#include "test/system/actor/roles.hpp"
#include "test/system/usage.hpp"

namespace uet::bench {
namespace {

/// Tags from here up are left unmatched by `collect`.
constexpr std::uint64_t kCollectedTags = 1ULL << 32U;
constexpr std::size_t kCollectingReceives = 64;
constexpr std::size_t kTimedPolls = 20'000;

std::string error_name(int fi_errno) {
  const char* name = ::strerrorname_np(fi_errno);
  return name != nullptr ? name : std::to_string(fi_errno);
}

/// A message's tag names its transfer at both ends, and seeds its contents. A window starts with those of seed 0.
/// Between orders the puppet makes no call, like an application that computes.
class Puppet {
 public:
  explicit Puppet(const std::string& name) : name_{name}, node_{name} {}

  std::string obey(std::istream& words) {
    using Order = std::string (Puppet::*)(std::istream&);
    static const std::map<std::string, Order> orders{
        {"expose", &Puppet::expose},       {"send", &Puppet::send},       {"receive", &Puppet::receive},
        {"read", &Puppet::read},           {"state", &Puppet::state},     {"outcome", &Puppet::outcome},
        {"counter", &Puppet::counter},     {"reach", &Puppet::reach},     {"drain", &Puppet::drain},
        {"collect", &Puppet::collect},     {"recruit", &Puppet::recruit}, {"storm", &Puppet::storm},
        {"churn", &Puppet::churn},         {"clock", &Puppet::clock},     {"sweep", &Puppet::sweep},
        {"time-poll", &Puppet::time_poll},
    };
    return (this->*orders.at(take<std::string>(words)))(words);
  }

 private:
  struct Task {
    enum class Kind : std::uint8_t { kSend, kReceive, kRead };

    Kind kind;
    Transfer transfer;
    std::string result;
  };

  Transfer& add_task(std::uint64_t id, Task::Kind kind, std::vector<std::byte> bytes) {
    const auto [task, is_new] = tasks_.try_emplace(id, Task{kind});
    require(is_new, "each transfer has a number of its own");
    task->second.transfer.bytes = std::move(bytes);
    return task->second.transfer;
  }

  static std::string result_of(Task& task) {
    const Transfer& transfer = task.transfer;
    if (transfer.pending) return "pending";
    if (!task.result.empty()) return task.result;
    const std::vector<std::byte> bytes = std::move(task.transfer.bytes);
    if (transfer.failure) return task.result = error_name(transfer.failure->fi_errno) + ' ' + transfer.failure->cause;
    const bool is_whole = task.kind != Task::Kind::kReceive || transfer.length == bytes.size();
    const bool is_right =
        task.kind == Task::Kind::kSend || has_contents(bytes, task.kind == Task::Kind::kRead ? 0 : transfer.tag);
    return task.result = is_whole && is_right ? "ok" : "corrupt";
  }

  fi_addr_t take_peer(std::istream& words) { return node_.peer(take<std::string>(words)); }

  /// SIZE
  std::string expose(std::istream& words) {
    node_.expose(contents(0, take(words)));
    return "ok";
  }

  /// TAG SIZE PEER
  std::string send(std::istream& words) {
    const auto tag = take(words);
    Transfer& transfer = add_task(tag, Task::Kind::kSend, contents(tag, take(words)));
    node_.send(transfer, take_peer(words), tag);
    return "ok";
  }

  /// TAG SIZE
  std::string receive(std::istream& words) {
    const auto tag = take(words);
    node_.receive(add_task(tag, Task::Kind::kReceive, std::vector<std::byte>(take(words))), tag);
    return "ok";
  }

  /// NUMBER SIZE PEER
  std::string read(std::istream& words) {
    const auto id = take(words);
    Transfer& transfer = add_task(id, Task::Kind::kRead, std::vector<std::byte>(take(words)));
    node_.read(transfer, take_peer(words), 0);
    return "ok";
  }

  /// NUMBER: "pending", "ok", "corrupt", or the error's name and text.
  std::string state(std::istream& words) {
    Task& task = tasks_.at(take(words));
    // Each call takes either successes or one failure.
    for (std::size_t call = 0; call < tasks_.size(); ++call) node_.progress();
    return result_of(task);
  }

  /// NUMBER: the state, once the transfer has ended.
  std::string outcome(std::istream& words) {
    Task& task = tasks_.at(take(words));
    node_.await("the transfer ends", [&] { return !task.transfer.pending; });
    return result_of(task);
  }

  /// Answers with the wall clock's microseconds. Queued behind another order, it tells when that ended.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): the table takes members.
  std::string clock(std::istream& /*words*/) {
    return std::to_string(std::chrono::system_clock::now().time_since_epoch() / 1us);
  }

  /// NAME
  std::string counter(std::istream& words) { return std::to_string(node_.counters().at(take<std::string>(words))); }

  /// NAME VALUE: waits for the counter to rise that far.
  std::string reach(std::istream& words) {
    const auto name = take<std::string>(words);
    const auto value = take(words);
    node_.await((name + " rises").c_str(), [&] { return node_.counter(name) >= value; });
    return "ok";
  }

  /// NAME: waits for the counter to fall to 0.
  std::string drain(std::istream& words) {
    const auto name = take<std::string>(words);
    node_.await((name + " falls to 0").c_str(), [&] { return node_.counter(name) == 0; });
    return "ok";
  }

  /// COUNT SIZE: receives one message of each tag below COUNT, in any order.
  std::string collect(std::istream& words) {
    const auto count = take(words);
    const auto size = take(words);
    std::vector<bool> seen(count);
    for (std::size_t next = 0; next < count + ring_.size(); ++next) {
      Transfer& receive = ring_.at(next % ring_.size());
      if (next >= ring_.size()) {
        const std::vector<std::byte> bytes = node_.finish(receive);
        require(receive.length == size && has_contents(bytes, receive.tag), "each message is intact");
        require(receive.tag < count && !seen[receive.tag], "each message comes once");
        seen[receive.tag] = true;
      }
      if (next >= count) continue;
      receive.bytes.resize(size);
      node_.receive(receive, 0, kCollectedTags - 1);
    }
    return "ok";
  }

  /// Posts a receive for each unexpected message, whose sender must be dead. Answers with their number.
  std::string sweep(std::istream& /*words*/) {
    std::vector<Transfer> receives(node_.counter("unexpected_messages"));
    for (Transfer& receive : receives) {
      receive.bytes.resize(kKiB);
      node_.receive(receive, 0, ~std::uint64_t{});
    }
    node_.await("the receives end", [&] { return std::ranges::none_of(receives, &Transfer::pending); });
    const auto lost_its_peer = [](const Transfer& receive) {
      return receive.failure && receive.failure->fi_errno != FI_ETRUNC;
    };
    require(std::ranges::all_of(receives, lost_its_peer), "a message whose payload died with its sender fails");
    return std::to_string(receives.size());
  }

  /// COUNT: opens that many more endpoints.
  std::string recruit(std::istream& words) {
    for (std::size_t count = take(words); count > 0; --count) recruits_.emplace_back(name_, &node_);
    return "ok";
  }

  /// FIRST_TAG SIZE PEER: every recruit sends one message before any waits.
  std::string storm(std::istream& words) {
    const auto first_tag = take(words);
    const auto size = take(words);
    const auto peer = take<std::string>(words);
    std::vector<fi_addr_t> addresses;
    for (std::size_t index = 0; index < recruits_.size(); ++index) {
      add_task(first_tag + index, Task::Kind::kSend, contents(first_tag + index, size));
      addresses.push_back(recruits_[index].peer(peer));
    }
    const auto message = [&](std::size_t index) -> Transfer& { return tasks_.at(first_tag + index).transfer; };
    for (std::size_t index = 0; index < recruits_.size(); ++index) {
      recruits_[index].send(message(index), addresses[index], first_tag + index);
    }
    for (std::size_t index = 0; index < recruits_.size(); ++index) recruits_[index].finish(message(index));
    return "ok";
  }

  /// OFFSET SIZE PEER: writes there and reads it back, with new contents each time, until the next order comes.
  /// Answers with the number of rounds.
  std::string churn(std::istream& words) {
    const auto offset = take(words);
    const auto size = take(words);
    const fi_addr_t peer = take_peer(words);
    Transfer& access = ring_.front();
    std::size_t rounds = 0;
    for (pollfd input{.fd = STDIN_FILENO, .events = POLLIN}; ::poll(&input, 1, 0) == 0;) {
      access.bytes = contents(++rounds, size);
      node_.write(access, peer, offset);
      access.bytes = std::vector<std::byte>(node_.finish(access).size());
      node_.read(access, peer, offset);
      require(has_contents(node_.finish(access), rounds), "what was written is read back");
    }
    return std::to_string(rounds);
  }

  /// Answers with the CPU time, in nanoseconds, of reading an empty completion queue: the best of five batches.
  std::string time_poll(std::istream& /*words*/) {
    Duration best = Duration::max();
    for (int batch = 0; batch < 5; ++batch) {
      const Duration before = cpu_time(CLOCK_THREAD_CPUTIME_ID);
      for (std::size_t call = 0; call < kTimedPolls; ++call) node_.progress();
      best = std::min(best, cpu_time(CLOCK_THREAD_CPUTIME_ID) - before);
    }
    return std::to_string(best.count() / kTimedPolls);
  }

  std::string name_;
  std::map<std::uint64_t, Task> tasks_;
  std::vector<Transfer> ring_{kCollectingReceives};
  Node node_;
  std::deque<Node> recruits_;
};

}  // namespace

void play_puppet(std::istream& arguments) {
  // Unbuffered, so that `churn` sees an order that came with the one before.
  std::setvbuf(stdin, nullptr, _IONBF, 0);
  Puppet puppet{take<std::string>(arguments)};
  std::cout << "ok" << '\n' << std::flush;
  for (std::string line; std::getline(std::cin, line) && line != "quit";) {
    std::istringstream words{line};
    std::cout << puppet.obey(words) << '\n' << std::flush;
  }
}

}  // namespace uet::bench
