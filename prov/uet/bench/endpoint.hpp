#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "tools/common/owned.hpp"
#include "util/bytes.hpp"

namespace uet::bench {

/// One send, receive, read or write. It must stay in place while it is pending.
struct Operation {
  /// First, because its address is the operation's context.
  fi_context2 provider_scratch{};
  bool pending = false;
  std::size_t length = 0;
  std::uint64_t tag = 0;
  std::uint64_t data = 0;
};

struct Failure {
  int fi_errno = 0;
  /// In the provider's words.
  std::string cause;
};

/// What a peer needs to reach memory that an endpoint has exposed.
struct Window {
  std::uint64_t address = 0;
  std::uint64_t key = 0;
};

/// libfabric has no provider of that name that meets the settings.
struct NoProvider : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Counters = std::map<std::string, std::uint64_t>;

/// A tagged, ordered RDM endpoint of any provider, which talks to its one peer unless a call names another. Any failure
/// throws, unless `on_failure` takes it.
class Endpoint {
 public:
  struct Settings {
    std::string provider;
    std::string host;
    /// Whether `host` is this machine; otherwise the endpoint takes the address that leads there.
    bool host_is_local = false;
    /// The port at `host`, if it matters.
    std::string port;
    std::size_t memory_size = 0;
    /// Memory that outlives the endpoint, to use in place of its own.
    MutableBytes borrowed_memory;
    /// Capabilities beyond tagged messages, such as FI_RMA.
    std::uint64_t extra_caps = 0;
    fi_threading threading = FI_THREAD_DOMAIN;
    /// Whether `progress` may be given a time to sleep.
    bool can_sleep = false;
    /// Called when an operation has ended in an error.
    std::function<void(Operation&, Failure)> on_failure;
    /// Called now and then during a long wait, which it can end by throwing.
    std::function<void()> on_stall = [] {};
    /// Called when the provider has made the endpoint, and before it is enabled.
    std::function<void()> before_enable = [] {};
    /// An endpoint of the same provider and host, whose domain this one joins.
    const Endpoint* sibling = nullptr;
  };

  explicit Endpoint(Settings settings);
  /// What an endpoint with these settings would be made from.
  static Owned<fi_info> find_provider(const Settings& settings);

  std::string address() const;
  void set_peer(const std::string& address) { peer_ = add_peer(address); }
  /// An address that was added before keeps its number.
  fi_addr_t add_peer(const std::string& address);

  /// For a provider that needs its buffers registered, every buffer must come from here.
  MutableBytes memory() noexcept { return memory_; }
  /// These three are for calls that this class does not make.
  fid_ep* handle() const noexcept { return endpoint_.get(); }
  void* descriptor() const noexcept { return descriptor_; }
  const fi_info& info() const noexcept { return *info_; }
  /// The provider with any layers over it, and the version of the libfabric in use.
  std::string description() const;
  /// How many sends, and how many receives, may be pending.
  std::size_t queue_depth() const noexcept;
  /// Empty for a provider other than uet.
  Counters counters() const;

  /// These four first wait for the previous use of `operation`. A send is injected if its size allows.
  void send(Operation& operation, Bytes message, std::uint64_t tag);
  void receive(Operation& operation, MutableBytes buffer, std::uint64_t tag, std::uint64_t ignored_tag_bits = 0);
  void read(Operation& operation, MutableBytes buffer, const Window& window);
  /// Completes when the bytes are in the window.
  void write(Operation& operation, Bytes bytes, const Window& window);

  /// A send that never waits: false if `operation` is still pending or the provider has no room yet.
  bool try_send(Operation& operation, Bytes message, std::uint64_t tag, fi_addr_t peer);

  /// Starts any other operation, once its previous use has ended. `call(fid_ep*)` is repeated while there is no room.
  void post(Operation& operation, const char* what, auto call) {
    wait(operation);
    operation.pending = true;
    ssize_t result = 0;
    while ((result = call(endpoint_.get())) == -FI_EAGAIN) progress();
    if (result != 0) check_fi(result, what);
  }

  /// Lets the peer read and write `bytes`. An endpoint has one window, which this may be called once to open.
  Window expose(MutableBytes bytes);

  /// Takes the completions that there are, and sleeps for up to `patience` if there is none. Returns how many.
  std::size_t progress(std::chrono::milliseconds patience = {});
  void wait(const Operation& operation) {
    while (operation.pending) progress();
  }

 private:
  struct Domain {
    explicit Domain(fi_info& info);

    Owned<fid_fabric> fabric;
    Owned<fid_domain> domain;
    std::uint64_t last_key = 0;
  };

  fid_domain* domain() const noexcept { return shared_->domain.get(); }
  void register_memory(Owned<fid_mr>& region, MutableBytes bytes, std::uint64_t access);
  void take_failure();

  std::function<void(Operation&, Failure)> on_failure_;
  std::function<void()> on_stall_;
  std::vector<std::byte> own_memory_;
  MutableBytes memory_;
  Owned<fi_info> info_;
  std::shared_ptr<Domain> shared_;
  Owned<fid_mr> region_;
  Owned<fid_mr> exposed_region_;
  Owned<fid_av> addresses_;
  Owned<fid_cq> completions_;
  Owned<fid_ep> endpoint_;
  void* descriptor_ = nullptr;
  std::map<std::string, fi_addr_t> peers_;
  fi_addr_t peer_ = FI_ADDR_UNSPEC;
  std::uint64_t empty_polls_ = 0;
};

}  // namespace uet::bench
