#include "fabric/transport.hpp"

#include "fabric/job_id.hpp"
#include "fabric/listener.hpp"
#include "fabric/memory_region.hpp"
#include "fabric/names.hpp"
#include "fabric/status.hpp"

namespace uet::fabric {
namespace {

/// Applications pass flags that mean nothing for the call, so only those whose promise we would break are refused.
constexpr std::uint64_t kRefusedFlags = FI_MULTICAST | FI_COMMIT_COMPLETE;
constexpr std::size_t kMostUnreported = 64 * kKiB;

const Receipt* receipt_of(const ses::Cookie& cookie) noexcept {
  return cookie.flags & kHasReceipt ? static_cast<const Receipt*>(cookie.owner) : nullptr;
}

const Side* transmitter_of(const ses::Cookie& cookie) noexcept {
  const Receipt* receipt = receipt_of(cookie);
  return receipt ? receipt->side : static_cast<const Side*>(cookie.owner);
}

}  // namespace

Transport::Transport(Domain& domain, const fi_info& info, Contexts contexts)
    : domain_{domain},
      granted_{accept(domain.fabric().api_version(), info, domain.interface(), settings_.core.security.overhead())},
      stranger_is_error_{(granted_->caps & FI_SOURCE_ERR) != 0} {
  settings_.core = configured(settings_.core, *granted_);
  settings_.core.job = job_of(*granted_->ep_attr).value_or(domain.job().value_or(settings_.core.job));
  if (contexts == Contexts::kAsInInfo) {
    const fi_ep_attr& counts = *granted_->ep_attr;
    if (counts.tx_ctx_cnt == FI_SHARED_CONTEXT || counts.rx_ctx_cnt == FI_SHARED_CONTEXT) {
      fail(FI_EINVAL, "a scalable endpoint cannot use shared contexts");
    }
    settings_.core.queues = counts.rx_ctx_cnt;
    settings_.core.send_queue_size *= counts.tx_ctx_cnt;
  }
  receivers_.resize(settings_.core.queues);
  listen(info.src_addr, info.src_addrlen);
}

Transport::~Transport() {
  if (driver_) guard<int>([&] { driver_->leave_shared_receives(); });
  for (Side& side : sides_) stop(side);
  if (driver_) stop_driver();
}

void Transport::stop_driver() noexcept {
  domain_.drivers().remove(*driver_, this);
  domain_.regions().detach(*driver_);
  const Receiver* holder = &*driver_;
  driver_.reset();
  domain_.triggers().receipts().forget(holder);
}

void Transport::listen(const void* address, std::size_t size) {
  std::optional<net::Address> local = address ? read_address(address, size) : net::Address{domain_.ip()};
  if (!local || local->ip.is_v4() != domain_.ip().is_v4()) {
    fail(FI_EINVAL, "the source is not a socket address of the domain's IP version");
  }
  if (net::is_wildcard(local->ip)) local->ip = domain_.ip();
  if (datapath_ && *local == name_) return;
  std::unique_ptr<net::Datapath> opened = listen_on(*local, domain_, settings_);
  closed_in_child_ = std::make_unique<ClosedInChild>(opened->wait_fds());
  datapath_ = std::move(opened);
  name_ = datapath_->address();
  settings_.core.security.local_ip = name_.ip;
}

void Transport::set_name(const void* address, std::size_t size) {
  const std::scoped_lock lock{mutex_};
  if (driver_) fail(FI_EOPBADSTATE, "an enabled endpoint cannot change its name");
  listen(address, size);
}

void Transport::bind(AddressVector& addresses) {
  const std::scoped_lock lock{mutex_};
  if (addresses_.get() == &addresses) return;
  if (addresses_) fail(FI_EINVAL, "the endpoint has an address vector already");
  addresses_ = Ref{addresses};
}

core::Inspection Transport::inspect(core::InspectionLimits limits) {
  const std::scoped_lock lock{mutex_};
  return driver_ ? driver_->inspect(limits) : core::Inspection{};
}

void Transport::enable(Side* transmit, Side* receive, SharedReceives* shared) {
  const std::scoped_lock lock{mutex_};
  if (!addresses_) fail(FI_ENOAV, "the endpoint has no address vector");
  if (!driver_ && !datapath_) fail(FI_EOPBADSTATE, "an earlier attempt to enable the endpoint failed");
  {
    // Before a new driver starts, since packets may be waiting for it.
    const auto paused = pause();
    if (transmit && !transmit->listening) {
      transmitters_.push_back(transmit);
      transmit->listening = true;
    }
    if (receive) {
      receivers_[receive->queue_index] = receive;
      const auto is_its_own = [&](const ses::RemoteAccess& access) { return access.queue == receive->queue_index; };
      for (const ses::RemoteAccess& access : unreported_) {
        if (is_its_own(access)) receive->report(access, source_of(access.peer));
      }
      std::erase_if(unreported_, is_its_own);
    }
  }
  if (!driver_) start_driver(shared);

  if (transmit) {
    transmit->join(*driver_);
    transmit->addresses = addresses_.get();
    transmit->ordered = settings_.core.ordered;
    transmit->max_size = granted_->ep_attr->max_msg_size;
    transmit->refused_flags = kRefusedFlags | (granted_->ep_attr->type == FI_EP_DGRAM ? kReliableFlags : 0);
    transmit->driver = &*driver_;
  }
  if (receive) {
    receive->join(*driver_);
    receive->addresses = addresses_.get();
    receive->directed = granted_->caps & FI_DIRECTED_RECV;
    receive->receiver = shared ? static_cast<Receiver*>(shared) : &*driver_;
  }
}

void Transport::start_driver(SharedReceives* shared) {
  if (granted_->caps & FI_SOURCE) sources_.emplace(addresses_->table());
  driver_.emplace(settings_.core, std::move(datapath_), static_cast<Client&>(*this), domain_.helper(), shared);
  try {
    if (granted_->caps & (FI_RMA | FI_ATOMIC)) domain_.regions().attach(*driver_);
    domain_.drivers().add(*driver_, this);
    driver_->start();
    driver_->list(domain_.publisher(), domain_.name(), settings_.summary);
  } catch (...) {
    stop_driver();
    throw;
  }
}

Side& Transport::add_side() {
  const std::scoped_lock lock{mutex_};
  return sides_.emplace_back();
}

void Transport::close_context(Side& side) noexcept {
  const std::scoped_lock lock{mutex_};
  stop(side);
  if (side.receiver) guard<int>([&] { driver_->cancel_all(side.queue_index); });
  const auto is_its_own = [&](const ses::Cookie& cookie) { return transmitter_of(cookie) == &side; };
  if (side.driver) driver_->let_go(std::ref(is_its_own));
}

void Transport::stop(Side& side) noexcept {
  {
    const auto paused = pause();
    side.listening = false;
    std::erase(transmitters_, &side);
    std::ranges::replace(receivers_, &side, nullptr);
  }
  side.leave(driver_ ? &*driver_ : nullptr);
}

/// MPI libraries drop an error's text, and Open MPI 4 crashes on the entry of a lost send.
void Transport::tell_first_failure(const net::Address& peer, ses::Status status) noexcept {
  if (std::exchange(has_told_failure_, true)) return;
  guard<int>([&] { tell_user(about_peer(peer, domain_.name(), outcome_of(status).cause)); });
}

void Transport::complete(const ses::Completion& completion) noexcept {
  if (completion.status != ses::Status::kOk && outcome_of(completion.status).fi_errno == FI_ETIMEDOUT) [[unlikely]] {
    tell_first_failure(completion.peer, completion.status);
  }
  const Receipt* receipt = receipt_of(completion.cookie);
  const Counter* counted = receipt ? receipt->counter.get() : nullptr;
  if (completion.cookie.flags & FI_RECV) {
    if (const Side* side = receivers_[completion.queue]) {
      side->report(completion, source_of(completion.peer), stranger_is_error_, counted);
    }
  } else if (const Side* side = transmitter_of(completion.cookie); side->listening) {
    side->report(completion, FI_ADDR_NOTAVAIL, false, counted);
  }
  if (receipt) domain_.triggers().receipts().redeem(*receipt, completion.status);
}

void Transport::lost_send(const net::Address& peer, bool tagged, ses::Status status) noexcept {
  if (transmitters_.empty()) return warn(peer, "a send was still undelivered when the endpoint closed");
  tell_first_failure(peer, status);
  transmitters_.front()->report(
      ses::Completion{.cookie = {.flags = FI_SEND | (tagged ? FI_TAGGED : FI_MSG)}, .status = status, .peer = peer});
}

void Transport::accessed(const ses::RemoteAccess& access) noexcept {
  if (const Side* side = receivers_[access.queue]) {
    side->report(access, access.data ? source_of(access.peer) : FI_ADDR_NOTAVAIL);
  } else if (access.data &&
             (unreported_.size() == kMostUnreported || guard<int>([&] { unreported_.push_back(access); }) != 0)) {
    warn(access.peer, "its CQ data was dropped, since the receive context that it names is not enabled");
  }
  if (access.region_owner) static_cast<MemoryRegion*>(access.region_owner)->count(access);
}

bool Transport::knows(const net::Address& peer) noexcept { return index_of(peer) != FI_ADDR_NOTAVAIL; }

bool Transport::is_full() noexcept {
  return std::ranges::any_of(receivers_, [](const Side* side) { return side && !side->takes_more(); });
}

void Transport::warn(const net::Address& peer, std::string_view problem) noexcept {
  guard<int>([&] { log(FI_LOG_WARN, FI_LOG_EP_DATA, about_peer(peer, domain_.name(), problem).c_str()); });
}

}  // namespace uet::fabric
