#include <future>

#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

using testing::HasSubstr;

void post_and_cancel(const Node& node, void* context) {
  check(fi_trecv(node.ep(), nullptr, 0, nullptr, FI_ADDR_UNSPEC, 99, 0, context));
  check(fi_cancel(&node.ep()->fid, context));
}

/// Leaves an error that has err_data in the receiver's queue.
void truncate_a_message(Pair& pair) {
  check(fi_trecv(pair.receiver.ep(), nullptr, 0, nullptr, FI_ADDR_UNSPEC, 99, 0, nullptr));
  check(fi_tinject(pair.sender.ep(), "text", 4, pair.to, 99));
  wait_until([&] { return fi_cq_read(pair.receiver.cq.get(), nullptr, 0) == -FI_EAVAIL; });
}

int wait_fd(const Node& node) {
  int fd = -1;
  check(fi_control(&node.cq->fid, FI_GETWAIT, &fd));
  return fd;
}

int try_wait(const Node& node) {
  fid_t queue = &node.cq->fid;
  return fi_trywait(node.fabric.get(), &queue, 1);
}

const Options kWaitable{.cq = {.format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_FD}};

TEST(CompletionQueue, EachFormatHasItsOwnStride) {
  for (const auto& [format, size] : {std::pair{FI_CQ_FORMAT_UNSPEC, sizeof(fi_cq_entry)},
                                     {FI_CQ_FORMAT_CONTEXT, sizeof(fi_cq_entry)},
                                     {FI_CQ_FORMAT_MSG, sizeof(fi_cq_msg_entry)},
                                     {FI_CQ_FORMAT_DATA, sizeof(fi_cq_data_entry)},
                                     {FI_CQ_FORMAT_TAGGED, sizeof(fi_cq_tagged_entry)}}) {
    Pair pair{{.cq = {.format = format}}};
    std::array<Buffer, 2> buffers{};
    for (int i = 0; i < 2; ++i) pair.sender.send(pair.to, buffers[i], 1);
    pair.receiver.wait_for_counter("unexpected_messages", 2);
    for (Buffer& buffer : buffers) pair.receiver.receive(buffer, 1);

    std::vector<void*> words(16, &pair);
    ASSERT_EQ(fi_cq_read(pair.receiver.cq.get(), static_cast<void*>(words.data()), 2), 2);
    const std::size_t stride = size / sizeof(void*);
    EXPECT_EQ(words[0], buffers.data());
    EXPECT_EQ(words[stride], &buffers[1]);
    EXPECT_EQ(words[2 * stride], &pair);
  }
}

TEST(CompletionQueue, GrowsRatherThanLoseEntries) {
  Pair pair{{.cq = {.size = 1, .format = FI_CQ_FORMAT_TAGGED}}};
  std::vector<Buffer> buffers(5000);
  for (Buffer& buffer : buffers) pair.receiver.receive(buffer, 1);
  for (const Buffer& buffer : buffers) pair.sender.send(pair.to, buffer, 1, FI_DELIVERY_COMPLETE);
  for (std::size_t i = 0; i < buffers.size(); ++i) pair.sender.next_success();
  for (const Buffer& buffer : buffers) ASSERT_EQ(pair.receiver.next_success().op_context, &buffer);
}

