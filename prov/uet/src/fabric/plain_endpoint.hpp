#pragma once

#include "fabric/shared_contexts.hpp"

namespace uet::fabric {

/// What fi_endpoint opens: a transport with one side each way.
class PlainEndpoint final : public Endpoint {
 public:
  PlainEndpoint(Domain& domain, const fi_info& info, void* context);
  ~PlainEndpoint() override;

  void bind(fid_t object, std::uint64_t flags) override;

 private:
  void enable() override;

  Ref<SharedTransmitContext> shared_transmit_;
  Ref<SharedReceiveContext> shared_receive_;
  bool enabled_ = false;
  Transport own_transport_;
};

}  // namespace uet::fabric
