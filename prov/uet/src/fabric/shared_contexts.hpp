#pragma once

#include "fabric/endpoint.hpp"

namespace uet::fabric {

/// A transmit queue takes no memory until it is used, so there is nothing to save: each endpoint keeps its own.
class SharedTransmitContext : public Object<SharedTransmitContext, fid_stx> {
 public:
  SharedTransmitContext(Domain& domain, const fi_tx_attr& attr, void* context);

  const Domain& domain() const noexcept { return *domain_.get(); }

 private:
  Ref<Domain> domain_;
};

/// Receives that any of its endpoints may fill. Each completes at the endpoint that got the message.
class SharedReceiveContext final : public Endpoint {
 public:
  SharedReceiveContext(Domain& domain, const fi_rx_attr& attr, void* context);
  ~SharedReceiveContext() override;

  SharedReceives& receives() noexcept { return receives_; }
  /// Directed receives name their source in the address vector of the oldest endpoint.
  void add_endpoint(const AddressVector& addresses);
  void remove_endpoint(const AddressVector& addresses) noexcept;

  void bind(fid_t object, std::uint64_t flags) override;

 private:
  SharedReceives receives_;
  Side side_;
  std::mutex mutex_;
  std::vector<const AddressVector*> address_vectors_;
};

}  // namespace uet::fabric
