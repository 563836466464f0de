// The libfabric calls that aws-ofi-nccl 1.21 makes under its SENDRECV protocol, for host memory. Any failure throws.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <array>
#include <atomic>

#include "tools/common/owned.hpp"
#include "util/bytes.hpp"

namespace uet::nccl {

/// The plugin has this much room for an address.
using Address = std::array<std::byte, 56>;

/// Must stay in place while it is pending.
struct Request {
  /// First, because its address is the operation's context.
  fi_context2 provider_scratch{};
  bool pending = false;
  /// What a receive got.
  std::size_t length = 0;
};

/// What the threads of a process share. FI_PROVIDER chooses it.
class Device {
 public:
  Device();

  fi_info& info() const noexcept { return *info_; }
  fid_domain& domain() const noexcept { return *domain_; }
  Owned<fid_mr> register_memory(MutableBytes memory);

 private:
  Owned<fi_info> info_;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  std::atomic<std::uint64_t> next_key_ = 0;
};

/// An endpoint with an address vector of its own.
class Port {
 public:
  Port(const Device& device, fid_cq& completions);

  fid_ep* endpoint() const noexcept { return endpoint_.get(); }
  Address address() const;
  fi_addr_t insert(const Address& address);

 private:
  Owned<fid_av> addresses_;
  Owned<fid_ep> endpoint_;
};

/// One end of a one-way connection. Set-up messages and data have a port each, and share a completion queue.
class Communicator {
 public:
  explicit Communicator(Device& device);

  /// The receiving end gives this to the sending end out of band, and then accepts.
  Address listen();
  void accept();
  void connect(const Address& listener);

  /// All messages have the same tag, so only their order pairs them with receives.
  void send(Request& request, Bytes message, fid_mr& region);
  void receive(Request& request, MutableBytes buffer, fid_mr& region);
  void wait(const Request& request);

 private:
  struct Greeting {
    Address setup_address;
    Address data_address;
    std::uint64_t tag;
  };
  static constexpr std::size_t kSetupReceives = 32;

  void greet(const Address& peer);
  const Greeting& await_greeting();
  void post(Request& request, const char* what, auto post_function);
  void progress();

  /// The last of these is for sending. Most of the others are still posted when their port closes.
  std::array<Greeting, kSetupReceives + 1> greetings_{};
  std::array<Request, kSetupReceives + 1> setup_requests_{};
  Owned<fid_mr> setup_region_;
  Owned<fid_cq> completions_;
  Port data_port_;
  Port setup_port_;
  fi_addr_t peer_ = FI_ADDR_UNSPEC;
  std::uint64_t tag_ = 0;
};

}  // namespace uet::nccl
