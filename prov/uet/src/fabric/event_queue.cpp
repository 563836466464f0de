#include "fabric/event_queue.hpp"

#include "fabric/copy_out.hpp"
#include "fabric/wait_set.hpp"

namespace uet::fabric {
namespace {

ssize_t no_error(EventQueue& /*queue*/, fi_eq_err_entry* /*entry*/, std::uint64_t /*flags*/) { return -FI_EAGAIN; }

const char* event_error_text(EventQueue& /*queue*/, int error, const void* /*data*/, char* buffer, std::size_t size) {
  return text_result(fi_strerror(error), buffer, size);
}

constinit fi_ops_eq event_queue_ops{
    .size = sizeof(fi_ops_eq),
    .read = thunk<&EventQueue::read>,
    .readerr = thunk<no_error>,
    .write = thunk<&EventQueue::write>,
    .sread = thunk<&EventQueue::wait_and_read>,
    .strerror = thunk<event_error_text>,
};

}  // namespace

EventQueue::EventQueue(Fabric& fabric, const fi_eq_attr& attr, void* context)
    : Object{FI_CLASS_EQ, context, {.ops = &event_queue_ops}},
      fabric_{fabric},
      wait_{attr.wait_obj, attr.wait_set, this} {
  check_flags(attr.flags, FI_WRITE | FI_AFFINITY);
}

bool EventQueue::has_news(std::uint64_t& /*mark*/) {
  const std::scoped_lock lock{mutex_};
  return !events_.empty();
}

int EventQueue::try_wait() {
  if (WaitSet* set = wait_.set()) return set->try_wait();
  const std::scoped_lock lock{mutex_};
  return wait_.arm(events_.empty());
}

ssize_t EventQueue::write(std::uint32_t type, const void* buffer, std::size_t size, std::uint64_t /*flags*/) {
  const auto* bytes = static_cast<const std::byte*>(buffer);
  const std::scoped_lock lock{mutex_};
  events_.push_back({type, {bytes, bytes + size}});
  wait_.notify();
  return static_cast<ssize_t>(size);
}

ssize_t EventQueue::read(std::uint32_t* type, void* buffer, std::size_t size, std::uint64_t flags) {
  return wait_and_read(type, buffer, size, 0, flags);
}

ssize_t EventQueue::wait_and_read(std::uint32_t* type, void* buffer, std::size_t size, int timeout,
                                  std::uint64_t flags) {
  std::unique_lock lock{mutex_};
  if (timeout != 0) wait_.sleep(lock, WaitObject::deadline_after(timeout), [this] { return !events_.empty(); });
  if (events_.empty()) return -FI_EAGAIN;
  const Event& event = events_.front();
  if (!copy_out(event.bytes.data(), event.bytes.size(), buffer, size)) return -FI_ETOOSMALL;
  if (type) *type = event.type;
  if (!(flags & FI_PEEK)) events_.pop_front();
  return static_cast<ssize_t>(size);
}

}  // namespace uet::fabric
