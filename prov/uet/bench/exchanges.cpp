#include "bench/exchanges.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace uet::bench {
namespace {

constexpr std::uint64_t kDataTag = 1;
constexpr std::uint64_t kCreditTag = 2;

// All messages share one buffer in each direction, as in other network benchmarks, so that caches do not set the
// result.
Bytes outgoing(Endpoint& endpoint, const Load& load) { return endpoint.memory().first(load.message_size); }
MutableBytes incoming(Endpoint& endpoint, const Load& load) { return endpoint.memory().last(load.message_size); }

void ping(Endpoint& endpoint, const Load& load) {
  Operation request;
  Operation reply;
  for (std::uint64_t message = 0; message < load.messages; ++message) {
    endpoint.send(request, outgoing(endpoint, load), kDataTag);
    endpoint.receive(reply, incoming(endpoint, load), kDataTag);
    endpoint.wait(reply);
  }
  endpoint.wait(request);
}

void pong(Endpoint& endpoint, const Load& load) {
  Operation request;
  Operation reply;
  for (std::uint64_t message = 0; message < load.messages; ++message) {
    endpoint.receive(request, incoming(endpoint, load), kDataTag);
    endpoint.wait(request);
    endpoint.send(reply, outgoing(endpoint, load), kDataTag);
  }
  endpoint.wait(reply);
}

/// A stream in batches of half a window: one batch flows while the credit for the other returns.
class Batches {
 public:
  Batches(const Endpoint& endpoint, const Load& load)
      : messages_{load.messages},
        batch_size_{std::max<std::size_t>(std::min(load.window, endpoint.queue_depth()) / 2, 1)},
        operations_(2 * batch_size_) {}

  std::uint64_t count() const noexcept { return (messages_ + batch_size_ - 1) / batch_size_; }
  Operation& credit(std::uint64_t batch) noexcept { return credits_[batch % 2]; }

  /// None for a batch past the end.
  std::span<Operation> operations(std::uint64_t batch) noexcept {
    const std::uint64_t left = messages_ - std::min(messages_, batch * batch_size_);
    return std::span{operations_}.subspan(batch % 2 * batch_size_, std::min<std::uint64_t>(left, batch_size_));
  }

  void drain(Endpoint& endpoint) const {
    for (const auto& operation : operations_) endpoint.wait(operation);
    for (const auto& operation : credits_) endpoint.wait(operation);
  }

 private:
  std::uint64_t messages_;
  std::size_t batch_size_;
  std::vector<Operation> operations_;
  std::array<Operation, 2> credits_;
};

void send_stream(Endpoint& endpoint, const Load& load) {
  Batches batches{endpoint, load};
  for (std::uint64_t batch = 0; batch < batches.count(); ++batch) {
    // This waits for the credit of the batch before last.
    endpoint.receive(batches.credit(batch), {}, kCreditTag);
    for (auto& operation : batches.operations(batch)) endpoint.send(operation, outgoing(endpoint, load), kDataTag);
  }
  batches.drain(endpoint);
}

void receive_stream(Endpoint& endpoint, const Load& load) {
  Batches batches{endpoint, load};
  const auto post = [&](std::uint64_t batch) {
    for (auto& operation : batches.operations(batch)) endpoint.receive(operation, incoming(endpoint, load), kDataTag);
  };
  post(0);
  post(1);
  for (std::uint64_t batch = 0; batch < batches.count(); ++batch) {
    post(batch + 2);
    const std::size_t reposted = batches.operations(batch + 2).size();
    for (const auto& operation : batches.operations(batch).subspan(reposted)) endpoint.wait(operation);
    endpoint.send(batches.credit(batch), {}, kCreditTag);
  }
  batches.drain(endpoint);
}

}  // namespace

const Exchange kPingPong{ping, pong};
const Exchange kStream{send_stream, receive_stream};

}  // namespace uet::bench
