#pragma once

#include <cstdint>
#include <optional>

#include "util/time.hpp"

namespace uet::cc {

/// UET's sender window, driven by ECN and delay, in its form for fabrics that do not trim. Sizes are nominal.
class Nscc {
 public:
  struct Parameters {
    std::size_t packet_size;
    std::size_t max_window;
    /// The configured round trip, which is also the target queueing delay. It is that of busy software hosts.
    Duration round_trip = 200us;
  };

  Nscc(const Parameters& parameters, Time now) noexcept;

  bool has_room() const noexcept { return static_cast<double>(in_flight_) + packet_size_ <= window_; }
  std::size_t window() const noexcept { return static_cast<std::size_t>(window_); }
  std::size_t in_flight() const noexcept { return in_flight_; }

  void on_send(std::size_t size) noexcept { in_flight_ += size; }
  /// One ACK took `size` bytes out of flight.
  void on_ack(std::size_t size, bool marked, std::optional<Duration> rtt, Time now) noexcept;
  void on_loss(std::size_t size) noexcept;
  /// The packet left the network for a reason that says nothing of congestion.
  void on_withdrawal(std::size_t size) noexcept;

 private:
  using Seconds = std::chrono::duration<double>;

  bool quick_adapt(bool marked, Seconds delay, Time now) noexcept;
  void increase(double size, Seconds delay) noexcept;
  void decrease(Time now) noexcept;
  void apply_growth(Time now) noexcept;
  void set_window(double window) noexcept;

  double packet_size_;
  double max_window_;
  double scale_;  ///< The bandwidth-delay product over that of the reference network.
  Duration target_delay_;

  double window_;
  std::size_t in_flight_ = 0;
  Duration base_rtt_;
  Seconds average_delay_{};
  Time last_decrease_;

  double pending_growth_ = 0;
  double bytes_since_growth_ = 0;
  Time last_growth_;
  double bytes_without_queue_ = 0;

  double achieved_ = 0;
  std::optional<Time> adapt_period_end_;
  double stale_bytes_ = 0;  ///< Feedback still to come from before the last quick adapt.
};

}  // namespace uet::cc
