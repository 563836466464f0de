#pragma once

#include <utility>

namespace uet::sim {

/// Marks whose code runs while it lives, so that a test can fail the core's allocations and spare the simulator's.
class Scope {
 public:
  enum Of : bool { kSimulator, kCore };

  explicit Scope(Of whose) noexcept : outer_{std::exchange(current(), whose)} {}
  ~Scope() { current() = outer_; }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  static bool in_core() noexcept { return current() == kCore; }

 private:
  static Of& current() noexcept {
    static thread_local Of whose = kSimulator;
    return whose;
  }

  Of outer_;
};

}  // namespace uet::sim
