#pragma once

#include "cc/credit_pacer.hpp"
#include "cc/nscc.hpp"
#include "cc/path_selector.hpp"
#include "cc/rtt_estimator.hpp"

namespace uet::cc {

/// What is known of the way to one peer, and whether it takes another packet. The PDCs to that peer share it.
struct Context {
  Context(const Settings& chosen, std::size_t nominal_packet_size, PathSelector selector) noexcept
      : settings{chosen}, packet_size{nominal_packet_size}, nscc{chosen, packet_size}, paths{std::move(selector)} {
    if (settings.algorithm != Algorithm::kNscc) credit.emplace();
  }

  /// Only before any feedback has come.
  void set_packet_size(std::size_t nominal_size, Time now) noexcept {
    packet_size = nominal_size;
    const std::size_t in_flight = std::exchange(nscc, Nscc{settings, packet_size}).in_flight();
    if (in_flight > 0) nscc.on_send(in_flight, now);
  }

  /// With RCCC alone, only the receiver's buffer limits what is in flight.
  std::size_t window() const noexcept {
    return settings.algorithm == Algorithm::kRccc ? nscc.ceiling() : nscc.window();
  }
  bool window_has_room(Time now) const noexcept {
    return settings.algorithm == Algorithm::kRccc ? nscc.in_flight() + packet_size <= nscc.ceiling()
                                                  : nscc.has_room(now);
  }
  bool has_credit() const noexcept { return !credit || credit->balance() > 0; }
  bool may_send(Time now) const noexcept { return window_has_room(now) && has_credit(); }

  /// The most bytes to send on one path at once. Small bursts spread a slow flow well, and large ones are cheap.
  std::size_t burst_size(Time now) const noexcept {
    constexpr std::size_t kBurstsPerWindow = 16;
    return nscc.way_is_fast(now) ? net::kMaxBurstBytes : std::min(net::kMaxBurstBytes, window() / kBurstsPerWindow);
  }
  /// The same for large messages. Where only the hosts limit them, several bursts share a path and a system call.
  std::size_t volley_size(Time now) const noexcept {
    constexpr std::size_t kVolleysPerWindow = 5;
    if (!nscc.way_is_fast(now)) return burst_size(now);
    return std::clamp<std::size_t>(window() / kVolleysPerWindow / net::kMaxBurstBytes, 1, net::kMaxVolleyBursts) *
           net::kMaxBurstBytes;
  }

  /// What to ask the receiver for, with `backlog` bytes to send. The reserve lets the next message go without a wait.
  CreditTotal demand(std::size_t backlog) noexcept {
    return credit->ask(std::min(backlog, window()) + 2 * CreditPacer::kLeastGrant);
  }

  Snapshot snapshot() const noexcept {
    return {window(),    nscc.in_flight(), credit ? credit->balance() : 0,
            rtt.slow(0), nscc.base_rtt(),  nscc.delay_limit()};
  }

  const Settings& settings;
  std::size_t packet_size;
  Nscc nscc;
  std::optional<CreditAccount> credit;
  PathSelector paths;
  RttEstimator rtt{settings.base_rtt};
};

}  // namespace uet::cc
