#include "fabric/fabric.hpp"

#include "fabric/completion_queue.hpp"
#include "fabric/counter.hpp"
#include "fabric/domain.hpp"
#include "fabric/event_queue.hpp"
#include "fabric/wait_set.hpp"

namespace uet::fabric {
namespace {

void open_domain(Fabric& fabric, fi_info* info, fid_domain** domain, void* context) {
  open<Domain>(domain, fabric, required(info), context);
}

void open_event_queue(Fabric& fabric, fi_eq_attr* attr, fid_eq** queue, void* context) {
  open<EventQueue>(queue, fabric, required(attr), context);
}

void open_wait_set(Fabric& fabric, fi_wait_attr* attr, fid_wait** set) { open<WaitSet>(set, fabric, required(attr)); }

int try_wait_on(fid_t object) {
  if (auto* queue = CompletionQueue::try_from(object)) return queue->try_wait();
  if (auto* queue = EventQueue::try_from(object)) return queue->try_wait();
  if (auto* counter = Counter::try_from(object)) return counter->try_wait();
  if (auto* set = WaitSet::try_from(object)) return set->try_wait();
  return -FI_EINVAL;
}

int try_wait(Fabric& /*fabric*/, fid_t* objects, int count) {
  for (int i = 0; i < count; ++i) {
    if (const int result = try_wait_on(objects[i])) return result;
  }
  return 0;
}

constinit fi_ops_fabric fabric_ops = [] {
  auto ops = stub_table<fi_ops_fabric>();
  ops.domain = thunk<open_domain>;
  ops.eq_open = thunk<open_event_queue>;
  ops.wait_open = thunk<open_wait_set>;
  ops.trywait = thunk<try_wait>;
  return ops;
}();

}  // namespace

Fabric::Fabric(const fi_fabric_attr& attr, void* context)
    : Object{FI_CLASS_FABRIC, context, {.ops = &fabric_ops, .api_version = attr.api_version}},
      name_{&required(attr.name)},
      api_version_{attr.api_version} {}

}  // namespace uet::fabric