TEST(CompletionQueue, ErrorsKeepTheirPlace) {
  Pair pair;
  const Buffer empty;
  fid_cq* cq = pair.receiver.cq.get();
  for (int i = 0; i < 2; ++i) pair.sender.send(pair.to, empty, 1);
  pair.receiver.wait_for_counter("unexpected_messages", 2);
  Buffer buffer;
  pair.receiver.receive(buffer, 1);
  post_and_cancel(pair.receiver, &pair);
  pair.receiver.receive(buffer, 1);

  std::array<fi_cq_tagged_entry, 3> entries{};
  fi_cq_err_entry error{};
  fi_addr_t source = 0;
  EXPECT_EQ(fi_cq_readerr(cq, &error, 0), -FI_EAGAIN);
  EXPECT_EQ(fi_cq_read(cq, nullptr, 0), 0);
  EXPECT_EQ(fi_cq_read(cq, entries.data(), 3), 1);
  EXPECT_EQ(fi_cq_read(cq, entries.data(), 3), -FI_EAVAIL);
  EXPECT_EQ(fi_cq_readerr(cq, &error, 0), 1);
  EXPECT_EQ(error.op_context, &pair);
  EXPECT_EQ(fi_cq_readfrom(cq, entries.data(), 1, &source), 1);
  EXPECT_EQ(source, FI_ADDR_NOTAVAIL);
  EXPECT_EQ(fi_cq_read(cq, entries.data(), 3), -FI_EAGAIN);
}

TEST(CompletionQueue, ErrorDataFitsTheCallersBuffer) {
  Pair pair;
  const Node& node = pair.receiver;
  truncate_a_message(pair);
  std::array<char, 8> data{};
  fi_cq_err_entry error{.err_data = data.data(), .err_data_size = data.size()};
  ASSERT_EQ(fi_cq_readerr(node.cq.get(), &error, 0), 1);
  EXPECT_EQ(error.err_data, data.data());
  EXPECT_EQ(error.err_data_size, data.size());
  std::array<char, 5> text{};
  EXPECT_STREQ(fi_cq_strerror(node.cq.get(), error.prov_errno, error.err_data, text.data(), text.size()), "peer");
  EXPECT_THAT(fi_cq_strerror(node.cq.get(), error.prov_errno, nullptr, nullptr, 0), HasSubstr("longer"));
}

TEST(CompletionQueue, RoutineErrorsLeaveTheCallersBufferAlone) {
  Node node;
  post_and_cancel(node, &node);
  std::string data = "untouched";
  fi_cq_err_entry error{.err_data = data.data(), .err_data_size = data.size()};
  ASSERT_EQ(fi_cq_readerr(node.cq.get(), &error, 0), 1);
  EXPECT_EQ(data, "untouched");
  EXPECT_EQ(error.err_data_size, 0U);
  EXPECT_THAT(fi_cq_strerror(node.cq.get(), error.prov_errno, error.err_data, nullptr, 0), HasSubstr("cancelled"));
}

TEST(CompletionQueue, WritesAsMuchOfAnErrorEntryAsTheVersionHas) {
  for (const std::uint32_t version : {unsigned{FI_VERSION(1, 4)}, kApiVersion, fi_version()}) {
    Pair pair{{.version = version}};
    const Node& node = pair.receiver;
    truncate_a_message(pair);
    constexpr std::size_t kSize = offsetof(fi_cq_err_entry, err_data_size) / sizeof(std::uint64_t);
    std::array<std::uint64_t, kSize + 2> words{};
    ASSERT_EQ(fi_cq_readerr(node.cq.get(), reinterpret_cast<fi_cq_err_entry*>(words.data()), 0), 1);
    EXPECT_EQ(words[kSize] != 0, version >= FI_VERSION(1, 5));
    EXPECT_EQ(words[kSize + 1], version >= FI_VERSION(1, 20) ? FI_ADDR_NOTAVAIL : 0);
  }
}

TEST(CompletionQueue, ABlockingReadWakesForAMessage) {
  Pair pair{kWaitable};
  const Buffer sent = pattern(kMiB);
  Buffer received(kMiB);
  pair.receiver.receive(received, 1);
  fi_cq_tagged_entry entry{};
  EXPECT_EQ(fi_cq_sread(pair.receiver.cq.get(), &entry, 1, nullptr, 10), -FI_EAGAIN);
  auto reader = std::async(std::launch::async,
                           [&] { return fi_cq_sread(pair.receiver.cq.get(), &entry, 1, nullptr, kHangMilliseconds); });
  pair.sender.send(pair.to, sent, 1);
  EXPECT_EQ(reader.get(), 1);
  EXPECT_EQ(received, sent);
}

