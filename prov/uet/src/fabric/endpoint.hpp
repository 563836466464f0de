#pragma once

#include <rdma/fi_endpoint.h>

#include <optional>

#include "fabric/address_vector.hpp"
#include "fabric/completion_queue.hpp"
#include "fabric/driver.hpp"

namespace uet::fabric {

/// A reliable datagram endpoint: its set-up and its completions. The transfer calls are in messaging.cpp.
///
/// An operation's cookie holds the flags of its completion entry, and FI_COMPLETION if success is to be reported.
class Endpoint final : public Object<Endpoint, fid_ep>, private Driver::Client {
 public:
  /// The transmit or the receive half.
  struct Side {
    Ref<CompletionQueue> queue;
    std::uint64_t op_flags = 0;      ///< For the calls that take no flags.
    std::uint64_t forced_flags = 0;  ///< FI_COMPLETION, unless completion is selective.
    Driver* driver = nullptr;        ///< Set once this side may post.
  };

  Endpoint(Domain& domain, const fi_info& info, void* context);
  ~Endpoint() override;

  const Side& transmit() const noexcept { return transmit_; }
  const Side& receive() const noexcept { return receive_; }
  const AddressVector& addresses() const noexcept { return *addresses_.get(); }
  std::uint64_t caps() const noexcept { return caps_; }

  void bind(fid_t object, std::uint64_t flags);
  int control(int command, void* argument);
  int get_option(int level, int name, void* value, std::size_t* size);
  int get_name(void* address, std::size_t* size) const;
  void set_name(void* address, std::size_t size);
  void cancel(void* context) const;

 private:
  void listen(const void* address, std::size_t size);
  void bind_queue(CompletionQueue& queue, std::uint64_t flags);
  void enable();
  Side& side_named_in(std::uint64_t flags);
  void set_op_flags(std::uint64_t flags);

  void complete(const ses::Completion& completion) noexcept override;
  void lost_send(const net::Address& peer, bool tagged, ses::Status status) noexcept override;
  void accessed(const ses::RemoteAccess& /*access*/) noexcept override {}
  void warn(const net::Address& peer, std::string_view problem) noexcept override;

  Ref<Domain> domain_;
  Ref<AddressVector> addresses_;
  Ref<EventQueue> event_queue_;
  Side transmit_;
  Side receive_;
  std::uint64_t caps_ = 0;
  std::atomic<bool> closing_ = false;
  Settings settings_ = read_settings();
  net::Address name_;
  /// Open from the start, so that the name is real, until the driver takes it.
  std::unique_ptr<net::Datapath> datapath_;
  std::optional<Driver> driver_;
};

}  // namespace uet::fabric
