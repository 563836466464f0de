#pragma once

#include <deque>
#include <optional>

#include "fabric/driver.hpp"
#include "fabric/side.hpp"
#include "fabric/source_cache.hpp"

namespace uet::fabric {

/// What the contexts of one endpoint share: its name, its address vector and its driver, whose completions it routes
/// to them. Thread-safe.
class Transport final : private Driver::Client {
 public:
  enum class Contexts : std::uint8_t { kOnePair, kAsInInfo };

  Transport(Domain& domain, const fi_info& info, Contexts contexts);
  ~Transport() override;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;

  const fi_info& granted() const noexcept { return *granted_; }
  const AddressVector* addresses() const noexcept { return addresses_.get(); }
  net::Address name() const noexcept { return name_; }
  void set_name(const void* address, std::size_t size);
  void bind(AddressVector& addresses);
  core::Inspection inspect(core::InspectionLimits limits);
  /// FI_ADDR_NOTAVAIL for a stranger. There must be an address vector.
  fi_addr_t index_of(const net::Address& peer) const noexcept {
    return addresses_->table().index_of(peer).value_or(FI_ADDR_NOTAVAIL);
  }

  /// The side lives as long as the transport, since operations that it has begun may outlast its context.
  Side& add_side();
  /// Starts the driver unless it runs already, and those of the two sides that are not null.
  void enable(Side* transmit, Side* receive, SharedReceives* shared = nullptr);
  /// On return nothing more is reported to it, and the buffers of its operations are never touched again.
  void close_context(Side& side) noexcept;

 private:
  void listen(const void* address, std::size_t size);
  void stop(Side& side) noexcept;
  void start_driver(SharedReceives* shared);
  void stop_driver() noexcept;
  void tell_first_failure(const net::Address& peer, ses::Status status) noexcept;
  std::unique_lock<std::mutex> pause() { return driver_ ? driver_->pause() : std::unique_lock<std::mutex>{}; }
  fi_addr_t source_of(const net::Address& peer) noexcept { return sources_ ? sources_->find(peer) : FI_ADDR_NOTAVAIL; }

  void complete(const ses::Completion& completion) noexcept override;
  void lost_send(const net::Address& peer, bool tagged, ses::Status status) noexcept override;
  void accessed(const ses::RemoteAccess& access) noexcept override;
  bool knows(const net::Address& peer) noexcept override;
  void warn(const net::Address& peer, std::string_view problem) noexcept override;
  bool is_full() noexcept override;
  void after_help() noexcept override { domain_.triggers().run(); }

  Domain& domain_;
  Settings settings_ = read_settings();
  InfoPtr granted_;
  Ref<AddressVector> addresses_;
  net::Address name_;
  /// For set-up. It comes before every other lock.
  std::mutex mutex_;
  std::deque<Side> sides_;

  // The driver's lock guards these.
  std::vector<Side*> transmitters_;
  std::vector<Side*> receivers_;               ///< By queue.
  std::vector<ses::RemoteAccess> unreported_;  ///< With CQ data for contexts that are not enabled.
  std::optional<SourceCache> sources_;
  bool stranger_is_error_;
  bool has_told_failure_ = false;

  /// Open from the start, so that the name is real, until the driver takes it.
  std::unique_ptr<net::Datapath> datapath_;
  std::unique_ptr<ClosedInChild> closed_in_child_;
  std::optional<Driver> driver_;
};

}  // namespace uet::fabric
