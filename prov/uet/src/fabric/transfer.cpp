#include "fabric/transfer.hpp"

#include "ses/buffers.hpp"

namespace uet::fabric {
namespace {

/// A request with its own copies of what may die when the call returns.
template <class Request>
struct Kept {
  explicit Kept(const Request& original) : request{original} {}

  void keep(std::span<const iovec>& buffers, bool with_bytes) {
    std::vector<iovec>& array = arrays.emplace_back(buffers.begin(), buffers.end());
    if (with_bytes) {
      const ses::Buffers original{buffers};
      std::vector<std::byte>& copy = payloads.emplace_back(original.size());
      original.read(copy);
      array = {{copy.data(), copy.size()}};
    }
    buffers = array;
  }

  Request request;
  std::vector<std::vector<iovec>> arrays;
  std::vector<std::vector<std::byte>> payloads;
};

/// `start` reads `cookie` only when it runs.
ssize_t schedule(Endpoint& endpoint, ses::Cookie& cookie, const fi_deferred_work* work, std::function<bool()> start) {
  Domain& domain = endpoint.domain();
  fi_trigger_threshold condition{};
  if (work) {
    condition = {work->triggering_cntr, work->threshold};
  } else {
    const auto& context = required(static_cast<const fi_triggered_context*>(cookie.context));
    if (context.event_type != FI_TRIGGER_THRESHOLD) fail(FI_ENOSYS, "only a counter's threshold can be a trigger");
    condition = context.trigger.threshold;
  }
  Counter& counter = Counter::from(condition.cntr);
  domain.check_owns(counter);

  Trigger trigger{.start = std::move(start), .endpoint = &endpoint.base(), .work = work};
  if (work && !(cookie.flags & FI_COMPLETION)) cookie.flags |= kUncounted;
  if (work && work->completion_cntr) {
    Counter& completions = Counter::from(work->completion_cntr);
    domain.check_owns(completions);
    Side& side = cookie.flags & FI_RECV ? endpoint.receive() : endpoint.transmit();
    trigger.receipt =
        domain.triggers().receipts().issue(side, side.driver ? *side.driver : *side.receiver, completions);
    cookie.flags |= kHasReceipt;
    cookie.owner = trigger.receipt.get();
  }
  trigger.cookie = cookie;
  domain.triggers().add(counter, condition.threshold, std::move(trigger));
  return 0;
}

template <class Request>
ssize_t schedule_transmit(Endpoint& endpoint, const std::shared_ptr<Kept<Request>>& kept,
                          const fi_deferred_work* work) {
  kept->request.more = false;
  return schedule(endpoint, kept->request.cookie, work,
                  [kept, side = &endpoint.transmit()] { return side->send(kept->request); });
}

}  // namespace

ssize_t postpone(Endpoint& endpoint, const ses::SendRequest& request, const fi_deferred_work* work) {
  const auto kept = std::make_shared<Kept<ses::SendRequest>>(request);
  kept->keep(kept->request.buffers, request.inject);
  return schedule_transmit(endpoint, kept, work);
}

ssize_t postpone(Endpoint& endpoint, const ses::AccessRequest& request, const fi_deferred_work* work) {
  const auto kept = std::make_shared<Kept<ses::AccessRequest>>(request);
  kept->keep(kept->request.source, request.inject);
  kept->keep(kept->request.compare, request.inject);
  kept->keep(kept->request.results, false);
  return schedule_transmit(endpoint, kept, work);
}

ssize_t postpone(Endpoint& endpoint, const ses::ReceiveRequest& request, const fi_deferred_work* work) {
  const auto kept = std::make_shared<Kept<ses::ReceiveRequest>>(request);
  kept->keep(kept->request.buffers, false);
  return schedule(endpoint, kept->request.cookie, work, [kept, side = &endpoint.receive()] {
    if (!side->has_room()) return false;
    side->receiver->receive(kept->request);
    return true;
  });
}

}  // namespace uet::fabric
