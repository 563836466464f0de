#include "fabric/domain.hpp"

#include "fabric/attributes.hpp"
#include "fabric/endpoint.hpp"
#include "fabric/memory_region.hpp"
#include "fabric/names.hpp"

namespace uet::fabric {
namespace {

template <class T, class Attr, class Fid>
void open_in(Domain& domain, Attr* attr, Fid** handle, void* context) {
  open<T>(handle, domain, required(attr), context);
}

constinit fi_ops_domain domain_ops = [] {
  auto ops = stub_table<fi_ops_domain>();
  ops.av_open = thunk<open_in<AddressVector, fi_av_attr, fid_av>>;
  ops.cq_open = thunk<open_in<CompletionQueue, fi_cq_attr, fid_cq>>;
  ops.endpoint = thunk<open_in<Endpoint, fi_info, fid_ep>>;
  return ops;
}();

Choice find_interface(const Fabric& fabric, const fi_info& info) {
  Wanted wanted{.fabric = fabric.name()};
  if (const char* name = or_empty(info.domain_attr).name) wanted.domain = name;
  if (const auto source = read_address(info.src_addr, info.src_addrlen)) wanted.sources = {*source};
  return choose_interfaces(wanted, read_settings()).front();
}

RegionTable::Keys key_source(const Fabric& fabric, const fi_info& info) {
  const bool basic = negotiate(fabric.api_version(), &info)->domain_attr->mr_mode == FI_MR_BASIC;
  return basic ? RegionTable::Keys::kOurs : RegionTable::Keys::kCallers;
}

}  // namespace

Domain::Domain(Fabric& fabric, const fi_info& info, void* context)
    : Object{FI_CLASS_DOMAIN, context, {.ops = &domain_ops, .mr = &registration_ops}},
      fabric_{fabric},
      regions_{key_source(fabric, info)},
      choice_{find_interface(fabric, info)} {}

void Domain::bind(fid_t object, std::uint64_t flags) {
  if (flags & FI_REG_MR) fail(FI_ENOSYS, "memory registration is synchronous");
  check_flags(flags, 0);
  EventQueue* queue = EventQueue::try_from(object);
  if (!queue) fail(FI_EINVAL, "only an event queue binds to a domain");
  event_queue_ = Ref{*queue};
}

void Domain::stop_helper() noexcept {
  // A forked child has the object but not the thread.
  if (getpid() == process_) helper_.stop();
}

std::shared_ptr<const net::EntropyPorts> Domain::entropy_ports(const net::Ip& ip, unsigned count) {
  const std::scoped_lock lock{entropy_mutex_};
  auto& shared = entropy_ports_[{ip}];
  auto ports = shared.lock();
  if (!ports) shared = ports = std::make_shared<const net::EntropyPorts>(ip, count);
  return ports;
}

}  // namespace uet::fabric
