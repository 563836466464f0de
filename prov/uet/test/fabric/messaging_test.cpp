#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

class Messaging : public EitherFamilyPair {
 protected:
  static constexpr std::uint64_t kTag = 0x8000'0000'0000'0001;
  static constexpr std::uint64_t kData = 0xfedc'ba98'7654'3210;

  /// Checks the entries of a message that has been posted on both sides.
  void expect_arrival(std::uint64_t flags, bool reported = true) {
    const Entry entry = receiver.next_success();
    EXPECT_EQ(entry.op_context, &received);
    EXPECT_EQ(entry.flags, FI_RECV | flags);
    EXPECT_EQ(entry.len, sent.size());
    EXPECT_EQ(entry.buf, received.data());
    EXPECT_EQ(entry.tag, flags & FI_TAGGED ? kTag : 0);
    EXPECT_EQ(entry.data, flags & FI_REMOTE_CQ_DATA ? kData : 0);
    EXPECT_EQ(received, sent);
    std::ranges::fill(received, 0);
    if (reported) {
      const Entry done = sender.next_success();
      EXPECT_EQ(done.op_context, &sent);
      EXPECT_EQ(done.flags, FI_SEND | (flags & ~FI_REMOTE_CQ_DATA));
    }
    EXPECT_TRUE(sender.has_no_entry());
  }

  static std::array<iovec, 4> cut(Buffer& buffer, std::size_t first) {
    std::uint8_t* start = buffer.data();
    return {{{start, first}, {nullptr, 0}, {start + first, 1}, {start + first + 1, buffer.size() - first - 1}}};
  }

  Buffer sent = pattern(100);
  Buffer received = Buffer(100);
  std::array<iovec, 4> gather = cut(sent, 10);
  std::array<iovec, 4> scatter = cut(received, 70);
  fid_ep* tx = sender.ep();
  fid_ep* rx = receiver.ep();
};
UET_FOR_EACH_FAMILY(Messaging);

TEST_P(Messaging, UntaggedInEveryForm) {
  const auto post_receive = [&] { check(fi_recv(rx, received.data(), 100, nullptr, FI_ADDR_UNSPEC, &received)); };
  post_receive();
  check(fi_send(tx, sent.data(), 100, nullptr, to, &sent));
  expect_arrival(FI_MSG);

  check(fi_recvv(rx, scatter.data(), nullptr, 4, FI_ADDR_UNSPEC, &received));
  check(fi_sendv(tx, gather.data(), nullptr, 4, to, &sent));
  expect_arrival(FI_MSG);

  const fi_msg in{scatter.data(), nullptr, 4, FI_ADDR_UNSPEC, &received};
  const fi_msg out{gather.data(), nullptr, 4, to, &sent, kData};
  for (const std::uint64_t flags : {0ULL, FI_REMOTE_CQ_DATA}) {
    check(fi_recvmsg(rx, &in, 0));
    check(fi_sendmsg(tx, &out, flags));
    expect_arrival(FI_MSG | flags);
  }

  post_receive();
  check(fi_senddata(tx, sent.data(), 100, nullptr, kData, to, &sent));
  expect_arrival(FI_MSG | FI_REMOTE_CQ_DATA);
  post_receive();
  check(fi_inject(tx, sent.data(), 100, to));
  expect_arrival(FI_MSG, /*reported=*/false);
  post_receive();
  check(fi_injectdata(tx, sent.data(), 100, kData, to));
  expect_arrival(FI_MSG | FI_REMOTE_CQ_DATA, /*reported=*/false);
}

TEST_P(Messaging, TaggedInEveryForm) {
  check(fi_trecv(rx, received.data(), 100, nullptr, FI_ADDR_UNSPEC, kTag, 0, &received));
  check(fi_tsend(tx, sent.data(), 100, nullptr, to, kTag, &sent));
  expect_arrival(FI_TAGGED);

  check(fi_trecvv(rx, scatter.data(), nullptr, 4, FI_ADDR_UNSPEC, kTag + 2, 2, &received));
  check(fi_tsendv(tx, gather.data(), nullptr, 4, to, kTag, &sent));
  expect_arrival(FI_TAGGED);

  receiver.receive(received, kTag);
  sender.send(to, sent, kTag, FI_REMOTE_CQ_DATA, kData);
  expect_arrival(FI_TAGGED | FI_REMOTE_CQ_DATA);

  receiver.receive(received, kTag);
  check(fi_tsenddata(tx, sent.data(), 100, nullptr, kData, to, kTag, &sent));
  expect_arrival(FI_TAGGED | FI_REMOTE_CQ_DATA);
  receiver.receive(received, kTag);
  check(fi_tinject(tx, sent.data(), 100, to, kTag));
  expect_arrival(FI_TAGGED, /*reported=*/false);
  receiver.receive(received, kTag);
  check(fi_tinjectdata(tx, sent.data(), 100, kData, to, kTag));
  expect_arrival(FI_TAGGED | FI_REMOTE_CQ_DATA, /*reported=*/false);
}

TEST_P(Messaging, EverySizeArrivesIntact) {
  for (std::size_t size = 1; size <= 4 * kMiB; size *= 2) {
    for (const std::size_t near : {size - 1, size, size + 1}) transfer(near);
  }
}

