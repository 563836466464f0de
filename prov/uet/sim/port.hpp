// One output of a switch or a NIC: its two queues, and the cable behind them.
#pragma once

#include <boost/container/deque.hpp>
#include <memory>
#include <optional>
#include <random>

#include "net/traffic_classes.hpp"
#include "util/time.hpp"

namespace uet::sim {

using Random = std::mt19937_64;

inline bool chance(double probability, Random& random) {
  return probability > 0 && std::bernoulli_distribution{probability}(random);
}

inline double in_seconds(Duration time) noexcept { return std::chrono::duration<double>{time}.count(); }
inline double in_us(Duration time) noexcept { return std::chrono::duration<double, std::micro>{time}.count(); }

/// How long `bytes` take at a rate in bits per second.
inline Duration time_to_send(std::uint64_t bytes, std::uint64_t rate) noexcept {
  return Duration{std::llround(8e9 * static_cast<double>(bytes) / static_cast<double>(rate))};
}

/// What a trimmed packet keeps of its UDP payload.
inline constexpr std::size_t kTrimmedPayload = 56;

/// All that a switch knows of a packet. Whoever sends it derives from this, and applies the changes when it arrives.
struct Frame {
  virtual ~Frame() = default;

  std::size_t destination = 0;  ///< A host's number.
  std::size_t flow_hash = 0;    ///< Of its addresses and ports.
  std::size_t size = 0;
  std::size_t trimmed_size = 0;    ///< Zero if it cannot be trimmed.
  std::uint8_t traffic_class = 0;  ///< The IP header's DSCP and ECN.
  bool trimmed = false;
  bool spared = false;  ///< From random loss, and left out of the count of deliveries.
  Time arrival;         ///< At the end of the cable that it is on.
};

using FramePtr = std::unique_ptr<Frame>;

/// The chance of a mark rises from 0 to 1 between these lengths of the data queue.
struct EcnRange {
  std::size_t from = 0;
  std::size_t to = 0;
};

struct PortSettings {
  std::uint64_t rate = 0;  ///< In bits per second.
  Duration delay{};
  /// Bytes of data that can wait. The priority queue holds twice as many.
  std::size_t queue = SIZE_MAX / 2;
  std::optional<EcnRange> ecn;
  /// Says whether to trim, and which packets go first.
  net::TrafficClasses classes;
  bool last_hop = false;
  /// A full queue picks the newcomer or the last in line at even odds, so that no sender wins by its timing alone.
  bool random_victim = false;
  double loss = 0;
};

struct PortCounters {
  PortCounters& operator+=(const PortCounters& other) noexcept;

  std::uint64_t delivered = 0;
  std::uint64_t lost = 0;  ///< By chance.
  std::uint64_t marked = 0;
  std::uint64_t trimmed = 0;
  std::uint64_t dropped = 0;  ///< By a full queue.
  std::uint64_t cut = 0;      ///< Sent while the link was down.
};

class Port {
 public:
  Port(const PortSettings& settings, Random& random) : settings_{settings}, random_{&random} {}

  const PortSettings& settings() const noexcept { return settings_; }
  const PortCounters& counters() const noexcept { return counters_; }
  std::size_t queued_bytes() const noexcept { return data_.bytes; }

  /// Applies to the frames that leave from now on. They do not overtake those on the cable.
  void set_delay(Duration delay) noexcept { settings_.delay = delay; }
  /// Frames that leave before `time` vanish.
  void cut_until(Time time) noexcept { cut_until_ = time; }
  /// Multiplies the rate, the queue and the ECN thresholds.
  void scale(double factor) noexcept;

  void enqueue(FramePtr frame, Time now);
  Time deadline() const noexcept;
  /// To be called at the deadline. Gives the frame that has reached the far end, if one has.
  FramePtr advance(Time now);

 private:
  struct Queue {
    void push(FramePtr frame);
    FramePtr pop_first() noexcept;
    FramePtr pop_last() noexcept;

    boost::container::deque<FramePtr> frames;
    std::size_t bytes = 0;
  };

  bool has_queued() const noexcept { return data_.bytes + priority_.bytes > 0; }
  bool has_priority(const Frame& frame) const noexcept;
  void admit_data(FramePtr frame);
  void admit_priority(FramePtr frame);
  void trim_or_drop(FramePtr frame);
  void transmit(Time now);
  void mark_if_congested(Frame& frame);

  PortSettings settings_;
  Random* random_;
  Queue data_;
  Queue priority_;
  Queue cable_;
  Time free_at_;
  /// What rounding has left out of `free_at_`, in nanoseconds times the rate.
  std::uint64_t remainder_ = 0;
  Time cut_until_;
  PortCounters counters_;
};

}  // namespace uet::sim
