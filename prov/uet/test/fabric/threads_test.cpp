// Several threads in the provider at once. These suites are meant for the thread sanitizer too.
#include <numeric>

#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

constexpr std::size_t kThreads = 4;
constexpr std::size_t kRounds = 300;

void until_posted(const std::function<ssize_t()>& call) {
  wait_until([&] {
    const ssize_t result = call();
    if (result != -FI_EAGAIN) check(result);
    return result == 0;
  });
}

TEST(Threads, AtomicsThroughSeveralEndpointsAddUpOnOneWord) {
  const Site site{{.caps = FI_ATOMIC}};
  const auto av = site.open_av();
  Buffer memory(32);
  const auto region = site.open_region(memory, 1);
  // The processor swaps the first type in one step, and the second needs a lock.
  for (const fi_datatype type : {FI_UINT64, FI_UINT128}) {
    std::array<std::vector<std::uint64_t>, kThreads> fetched;
    in_parallel(kThreads, [&](std::size_t thread) {
      const auto cq = site.open_cq(kTaggedFormat);
      const auto endpoint = site.open_endpoint(av, cq);
      const fi_addr_t self = insert(av, name_of(endpoint));
      for (std::size_t i = 0; i < kRounds; ++i) {
        const std::array<std::uint64_t, 2> one{1};
        std::array<std::uint64_t, 2> before{};
        check(fi_fetch_atomic(endpoint.get(), one.data(), 1, nullptr, before.data(), nullptr, self,
                              type == FI_UINT64 ? 0 : 16, 1, type, FI_SUM, nullptr));
        ASSERT_EQ(next_entry(cq).err, 0);
        fetched[thread].push_back(before[0]);
      }
    });
    std::vector<std::uint64_t> all;
    for (const auto& values : fetched) all.insert(all.end(), values.begin(), values.end());
    std::ranges::sort(all);
    std::vector<std::uint64_t> expected(kThreads * kRounds);
    std::ranges::iota(expected, 0);
    EXPECT_EQ(all, expected);
  }
}

TEST(Threads, ShareOneEndpointAndItsCounters) {
  Pair pair{{.caps = FI_TAGGED | FI_SOURCE, .counted = FI_SEND | FI_RECV, .binds_cq = false}};
  std::vector<std::uint64_t> received(kThreads * kRounds);
  in_parallel(kThreads, [&](std::size_t thread) {
    for (std::uint64_t i = thread * kRounds; i < (thread + 1) * kRounds; ++i) {
      check(fi_trecv(pair.receiver.ep(), &received[i], sizeof i, nullptr, FI_ADDR_UNSPEC, thread, 0, nullptr));
      until_posted([&] { return fi_tinject(pair.sender.ep(), &i, sizeof i, pair.to, thread); });
      if (i % 50 == 0) pair.receiver.insert(pair.sender);
    }
    check(fi_cntr_wait(pair.receiver.cntr(FI_RECV), received.size(), kHangMilliseconds));
  });
  EXPECT_EQ(fi_cntr_read(pair.sender.cntr(FI_SEND)), received.size());
  for (std::size_t i = 0; i < received.size(); ++i) ASSERT_EQ(received[i], i);
}

TEST(Threads, CancelRacingWithArrivalGivesOneCompletion) {
  Pair pair;
  std::array<std::size_t, 2> outcomes{};
  for (std::uint64_t tag = 0; tag < kRounds; ++tag) {
    Buffer buffer(1);
    pair.receiver.receive(buffer, tag);
    const auto send = [&] { check(fi_tinject(pair.sender.ep(), "x", 1, pair.to, tag)); };
    const auto cancel = [&] { check(fi_cancel(&pair.receiver.ep()->fid, &buffer)); };
    // The first two rounds make sure of each outcome.
    if (tag == 0) cancel();
    if (tag == 1) {
      send();
      wait_until([&] { return !pair.receiver.has_no_entry(); });
    }
    in_parallel(2, [&](std::size_t thread) {
      if (thread == 1) return cancel();
      if (tag != 1) send();
      fi_cq_read(pair.receiver.cq.get(), nullptr, 0);
    });
    const Entry entry = pair.receiver.next();
    ASSERT_EQ(entry.op_context, &buffer);
    const bool cancelled = entry.err == FI_ECANCELED;
    ++outcomes.at(cancelled);
    ASSERT_EQ(buffer[0], cancelled ? 0 : 'x');
    ASSERT_EQ(cancelled ? pair.receiver.take(1, tag) : buffer, Buffer{'x'});
    ASSERT_TRUE(pair.receiver.has_no_entry());
  }
  EXPECT_THAT(outcomes, testing::Each(testing::Gt(0U)));
}

