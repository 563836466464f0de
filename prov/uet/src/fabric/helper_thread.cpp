#include "fabric/helper_thread.hpp"

#include "fabric/driver.hpp"
#include "util/background_thread.hpp"
#include "util/wait.hpp"

namespace uet::fabric {
namespace {

constexpr Duration kRetryInterval = 10ms;

/// The time that one thread may take to go round its endpoints, with a round trip at each.
Duration longest_round(std::size_t endpoints) noexcept {
  return std::max<Duration>(4ms, 32us * static_cast<std::int64_t>(endpoints));
}

}  // namespace

void HelperThread::add(Driver& driver) {
  const auto lock = interrupt();
  // The thread must not need to allocate.
  std::size_t fd_count = 2 + driver.wait_fds().size();
  for (const Charge& each : drivers_) fd_count += each.driver->wait_fds().size();
  fds_.reserve(fd_count);
  if (!thread_.joinable() && !stopped_) thread_ = start_background_thread("uet-helper", [this] { run(); });
  drivers_.push_back({&driver});
}

void HelperThread::remove(Driver& driver) noexcept {
  const auto lock = interrupt();
  std::erase_if(drivers_, [&](const Charge& each) { return each.driver == &driver; });
}

void HelperThread::stop() noexcept {
  std::thread ending;
  {
    const auto lock = interrupt();
    stopped_ = true;
    ending = std::move(thread_);
  }
  if (ending.joinable()) ending.join();
}

std::unique_lock<std::mutex> HelperThread::interrupt() noexcept {
  const std::scoped_lock queue{turnstile_};
  wake();
  return std::unique_lock{mutex_};
}

void HelperThread::run() noexcept {
  while (true) {
    std::unique_lock queue{turnstile_};
    const std::scoped_lock lock{mutex_};
    if (stopped_) return;
    // Inside the turnstile, so that the wake-up of a thread that wants the lock cannot be the one cleared.
    if (fds_.empty() || fds_.front().revents != 0) wake_.clear();
    queue.unlock();

    Time deadline = help_drivers();
    if (ticking_) deadline = std::min(deadline, std::chrono::steady_clock::now() + kRetryInterval);
    wait_until(fds_, deadline);
    note_quiet_drivers();
  }
}

Time HelperThread::help_drivers() noexcept {
  fds_.assign(1, {.fd = wake_.get(), .events = POLLIN});
  Time deadline = kNever;
  const Time start = std::chrono::steady_clock::now();
  const bool polling =
      std::ranges::any_of(drivers_, [&](const Charge& each) { return each.driver->just_polled(start); });
  // A thread that only spins on some endpoints may be waiting for the service of another.
  const bool going_round =
      std::ranges::any_of(drivers_, [&](const Charge& each) { return each.driver->just_revisited(start); });
  const Driver* watched = nullptr;
  for (auto& [driver, fd_count, is_quiet] : drivers_) {
    const Driver::Wait wait = driver->help(std::chrono::steady_clock::now(),
                                           polling ? longest_round(drivers_.size()) : 0ns, going_round, is_quiet);
    driver->after_help();
    fd_count = wait.fds.size();
    for (const int fd : wait.fds) fds_.push_back({.fd = fd, .events = POLLIN});
    if (wait.is_polled && watched == nullptr) {
      watched = driver;
      next_look_.set(wait.deadline);
      put_off_again_.store({}, std::memory_order_relaxed);
    } else {
      deadline = std::min(deadline, wait.deadline);
    }
  }
  if (watched != nullptr) fds_.push_back({.fd = next_look_.get(), .events = POLLIN});
  watched_.store(watched, std::memory_order_relaxed);
  return deadline;
}

/// A process with many endpoints cannot afford a read of each whenever one has a packet.
void HelperThread::note_quiet_drivers() noexcept {
  std::span<const pollfd> rest = std::span{fds_}.subspan(1);
  for (Charge& each : drivers_) {
    each.is_quiet = each.fd_count > 0 && std::ranges::none_of(rest.first(each.fd_count), &pollfd::revents);
    rest = rest.subspan(each.fd_count);
  }
}

}  // namespace uet::fabric
