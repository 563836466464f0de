#pragma once

#include <functional>

#include "sim/agenda.hpp"
#include "sim/host.hpp"

namespace uet::sim {

/// Hosts that run the real core, and the event loop that gives them virtual time. A seed decides everything.
/// What lies between the hosts is left to a derived class.
class World {
 public:
  static constexpr Time kStart{1h};

  World(std::uint64_t seed, std::size_t mtu) : random_{seed}, mtu_{mtu} {}
  virtual ~World() = default;

  Time now() const noexcept { return now_; }
  Random& random() noexcept { return random_; }
  std::size_t mtu() const noexcept { return mtu_; }
  void set_mtu(std::size_t mtu) noexcept { mtu_ = mtu; }

  Host& add_host(const core::Config& config, const Host::Options& options);
  Host& host(std::size_t number) const noexcept { return *hosts_[number]; }

  virtual void send(Packet packet) = 0;
  /// Whether hosts return ICMP errors for packets to a process that is not there.
  void set_icmp(bool on) noexcept { icmp_ = on; }
  void refuse(const Packet& packet);
  /// A host calls this whenever its deadline may have moved.
  void reschedule(const Host& host) { agenda_.set(host.number(), std::max(host.deadline(), now_)); }

  /// False if `done()` has not held within `limit`.
  bool run_until(const std::function<bool()>& done, Duration limit);
  void run_for(Duration time);
  /// Until no packet is under way and no host has a deadline, so every PDC has closed.
  bool run_until_idle(Duration limit);

 protected:
  /// To the host with its address, if there is one.
  void deliver(Packet&& packet);

 private:
  /// When a packet next moves.
  virtual Time transit_deadline() const noexcept = 0;
  virtual void move_packets() = 0;
  virtual void after_poll(Host& /*host*/) {}

  Time next_event() const noexcept { return std::min(transit_deadline(), agenda_.first().time); }
  void step();

  Random random_;
  std::size_t mtu_;
  bool icmp_ = false;
  Time now_ = kStart;
  Agenda agenda_;
  std::vector<std::unique_ptr<Host>> hosts_;
};

}  // namespace uet::sim
