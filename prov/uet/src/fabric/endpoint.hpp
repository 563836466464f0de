#pragma once

#include <rdma/fi_endpoint.h>

#include "fabric/transport.hpp"

namespace uet::fabric {

/// Anything that an application holds as a fid_ep: an endpoint, one of its contexts, an alias, or a shared receive
/// context. The transfer calls are in messaging.cpp, rma.cpp and atomics.cpp.
class Endpoint : public Object<Endpoint, fid_ep> {
 public:
  virtual ~Endpoint() = default;

  Domain& domain() const noexcept { return *domain_.get(); }
  /// What an alias stands for, and otherwise the object itself.
  const Endpoint& base() const noexcept { return *base_; }
  /// A side that the object lacks is one that is never enabled.
  Side& transmit() const noexcept { return *transmit_; }
  Side& receive() const noexcept { return *receive_; }
  /// For the calls that take no flags.
  std::uint64_t transmit_flags() const noexcept { return transmit_flags_ | transmit_->forced_flags(); }
  std::uint64_t receive_flags() const noexcept { return receive_flags_; }
  std::size_t min_multi_receive() const noexcept { return base_->min_multi_receive_.load(std::memory_order_relaxed); }

  virtual void bind(fid_t object, std::uint64_t flags);
  int control(int command, void* argument);
  void before_close() const;
  int get_option(int level, int name, void* value, std::size_t* size) const;
  int set_option(int level, int name, const void* value, std::size_t size);
  int get_name(void* address, std::size_t* size) const;
  void set_name(void* address, std::size_t size) const;
  void cancel(void* context) const;

  virtual void open_transmit_context(int index, fi_tx_attr* attr, fid_ep** handle, void* context);
  virtual void open_receive_context(int index, fi_rx_attr* attr, fid_ep** handle, void* context);

 protected:
  Endpoint(std::size_t fid_class, Domain& domain, void* context);
  /// Takes the transport, the calls and the defaults of `parent`, but not its sides.
  Endpoint(std::size_t fid_class, Endpoint& parent, void* context);

  /// Takes its calls and its defaults from the transport, which must outlive their use.
  void run_on(Transport& transport) noexcept;
  Transport& transport() const;
  void set_transmit(Side& side) noexcept { transmit_ = &side; }
  void set_receive(Side& side) noexcept { receive_ = &side; }
  /// Null if the object lacks that side.
  static Side* own(Side& side) noexcept { return &side == &no_side() ? nullptr : &side; }
  /// `flags` has either FI_TRANSMIT or FI_RECV.
  void set_op_flags(std::uint64_t flags);
  virtual void enable() {}

 private:
  class Alias;

  static Side& no_side() noexcept;
  void bind_queue(CompletionQueue& queue, std::uint64_t flags) const;
  void bind_counter(Counter& counter, std::uint64_t flags) const;
  std::uint64_t& op_flags_named_in(std::uint64_t flags);

  Ref<Domain> domain_;
  Ref<Endpoint> parent_;
  Endpoint* base_ = this;
  Ref<EventQueue> event_queue_;
  Transport* transport_ = nullptr;
  Side* transmit_ = &no_side();
  Side* receive_ = &no_side();
  std::uint64_t transmit_flags_ = 0;
  std::uint64_t receive_flags_ = 0;
  std::atomic<std::size_t> min_multi_receive_ = 64;
};

}  // namespace uet::fabric
