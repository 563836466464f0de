#include "fabric/plain_endpoint.hpp"

namespace uet::fabric {

PlainEndpoint::PlainEndpoint(Domain& domain, const fi_info& info, void* context)
    : Endpoint{FI_CLASS_EP, domain, context}, own_transport_{domain, info, Transport::Contexts::kOnePair} {
  run_on(own_transport_);
  set_transmit(own_transport_.add_side());
  set_receive(own_transport_.add_side());
}

PlainEndpoint::~PlainEndpoint() {
  if (enabled_ && shared_receive_) shared_receive_->remove_endpoint(*own_transport_.addresses());
}

void PlainEndpoint::bind(fid_t object, std::uint64_t flags) {
  const auto share = [&](auto& slot, auto& context) {
    if (enabled_) fail(FI_EOPBADSTATE, "an enabled endpoint cannot take a shared context");
    if (slot) fail(FI_EINVAL, "that side has a shared context already");
    domain().check_owns(context);
    slot = Ref{context};
  };
  if (auto* transmits = SharedTransmitContext::try_from(object)) {
    share(shared_transmit_, *transmits);
  } else if (auto* receives = dynamic_cast<SharedReceiveContext*>(Endpoint::try_from(object))) {
    share(shared_receive_, *receives);
  } else {
    Endpoint::bind(object, flags);
  }
}

void PlainEndpoint::enable() {
  if (enabled_) return;
  const std::uint64_t caps = own_transport_.granted().caps;
  const bool lacks_queue = (caps & Side::kTransmitEvents && !transmit().reports_somewhere()) ||
                           (caps & FI_RECV && caps & (FI_MSG | FI_TAGGED) && !receive().reports_somewhere());
  if (own_transport_.addresses() && lacks_queue) {
    fail(FI_ENOCQ, "the endpoint needs a completion queue or a counter for each direction in its caps");
  }
  own_transport_.enable(&transmit(), &receive(), shared_receive_ ? &shared_receive_->receives() : nullptr);
  if (shared_receive_) shared_receive_->add_endpoint(*own_transport_.addresses());
  enabled_ = true;
}

}  // namespace uet::fabric
