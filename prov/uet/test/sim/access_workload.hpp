#pragma once

#include <deque>

#include "test/sim/fixture.hpp"

namespace uet::test {

/// Random writes, reads and atomics on one region, posted without waiting. Order comes from the ordering settings
/// or from fences, so each must see exactly what a model that applies them one by one has.
class AccessWorkload {
 public:
  explicit AccessWorkload(std::uint64_t seed);

  /// Reports what goes wrong as failures of the current test.
  void run();
  sim::Network& network() noexcept { return network_; }
  std::vector<sim::Host*> hosts() const { return {&initiator_, &target_}; }

 private:
  struct Operation {
    Buffer source;
    Buffer compare;
    Buffer results;
    Buffer expected_results;
    ses::Status expected_status = ses::Status::kOk;
    int completions = 0;
  };

  std::uint64_t below(std::uint64_t bound) { return network_.random()() % bound; }
  ses::AccessRequest random_request(Operation& operation);
  void apply_to_model(const ses::AccessRequest& request, Operation& operation);
  void post(Operation& operation);

  sim::Network network_;
  core::Config config_;
  sim::Host& initiator_;
  sim::Host& target_;
  Buffer memory_;
  Buffer model_;
  std::deque<Operation> operations_;
};

}  // namespace uet::test
