#include "fabric/endpoint.hpp"

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_collective.h>
#include <rdma/fi_ext_uet.h>
#include <rdma/fi_rma.h>

#include "fabric/copy_out.hpp"
#include "fabric/listener.hpp"
#include "fabric/messaging.hpp"
#include "fabric/names.hpp"
#include "fabric/status.hpp"

namespace uet::fabric {
namespace {

int set_option(Endpoint& /*endpoint*/, int /*level*/, int /*name*/, const void* /*value*/, std::size_t /*size*/) {
  return -FI_ENOPROTOOPT;
}

constinit fi_ops_ep endpoint_ops = [] {
  auto ops = stub_table<fi_ops_ep>();
  ops.cancel = thunk<&Endpoint::cancel>;
  ops.getopt = thunk<&Endpoint::get_option>;
  ops.setopt = thunk<set_option>;
  return ops;
}();

constinit fi_ops_cm name_ops = [] {
  auto ops = stub_table<fi_ops_cm>();
  ops.getname = thunk<&Endpoint::get_name>;
  ops.setname = thunk<&Endpoint::set_name>;
  return ops;
}();

constinit auto rma_ops = stub_table<fi_ops_rma>();
constinit auto atomic_ops = stub_table<fi_ops_atomic>();
constinit auto collective_ops = stub_table<fi_ops_collective>();

constexpr fid_ep kTables{
    .ops = &endpoint_ops,
    .cm = &name_ops,
    .msg = &message_ops,
    .rma = &rma_ops,
    .tagged = &tagged_ops,
    .atomic = &atomic_ops,
    .collective = &collective_ops,
};

}  // namespace

Endpoint::Endpoint(Domain& domain, const fi_info& info, void* context)
    : Object{FI_CLASS_EP, context, kTables}, domain_{domain} {
  const InfoPtr granted = negotiate(domain.fabric().api_version(), &info);
  caps_ = granted->caps;
  transmit_.op_flags = granted->tx_attr->op_flags;
  receive_.op_flags = granted->rx_attr->op_flags;
  settings_.core.ordered = granted->tx_attr->msg_order & FI_ORDER_SAS;
  settings_.core.send_queue_size = granted->tx_attr->size;
  listen(info.src_addr, info.src_addrlen);
}

Endpoint::~Endpoint() {
  closing_ = true;
  for (const Side* side : {&transmit_, &receive_}) {
    if (side->driver) side->queue->progress().remove(*side->driver);
  }
  driver_.reset();
}

void Endpoint::listen(const void* address, std::size_t size) {
  std::optional<net::Address> local = address ? read_address(address, size) : net::Address{domain_->ip()};
  if (!local || local->ip.is_v4() != domain_->ip().is_v4()) {
    fail(FI_EINVAL, "the source is not a socket address of the domain's IP version");
  }
  if (net::is_wildcard(local->ip)) local->ip = domain_->ip();
  if (datapath_ && *local == name_) return;
  datapath_ = listen_on(*local, *domain_.get(), settings_);
  name_ = datapath_->address();
}

void Endpoint::bind(fid_t object, std::uint64_t flags) {
  if (driver_) fail(FI_EOPBADSTATE, "the endpoint is enabled already");
  const auto check_domain = [this](const auto& bound) {
    if (&bound.domain() != domain_.get()) fail(FI_EDOMAIN, "the object belongs to another domain");
  };
  if (auto* queue = CompletionQueue::try_from(object)) {
    check_domain(*queue);
    bind_queue(*queue, flags);
  } else if (auto* addresses = AddressVector::try_from(object)) {
    check_domain(*addresses);
    if (addresses_) fail(FI_EINVAL, "the endpoint has an address vector already");
    addresses_ = Ref{*addresses};
  } else if (auto* events = EventQueue::try_from(object)) {
    event_queue_ = Ref{*events};
  } else {
    fail(FI_EINVAL, "only our completion queues, address vectors and event queues bind to an endpoint");
  }
}

void Endpoint::bind_queue(CompletionQueue& queue, std::uint64_t flags) {
  check_flags(flags, FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION);
  if (!(flags & (FI_TRANSMIT | FI_RECV))) fail(FI_EBADFLAGS, "a completion queue needs FI_TRANSMIT or FI_RECV");
  if ((flags & FI_TRANSMIT && transmit_.queue) || (flags & FI_RECV && receive_.queue)) {
    fail(FI_EINVAL, "that side has a completion queue already");
  }
  const auto attach = [&](Side& side) {
    side.queue = Ref{queue};
    side.forced_flags = flags & FI_SELECTIVE_COMPLETION ? 0 : FI_COMPLETION;
  };
  if (flags & FI_TRANSMIT) attach(transmit_);
  if (flags & FI_RECV) attach(receive_);
}

int Endpoint::control(int command, void* argument) {
  auto* flags = static_cast<std::uint64_t*>(argument);
  switch (command) {
    case FI_ENABLE:
      enable();
      return 0;
    case FI_GETOPSFLAG:
      *flags = side_named_in(required(flags)).op_flags;
      return 0;
    case FI_SETOPSFLAG:
      set_op_flags(required(flags));
      return 0;
    default:
      return -FI_ENOSYS;
  }
}

void Endpoint::enable() {
  if (!addresses_) fail(FI_ENOAV, "the endpoint has no address vector");
  if ((caps_ & FI_SEND && !transmit_.queue) || (caps_ & FI_RECV && !receive_.queue)) {
    fail(FI_ENOCQ, "the endpoint needs a completion queue for each direction in its caps");
  }
  if (!driver_) {
    if (!datapath_) fail(FI_EOPBADSTATE, "an earlier attempt to enable the endpoint failed");
    driver_.emplace(settings_.core, std::move(datapath_), static_cast<Client&>(*this), domain_->helper());
  }
  for (Side* side : {&transmit_, &receive_}) {
    if (!side->queue) continue;
    side->queue->progress().add(*driver_);
    side->driver = &*driver_;
  }
}

Endpoint::Side& Endpoint::side_named_in(std::uint64_t flags) {
  const bool transmits = flags & FI_TRANSMIT;
  if (transmits == ((flags & FI_RECV) != 0)) fail(FI_EINVAL, "the flags must have either FI_TRANSMIT or FI_RECV");
  return transmits ? transmit_ : receive_;
}

void Endpoint::set_op_flags(std::uint64_t flags) {
  Side& side = side_named_in(flags);
  const std::uint64_t op_flags = flags & ~(FI_TRANSMIT | FI_RECV);
  check_flags(op_flags, &side == &transmit_ ? kTransmitOpFlags : kReceiveOpFlags);
  side.op_flags = op_flags;
}

int Endpoint::get_option(int level, int name, void* value, std::size_t* size) {
  if (level != FI_OPT_ENDPOINT || name != FI_UET_OPT_COUNTERS) return -FI_ENOPROTOOPT;
  const Counters counters = driver_ ? driver_->counters() : Counters{};
  std::array<fi_uet_counter, kNamedCounters.size()> named{};
  std::ranges::transform(kNamedCounters, named.begin(), [&](const NamedCounter& counter) {
    return fi_uet_counter{counter.name, counters.*counter.value};
  });
  return copy_out(named.data(), sizeof named, value, required(size)) ? 0 : -FI_ETOOSMALL;
}

int Endpoint::get_name(void* address, std::size_t* size) const {
  const net::SocketAddress name{name_};
  return copy_out(name.get(), name.size(), address, required(size)) ? 0 : -FI_ETOOSMALL;
}

void Endpoint::set_name(void* address, std::size_t size) {
  if (driver_) fail(FI_EOPBADSTATE, "an enabled endpoint cannot change its name");
  listen(&required(static_cast<const std::byte*>(address)), size);
}

void Endpoint::cancel(void* context) const {
  if (receive_.driver) receive_.driver->cancel(0, context);
}

void Endpoint::complete(const ses::Completion& completion) noexcept {
  const std::uint64_t flags = completion.cookie.flags;
  if (completion.status == ses::Status::kOk && !(flags & FI_COMPLETION)) return;
  const Side& side = flags & FI_RECV ? receive_ : transmit_;
  side.queue->push({
      .fields = {.op_context = completion.cookie.context,
                 .flags = (flags & ~FI_COMPLETION) | (completion.data ? FI_REMOTE_CQ_DATA : 0),
                 .len = completion.length,
                 .buf = completion.buffer,
                 .data = completion.data.value_or(0),
                 .tag = completion.tag},
      .overflow = completion.overflow,
      .peer = completion.peer,
      .status = completion.status,
  });
}

void Endpoint::lost_send(const net::Address& peer, bool tagged, ses::Status status) noexcept {
  if (closing_) {
    warn(peer, "a send was still undelivered when the endpoint closed");
  } else {
    complete({.cookie = {.flags = FI_SEND | (tagged ? FI_TAGGED : FI_MSG)}, .status = status, .peer = peer});
  }
}

void Endpoint::warn(const net::Address& peer, std::string_view problem) noexcept {
  guard<int>([&] { log(FI_LOG_WARN, FI_LOG_EP_DATA, about_peer(peer, domain_->name(), problem).c_str()); });
}

}  // namespace uet::fabric