TEST(CompletionQueue, ASignalReleasesReadersPresentAndFuture) {
  const Node node{kWaitable};
  const auto read_forever = [&] {
    fi_cq_tagged_entry entry{};
    return fi_cq_sread(node.cq.get(), &entry, 1, nullptr, -1);
  };
  check(fi_cq_signal(node.cq.get()));
  EXPECT_EQ(read_forever(), -FI_EAGAIN);

  std::array readers{std::async(std::launch::async, read_forever), std::async(std::launch::async, read_forever)};
  for (auto& reader : readers) {
    while (reader.wait_for(std::chrono::milliseconds{10}) != std::future_status::ready) fi_cq_signal(node.cq.get());
    EXPECT_EQ(reader.get(), -FI_EAGAIN);
  }
}

TEST(CompletionQueue, TheDescriptorWakesAnEventLoop) {
  Pair pair{kWaitable};
  const int fd = wait_fd(pair.receiver);
  const Buffer sent = pattern(100);
  for (int round = 0; round < 3; ++round) {
    Buffer received(100);
    pair.receiver.receive(received, 1);
    EXPECT_EQ(try_wait(pair.receiver), 0);
    EXPECT_FALSE(is_readable(fd));
    pair.sender.send(pair.to, sent, 1);
    EXPECT_TRUE(is_readable(fd, kHangMilliseconds));
    EXPECT_EQ(try_wait(pair.receiver), -FI_EAGAIN);
    pair.receiver.next_success();
  }
  EXPECT_EQ(try_wait(pair.receiver), 0);
  check(fi_cq_signal(pair.receiver.cq.get()));
  EXPECT_TRUE(is_readable(fd));
}

TEST(CompletionQueue, RefusesWaitsItCannotServe) {
  const Node node;
  int fd = -1;
  EXPECT_EQ(fi_control(&node.cq->fid, FI_GETWAIT, &fd), -FI_ENODATA);
  EXPECT_EQ(try_wait(node), -FI_EINVAL);
  fi_cq_attr attr{.wait_obj = FI_WAIT_MUTEX_COND};
  fid_cq* refused = nullptr;
  EXPECT_EQ(fi_cq_open(node.domain.get(), &attr, &refused, nullptr), -FI_ENOSYS);
}

TEST(CompletionQueue, ThreadsShareOneQueueAndEndpoint) {
  constexpr std::size_t kThreads = 4;
  constexpr std::size_t kEach = 2000;
  Node node;
  const fi_addr_t self = node.insert(node);
  std::vector<std::atomic<int>> completions(kThreads * kEach);
  std::atomic<std::size_t> total = 0;
  const auto reap = [&] {
    fi_cq_tagged_entry entry{};
    if (fi_cq_read(node.cq.get(), &entry, 1) != 1) return;
    ++*static_cast<std::atomic<int>*>(entry.op_context);
    ++total;
  };
  const auto work = [&](std::size_t first) {
    for (std::size_t tag = first; tag < first + kEach; ++tag) {
      check(fi_trecv(node.ep(), nullptr, 0, nullptr, self, tag, 0, &completions[tag]));
      wait_until([&] { return reap(), fi_tinject(node.ep(), nullptr, 0, self, tag) == 0; });
    }
    wait_until([&] { return reap(), total == completions.size(); });
  };
  std::vector<std::future<void>> threads(kThreads);
  for (std::size_t i = 0; i < kThreads; ++i) threads[i] = std::async(std::launch::async, work, i * kEach);
  for (auto& thread : threads) thread.get();
  EXPECT_TRUE(std::ranges::all_of(completions, [](const auto& count) { return count == 1; }));
}

}  // namespace
}  // namespace uet::test
