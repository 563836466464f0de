#include "fabric/wait_set.hpp"

namespace uet::fabric {
namespace {

constinit fi_ops_wait wait_set_ops{.size = sizeof(fi_ops_wait), .wait = thunk<&WaitSet::wait>};

}  // namespace

WaitSet::WaitSet(Fabric& fabric, const fi_wait_attr& attr)
    : Object{FI_CLASS_WAIT, nullptr, {.ops = &wait_set_ops}}, fabric_{fabric}, wait_{attr.wait_obj} {
  check_flags(attr.flags, 0);
}

void WaitSet::add(EventSource& source) {
  const std::scoped_lock lock{members_mutex_};
  members_.push_back({&source, 0});
}

void WaitSet::remove(EventSource& source) noexcept {
  const std::scoped_lock lock{members_mutex_};
  std::erase_if(members_, [&](const Member& member) { return member.source == &source; });
}

void WaitSet::notify() noexcept {
  const std::scoped_lock lock{mutex_};
  ++changes_;
  wait_.notify();
}

int WaitSet::try_wait() {
  const std::uint64_t before = changes_;
  const bool quiet = is_quiet();
  const std::scoped_lock lock{mutex_};
  return wait_.arm(quiet && changes_ == before);
}

int WaitSet::wait(int timeout) {
  const auto deadline = WaitObject::deadline_after(timeout);
  const std::uint64_t before = changes_;
  if (!is_quiet()) return 0;
  std::unique_lock lock{mutex_};
  return wait_.sleep(lock, deadline, [&] { return changes_ != before; }) ? 0 : -FI_ETIMEDOUT;
}

bool WaitSet::is_quiet() {
  const std::scoped_lock lock{members_mutex_};
  bool quiet = true;
  for (Member& member : members_) quiet = !member.source->has_news(member.mark) && quiet;
  if (!quiet) return false;
  for (const Member& member : members_) member.source->hand_over();
  return true;
}

}  // namespace uet::fabric
