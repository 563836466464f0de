#pragma once

#include "fabric/endpoint.hpp"

namespace uet::fabric {

/// One transport, with one address, behind several contexts.
class ScalableEndpoint final : public Endpoint {
 public:
  ScalableEndpoint(Domain& domain, const fi_info& info, void* context);

  void open_transmit_context(int index, fi_tx_attr* attr, fid_ep** handle, void* context) override;
  void open_receive_context(int index, fi_rx_attr* attr, fid_ep** handle, void* context) override;

 private:
  class Context;
  /// Whether each index is open.
  using Slots = std::vector<std::atomic<bool>>;

  void enable() override { own_transport_.enable(nullptr, nullptr); }
  template <class Attr>
  void open_context(std::uint64_t direction, Slots& slots, int index, const Attr* attr, fid_ep** handle, void* context);

  Transport own_transport_;
  Slots transmit_slots_;
  Slots receive_slots_;
};

}  // namespace uet::fabric
