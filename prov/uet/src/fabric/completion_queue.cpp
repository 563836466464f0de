#include "fabric/completion_queue.hpp"

#include <cstddef>
#include <cstring>

#include "fabric/copy_out.hpp"
#include "fabric/status.hpp"
#include "fabric/wait_set.hpp"

namespace uet::fabric {
namespace {

constexpr std::size_t kLeastCapacity = 1024;
/// A larger size is only reached by growing, as applications ask for far more than they use.
constexpr std::size_t kMostInitialCapacity = 16 * kKiB;
/// For the entries that have no place reserved. One packet cannot make more.
constexpr std::size_t kSparePlaces = 1024;
/// Unread entries at which transfers wait, unless the application asks for more.
constexpr std::size_t kLeastLimit = 256 * kKiB;

std::size_t entry_size(fi_cq_format& format) {
  if (format == FI_CQ_FORMAT_UNSPEC) format = FI_CQ_FORMAT_CONTEXT;
  switch (format) {
    case FI_CQ_FORMAT_CONTEXT:
      return sizeof(fi_cq_entry);
    case FI_CQ_FORMAT_MSG:
      return sizeof(fi_cq_msg_entry);
    case FI_CQ_FORMAT_DATA:
      return sizeof(fi_cq_data_entry);
    case FI_CQ_FORMAT_TAGGED:
      return sizeof(fi_cq_tagged_entry);
    default:
      fail(FI_ENOSYS, "unknown completion format");
  }
}

ssize_t read(CompletionQueue& queue, void* buffer, std::size_t count) { return queue.read(buffer, count, nullptr); }

ssize_t wait_and_read(CompletionQueue& queue, void* buffer, std::size_t count, const void* condition, int timeout) {
  return queue.wait_and_read(buffer, count, nullptr, condition, timeout);
}

Bytes with_terminator(const char* text) noexcept { return std::as_bytes(std::span{text, std::strlen(text) + 1}); }

/// The prov_errno of an entry whose err_data is its sender's address.
constexpr int kStranger = 0x100;
constexpr int kOverrun = 0x101;

/// Any other entry's prov_errno is its status, and if that involves a peer its err_data is its text.
const char* error_text(CompletionQueue& /*queue*/, int status, const void* data, char* buffer, std::size_t size) {
  if (status == kStranger) return text_result("the sender is not in the address vector", buffer, size);
  if (status == kOverrun) return text_result("completions were lost for lack of memory", buffer, size);
  const Outcome outcome = outcome_of(static_cast<ses::Status>(status));
  return text_result(outcome.involves_peer && data ? static_cast<const char*>(data) : outcome.cause, buffer, size);
}

constinit fi_ops_cq queue_ops{
    .size = sizeof(fi_ops_cq),
    .read = thunk<read>,
    .readfrom = thunk<&CompletionQueue::read>,
    .readerr = thunk<&CompletionQueue::read_error>,
    .sread = thunk<wait_and_read>,
    .sreadfrom = thunk<&CompletionQueue::wait_and_read>,
    .signal = thunk<&CompletionQueue::signal>,
    .strerror = thunk<error_text>,
};

}  // namespace

CompletionQueue::CompletionQueue(Domain& domain, fi_cq_attr& attr, void* context)
    : Object{FI_CLASS_CQ, context, {.ops = &queue_ops}},
      domain_{domain},
      entry_size_{entry_size(attr.format)},
      limit_{std::max(attr.size, kLeastLimit)},
      entries_(std::clamp(attr.size, kLeastCapacity, kMostInitialCapacity) + kSparePlaces),
      wait_{attr.wait_obj, attr.wait_set, this} {
  check_flags(attr.flags, FI_AFFINITY);
}

void CompletionQueue::push(const Entry& entry) noexcept {
  const std::scoped_lock lock{mutex_};
  if (entries_.full() && !grow()) {
    overrun_ = true;
    return;
  }
  entries_.push_back(entry);
  publish_state();
  wait_.notify();
}

bool CompletionQueue::reserve(std::size_t places) noexcept {
  const std::scoped_lock lock{mutex_};
  reserved_ += places;
  if (grow()) return true;
  reserved_ -= places;
  return false;
}

void CompletionQueue::release(std::size_t places) noexcept {
  const std::scoped_lock lock{mutex_};
  reserved_ -= places;
  publish_state();
}

std::size_t CompletionQueue::wanted_capacity() const noexcept { return entries_.size() + reserved_ + kSparePlaces; }

/// If it needs to. False if it cannot.
bool CompletionQueue::grow() noexcept {
  if (wanted_capacity() <= entries_.capacity()) return true;
  if (guard<int>([this] { entries_.set_capacity(2 * wanted_capacity()); }) != 0) return false;
  publish_state();
  return true;
}

bool CompletionQueue::lock_and_grow() noexcept {
  const std::scoped_lock lock{mutex_};
  return grow();
}

void CompletionQueue::publish_state() noexcept {
  has_entries_.store(!entries_.empty() || overrun_, std::memory_order_relaxed);
  is_short_.store(wanted_capacity() > entries_.capacity(), std::memory_order_relaxed);
  is_at_limit_.store(entries_.size() >= limit_, std::memory_order_relaxed);
}

bool CompletionQueue::make_progress() {
  const bool heard = progress_.poll(!is_empty());
  domain_->triggers().run();
  return heard;
}

bool CompletionQueue::has_news(std::uint64_t& /*mark*/) {
  make_progress();
  return !is_empty();
}

int CompletionQueue::try_wait() {
  if (WaitSet* set = wait_.set()) return set->try_wait();
  make_progress();
  std::unique_lock lock{mutex_};
  const int result = wait_.arm(is_empty());
  lock.unlock();
  if (result == 0) progress_.hand_over();
  return result;
}

ssize_t CompletionQueue::read(void* buffer, std::size_t count, fi_addr_t* sources) {
  const bool heard = make_progress();
  heard || !is_empty() ? courtesy_.on_news() : courtesy_.on_empty_poll();
  if (is_empty()) return -FI_EAGAIN;
  const std::scoped_lock lock{mutex_};
  return take(buffer, count, sources);
}

// A threshold in `condition` is only a hint, and waking early is allowed.
ssize_t CompletionQueue::wait_and_read(void* buffer, std::size_t count, fi_addr_t* sources, const void* /*condition*/,
                                       int timeout) {
  if (const ssize_t result = read(buffer, count, sources); result != -FI_EAGAIN || timeout == 0) return result;
  const auto deadline = WaitObject::deadline_after(timeout);
  const auto has_entries = [this] { return !is_empty(); };
  std::unique_lock lock{mutex_};
  // A signal releases every thread that waits, also one that has yet to sleep.
  const unsigned interruptions = wait_.interruptions();
  lock.unlock();
  spinner_.spin_until(has_entries, [this] { return make_progress(); });
  if (!has_entries()) progress_.hand_over();
  lock.lock();
  wait_.sleep(lock, deadline, has_entries, interruptions);
  return take(buffer, count, sources);
}

ssize_t CompletionQueue::read_error(fi_cq_err_entry* error, std::uint64_t /*flags*/) {
  fi_cq_err_entry& result = required(error);
  const std::scoped_lock lock{mutex_};
  if (entries_.empty() && std::exchange(overrun_, false)) {
    fill_error({}, {}, FI_EOVERRUN, result);
    result.prov_errno = kOverrun;
    drop_front(0);
    return 1;
  }
  if (entries_.empty() || !entries_.front().is_error()) return -FI_EAGAIN;

  const Entry& entry = entries_.front();
  if (entry.reports_stranger) {
    const net::SocketAddress sender{entry.peer};
    fill_error(entry, {reinterpret_cast<const std::byte*>(sender.get()), sender.size()}, FI_EADDRNOTAVAIL, result);
  } else {
    // Cancels and empty peeks are routine, and callers read them into entries that they have not cleared.
    const Outcome outcome = outcome_of(entry.status);
    std::string text;
    // Without memory for it, fi_cq_strerror still gives the cause.
    if (outcome.involves_peer) guard<int>([&] { text = about_peer(entry.peer, domain_->name(), outcome.cause); });
    fill_error(entry, text.empty() ? Bytes{} : with_terminator(text.c_str()), outcome.fi_errno, result);
  }
  drop_front(1);
  return 1;
}

void CompletionQueue::signal() {
  const std::scoped_lock lock{mutex_};
  wait_.interrupt();
}

void CompletionQueue::drop_front(std::size_t count) noexcept {
  entries_.erase_begin(count);
  publish_state();
}

ssize_t CompletionQueue::take(void* buffer, std::size_t count, fi_addr_t* sources) noexcept {
  if (is_empty()) return -FI_EAGAIN;
  if (entries_.empty() || entries_.front().is_error()) return -FI_EAVAIL;
  std::size_t taken = 0;
  for (const Entry& entry : entries_) {
    if (taken == count || entry.is_error()) break;
    std::memcpy(static_cast<std::byte*>(buffer) + taken * entry_size_, &entry.fields, entry_size_);
    if (sources) sources[taken] = entry.source;
    ++taken;
  }
  drop_front(taken);
  return static_cast<ssize_t>(taken);
}

// The application's structure ends after err_data before version 1.5, and gains src_addr in 1.20.
void CompletionQueue::fill_error(const Entry& entry, Bytes data, int fi_errno, fi_cq_err_entry& error) noexcept {
  const std::uint32_t api_version = domain_->fabric().api_version();
  std::memcpy(&error, &entry.fields, sizeof entry.fields);
  error.olen = entry.overflow;
  error.err = fi_errno;
  error.prov_errno = entry.reports_stranger ? kStranger : static_cast<int>(entry.status);

  const bool has_size = api_version >= FI_VERSION(1, 5);
  // An entry that is used again still points at what we lent it.
  const bool lend = !has_size || error.err_data_size == 0 || !error.err_data || error.err_data == lent_data_.data();
  if (lend) error.err_data = data.empty() ? nullptr : lent_data_.data();
  const std::size_t size = std::min(data.size(), lend ? lent_data_.size() : error.err_data_size);
  std::copy_n(data.begin(), size, static_cast<std::byte*>(error.err_data));
  if (size > 0 && !entry.reports_stranger) static_cast<char*>(error.err_data)[size - 1] = '\0';
  if (has_size) error.err_data_size = size;

  if (api_version >= FI_VERSION(1, 20)) {
    constexpr std::size_t kSourceOffset = offsetof(fi_cq_err_entry, err_data_size) + sizeof(std::size_t);
    std::byte* const source = reinterpret_cast<std::byte*>(&error) + kSourceOffset;
    std::memcpy(source, &entry.source, sizeof entry.source);
  }
}

}  // namespace uet::fabric
