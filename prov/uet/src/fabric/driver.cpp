#include "fabric/driver.hpp"

#include <random>

#include "core/engine.hpp"
#include "fabric/helper_thread.hpp"
#include "util/file_descriptor.hpp"
#include "util/wait.hpp"

namespace uet::fabric {
namespace {

constexpr Duration kTick = HelperThread::kTick;
constexpr Duration kLongestPollInterval = 100ms;
/// A packet that cannot have waited this long in the socket is taken to have just arrived.
constexpr Duration kNoticeableWait = 40us;
/// A device that was full is tried again after this long.
constexpr Duration kFullDevicePause = 50us;
/// One progress call reads at most this many batches, so that it returns under any load.
constexpr int kBatchesPerCall = 32;
/// ACKs leave after a sixteenth of the buffer has been read, within these bounds, rather than at the end of a long
/// call.
constexpr std::size_t kLeastBytesPerTurn = 48 * kKiB;
constexpr std::size_t kMostBytesPerTurn = 224 * kKiB;
/// Another is likely to follow it.
constexpr std::size_t kNearlyFullBurst = 48 * kKiB;
/// A call that sends no more packets than this is short, and is spared a second look at the clock.
constexpr std::uint64_t kPacketsOfExchange = 2;

Time clock_now() noexcept { return std::chrono::steady_clock::now(); }

core::Random seeded_random() {
  std::random_device device;
  std::seed_seq seed{device(), device(), device(), device()};
  return std::mt19937_64{seed};
}

/// Hosts of one job are set up alike, so our datapath stands for those of our peers.
core::Config fitted_to(const net::Datapath& datapath, core::Config config) noexcept {
  config.congestion.receive_capacity = datapath.receive_capacity();
  config.congestion.trimming = datapath.hears_trims();
  return config;
}

core::Config with_secret(core::Config config) {
  check_errno(getentropy(config.secret.data(), config.secret.size()), "getentropy");
  return config;
}

}  // namespace

/// Holds the lock for a call of the application's, and wakes the helper if the call leaves work that it would miss.
class Driver::Call {
 public:
  explicit Call(Driver& driver) : driver_{driver}, lock_{driver.mutex_} {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    driver_.release_packets(now);
    if (driver_.engine_->counters().tx_packets - sent_before_ > kPacketsOfExchange)
      driver_.engine_->on_own_work(clock_now() - now);
    const bool wake = driver_.helper_would_be_late(now);
    lock_.unlock();
    if (wake) driver_.helper_.wake();
  }

 private:
  Driver& driver_;
  std::unique_lock<std::mutex> lock_;
  std::uint64_t sent_before_ = driver_.engine_->counters().tx_packets;

