#include "fabric/domain.hpp"

#include "fabric/atomics.hpp"
#include "fabric/attributes.hpp"
#include "fabric/deferred_work.hpp"
#include "fabric/job_id.hpp"
#include "fabric/legacy_flags.hpp"
#include "fabric/memory_region.hpp"
#include "fabric/names.hpp"
#include "fabric/plain_endpoint.hpp"
#include "fabric/poll_set.hpp"
#include "fabric/scalable_endpoint.hpp"

namespace uet::fabric {
namespace {

template <class T, class Attr, class Fid>
void open_in(Domain& domain, Attr* attr, Fid** handle, void* context) {
  open<T>(handle, domain, required(attr), context);
}

template <class T, class Attr, class Fid>
void open_with_defaults(Domain& domain, Attr* attr, Fid** handle, void* context) {
  open<T>(handle, domain, or_empty(attr), context);
}

void open_poll_set(Domain& domain, fi_poll_attr* attr, fid_poll** set) { open<PollSet>(set, domain, or_empty(attr)); }

constinit fi_ops_domain domain_ops = [] {
  auto ops = stub_table<fi_ops_domain>();
  ops.av_open = thunk<open_in<AddressVector, fi_av_attr, fid_av>>;
  ops.cq_open = thunk<open_in<CompletionQueue, fi_cq_attr, fid_cq>>;
  ops.endpoint = thunk<open_in<PlainEndpoint, fi_info, fid_ep>>;
  ops.scalable_ep = thunk<open_in<ScalableEndpoint, fi_info, fid_ep>>;
  ops.cntr_open = thunk<open_with_defaults<Counter, fi_cntr_attr, fid_cntr>>;
  ops.poll_open = thunk<open_poll_set>;
  ops.stx_ctx = thunk<open_with_defaults<SharedTransmitContext, fi_tx_attr, fid_stx>>;
  ops.srx_ctx = thunk<open_with_defaults<SharedReceiveContext, fi_rx_attr, fid_ep>>;
  ops.query_atomic = thunk<query_atomic>;
  return ops;
}();

Choice find_interface(const Fabric& fabric, const fi_info& info) {
  Wanted wanted{.fabric = fabric.name()};
  if (const char* name = or_empty(info.domain_attr).name) wanted.domain = name;
  if (const auto source = read_address(info.src_addr, info.src_addrlen)) wanted.sources = {*source};
  return choose_interfaces(wanted, read_settings()).front();
}

/// fi_getinfo clears the mode bits, so one that is set here is the application's choice.
RegionTable::Naming region_naming(const fi_info& info) noexcept {
  const int mode = or_empty(info.domain_attr).mr_mode;
  return {.our_keys = (mode & (legacy::kMrBasic | FI_MR_PROV_KEY)) != 0,
          .virtual_addresses = (mode & (legacy::kMrBasic | FI_MR_VIRT_ADDR)) != 0};
}

}  // namespace

Domain::Domain(Fabric& fabric, const fi_info& info, void* context)
    : Object{FI_CLASS_DOMAIN, context, {.ops = &domain_ops, .mr = &registration_ops}},
      fabric_{fabric},
      regions_{region_naming(info)},
      choice_{find_interface(fabric, info)} {
  job_ = job_of(*accept(fabric.api_version(), info, interface(), 0)->domain_attr);
}

int Domain::control(int command, void* argument) {
  return control_work(*this, command, static_cast<const fi_deferred_work*>(argument));
}

void Domain::bind(fid_t object, std::uint64_t flags) {
  if (flags & legacy::kRegMr) fail(FI_ENOSYS, "memory registration is synchronous");
  check_flags(flags, 0);
  EventQueue* queue = EventQueue::try_from(object);
  if (!queue) fail(FI_EINVAL, "only an event queue binds to a domain");
  event_queue_ = Ref{*queue};
}

void Domain::stop_threads() noexcept {
  // A child that was made without the handlers of fork has the object on its list, but not the threads.
  if (getpid() != process_) return;
  helper_.stop();
  publisher_.stop();
}

std::shared_ptr<const net::EntropyPorts> Domain::entropy_ports(const net::Ip& ip, const Settings& settings) {
  const std::scoped_lock lock{entropy_mutex_};
  auto& shared = entropy_ports_[{ip}];
  auto ports = shared.lock();
  if (!ports) shared = ports = std::make_shared<const net::EntropyPorts>(ip, settings.entropy_ports, settings.classes);
  return ports;
}

}  // namespace uet::fabric
