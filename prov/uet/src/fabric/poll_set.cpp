#include "fabric/poll_set.hpp"

#include <algorithm>

namespace uet::fabric {
namespace {

constinit fi_ops_poll poll_set_ops{
    .size = sizeof(fi_ops_poll),
    .poll = thunk<&PollSet::poll>,
    .poll_add = thunk<&PollSet::add>,
    .poll_del = thunk<&PollSet::remove>,
};

}  // namespace

PollSet::PollSet(Domain& domain, const fi_poll_attr& attr)
    : Object{FI_CLASS_POLL, nullptr, {.ops = &poll_set_ops}}, domain_{domain} {
  check_flags(attr.flags, 0);
}

void PollSet::add(fid_t object, std::uint64_t flags) {
  check_flags(flags, 0);
  const std::scoped_lock lock{mutex_};
  if (std::ranges::contains(members_, object, &Member::object)) return;
  const auto join = [&](auto* source) {
    if (source) members_.push_back({object, source, Ref{*source}});
    return source != nullptr;
  };
  if (!join(CompletionQueue::try_from(object)) && !join(Counter::try_from(object)) &&
      !join(EventQueue::try_from(object))) {
    fail(FI_EINVAL, "only our queues and counters join a poll set");
  }
}

int PollSet::remove(fid_t object, std::uint64_t flags) {
  check_flags(flags, 0);
  const std::scoped_lock lock{mutex_};
  return std::erase_if(members_, [&](const Member& member) { return member.object == object; }) > 0 ? 0 : -FI_EINVAL;
}

int PollSet::poll(void** contexts, int count) {
  const std::scoped_lock lock{mutex_};
  int found = 0;
  for (std::size_t visited = 0; visited < members_.size() && found < count; ++visited) {
    Member& member = members_[next_++ % members_.size()];
    if (member.source->has_news(member.mark)) contexts[found++] = member.object->context;
  }
  return found;
}

}  // namespace uet::fabric
