#include "net/netlink/next_hops.hpp"

#include "util/background_thread.hpp"
#include "util/wait.hpp"

namespace uet::net {
namespace {

constexpr Duration kAgeingTick = 1s;
constexpr unsigned kTicksToForget = 60;
constexpr Duration kLookUpPatience = 1ms;
/// Sources can be forged, and we answer them.
constexpr std::size_t kMostDestinations = 65'536;

}  // namespace

NextHops::NextHops(Routing routing)
    : routing_{std::move(routing)}, thread_{start_background_thread("uet-routes", [this] { run(); })} {}

NextHops::~NextHops() {
  stopping_ = true;
  wake_.signal();
  thread_.join();
}

std::optional<Hop> NextHops::find(const IpPair& pair) noexcept {
  std::unique_lock lock{mutex_};
  if (const auto known = entries_.find(pair); known != entries_.end()) {
    known.value().idle_ticks = 0;
    return known->second.hop;
  }
  if (entries_.size() >= kMostDestinations) return std::nullopt;
  try {
    entries_.try_emplace(pair);
  } catch (...) {
    return std::nullopt;  // Out of memory. The next tick brings another try.
  }
  lock.unlock();
  wake_.signal();
  return std::nullopt;
}

std::optional<Hop> NextHops::prepare(const IpPair& pair) noexcept {
  if (const std::optional<Hop> hop = find(pair)) return hop;
  std::unique_lock lock{mutex_};
  published_.wait_for(lock, kLookUpPatience, [&] {
    const auto entry = entries_.find(pair);
    return entry == entries_.end() || entry->second.looked_up;
  });
  lock.unlock();
  return find(pair);
}

void NextHops::look_up_again(const IpPair& pair) noexcept {
  const std::scoped_lock lock{mutex_};
  if (const auto entry = entries_.find(pair); entry != entries_.end()) entry.value().looked_up = false;
  wake_.signal();
}

void NextHops::run() noexcept {
  Time next_tick = std::chrono::steady_clock::now() + kAgeingTick;
  bool trusted = true;
  while (!stopping_) {
    // After a failure, events may stay readable.
    std::array fds{pollfd{.fd = wake_.get(), .events = POLLIN},
                   pollfd{.fd = trusted ? routing_.fd() : -1, .events = POLLIN}};
    wait_until(fds, next_tick);
    wake_.clear();
    try {
      look_up(routing_.follow_changes() || !trusted);
      if (const Time now = std::chrono::steady_clock::now(); now >= next_tick) {
        next_tick = now + kAgeingTick;
        tick();
      }
      trusted = true;
    } catch (const std::exception&) {
      // The kernel sends everything until a later round succeeds.
      trusted = false;
      next_tick = std::chrono::steady_clock::now() + kAgeingTick;
    }
    publish(trusted);
  }
}

void NextHops::look_up(bool all) {
  std::vector<IpPair> pairs;
  std::unique_lock lock{mutex_};
  for (const auto& [pair, entry] : entries_) {
    if (all || !entry.looked_up) pairs.push_back(pair);
  }
  for (const IpPair& pair : pairs) {
    lock.unlock();
    const std::optional<Route> route = routing_.find_route(pair);
    lock.lock();
    Entry& entry = entries_.at(pair);
    entry.looked_up = true;
    entry.route = route;
  }
}

void NextHops::publish(bool trusted) noexcept {
  std::unique_lock lock{mutex_};
  for (auto each = entries_.begin(); each != entries_.end(); ++each) {
    Entry& entry = each.value();
    const std::optional<Hop> hop = trusted && entry.route ? routing_.hop_for(*entry.route) : std::nullopt;
    if (std::exchange(entry.hop, hop) != hop) ++generation_;
  }
  lock.unlock();
  published_.notify_all();
}

void NextHops::tick() {
  std::vector<Ip> in_use;
  std::unique_lock lock{mutex_};
  for (auto each = entries_.begin(); each != entries_.end();) {
    Entry& entry = each.value();
    if (entry.idle_ticks == 0 && entry.route) in_use.push_back(entry.route->neighbour);
    each = ++entry.idle_ticks > kTicksToForget ? entries_.erase(each) : std::next(each);
  }
  // Senders then ask again, which shows the destinations that are still in use.
  ++generation_;
  lock.unlock();
  for (const Ip& neighbour : in_use) routing_.confirm_if_stale(neighbour);
}

}  // namespace uet::net
