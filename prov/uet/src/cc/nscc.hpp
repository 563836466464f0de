// UET's sender window, driven by ECN, trims and delay, and made to work where switches only drop. Sizes are nominal.
// uet-congestion(7) gives the rules, and the reason for each departure from the published ones.
#pragma once

#include <optional>

#include "cc/delay_model.hpp"
#include "cc/settings.hpp"

namespace uet::cc {

/// What one ACK says.
struct Feedback {
  std::size_t size = 0;  ///< The bytes that it takes out of flight.
  Time sent;             ///< When the newest of them left.
  std::optional<Duration> rtt;
  Duration lateness{};  ///< The most by which one of them was overtaken.
  bool marked = false;
  /// Destination flow control: the receiver wants `penalty` / 128 of those bytes off the window, or gives all back.
  std::uint8_t penalty = 0;
  bool restore = false;
};

class Nscc {
 public:
  Nscc(const Settings& settings, std::size_t packet_size) noexcept;

  bool has_room(Time now) const noexcept {
    return (has_whole_room() && now >= start_.next_send) || now >= paced_send();
  }
  /// The bytes that may leave at once.
  std::size_t unpaced_room(Time now) const noexcept {
    return now < start_.paced_until
               ? 0
               : window() - std::min(window(), in_flight_ + static_cast<std::size_t>(packet_size_));
  }
  /// When a packet that is held back by pacing may go, if it will without feedback.
  Time paced_send() const noexcept;
  std::size_t window() const noexcept { return static_cast<std::size_t>(window_); }
  std::size_t ceiling() const noexcept { return static_cast<std::size_t>(ceiling_); }
  std::size_t in_flight() const noexcept { return in_flight_; }
  Duration base_rtt() const noexcept { return delays_.base(); }
  Duration delay_limit() const noexcept { return delays_.limit(); }
  /// Whether the network has lately taken whole bursts without a queue, so that only the hosts limit the flow.
  bool way_is_fast(Time now) const noexcept;

  void on_send(std::size_t size, Time now) noexcept;
  void on_ack(const Feedback& feedback, Time now) noexcept;
  void on_loss(std::size_t size, Time sent, Time now) noexcept;
  /// Nothing at all comes back, which is more often a peer that is far away or not running than a queue.
  void on_silence(std::size_t size) noexcept;
  void on_trim(std::size_t size, Time sent, Time now) noexcept;
  /// The packet left the network for a reason that says nothing of congestion.
  void on_withdrawal(std::size_t size) noexcept { in_flight_ -= size; }

 private:
  static constexpr double kFirstFastGain = 3;

  using Seconds = std::chrono::duration<double>;

  /// The feedback for one window of packets, all sent since the last cut.
  struct Round {
    Time first_feedback = kNever;
    Time last_sent;
    double first_window = 0;
    double delivered = 0;
    double lost = 0;
    std::size_t most_in_flight = 0;
    Duration least_rtt = Duration::max();
    Duration rtt_sum{};
    int samples = 0;
    bool marked = false;
  };
  /// About a round trip of feedback, stale or not.
  struct Period {
    Time end = kNever;
    double delivered = 0;
    double lost = 0;
  };

  double packets() const noexcept { return window_ / packet_size_; }
  bool switches_signal() const noexcept { return signalling_rounds_ > 0; }
  bool is_calm(Duration rtt) const noexcept;
  bool window_was_filled() const noexcept;
  bool round_lost_much() const noexcept;
  void obey_receiver(const Feedback& feedback, Time now) noexcept;
  void quick_adapt(bool extreme_delay, Time now) noexcept;
  void increase(double size) noexcept;
  void on_mark(Time now) noexcept;
  void count_lately(double size, bool lost) noexcept;
  bool note_loss(std::size_t size, Time sent, Time now) noexcept;
  void end_round_if_complete(Time now) noexcept;
  void cut_to(double window, Time now) noexcept;
  void begin_round() noexcept;
  bool has_whole_room() const noexcept { return static_cast<double>(in_flight_) + packet_size_ <= window_; }
  double ceiling_for(double bdp) const noexcept;

  double packet_size_;
  double highest_ceiling_;
  double host_slack_;
  double configured_bdp_;
  double ceiling_;
  double window_;
  std::size_t in_flight_ = 0;
  Time last_send_;
  /// A long path's second flight is paced, since it is many times what the first has shown the path to take.
  struct {
    Time paced_until;
    Time next_send;
  } start_;
  double last_size_ = 0;

  DelayModel delays_;
  Duration latest_rtt_{};
  Duration standing_rtt_{};  ///< The least of the last round.
  double marked_share_ = 0;
  int signalling_rounds_ = 0;
  double bdp_ = 0;
  /// Of the last few dozen packets.
  double lately_lost_ = 0;
  double lately_settled_ = 0;

  Round round_;
  std::size_t most_in_flight_before_ = 0;
  Period period_;
  Time last_cut_;
  double fast_gain_ = kFirstFastGain;
  int rounds_since_drain_ = 0;

  double saved_window_ = 0;
  Time penalized_until_;
};

}  // namespace uet::cc