 public:
  const Time now = clock_now();
};

Driver::Driver(const core::Config& config, std::unique_ptr<net::Datapath> datapath, Client& client,
               HelperThread& helper, SharedReceives* shared)
    : shared_{shared},
      mutex_{shared != nullptr ? shared->mutex_ : own_mutex_},
      client_{client},
      datapath_{std::move(datapath)},
      engine_{std::make_unique<core::Engine>(with_secret(fitted_to(*datapath_, config)), datapath_->address().port,
                                             seeded_random(), *datapath_, client,
                                             shared != nullptr ? shared->queue_ : nullptr)},
      helper_{helper},
      bytes_per_turn_{std::clamp(datapath_->receive_capacity() / 16, kLeastBytesPerTurn, kMostBytesPerTurn)} {
  for (const int fd : wait_fds()) drain_fds_.push_back({.fd = fd, .events = POLLIN});
  if (shared == nullptr) return;
  const std::scoped_lock lock{mutex_};
  shared->drivers_.push_back(this);
}

void Driver::start() { helper_.add(*this); }

Driver::~Driver() {
  helper_.remove(*this);
  std::unique_lock lock{mutex_};
  if (shared_ != nullptr) std::erase(shared_->drivers_, this);
  drain(lock);
  lock.unlock();
  listing_.reset();
  lock.lock();
  engine_.reset();
}

template <class Request>
bool Driver::post(const Request& request) {
  const Call call{*this};
  const bool polls = policy_.on_send(call.now, last_read_);
  if (!engine_->send(request, call.now)) {
    progress(call.now);
    if (!engine_->send(request, clock_now())) return false;
  }
  if (polls) {
    note_poll(call.now);
    progress(clock_now());
  } else if (engine_->has_more_to_send()) {
    flush(clock_now());
  }
  return true;
}

bool Driver::send(const ses::SendRequest& request) { return post(request); }

bool Driver::send(const ses::AccessRequest& request) { return post(request); }

void Driver::with_inbox(ses::QueueIndex queue, auto call) {
  const std::scoped_lock lock{mutex_};
  if (engine_->receive(queue, call)) request_payloads();
}

void Driver::request_payloads() {
  const Time now = clock_now();
  engine_->request_payloads(now);
  release_packets(now);
  if (helper_would_be_late(now)) helper_.wake();
}

void Driver::receive(const ses::ReceiveRequest& request) {
  with_inbox(request.queue, [&](ses::Inbox& inbox) { inbox.receive(request); });
}

void Driver::peek(const ses::ReceiveRequest& request, ses::Peek action) {
  with_inbox(request.queue, [&](ses::Inbox& inbox) { inbox.peek(request, action); });
}

bool Driver::take_claimed(const ses::ReceiveRequest& request, bool discard) {
  bool found = false;
  with_inbox(request.queue, [&](ses::Inbox& inbox) { found = inbox.take_claimed(request, discard); });
  return found;
}

void Driver::cancel(ses::QueueIndex queue, void* context) {
  with_inbox(queue, [&](ses::Inbox& inbox) { inbox.cancel(context); });
}

void Driver::cancel_all(ses::QueueIndex queue) {
  with_inbox(queue, [](ses::Inbox& inbox) {
    inbox.cancel_matched();
    inbox.cancel_posted();
    inbox.discard_claimed();
  });
}

void Driver::let_go(const ses::CookieFilter& matches) {
  const Call call{*this};
  engine_->let_go(matches);
}

void Driver::leave_shared_receives() {
  if (shared_ == nullptr) return;
  with_inbox(0, [&](ses::Inbox& inbox) {
    std::erase(shared_->drivers_, this);
    inbox.cancel_matched();
    inbox.close();
  });
}

void Driver::report(const ses::Completion& completion) {
  const std::scoped_lock lock{mutex_};
  client_.complete(completion);
}

void Driver::add_region(const ses::RegionDescription& region) {
  const std::scoped_lock lock{mutex_};
  engine_->regions().add(region);
}

void Driver::remove_region(std::uint64_t key) noexcept {
  const std::scoped_lock lock{mutex_};
  engine_->regions().remove(key);
}

bool Driver::poll(bool has_completions) {
  const Call call{*this};
  const Duration interval = std::min(call.now - last_poll_.load(std::memory_order_relaxed), kLongestPollInterval);
  poll_interval_.store(absences_.longest_with(interval, call.now), std::memory_order_relaxed);
  if (interval > kTick / 2) last_revisit_.store(call.now, std::memory_order_relaxed);
  note_poll(call.now);
  const PollPolicy::Verdict verdict = policy_.on_poll(has_completions, interval, call.now - last_read_);
  if (verdict.ends_burst) engine_->on_poll();
  if (verdict.duty == PollPolicy::Duty::kFlush) flush(call.now);
  if (verdict.duty != PollPolicy::Duty::kReadAndFlush) return false;
  const bool was_idle = call.now < engine_->deadline();
  Time now = call.now;
  const bool heard = read_packets(now);
  if (heard) policy_.on_packets();
  // The application's next call, which may well be a reply, keeps the books for a lone message.
  if (!was_idle || !engine_->can_wait(now)) flush(now);
  return heard;
}

void Driver::note_poll(Time now) noexcept {
  last_poll_.store(now, std::memory_order_relaxed);
  helper_.on_poll(*this, now);
}

void Driver::hand_over() {
  const Call call{*this};
  last_poll_.store({}, std::memory_order_relaxed);
  flush(call.now);
  if (!helper_alarm_) helper_.wake();
}

bool Driver::just_polled(Time now) const noexcept { return now - last_poll_.load(std::memory_order_relaxed) < kTick; }

bool Driver::just_revisited(Time now) const noexcept {
  return now - last_revisit_.load(std::memory_order_relaxed) < kTick;
}

Driver::Wait Driver::help(Time now, Duration longest_round, bool is_going_round, bool is_quiet) noexcept {
  // One thread may take longer than a tick to go round its endpoints, and helping would only take its core.
  const Duration absence =
      is_going_round ? std::min(poll_interval_.load(std::memory_order_relaxed), longest_round) : 0ns;
  const bool polling = just_polled(now - 2 * absence);
  const std::unique_lock lock{mutex_, std::try_to_lock};
  if (lock) helper_alarm_.reset();
  if (polling) return {.deadline = now + std::max(kTick, longest_round / 8), .is_polled = true};
  // On a slow datapath one call can send for milliseconds.
  if (!lock) return {.deadline = now + kTick, .is_polled = true};

  if (!is_quiet || now >= deadline()) progress(now);
  release_packets(now);
  helper_alarm_ = deadline();
  // While the application sends, ticking on spares it from waking us each time.
  if (now - policy_.last_send() < kTick) helper_alarm_ = std::min(*helper_alarm_, now + kTick);
  return {*helper_alarm_, wait_fds()};
}

/// True once each time that the helper sleeps past work that a call has left.
bool Driver::helper_would_be_late(Time now) noexcept {
  if (!helper_alarm_ || *helper_alarm_ <= std::max(deadline(), now + kTick)) return false;
  helper_alarm_.reset();
  return true;
}

void Driver::progress(Time now) noexcept {
  read_packets(now);
  flush(now);
}

bool Driver::read_packets(Time& now) noexcept {
  // A socket that was empty a moment ago holds one batch at most, and asking again would only delay its completion.
  const bool was_empty = last_read_found_none_ && now - last_read_ < PollPolicy::kRecentRead;
  std::size_t bytes = 0;
  for (int batches = 0; batches < kBatchesPerCall; ++batches) {
    const std::optional<net::Batch> batch = datapath_->receive(now);
    last_read_ = now;
    last_read_found_none_ = !batch;
    if (!batch) {
      note_read_up_to(now);
      engine_->on_backlog(0);
      return batches > 0;
    }

    net::Packet packet = batch->whole;
    if (now - last_empty_ > kNoticeableWait) {
      packet.waited = std::min(datapath_->waited(), now - last_empty_);
      // Taken later than the wait, so that being descheduled in between cannot make a round trip seem short.
      now = clock_now();
      note_read_up_to(now - packet.waited);
    }
    Bytes rest = packet.bytes;
    do {
      packet.bytes = rest.first(std::min(rest.size(), batch->packet_size));
      engine_->on_packet(packet, now);
      rest = rest.subspan(packet.bytes.size());
    } while (!rest.empty());

    bytes += batch->whole.bytes.size();
    if (bytes >= bytes_per_turn_) {
      bytes = 0;
      engine_->on_backlog(datapath_->backlog());
      engine_->advance(now);
      release_packets(now);
    } else if (was_empty && batch->whole.bytes.size() < kNearlyFullBurst) {
      break;
    }
    now = resume_work();
  }
  return true;
}

void Driver::note_read_up_to(Time time) noexcept {
  last_empty_ = time;
  engine_->on_read_up_to(time);
}

void Driver::flush(Time now) noexcept {
  if (now < engine_->deadline()) return;
  engine_->advance(now);
  while (engine_->has_more_to_send()) engine_->advance(resume_work());
}

/// Reads the clock for the next step of a long call, which the helper need not interrupt.
Time Driver::resume_work() noexcept {
  const Time now = clock_now();
  helper_.on_poll(*this, now);
  return now;
}

/// Ends whatever may have sent, since a datapath can gather packets to share one system call.
void Driver::release_packets(Time now) noexcept {
  next_release_ = datapath_->flush() ? kNever : now + kFullDevicePause;
}

Time Driver::deadline() const noexcept { return std::min(engine_->deadline(), next_release_); }

void Driver::drain(std::unique_lock<std::mutex>& lock) {
  engine_->begin_close(clock_now());
  for (progress(clock_now()); !engine_->closed(); progress(clock_now())) {
    release_packets(clock_now());
    const Time next = deadline();
    // The peer that we wait for may be one that shares the lock.
    lock.unlock();
    wait_until(drain_fds_, next);
    lock.lock();
  }
}

}  // namespace uet::fabric
