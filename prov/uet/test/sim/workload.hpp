// A random job on the virtual network, and the checks of what its applications saw.
#pragma once

#include <deque>

#include "sim/network.hpp"

namespace uet::test {

/// Everything about the job follows from the seed: network, faults, settings, messages and timing.
class Workload {
 public:
  explicit Workload(std::uint64_t seed);

  /// Reports what goes wrong as failures of the current test.
  void run();
  sim::Network& network() noexcept { return network_; }
  const std::vector<sim::Host*>& hosts() const noexcept { return hosts_; }

 private:
  /// A message, and the receive that must get it.
  struct Transfer {
    std::size_t from = 0;
    std::size_t to = 0;
    bool tagged = false;
    std::uint64_t tag = 0;
    std::optional<std::uint64_t> data;
    std::vector<std::byte> sent;
    std::vector<std::byte> send_buffer;
    std::vector<std::byte> receive_buffer;
    bool inject = false;
    int send_completions = 0;
    int receive_completions = 0;
  };

  std::uint64_t below(std::uint64_t bound) { return network_.random()() % bound; }
  std::size_t random_size();
  std::vector<iovec> scatter(std::vector<std::byte>& buffer);
  void plan();
  bool post_send(Transfer& transfer);
  void post_receive(Transfer& transfer);
  void pass_time();
  void collect_completions();
  void check_receive(Transfer& transfer, const ses::Completion& completion);
  void close_all();
  void check_no_leaks() const;

  sim::Network network_;
  core::Config config_;
  std::vector<sim::Host*> hosts_;
  std::vector<std::size_t> collected_;
  std::deque<Transfer> transfers_;
  std::size_t completions_ = 0;
};

}  // namespace uet::test
