#pragma once

#include <optional>

#include "tools/doctor/station.hpp"

namespace uet::doctor {

/// Sends probes in one direction, and tells which get through. It repeats them, so that chance loss misleads no check.
class Prober {
 public:
  /// For each probe the traffic class with which it arrived, if it did.
  using Outcomes = std::vector<std::optional<std::uint8_t>>;
  struct Loss {
    std::size_t lost = 0;
    std::size_t sent = 0;
  };

  Prober(Station& from, Station& to);

  Outcomes run(const std::vector<Probe>& probes, unsigned attempts = 6);

  /// Among the copies of the probes that did get through.
  Loss loss();
  /// The errno with which the sender's kernel last refused a probe, or 0.
  int send_error() const noexcept { return send_error_; }

 private:
  struct Tally {
    unsigned sent = 0;
    unsigned arrived = 0;
    std::uint8_t traffic_class = 0;
  };

  void send_in_batches(std::span<const Probe> probes);
  /// Whether any came.
  bool collect(Duration patience);

  Station& from_;
  Station& to_;
  Duration patience_;
  /// By a probe's id.
  std::vector<Tally> tallies_;
  int send_error_ = 0;
};

}  // namespace uet::doctor
