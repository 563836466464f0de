#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

constexpr std::uint64_t kAnyTag = ~std::uint64_t{0};

class Matching : public testing::Test, protected Pair {
 protected:
  /// Returns once the receiver holds it.
  const Buffer& send_unexpected(std::size_t size, std::uint64_t tag) {
    const std::uint64_t before = receiver.counter("unexpected_messages");
    const Buffer& buffer = sent_.emplace_back(pattern(size, tag));
    sender.send(to, buffer, tag, FI_REMOTE_CQ_DATA, tag + 100);
    receiver.wait_for_counter("unexpected_messages", before + 1);
    return buffer;
  }

  Entry peek(Buffer& context, std::uint64_t tag, std::uint64_t flags = 0, fi_addr_t from = FI_ADDR_UNSPEC) {
    receiver.receive(context, tag, 0, from, FI_PEEK | flags);
    return receiver.next();
  }

  void TearDown() override { sender.endpoint.reset(); }

  Buffer nothing;

 private:
  std::deque<Buffer> sent_;
};

TEST_F(Matching, TheFirstFittingReceiveWins) {
  std::array<Buffer, 3> buffers{};
  receiver.receive(buffers[0], 0x20);
  receiver.receive(buffers[1], 0x10, 0x0f);
  receiver.receive(buffers[2], 0x13);
  for (const auto& [tag, index] : {std::pair{0x13U, 1}, {0x13, 2}, {0x20, 0}}) {
    sender.send(to, nothing, tag);
    const Entry entry = receiver.next_success();
    EXPECT_EQ(entry.op_context, &buffers.at(index));
    EXPECT_EQ(entry.tag, tag);
  }
}

TEST_F(Matching, TaggedAndUntaggedNeverMeet) {
  receiver.receive(nothing, 0, kAnyTag);
  check(fi_inject(sender.ep(), nullptr, 0, to));
  receiver.wait_for_counter("unexpected_messages", 1);
  EXPECT_TRUE(receiver.has_no_entry());
}

TEST_F(Matching, LargeAndSmallMessagesMatchInSendOrder) {
  std::vector<Buffer> out;
  std::vector<Buffer> in(200, Buffer(256 * kKiB));
  out.reserve(in.size());
  for (std::size_t i = 0; i < in.size(); ++i) out.push_back(pattern(i % 3 == 0 ? 256 * kKiB - i : i, i));
  for (Buffer& buffer : in) receiver.receive(buffer, 0, kAnyTag);
  for (std::size_t i = 0; i < out.size(); ++i) sender.send(to, out[i], i);
  for (std::size_t i = 0; i < in.size(); ++i) {
    const Entry entry = receiver.next_success();
    ASSERT_EQ(entry.op_context, &in.at(entry.tag));
    in[entry.tag].resize(entry.len);
    sender.next_success();
  }
  EXPECT_TRUE(in == out);
}

TEST_F(Matching, ADirectedReceiveWaitsForItsPeerEvenIfInsertedLate) {
  Node other;
  const Buffer from_other = pattern(8, 9);
  const Buffer& from_sender = send_unexpected(8, 1);
  Buffer buffer(8);
  receiver.receive(buffer, 1, 0, receiver.insert(other));
  EXPECT_TRUE(receiver.has_no_entry());
  other.send(other.insert(receiver), from_other, 1, FI_INJECT);
  receiver.next_success();
  EXPECT_EQ(buffer, from_other);
  receiver.receive(buffer, 1, 0, receiver.insert(sender));
  receiver.next_success();
  EXPECT_EQ(buffer, from_sender);
}

TEST_F(Matching, WithoutTheCapabilityTheSourceIsIgnored) {
  Pair pair{{.caps = FI_TAGGED, .order = FI_ORDER_NONE}};
  pair.receiver.receive(nothing, 1, 0, 12345);
  pair.sender.send(pair.to, nothing, 1);
  pair.receiver.next_success();
  pair.sender.next_success();
  pair.transfer(kMiB);
}

TEST_F(Matching, APeekDescribesTheMessageAndLeavesIt) {
  EXPECT_EQ(peek(nothing, 1).err, FI_ENOMSG);
  for (const std::size_t size : {std::size_t{8}, 8 * kMiB}) {
    const Buffer& sent = send_unexpected(size, 1);
    EXPECT_EQ(peek(nothing, 2).err, FI_ENOMSG);
    EXPECT_EQ(peek(nothing, 1, 0, receiver.insert(receiver)).err, FI_ENOMSG);
    const Entry entry = peek(nothing, 1);
    EXPECT_EQ(entry.op_context, &nothing);
    EXPECT_EQ(entry.flags, FI_TAGGED | FI_RECV | FI_REMOTE_CQ_DATA);
    EXPECT_EQ(entry.len, size);
    EXPECT_EQ(entry.data, 101U);
    EXPECT_EQ(receiver.take(size, 1), sent);
  }
}

TEST_F(Matching, AClaimedMessageIsOnlyForItsContext) {
  for (const std::size_t size : {std::size_t{8}, 8 * kMiB}) {
    const Buffer& sent = send_unexpected(size, 1);
    Buffer claimed(size);
    EXPECT_EQ(peek(claimed, 1, FI_CLAIM).len, size);
    EXPECT_EQ(peek(nothing, 1).err, FI_ENOMSG);
    const fi_msg_tagged stranger{.context = &nothing};
    EXPECT_EQ(fi_trecvmsg(receiver.ep(), &stranger, FI_CLAIM), -FI_EINVAL);
    receiver.receive(claimed, 0, 0, 0, FI_CLAIM);
    EXPECT_EQ(receiver.next_success().tag, 1U);
    EXPECT_EQ(claimed, sent);
  }
}

TEST_F(Matching, DiscardingDropsTheMessageAndCompletesItsSend) {
  for (const std::size_t size : {std::size_t{8}, 8 * kMiB}) {
    send_unexpected(size, 1);
    send_unexpected(size, 2);
    EXPECT_EQ(peek(nothing, 1, FI_DISCARD).err, 0);
    EXPECT_EQ(peek(nothing, 2, FI_CLAIM).err, 0);
    receiver.receive(nothing, 2, 0, FI_ADDR_UNSPEC, FI_CLAIM | FI_DISCARD);
    receiver.next_success();
    EXPECT_EQ(receiver.counter("unexpected_messages"), 0U);
    sender.next_success();
    sender.next_success();
  }
}

TEST_F(Matching, ACancelledReceiveCompletesOnceAndMatchesNothing) {
  receiver.receive(nothing, 1);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(fi_cancel(&receiver.ep()->fid, &nothing), 0);
  const Entry entry = receiver.next();
  EXPECT_EQ(entry.err, FI_ECANCELED);
  EXPECT_EQ(entry.op_context, &nothing);
  EXPECT_EQ(entry.flags, FI_TAGGED | FI_RECV);
  send_unexpected(0, 1);
  EXPECT_TRUE(receiver.has_no_entry());
}

TEST_F(Matching, ACancelRacingWithArrivalGivesOneCompletion) {
  for (std::uint64_t tag = 0; tag < 300; ++tag) {
    receiver.receive(nothing, tag);
    sender.send(to, nothing, tag);
    if (tag % 2 == 0) receiver.poll();
    check(fi_cancel(&receiver.ep()->fid, &nothing));
    if (receiver.next().err == FI_ECANCELED) receiver.take(0, tag);
    ASSERT_TRUE(receiver.has_no_entry());
  }
}

}  // namespace
}  // namespace uet::test
