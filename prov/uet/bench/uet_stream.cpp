// uet-stream: sends messages of many sizes and checks their order, lengths and bytes.
#include <algorithm>
#include <bit>
#include <numeric>
#include <random>

#include "bench/counter_report.hpp"
#include "bench/pattern.hpp"
#include "bench/program.hpp"

namespace uet::bench {
namespace {

constexpr std::uint64_t kAnyTag = ~std::uint64_t{0};

/// Nothing, the largest and the sizes around each power of two, then sizes spread over every magnitude.
std::vector<std::size_t> message_sizes(std::size_t count, std::size_t largest, std::uint64_t seed) {
  std::vector<std::size_t> sizes{0, largest};
  for (std::size_t power = 2; power <= largest; power *= 2) {
    sizes.insert(sizes.end(), {power - 1, power, std::min(power + 1, largest)});
  }
  std::mt19937_64 random{seed};
  while (sizes.size() < count) {
    const std::size_t ceiling = largest >> random() % (std::bit_width(largest) + 1);
    sizes.push_back(random() % (ceiling + 1));
  }
  sizes.resize(count);
  return sizes;
}

class CheckedStream {
 public:
  explicit CheckedStream(CLI::App& app) {
    app.description("Sends a stream of tagged messages, and checks that every byte arrives once and in order.");
    app.add_option("-p,--provider", provider_, "The libfabric provider");
    app.add_option("-n,--messages", messages_, "How many messages")->check(CLI::Range(1, 100'000'000));
    app.add_option("-s,--max-size", largest_, "The largest message, such as 64KiB")
        ->transform(quantity_within({&kBytes, 0, 1024 * kMiB}));
    app.add_option("-w,--window", window_, "Sends, and receives, that are posted at once")->check(CLI::Range(1, 1024));
    app.add_option("--seed", seed_, "Chooses the sizes");
    app.add_flag("--counters", print_counters_, "Print each side's provider, and uet's counters");
  }

  void run(Pair& pair) {
    sizes_ = message_sizes(messages_, largest_, seed_);
    operations_.resize(window_);
    Endpoint endpoint = pair.connect(provider_, window_ * largest_ + 1);
    pair.is_leader() ? send_all(endpoint) : receive_all(endpoint);
    pair.barrier(endpoint);
    if (print_counters_) report_counters(pair, endpoint, pair.is_leader() ? "sender" : "receiver");
    if (pair.is_leader()) {
      std::cout << messages_ << " messages, " << std::ranges::fold_left(sizes_, std::uint64_t{0}, std::plus{})
                << " bytes, arrived intact and in order over " << endpoint.description() << '\n';
    }
  }

 private:
  Operation& operation(std::size_t message) { return operations_[message % window_]; }
  MutableBytes buffer(Endpoint& endpoint, std::size_t message) const {
    return endpoint.memory().subspan(message % window_ * largest_, largest_);
  }

  void send_all(Endpoint& endpoint) {
    for (std::size_t message = 0; message < messages_; ++message) {
      endpoint.wait(operation(message));
      const MutableBytes bytes = buffer(endpoint, message).first(sizes_[message]);
      fill_with_pattern(bytes, message);
      endpoint.send(operation(message), bytes, message);
    }
    for (const auto& send : operations_) endpoint.wait(send);
  }

  // The tag is the message's number and every receive takes any tag, so a message that overtakes another shows.
  void receive_all(Endpoint& endpoint) {
    for (std::size_t next = 0; next < messages_ + window_; ++next) {
      if (next >= window_) verify(endpoint, next - window_);
      if (next < messages_) endpoint.receive(operation(next), buffer(endpoint, next), 0, kAnyTag);
    }
  }

  void verify(Endpoint& endpoint, std::size_t message) {
    const Operation& receive = operation(message);
    endpoint.wait(receive);
    if (receive.tag != message || receive.length != sizes_[message]) {
      throw std::runtime_error{"expected message " + std::to_string(message) + " of " +
                               std::to_string(sizes_[message]) + " bytes, got message " + std::to_string(receive.tag) +
                               " of " + std::to_string(receive.length)};
    }
    verify_pattern(buffer(endpoint, message).first(receive.length), message);
  }

  std::string provider_ = "uet";
  std::size_t messages_ = 2000;
  std::size_t largest_ = kMiB;
  std::size_t window_ = 32;
  std::uint64_t seed_ = 1;
  bool print_counters_ = false;
  std::vector<std::size_t> sizes_;
  std::vector<Operation> operations_;
};

}  // namespace
}  // namespace uet::bench

int main(int argc, char** argv) { return uet::bench::run_as_pair<uet::bench::CheckedStream>(argc, argv); }
