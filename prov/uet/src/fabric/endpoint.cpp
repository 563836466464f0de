#include "fabric/endpoint.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_collective.h>

#include "fabric/atomics.hpp"
#include "fabric/copy_out.hpp"
#include "fabric/messaging.hpp"
#include "fabric/rma.hpp"
#include "fabric/statistics.hpp"
#include "net/socket_address.hpp"

namespace uet::fabric {
namespace {

constinit fi_ops_ep endpoint_ops = [] {
  auto ops = stub_table<fi_ops_ep>();
  ops.cancel = thunk<&Endpoint::cancel>;
  ops.getopt = thunk<&Endpoint::get_option>;
  ops.setopt = thunk<&Endpoint::set_option>;
  ops.tx_ctx = thunk<&Endpoint::open_transmit_context>;
  ops.rx_ctx = thunk<&Endpoint::open_receive_context>;
  return ops;
}();

constinit fi_ops_cm name_ops = [] {
  auto ops = stub_table<fi_ops_cm>();
  ops.getname = thunk<&Endpoint::get_name>;
  ops.setname = thunk<&Endpoint::set_name>;
  return ops;
}();

template <class Table>
constinit Table stubs = stub_table<Table>();

constexpr fid_ep kTables{
    .ops = &endpoint_ops,
    .cm = &name_ops,
    .msg = &message_ops,
    .rma = &rma_ops,
    .tagged = &tagged_ops,
    .atomic = &atomic_ops,
    .collective = &stubs<fi_ops_collective>,
};

}  // namespace

/// The same endpoint with other default flags.
class Endpoint::Alias final : public Endpoint {
 public:
  Alias(Endpoint& base, std::uint64_t flags) : Endpoint{base.handle()->fid.fclass, base, base.handle()->fid.context} {
    base_ = base.base_;
    set_transmit(base.transmit());
    set_receive(base.receive());
    set_op_flags(flags);
  }

  void bind(fid_t object, std::uint64_t flags) override { parent_->bind(object, flags); }

