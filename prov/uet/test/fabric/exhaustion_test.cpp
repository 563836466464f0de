// Running out of descriptors, of memory, and of room in a completion queue.
#include <sys/resource.h>

#include "test/fabric/harness.hpp"
#include "test/fabric/made_key.hpp"
#include "test/heap/heap.hpp"

namespace uet::test {
namespace {

class DescriptorLimit {
 public:
  explicit DescriptorLimit(rlim_t limit) {
    check_errno(getrlimit(RLIMIT_NOFILE, &before_), "getrlimit");
    const rlimit lowered{limit, before_.rlim_max};
    check_errno(setrlimit(RLIMIT_NOFILE, &lowered), "setrlimit");
  }
  ~DescriptorLimit() { setrlimit(RLIMIT_NOFILE, &before_); }
  DescriptorLimit(const DescriptorLimit&) = delete;
  DescriptorLimit& operator=(const DescriptorLimit&) = delete;

 private:
  rlimit before_{};
};

std::ptrdiff_t open_descriptors() { return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {}); }

/// Opens a domain and an enabled endpoint, with every kind of descriptor, and closes them. Returns 0 or the error.
int error_of_opening(const Site& site) try {
  fi_info* info = site.info.get();
  const auto domain = make<fid_domain>([&](auto** out) { return fi_domain(site.fabric.get(), info, out, nullptr); });
  fi_av_attr av_attr{};
  const auto av = make<fid_av>([&](auto** out) { return fi_av_open(domain.get(), &av_attr, out, nullptr); });
  fi_cq_attr cq_attr{.wait_obj = FI_WAIT_FD};
  const auto cq = make<fid_cq>([&](auto** out) { return fi_cq_open(domain.get(), &cq_attr, out, nullptr); });
  const auto ep = make<fid_ep>([&](auto** out) { return fi_endpoint(domain.get(), info, out, nullptr); });
  check(exposed([&] { return fi_ep_bind(ep.get(), &av->fid, 0); }));
  check(exposed([&] { return fi_ep_bind(ep.get(), &cq->fid, FI_TRANSMIT | FI_RECV); }));
  check(exposed([&] { return fi_enable(ep.get()); }));
  return 0;
} catch (const CallFailed& failure) {
  return failure.fi_errno;
}

TEST(OutOfDescriptors, EachOneThatOpeningTakesFailsItCleanly) {
  const MadeKey key;
  key.use();
  set("FI_UET_TRIMMING", "yes");
  set("FI_UET_ENTROPY_PORTS", "4");
  const Site site;
  ASSERT_EQ(error_of_opening(site), 0);
  const std::ptrdiff_t before = open_descriptors();
  std::size_t refusals = 0;
  for (auto limit = static_cast<rlim_t>(FileDescriptor{dup(0)}.get());; ++limit, ++refusals) {
    const int error = (DescriptorLimit{limit}, error_of_opening(site));
    ASSERT_EQ(open_descriptors(), before);
    if (error == 0) break;
    ASSERT_EQ(error, FI_EMFILE) << "with " << refusals << " to spare";
  }
  // Two to wake the helper and the queue's reader, three shared ports, and the endpoint's two sockets and its tap.
  EXPECT_GE(refusals, 8U);
}

TEST(OutOfDescriptors, OpenEndpointsGoOnWorking) {
  const MadeKey key;
  key.use();
  Pair pair;
  pair.transfer(kMiB);
  Node newcomer;
  const Buffer sent = pattern(kMiB);
  const DescriptorLimit limit{static_cast<rlim_t>(FileDescriptor{dup(0)}.get())};
  ASSERT_LT(FileDescriptor{dup(0)}.get(), 0);
  newcomer.send(newcomer.insert(pair.receiver), sent, 1);
  EXPECT_EQ(pair.receiver.take(sent.size(), 1), sent);
}

TEST(OutOfMemory, EachAllocationThatOpeningMakesFailsItCleanly) {
  const MadeKey key;
  key.use();
  set("FI_UET_ENTROPY_PORTS", "2");
  const Site site;
  const std::ptrdiff_t before = open_descriptors();
  std::uint64_t successes = 0;
  for (;; ++successes) {
    const int error = (AllocationFaults{{.after = successes}}, error_of_opening(site));
    if (error == 0) break;
    ASSERT_EQ(error, FI_ENOMEM) << "after " << successes;
  }
  EXPECT_GT(successes, 20U);
  EXPECT_EQ(open_descriptors(), before);
}

TEST(OutOfMemory, AnInsertionSaysWhichAddressesItTook) {
  const Site site;
  const auto av = site.open_av();
  insert(av, address("127.0.0.1", 1));
  const std::vector addresses(100, *net::SocketAddress{address("127.0.0.1", 2)}.get());
  std::vector<fi_addr_t> handles(addresses.size());
  std::vector<int> errors(addresses.size());
  const AllocationFaults faults{{.after = 1}};
  const int taken = exposed([&] {
    return fi_av_insert(av.get(), addresses.data(), addresses.size(), handles.data(), FI_SYNC_ERR, errors.data());
  });
  ASSERT_THAT(taken, testing::AllOf(testing::Gt(0), testing::Lt(100)));
  EXPECT_EQ(std::ranges::count(errors, FI_ENOMEM), 100 - taken);
  EXPECT_EQ(std::ranges::count(handles, FI_ADDR_NOTAVAIL), 100 - taken);
}

TEST(OutOfMemory, ErrorsCanStillBeReadAndSourcesNamed) {
  Pair pair{{.caps = FI_TAGGED | FI_SOURCE}};
  const fi_addr_t sender = pair.receiver.insert(pair.sender);
  const Buffer sent = pattern(8);
  for (int i = 0; i < 2; ++i) pair.sender.send(pair.to, sent, 1);
  pair.receiver.wait_for_counter("unexpected_messages", 2);
  Buffer received(8);
  Buffer too_short(4);
  const AllocationFaults faults{{.after = 1}};
  check(exposed(
      [&] { return fi_trecv(pair.receiver.ep(), received.data(), 8, nullptr, FI_ADDR_UNSPEC, 1, 0, nullptr); }));
  EXPECT_EQ(pair.receiver.next_success().source, sender);
  pair.receiver.receive(too_short, 1);
  EXPECT_EQ(pair.receiver.next().text, "the message was longer than the receive buffer");
  EXPECT_GT(AllocationFaults::count(), 1U);
}

TEST(OutOfMemory, AQueueThatCannotGrowHoldsBackWhatWouldFillIt) {
  Node node{{.cq = {.size = 1, .format = FI_CQ_FORMAT_TAGGED}}};
  // Peeks need no memory of their own.
  const fi_msg_tagged peek{.addr = FI_ADDR_UNSPEC, .context = &node};
  const auto post = [&] { return exposed([&] { return fi_trecvmsg(node.ep(), &peek, FI_PEEK); }); };
  const AllocationFaults faults{{}};
  std::size_t accepted = 0;
  while (accepted < 100'000 && post() == 0) ++accepted;
  EXPECT_EQ(post(), -FI_EAGAIN);
  const fi_addr_t self = node.insert(node);
  EXPECT_EQ(exposed([&] { return fi_tsend(node.ep(), nullptr, 0, nullptr, self, 0, nullptr); }), -FI_EAGAIN);
  node.poll();
  EXPECT_EQ(node.entries.size(), accepted);
  EXPECT_EQ(node.entries.back().err, FI_ENOMSG);
  EXPECT_EQ(post(), 0);
}

TEST(OutOfMemory, OpenSendsHaveTheirPlacesInTheQueue) {
  constexpr std::size_t kSends = 3000;
  set("FI_UET_PEER_TIMEOUT", "500ms");
  Pair pair{{.cq = {.size = 1, .format = FI_CQ_FORMAT_TAGGED}, .counted = FI_SEND}};
  const Buffer empty;
  for (std::size_t i = 0; i < kSends; ++i) pair.sender.send(pair.to, empty, 1, FI_MATCH_COMPLETE);
  const AllocationFaults faults{{}};
  pair.receiver.endpoint.reset();
  wait_until([&] { return exposed([&] { return fi_cntr_readerr(pair.sender.cntr(FI_SEND)); }) == kSends; });
  pair.sender.poll();
  EXPECT_EQ(std::ranges::count(pair.sender.entries, &empty, &Entry::op_context), kSends);
  EXPECT_GT(AllocationFaults::count(), 0U);
}

TEST(OutOfMemory, ATriggeredSendStartsByItselfOnceThereIsMemory) {
  Pair pair;
  const auto gate = pair.sender.open_cntr();
  fi_triggered_context context{FI_TRIGGER_THRESHOLD, {.threshold = {gate.get(), 1}}};
  const fi_msg_tagged message{.addr = pair.to, .tag = 1, .context = &context};
  check(fi_tsendmsg(pair.sender.ep(), &message, FI_TRIGGER));
  {
    const AllocationFaults faults{{}};
    check(exposed([&] { return fi_cntr_add(gate.get(), 1); }));
    wait_until([] { return AllocationFaults::count() > 4; });
  }
  pair.receiver.take(0, 1);
  EXPECT_EQ(pair.sender.next_success().op_context, &context);
}

TEST(UnreadQueue, HoldsBackItsOwnSendsAndItsPeersUntilItIsRead) {
  constexpr std::size_t kLimit = 256 * kKiB;
  constexpr std::uint64_t kLate = 100;
  set("FI_UET_PEER_TIMEOUT", "24h");
  Window window{0, {.caps = kAllTransfers, .cq = {.size = 1, .format = FI_CQ_FORMAT_TAGGED}}};
  Node& deaf = window.receiver;
  const fi_addr_t back = deaf.insert(window.sender);
  const auto write_data = [&](std::uint64_t data) {
    window.sender.post(
        [&] { return fi_writedata(window.sender.ep(), nullptr, 0, nullptr, data, window.to, 0, 0, nullptr); });
  };
  const auto send_back = [&] { return fi_tsend(deaf.ep(), nullptr, 0, nullptr, back, 0, nullptr); };

  // Empty peeks are the quickest way to fill it.
  std::size_t unread = 0;
  for (const fi_msg_tagged peek{.addr = FI_ADDR_UNSPEC}; unread < kLimit - 1; ++unread) {
    check(fi_trecvmsg(deaf.ep(), &peek, FI_PEEK));
  }
  check(send_back());
  EXPECT_EQ(send_back(), -FI_EAGAIN);
  for (std::uint64_t data = 0; data < kLate; ++data) write_data(data);
  wait_until([&] { return window.sender.counter("nacks_received") > 2; });
  EXPECT_TRUE(window.sender.has_no_entry());

  for (fi_cq_err_entry error{}; fi_cq_readerr(deaf.cq.get(), &error, 0) == 1;) unread -= error.err == FI_ENOMSG;
  EXPECT_EQ(unread, 0U);
  EXPECT_TRUE(deaf.next_success().flags & FI_SEND);
  for (std::uint64_t data = 0; data < kLate; ++data) {
    ASSERT_EQ(deaf.next_success().data, data);
    window.sender.next_success();
  }
  EXPECT_EQ(send_back(), 0);
}

TEST(Footprint, AMillionAddressesTakeAtMost64BytesEach) {
  constexpr std::size_t kBatch = 1000;
  constexpr std::int64_t kCount = 1'000'000;
  Pair pair{{.caps = FI_TAGGED | FI_SOURCE}};
  const HeapMeter meter;
  // Nothing is sent to them.
  for (std::size_t host = 0; host < kCount / kBatch; ++host) {
    const std::string name = "127.1." + std::to_string(host / 256) + "." + std::to_string(host % 256);
    ASSERT_EQ(fi_av_insertsym(pair.receiver.av.get(), name.c_str(), 1, "1", kBatch, nullptr, 0, nullptr), kBatch);
  }
  const std::int64_t table = HeapMeter::growth();
  // Naming a source builds the index by address.
  const fi_addr_t sender = pair.receiver.insert(pair.sender);
  Buffer empty;
  pair.sender.send(pair.to, empty, 1);
  pair.receiver.receive(empty, 1);
  EXPECT_EQ(pair.receiver.next_success().source, sender);
  const std::int64_t indexed = HeapMeter::growth();
  RecordProperty("table_bytes", std::to_string(table));
  RecordProperty("indexed_bytes", std::to_string(indexed));
  EXPECT_GT(indexed, table + kCount);
  EXPECT_LE(indexed, 64 * kCount);
}

}  // namespace
}  // namespace uet::test

/// UBSan reads memory through a pipe, and reports a fault if it gets none. So pipes are exempt from the limit.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name,modernize-avoid-c-arrays)
extern "C" [[gnu::visibility("default")]] int pipe(int ends[2]) noexcept {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit lifted{limit.rlim_max, limit.rlim_max};
  setrlimit(RLIMIT_NOFILE, &lifted);
  const int result = pipe2(ends, 0);
  setrlimit(RLIMIT_NOFILE, &limit);
  return result;
}
