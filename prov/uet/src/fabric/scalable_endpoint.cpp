#include "fabric/scalable_endpoint.hpp"

namespace uet::fabric {

class ScalableEndpoint::Context final : public Endpoint {
 public:
  Context(ScalableEndpoint& parent, std::uint64_t direction, std::atomic<bool>& slot, ses::QueueIndex index,
          std::optional<std::uint64_t> op_flags, void* context)
      : Endpoint{direction == FI_RECV ? FI_CLASS_RX_CTX : FI_CLASS_TX_CTX, parent, context},
        owner_{parent.own_transport_},
        slot_{slot},
        side_{owner_.add_side()} {
    if (op_flags) set_op_flags(*op_flags | direction);
    if (direction == FI_RECV) {
      side_.queue_index = index;
      set_receive(side_);
    } else {
      set_transmit(side_);
    }
    if (slot_.exchange(true)) fail(FI_EBUSY, "that context is open already");
  }

  ~Context() override {
    owner_.close_context(side_);
    slot_ = false;
  }

 private:
  void enable() override { owner_.enable(own(transmit()), own(receive())); }

  Transport& owner_;
  std::atomic<bool>& slot_;
  Side& side_;
};

ScalableEndpoint::ScalableEndpoint(Domain& domain, const fi_info& info, void* context)
    : Endpoint{FI_CLASS_SEP, domain, context},
      own_transport_{domain, info, Transport::Contexts::kAsInInfo},
      transmit_slots_(own_transport_.granted().ep_attr->tx_ctx_cnt),
      receive_slots_(own_transport_.granted().ep_attr->rx_ctx_cnt) {
  run_on(own_transport_);
}

template <class Attr>
void ScalableEndpoint::open_context(std::uint64_t direction, Slots& slots, int index, const Attr* attr, fid_ep** handle,
                                    void* context) {
  if (index < 0 || static_cast<std::size_t>(index) >= slots.size()) fail(FI_EINVAL, "the endpoint has no such context");
  if (attr && attr->msg_order & ~own_transport_.granted().tx_attr->msg_order) {
    fail(FI_EINVAL, "a context cannot have more message order than its endpoint");
  }
  open<Context>(handle, *this, direction, slots[index], static_cast<ses::QueueIndex>(index),
                attr ? std::optional{attr->op_flags} : std::nullopt, context);
}

void ScalableEndpoint::open_transmit_context(int index, fi_tx_attr* attr, fid_ep** handle, void* context) {
  open_context(FI_TRANSMIT, transmit_slots_, index, attr, handle, context);
}

void ScalableEndpoint::open_receive_context(int index, fi_rx_attr* attr, fid_ep** handle, void* context) {
  open_context(FI_RECV, receive_slots_, index, attr, handle, context);
}

}  // namespace uet::fabric