 private:
  void enable() override { parent_->enable(); }
};

Endpoint::Endpoint(std::size_t fid_class, Domain& domain, void* context)
    : Object{fid_class, context, kTables}, domain_{domain} {}

Endpoint::Endpoint(std::size_t fid_class, Endpoint& parent, void* context)
    : Object{fid_class, context, *parent.handle()},
      domain_{parent.domain()},
      parent_{parent},
      transport_{parent.transport_},
      transmit_flags_{parent.transmit_flags_},
      receive_flags_{parent.receive_flags_},
      min_multi_receive_{parent.min_multi_receive()} {}

Side& Endpoint::no_side() noexcept {
  static Side side;
  return side;
}

void Endpoint::run_on(Transport& transport) noexcept {
  transport_ = &transport;
  const fi_info& granted = transport.granted();
  transmit_flags_ = granted.tx_attr->op_flags;
  receive_flags_ = granted.rx_attr->op_flags;
  if (granted.ep_attr->type != FI_EP_DGRAM) return;
  handle()->tagged = &stubs<fi_ops_tagged>;
  handle()->rma = &stubs<fi_ops_rma>;
  handle()->atomic = &stubs<fi_ops_atomic>;
}

Transport& Endpoint::transport() const {
  if (!transport_) fail(FI_EINVAL, "a shared receive context has no address; use one of its endpoints");
  return *transport_;
}

void Endpoint::before_close() const {
  if (is_in_use() || domain_->triggers().empty()) return;
  domain_->triggers().withdraw([this](const Trigger& trigger) { return trigger.endpoint == this; });
}

void Endpoint::bind(fid_t object, std::uint64_t flags) {
  if (transmit_->driver || receive_->receiver) fail(FI_EOPBADSTATE, "the endpoint is enabled already");
  if (auto* queue = CompletionQueue::try_from(object)) {
    bind_queue(*queue, flags);
  } else if (auto* counter = Counter::try_from(object)) {
    bind_counter(*counter, flags);
  } else if (auto* addresses = AddressVector::try_from(object)) {
    domain_->check_owns(*addresses);
    transport().bind(*addresses);
  } else if (auto* events = EventQueue::try_from(object)) {
    event_queue_ = Ref{*events};
  } else {
    fail(FI_EINVAL, "that object does not bind to this kind of endpoint");
  }
}

// Open MPI names both directions for a context that has one.
void Endpoint::bind_queue(CompletionQueue& queue, std::uint64_t flags) const {
  domain_->check_owns(queue);
  check_flags(flags, FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION);
  const std::array sides{flags & FI_TRANSMIT ? own(*transmit_) : nullptr, flags & FI_RECV ? own(*receive_) : nullptr};
  if (!sides[0] && !sides[1]) fail(FI_EBADFLAGS, "a completion queue needs the FI_TRANSMIT or FI_RECV of a side");
  if (std::ranges::any_of(sides, [](const Side* side) { return side && side->has_queue(); })) {
    fail(FI_EINVAL, "that side has a completion queue already");
  }
  for (Side* side : sides) {
    if (side) side->bind(queue, flags & FI_SELECTIVE_COMPLETION);
  }
}

void Endpoint::bind_counter(Counter& counter, std::uint64_t flags) const {
  domain_->check_owns(counter);
  check_flags(flags, Side::kTransmitEvents | Side::kReceiveEvents);
  const std::uint64_t transmits = own(*transmit_) ? flags & Side::kTransmitEvents : 0;
  const std::uint64_t receives = own(*receive_) ? flags & Side::kReceiveEvents : 0;
  if (flags && !transmits && !receives) fail(FI_EINVAL, "this object has none of those events; bind to a context");
  if (transmit_->has_counter(transmits) || receive_->has_counter(receives)) {
    fail(FI_EINVAL, "one of those events has a counter already");
  }
  transmit_->bind(counter, transmits);
  receive_->bind(counter, receives);
}

int Endpoint::control(int command, void* argument) {
  auto* flags = static_cast<std::uint64_t*>(argument);
  switch (command) {
    case FI_ENABLE:
      enable();
      return 0;
    case FI_GETOPSFLAG:
      *flags = op_flags_named_in(required(flags));
      return 0;
    case FI_SETOPSFLAG:
      set_op_flags(required(flags));
      return 0;
    case FI_ALIAS: {
      const auto& request = required(static_cast<struct fi_alias*>(argument));
      fid_t& result = required(request.fid);
      result = &(new Alias{*this, request.flags})->handle()->fid;
      return 0;
    }
    default:
      return -FI_ENOSYS;
  }
}

std::uint64_t& Endpoint::op_flags_named_in(std::uint64_t flags) {
  const bool transmits = flags & FI_TRANSMIT;
  if (transmits == ((flags & FI_RECV) != 0)) fail(FI_EINVAL, "the flags must have either FI_TRANSMIT or FI_RECV");
  return transmits ? transmit_flags_ : receive_flags_;
}

void Endpoint::set_op_flags(std::uint64_t flags) {
  std::uint64_t& op_flags = op_flags_named_in(flags);
  const std::uint64_t wanted = flags & ~(FI_TRANSMIT | FI_RECV);
  // An alias with FI_TRIGGER is how the calls that take no flags are triggered.
  check_flags(wanted, FI_TRIGGER | (flags & FI_TRANSMIT ? kTransmitOpFlags : kReceiveOpFlags));
  op_flags = wanted;
}

int Endpoint::get_option(int level, int name, void* value, std::size_t* size) const {
  if (level != FI_OPT_ENDPOINT) return -FI_ENOPROTOOPT;
  if (name != FI_OPT_MIN_MULTI_RECV) return get_statistics(transport(), name, value, size);
  const std::size_t least = min_multi_receive();
  return copy_out(&least, sizeof least, value, required(size)) ? 0 : -FI_ETOOSMALL;
}

int Endpoint::set_option(int level, int name, const void* value, std::size_t size) {
  if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV) return -FI_ENOPROTOOPT;
  if (size != sizeof(std::size_t)) fail(FI_EINVAL, "FI_OPT_MIN_MULTI_RECV takes a size_t");
  base_->min_multi_receive_ = required(static_cast<const std::size_t*>(value));
  return 0;
}

int Endpoint::get_name(void* address, std::size_t* size) const {
  const net::SocketAddress name{transport().name()};
  return copy_out(name.get(), name.size(), address, required(size)) ? 0 : -FI_ETOOSMALL;
}

void Endpoint::set_name(void* address, std::size_t size) const {
  transport().set_name(&required(static_cast<const std::byte*>(address)), size);
}

void Endpoint::cancel(void* context) const {
  if (!transmit_->has_room() || !receive_->has_room()) throw Error{FI_EAGAIN};
  if (!domain_->triggers().empty()) {
    bool found = false;
    const auto is_first_match = [&](const Trigger& trigger) {
      return trigger.endpoint == base_ && !trigger.work && trigger.cookie.context == context &&
             !std::exchange(found, true);
    };
    for (const Trigger& trigger : domain_->triggers().withdraw(is_first_match)) {
      const ses::Completion cancelled{
          .cookie = trigger.cookie, .status = ses::Status::kCancelled, .queue = receive_->queue_index};
      if (trigger.cookie.flags & FI_RECV) {
        receive_->receiver->report(cancelled);
      } else {
        transmit_->report(cancelled);
      }
    }
    if (found) return;
  }
  if (receive_->receiver) receive_->receiver->cancel(receive_->queue_index, context);
}

void Endpoint::open_transmit_context(int /*index*/, fi_tx_attr* /*attr*/, fid_ep** /*handle*/, void* /*context*/) {
  fail(FI_EINVAL, "only a scalable endpoint opens transmit contexts");
}

void Endpoint::open_receive_context(int /*index*/, fi_rx_attr* /*attr*/, fid_ep** /*handle*/, void* /*context*/) {
  fail(FI_EINVAL, "only a scalable endpoint opens receive contexts");
}

}  // namespace uet::fabric
