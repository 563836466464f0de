#include "fabric/deferred_work.hpp"

#include "fabric/atomics.hpp"
#include "fabric/messaging.hpp"
#include "fabric/rma.hpp"

namespace uet::fabric {
namespace {

ssize_t queue_counter_change(Domain& domain, const fi_deferred_work& work) {
  if (work.completion_cntr) fail(FI_EINVAL, "a change to a counter takes no completion counter");
  const fi_op_cntr& operation = required(work.op.cntr);
  const auto target = std::make_shared<Ref<Counter>>(Counter::from(operation.cntr));
  domain.check_owns(*target->get());
  const auto change = work.op_type == FI_OP_CNTR_SET ? &Counter::set : &Counter::add;
  const auto start = [target, change, amount = operation.value] {
    (target->get()->*change)(Counter::Kind::kSuccesses, amount);
    return true;
  };
  domain.triggers().add(Counter::from(work.triggering_cntr), work.threshold, {.start = start, .work = &work});
  return 0;
}

/// The operation of a transfer, which a datagram endpoint has only for untagged messages.
template <class Operation>
const Operation& checked(const Operation* operation) {
  const fid_ep* endpoint = Endpoint::from(required(operation).ep).handle();
  if (!std::is_same_v<Operation, fi_op_msg> && endpoint->tagged != &tagged_ops) {
    fail(FI_ENOSYS, "a datagram endpoint has untagged messages only");
  }
  return *operation;
}

ssize_t queue_work(Domain& domain, const fi_deferred_work& work) {
  domain.check_owns(Counter::from(work.triggering_cntr));
  // clang-format off
  switch (work.op_type) {
    case FI_OP_RECV: return queue_receive(checked(work.op.msg), work);
    case FI_OP_SEND: return queue_send(checked(work.op.msg), work);
    case FI_OP_TRECV: return queue_receive(checked(work.op.tagged), work);
    case FI_OP_TSEND: return queue_send(checked(work.op.tagged), work);
    case FI_OP_READ: return queue_rma(ses::Access::kRead, checked(work.op.rma), work);
    case FI_OP_WRITE: return queue_rma(ses::Access::kWrite, checked(work.op.rma), work);
    case FI_OP_ATOMIC: return queue_atomic(checked(work.op.atomic), work);
    case FI_OP_FETCH_ATOMIC: return queue_atomic(checked(work.op.fetch_atomic), work);
    case FI_OP_COMPARE_ATOMIC: return queue_atomic(checked(work.op.compare_atomic), work);
    case FI_OP_CNTR_SET:
    case FI_OP_CNTR_ADD: return queue_counter_change(domain, work);
  }
  // clang-format on
  return -FI_ENOSYS;
}

}  // namespace

int control_work(Domain& domain, int command, const fi_deferred_work* work) {
  Triggers& triggers = domain.triggers();
  switch (command) {
    case FI_QUEUE_WORK:
      return static_cast<int>(queue_work(domain, required(work)));
    case FI_CANCEL_WORK:
      required(work);
      return triggers.withdraw([work](const Trigger& each) { return each.work == work; }).empty() ? -FI_ENOENT : 0;
    case FI_FLUSH_WORK: {
      const Counter* only = work && work->triggering_cntr ? &Counter::from(work->triggering_cntr) : nullptr;
      triggers.withdraw([only](const Trigger& each) { return each.work && (!only || each.counter.get() == only); });
      return 0;
    }
    default:
      return -FI_ENOSYS;
  }
}

}  // namespace uet::fabric