TEST(Threads, ARegionIsNeverTouchedAfterItsClose) {
  Window window{0};
  const Buffer written = pattern(64 * kKiB);
  std::atomic<std::size_t> successes = 0;
  std::atomic<std::size_t> failures = 0;
  std::atomic<bool> finished = false;
  in_parallel(2, [&](std::size_t thread) {
    while (thread == 0 && !finished) {
      window.write(written, 0, 0, 1);
      ++(window.sender.next().err == 0 ? successes : failures);
    }
    if (thread == 0) return;
    const std::shared_ptr<void> at_exit{nullptr, [&](void*) { finished = true; }};
    for (int round = 0; round < 20; ++round) {
      Buffer memory(written.size());
      auto region = window.receiver.open_region(memory, 1);
      wait_until([&, seen = successes.load()] { return successes > seen; });
      region.reset();
      std::ranges::fill(memory, 0);
      wait_until([&, seen = failures.load()] { return failures > seen; });
      EXPECT_EQ(memory, Buffer(written.size()));
    }
  });
}

TEST(Threads, TriggersFireOnceWhoeverMovesTheCounter) {
  Window window{8, {.caps = FI_ATOMIC, .counted = FI_WRITE, .binds_cq = false}};
  const auto gate = window.sender.open_cntr();
  in_parallel(kThreads, [&](std::size_t thread) {
    for (std::size_t i = 0; i < kRounds; ++i) {
      std::uint64_t one = 1;
      const fi_ioc operand{&one, 1};
      const fi_rma_ioc element{0, 1, kWindowKey};
      fi_triggered_context context{FI_TRIGGER_THRESHOLD, {.threshold = {gate.get(), i * kThreads + thread + 1}}};
      const fi_msg_atomic add{&operand, nullptr, 1, window.to, &element, 1, FI_UINT64, FI_SUM, &context};
      check(fi_atomicmsg(window.sender.ep(), &add, FI_TRIGGER | FI_INJECT));
      check(fi_cntr_add(gate.get(), 1));
    }
  });
  check(fi_cntr_wait(window.sender.cntr(FI_WRITE), kThreads * kRounds, kHangMilliseconds));
  window.region.reset();
  EXPECT_EQ(window.memory[0] + 256U * window.memory[1], kThreads * kRounds);
}

TEST(Threads, ContextsOfOneEndpointComeAndGo) {
  const Site site{{.caps = FI_MSG | FI_NAMED_RX_CTX, .contexts = kThreads}};
  const auto av = site.open_av({.rx_ctx_bits = 8});
  const auto endpoint =
      make<fid_ep>([&](auto** out) { return fi_scalable_ep(site.domain.get(), site.info.get(), out, nullptr); });
  check(fi_scalable_ep_bind(endpoint.get(), &av->fid, 0));
  const fi_addr_t self = insert(av, name_of(endpoint));
  in_parallel(kThreads, [&](std::size_t thread) {
    const int index = static_cast<int>(thread);
    for (std::uint64_t round = 0; round < 50; ++round) {
      const auto cq = site.open_cq(kTaggedFormat);
      const auto transmitter =
          make<fid_ep>([&](auto** out) { return fi_tx_context(endpoint.get(), index, nullptr, out, nullptr); });
      const auto receiver =
          make<fid_ep>([&](auto** out) { return fi_rx_context(endpoint.get(), index, nullptr, out, nullptr); });
      for (fid_ep* context : {transmitter.get(), receiver.get()}) {
        check(fi_ep_bind(context, &cq->fid, FI_TRANSMIT | FI_RECV));
        check(fi_enable(context));
      }
      check(fi_recv(receiver.get(), nullptr, 0, nullptr, FI_ADDR_UNSPEC, nullptr));
      check(fi_injectdata(transmitter.get(), nullptr, 0, round * kThreads + thread, fi_rx_addr(self, index, 8)));
      ASSERT_EQ(next_entry(cq).data, round * kThreads + thread);
    }
  });
}

TEST(Threads, EndpointsFillOneSharedReceiveContext) {
  const Site site;
  const auto av = site.open_av();
  const auto receives =
      make<fid_ep>([&](auto** out) { return fi_srx_context(site.domain.get(), nullptr, out, nullptr); });
  in_parallel(kThreads, [&](std::size_t thread) {
    const auto cq = site.open_cq(kTaggedFormat);
    const auto endpoint = site.open_endpoint(av, cq, {&receives->fid});
    const fi_addr_t self = insert(av, name_of(endpoint));
    for (std::size_t i = 0; i < kRounds; ++i) {
      check(fi_trecv(receives.get(), nullptr, 0, nullptr, FI_ADDR_UNSPEC, 0, 0, nullptr));
      check(fi_tinjectdata(endpoint.get(), nullptr, 0, thread, self, 0));
      ASSERT_EQ(next_entry(cq).data, thread);
    }
  });
}

}  // namespace
}  // namespace uet::test