TEST_P(Messaging, ALargeMessageIsGatheredAndScatteredWithItsData) {
  sent = pattern(kMiB);
  received.resize(kMiB);
  gather = cut(sent, 100'001);
  scatter = cut(received, 700'003);
  const fi_msg_tagged message{gather.data(), nullptr, 4, to, kTag, 0, &sent, kData};
  check(fi_trecvv(rx, scatter.data(), nullptr, 4, FI_ADDR_UNSPEC, kTag, 0, &received));
  check(fi_tsendmsg(tx, &message, FI_REMOTE_CQ_DATA));
  gather = scatter = {};
  expect_arrival(FI_TAGGED | FI_REMOTE_CQ_DATA);
}

TEST_P(Messaging, ZeroLengthNeedsNoBuffersAndCarriesData) {
  const fi_msg_tagged message{nullptr, nullptr, 0, to, kTag, 0, nullptr, kData};
  check(fi_trecvv(rx, nullptr, nullptr, 0, FI_ADDR_UNSPEC, kTag, 0, nullptr));
  check(fi_tsendmsg(tx, &message, FI_REMOTE_CQ_DATA));
  const Entry entry = receiver.next_success();
  EXPECT_EQ(entry.len, 0U);
  EXPECT_EQ(entry.data, kData);
  sender.next_success();
}

TEST_P(Messaging, AnInjectedBufferIsFreeOnReturn) {
  const std::size_t size = sender.info->tx_attr->inject_size;
  for (const std::uint64_t level : {0ULL, FI_DELIVERY_COMPLETE, FI_MATCH_COMPLETE}) {
    Buffer buffer = pattern(size);
    sender.send(to, buffer, kTag, FI_INJECT | FI_MORE | level);
    std::ranges::fill(buffer, 0);
    EXPECT_EQ(receiver.take(size, kTag), pattern(size));
    EXPECT_EQ(sender.next_success().op_context, &buffer);
  }
}

TEST_P(Messaging, TruncationFillsTheBufferAndLeavesTheEndpointUsable) {
  for (const bool unexpected : {false, true}) {
    for (const std::size_t size : {std::size_t{101}, kMiB, 8 * kMiB}) {
      const Buffer longer = pattern(size);
      if (!unexpected) receiver.receive(received, kTag);
      sender.send(to, longer, kTag, FI_REMOTE_CQ_DATA, kData);
      if (unexpected) {
        receiver.wait_for_counter("unexpected_messages", 1);
        receiver.receive(received, kTag);
      }
      const Entry entry = receiver.next();
      EXPECT_EQ(entry.err, FI_ETRUNC);
      EXPECT_EQ(entry.len, 100U);
      EXPECT_EQ(entry.olen, size - 100);
      EXPECT_EQ(entry.tag, kTag);
      EXPECT_EQ(entry.data, kData);
      EXPECT_EQ(std::exchange(received, Buffer(100)), sent);
      sender.next_success();
    }
  }
  transfer(100);
}

TEST_P(Messaging, AnEndpointSendsToItself) {
  const fi_addr_t self = sender.insert(sender);
  for (const std::size_t size : {std::size_t{0}, std::size_t{8}, 8 * kMiB}) {
    const Buffer out = pattern(size);
    Buffer in(size);
    sender.send(self, out, kTag);
    sender.receive(in, kTag, 0, self);
    sender.next_success();
    sender.next_success();
    EXPECT_EQ(in, out);
  }
}

TEST_P(Messaging, BadArgumentsQueueNothing) {
  const std::array<iovec, 5> too_many{};
  const fi_msg message{gather.data(), nullptr, 4, to, &sent};
  EXPECT_EQ(fi_send(tx, "", 0, nullptr, to + 1, nullptr), -FI_EINVAL);
  EXPECT_EQ(fi_recv(rx, nullptr, 0, nullptr, 7, nullptr), -FI_EINVAL);
  EXPECT_EQ(fi_sendv(tx, too_many.data(), nullptr, 5, to, nullptr), -FI_EINVAL);
  EXPECT_EQ(fi_recvv(rx, too_many.data(), nullptr, 5, FI_ADDR_UNSPEC, nullptr), -FI_EINVAL);
  EXPECT_EQ(fi_inject(tx, "", sender.info->tx_attr->inject_size + 1, to), -FI_EMSGSIZE);
  EXPECT_EQ(fi_send(tx, "", sender.info->ep_attr->max_msg_size + 1, nullptr, to, nullptr), -FI_EMSGSIZE);
  EXPECT_EQ(fi_sendmsg(tx, &message, FI_COMMIT_COMPLETE), -FI_EBADFLAGS);
  EXPECT_EQ(fi_recvmsg(tx, &message, FI_PEEK), -FI_EBADFLAGS);
  EXPECT_TRUE(sender.has_no_entry());
  EXPECT_EQ(sender.counter("tx_packets"), 0U);
}

TEST_P(Messaging, ARemovedPeerWorksOnceItIsInsertedAgain) {
  transfer(8);
  check(fi_av_remove(sender.av.get(), &to, 1, 0));
  EXPECT_EQ(fi_inject(tx, "", 0, to), -FI_EINVAL);
  to = sender.insert(receiver);
  transfer(8);
}

}  // namespace
}  // namespace uet::test
