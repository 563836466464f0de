#include "test/sim/workload.hpp"

#include <gtest/gtest.h>

#include "test/sim/fixture.hpp"
#include "test/sim/random_setup.hpp"

namespace uet::test {
namespace {

constexpr std::uint64_t kSendFlag = 1;

}  // namespace

Workload::Workload(std::uint64_t seed) : network_{random_network(seed)}, config_{random_config(network_.random())} {
  hosts_.resize(1 + below(3));
  for (sim::Host*& host : hosts_) host = &network_.add_host(config_);
  collected_.resize(hosts_.size());
  plan();
}

void Workload::run() {
  std::size_t sent = 0;
  std::size_t received = 0;
  // Some jobs post their receives mostly early, and some mostly late.
  const std::uint64_t send_share = 1 + below(9);
  const Time give_up = network_.now() + 10min;
  while (sent < transfers_.size() || received < transfers_.size()) {
    ASSERT_LT(network_.now(), give_up) << "a send queue never made room";
    if (below(10) >= send_share) {
      if (received < transfers_.size()) post_receive(transfers_[received++]);
    } else if (sent < transfers_.size() && post_send(transfers_[sent])) {
      ++sent;
    } else if (sent < transfers_.size()) {
      network_.run_for(1ms);
    }
    if (below(6) == 0) pass_time();
    collect_completions();
  }
  const auto all_complete = [&] {
    collect_completions();
    return completions_ >= 2 * transfers_.size();
  };
  EXPECT_TRUE(network_.run_until(all_complete, 30s)) << completions_ << " of " << 2 * transfers_.size() << " completed";

  const bool closes = below(2) == 0;
  if (closes) close_all();
  ASSERT_TRUE(network_.run_until_idle(3min));
  collect_completions();
  for (const Transfer& transfer : transfers_) {
    ASSERT_EQ(transfer.send_completions, 1);
    ASSERT_EQ(transfer.receive_completions, 1);
  }
  check_no_leaks();
}

std::size_t Workload::random_size() {
  const std::size_t mtu = std::min<std::size_t>(network_.options().mtu, wire::kMaxPacketSize + 28);
  switch (below(8)) {
    case 0:
      return 0;
    case 1:
      return mtu - 160 + below(80);  // Around the limits of a bundle and of a packet.
    case 2:
      return below(20 * kKiB);
    case 3:
      return below(below(8) == 0 ? 400 * kKiB : 40 * kKiB);
    default:
      return below(300);
  }
}

std::vector<iovec> Workload::scatter(std::vector<std::byte>& buffer) {
  std::vector<iovec> pieces;
  MutableBytes rest{buffer};
  for (std::uint64_t left = below(ses::kMaxIov); left > 0; --left) {
    const std::size_t size = below(rest.size() + 1);
    pieces.push_back({rest.data(), size});
    rest = rest.subspan(size);
  }
  pieces.push_back({rest.data(), rest.size()});
  return pieces;
}

/// In an ordered job few tags are used, so only matching in send order puts each message in its own receive.
void Workload::plan() {
  transfers_.resize(10 + below(70));
  for (std::size_t i = 0; i < transfers_.size(); ++i) {
    Transfer& transfer = transfers_[i];
    transfer.from = below(hosts_.size());
    transfer.to = below(hosts_.size());
    transfer.tagged = !config_.ordered || below(4) != 0;
    if (transfer.tagged) transfer.tag = config_.ordered ? below(3) : i;
    if (below(2) == 0) transfer.data = network_.random()();
    transfer.sent = pattern(random_size(), i);
    transfer.send_buffer = transfer.sent;
    transfer.inject = transfer.sent.size() <= ses::kMaxInjectSize && below(3) == 0;
    transfer.receive_buffer.resize(below(10) == 0 ? below(transfer.sent.size() + 1) : transfer.sent.size() + below(9));
  }
}

bool Workload::post_send(Transfer& transfer) {
  using enum ses::Completes;
  const bool posted = hosts_[transfer.from]->post(
      {.to = hosts_[transfer.to]->address(),
       .buffers = scatter(transfer.send_buffer),
       .tagged = transfer.tagged,
       .tag = transfer.tag,
       .data = transfer.data,
       .cookie = {&transfer, kSendFlag},
       .completes = one_of(network_.random(), {kWhenReusable, kWhenReusable, kWhenDelivered, kWhenMatched}),
       .inject = transfer.inject,
       .more = below(4) == 0});
  if (posted && transfer.inject) std::ranges::fill(transfer.send_buffer, std::byte{0xee});
  return posted;
}

void Workload::post_receive(Transfer& transfer) {
  const std::uint64_t ignore = config_.ordered ? one_of<std::uint64_t>(network_.random(), {0, 0, 1, UINT64_MAX}) : 0;
  hosts_[transfer.to]->post(ses::ReceiveRequest{.from = hosts_[transfer.from]->address(),
                                                .buffers = scatter(transfer.receive_buffer),
                                                .tagged = transfer.tagged,
                                                .tag = transfer.tag,
                                                .ignore = transfer.tagged ? ignore : 0,
                                                .cookie = {&transfer}});
}

void Workload::pass_time() {
  const auto time = one_of<Duration>(network_.random(), {1us, 10us, 100us, 1ms, 10ms, 1200ms});
  if (below(8) == 0) hosts_[below(hosts_.size())]->freeze(time);
  network_.run_for(time);
}

void Workload::collect_completions() {
  for (std::size_t i = 0; i < hosts_.size(); ++i) {
    for (; collected_[i] < hosts_[i]->completions().size(); ++collected_[i], ++completions_) {
      const ses::Completion& completion = hosts_[i]->completions()[collected_[i]];
      Transfer& transfer = *static_cast<Transfer*>(completion.cookie.context);
      if (completion.cookie.flags != kSendFlag) {
        check_receive(transfer, completion);
        continue;
      }
      ++transfer.send_completions;
      EXPECT_EQ(completion.status, ses::Status::kOk);
      // Freed, so that the sanitizer sees a later read.
      std::ranges::fill(transfer.send_buffer, std::byte{0xee});
      transfer.send_buffer = std::vector<std::byte>{};
    }
  }
}

void Workload::check_receive(Transfer& transfer, const ses::Completion& completion) {
  ++transfer.receive_completions;
  const std::size_t length = std::min(transfer.sent.size(), transfer.receive_buffer.size());
  EXPECT_EQ(completion.status, length < transfer.sent.size() ? ses::Status::kTruncated : ses::Status::kOk);
  EXPECT_EQ(completion.peer, hosts_[transfer.from]->address());
  EXPECT_EQ(completion.length, length);
  EXPECT_EQ(completion.overflow, transfer.sent.size() - length);
  EXPECT_EQ(completion.tag, transfer.tag);
  EXPECT_EQ(completion.data, transfer.data);
  std::vector<std::byte> expected = transfer.sent;
  expected.resize(transfer.receive_buffer.size());
  EXPECT_TRUE(transfer.receive_buffer == expected);
  transfer.receive_buffer = std::vector<std::byte>{};
}

void Workload::close_all() {
  for (sim::Host* host : hosts_) {
    host->begin_close();
    if (below(2) == 0) pass_time();
  }
  const auto all_closed = [&] { return std::ranges::all_of(hosts_, &sim::Host::closed); };
  EXPECT_TRUE(network_.run_until(all_closed, config_.linger + 2s));
}

void Workload::check_no_leaks() const {
  for (const sim::Host* host : hosts_) {
    expect_no_state(*host);
    EXPECT_EQ(host->counters().rx_malformed, 0U);
    EXPECT_EQ(host->lost_sends().size(), 0U);
  }
}

}  // namespace uet::test
