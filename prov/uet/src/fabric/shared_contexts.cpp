#include "fabric/shared_contexts.hpp"

namespace uet::fabric {
namespace {

constinit auto transmit_context_ops = stub_table<fi_ops_ep>();

}  // namespace

SharedTransmitContext::SharedTransmitContext(Domain& domain, const fi_tx_attr& attr, void* context)
    : Object{FI_CLASS_STX_CTX, context, {.ops = &transmit_context_ops}}, domain_{domain} {
  check_flags(attr.op_flags & ~FI_TRANSMIT, kTransmitOpFlags);
}

SharedReceiveContext::SharedReceiveContext(Domain& domain, const fi_rx_attr& attr, void* context)
    : Endpoint{FI_CLASS_SRX_CTX, domain, context} {
  set_op_flags(attr.op_flags | FI_RECV);
  side_.receiver = &receives_;
  side_.directed = attr.caps & FI_DIRECTED_RECV;
  set_receive(side_);
}

SharedReceiveContext::~SharedReceiveContext() { domain().triggers().receipts().forget(&receives_); }

void SharedReceiveContext::add_endpoint(const AddressVector& addresses) {
  const std::scoped_lock lock{mutex_};
  address_vectors_.push_back(&addresses);
  side_.addresses = address_vectors_.front();
}

void SharedReceiveContext::remove_endpoint(const AddressVector& addresses) noexcept {
  const std::scoped_lock lock{mutex_};
  address_vectors_.erase(std::ranges::find(address_vectors_, &addresses));
  side_.addresses = address_vectors_.empty() ? nullptr : address_vectors_.front();
}

void SharedReceiveContext::bind(fid_t /*object*/, std::uint64_t /*flags*/) {
  fail(FI_EINVAL, "queues, counters and address vectors bind to the endpoints of a shared receive context");
}

}  // namespace uet::fabric
