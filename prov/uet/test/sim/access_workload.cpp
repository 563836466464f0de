#include "test/sim/access_workload.hpp"

#include "test/sim/random_setup.hpp"

namespace uet::test {
namespace {

using ses::Access;
using wire::AtomicOp;

constexpr std::uint64_t kKey = 0x8000'0000'0000'0007;
constexpr std::uint64_t kAddress = 0x1000;
constexpr std::size_t kRegionSize = 96 * kKiB;

core::Config with_data_order(core::Config config) {
  config.after_write_order = config.write_after_read_order = config.ordered;
  return config;
}

}  // namespace

AccessWorkload::AccessWorkload(std::uint64_t seed)
    : network_{random_network(seed)},
      config_{with_data_order(random_config(network_.random()))},
      initiator_{network_.add_host(config_)},
      target_{network_.add_host(config_)},
      memory_{pattern(kRegionSize)},
      model_{memory_} {
  const std::size_t split = below(kRegionSize);
  const std::array<iovec, 2> pieces{{{memory_.data(), split}, {&memory_[split], kRegionSize - split}}};
  target_.regions().add({.key = kKey, .memory = pieces, .address = kAddress, .readable = true, .writable = true});
}

void AccessWorkload::run() {
  for (std::uint64_t left = 10 + below(40); left > 0; --left) {
    post(operations_.emplace_back());
    if (below(8) == 0) network_.run_for(one_of<Duration>(network_.random(), {10us, 1ms, 1200ms}));
  }
  EXPECT_TRUE(network_.run_until([&] { return initiator_.completions().size() >= operations_.size(); }, 30s));
  EXPECT_TRUE(memory_ == model_);
  ASSERT_TRUE(network_.run_until_idle(3min));

  for (const ses::Completion& completion : initiator_.completions()) {
    Operation& operation = *static_cast<Operation*>(completion.cookie.context);
    EXPECT_EQ(++operation.completions, 1);
    EXPECT_EQ(completion.status, operation.expected_status);
    EXPECT_TRUE(operation.results == operation.expected_results);
  }
  EXPECT_TRUE(memory_ == model_);
  EXPECT_EQ(target_.accesses().size(), std::ranges::count(operations_, ses::Status::kOk, &Operation::expected_status));
  for (const sim::Host* host : hosts()) {
    expect_no_state(*host);
    EXPECT_EQ(host->counters().rx_malformed, 0U);
  }
}

ses::AccessRequest AccessWorkload::random_request(Operation& operation) {
  ses::AccessRequest request{.to = target_.address(),
                             .access = static_cast<Access>(below(4)),
                             .key = kKey,
                             .atomic = {AtomicOp::kSum, wire::AtomicType::kUint8},
                             .cookie = {&operation},
                             .more = below(4) == 0,
                             .fence = !config_.ordered || below(10) == 0};
  const bool atomic = request.access >= Access::kAtomic;
  request.length =
      below(one_of<std::size_t>(network_.random(), {9, 300, 3000, atomic ? ses::kMaxAtomicSize : 80 * kKiB}));
  request.address = kAddress + below(kRegionSize - request.length + 1);
  request.inject = request.access != Access::kRead && request.length <= ses::kMaxInjectSize && below(2) == 0;
  if (request.access == Access::kFetchingAtomic) {
    request.atomic.op = one_of(network_.random(), {AtomicOp::kSum, AtomicOp::kRead, AtomicOp::kSwapIfLess});
  }

  if (request.length > 0 && below(10) == 0) {
    const bool bad_key = below(2) == 0;
    operation.expected_status = bad_key ? ses::Status::kBadKey : ses::Status::kOutOfBounds;
    request.key += bad_key ? 1 : 0;
    request.address = one_of(network_.random(), {kAddress - 1, kAddress + kRegionSize - request.length + 1});
  }
  return request;
}

void AccessWorkload::apply_to_model(const ses::AccessRequest& request, Operation& operation) {
  operation.expected_results = operation.results;
  if (operation.expected_status != ses::Status::kOk) return;
  for (std::size_t i = 0; i < request.length; ++i) {
    std::byte& byte = model_[request.address - kAddress + i];
    if (!operation.results.empty()) operation.expected_results[i] = byte;
    if (request.access == Access::kRead || request.atomic.op == AtomicOp::kRead) continue;
    if (request.atomic.op == AtomicOp::kSwapIfLess) {
      if (operation.compare[i] < byte) byte = operation.source[i];
    } else {
      const int before = request.access == Access::kWrite ? 0 : std::to_integer<int>(byte);
      byte = static_cast<std::byte>(before + std::to_integer<int>(operation.source[i]));
    }
  }
}

void AccessWorkload::post(Operation& operation) {
  ses::AccessRequest request = random_request(operation);
  operation.source = pattern(request.length, below(1000));
  operation.compare = pattern(request.length, below(1000));
  if (request.access == Access::kRead || request.access == Access::kFetchingAtomic) {
    operation.results.resize(request.length);
  }
  apply_to_model(request, operation);

  const std::array<iovec, 3> pieces{{{operation.source.data(), request.length},
                                     {operation.compare.data(), request.length},
                                     {operation.results.data(), operation.results.size()}}};
  request.source = std::span{pieces}.subspan(0, 1);
  request.compare = std::span{pieces}.subspan(1, 1);
  request.results = std::span{pieces}.subspan(2, 1);
  const Time give_up = network_.now() + 1min;
  while (!initiator_.post_access(request)) {
    ASSERT_LT(network_.now(), give_up) << "the send queue never made room";
    network_.run_for(1ms);
  }
  operation.compare = Buffer{};
  if (request.inject) operation.source = Buffer{};
}

}  // namespace uet::test
