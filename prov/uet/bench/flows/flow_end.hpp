#pragma once

#include <memory>
#include <vector>

#include "bench/flows/link.hpp"
#include "bench/flows/plan.hpp"

namespace uet::bench::flows {

/// What one end of a flow does, in steps that never wait, so that one thread can play many.
class FlowEnd {
 public:
  FlowEnd(const Flow& flow, Side side, std::unique_ptr<Link> link) : flow_{flow}, side_{side}, link_{std::move(link)} {}

  Link& link() noexcept { return *link_; }

  /// Passes one mark, for which the provider has to connect. True once this end has done its part.
  bool greet();
  /// True once this end has finished.
  bool step(Time origin, bool commands_have_ended);

  /// The receiver of a stream and the sender of a ping-pong have these.
  const std::vector<Arrival>& arrivals() const noexcept { return arrivals_; }

 private:
  bool is_over(Duration now, bool commands_have_ended) const noexcept;
  void send_stream();
  void receive_stream(Duration now);
  void ping(Duration now);
  void take_answer(Duration now);
  void answer();

  const Flow& flow_;
  Side side_;
  std::unique_ptr<Link> link_;
  std::vector<Arrival> arrivals_;
  std::uint64_t sent_ = 0;
  /// When the ping in progress was first offered to the link.
  std::optional<Duration> ping_time_;
  bool answer_is_due_ = false;
  bool has_greeted_ = false;
  bool has_ended_ = false;
};

}  // namespace uet::bench::flows
