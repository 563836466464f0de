// Contexts, aliases, the other delivery modes, and the optional ways to receive.
#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

using testing::ElementsAre;

class Scalable : public testing::Test {
 protected:
  static constexpr int kContexts = 3;
  static constexpr int kBits = 2;

  struct Context {
    Owned<fid_cq> cq;
    Owned<fid_ep> ep;
  };

  Scalable() {
    check(fi_scalable_ep_bind(endpoint.get(), &av->fid, 0));
    for (int i = 0; i < kContexts; ++i) {
      transmitters.push_back(open(FI_TRANSMIT, i));
      receivers.push_back(open(FI_RECV, i));
    }
    check(fi_enable(endpoint.get()));
  }

  int try_open(std::uint64_t direction, int index, fid_ep** out) const {
    return direction == FI_RECV ? fi_rx_context(endpoint.get(), index, nullptr, out, nullptr)
                                : fi_tx_context(endpoint.get(), index, nullptr, out, nullptr);
  }

  Context open(std::uint64_t direction, int index) const {
    Context context{site.open_cq(kTaggedFormat),
                    make<fid_ep>([&](auto** out) { return try_open(direction, index, out); })};
    check(fi_ep_bind(context.ep.get(), &context.cq->fid, direction));
    check(fi_enable(context.ep.get()));
    return context;
  }

  fi_addr_t context_address(int index) const { return fi_rx_addr(self, index, kBits); }

  Site site{{.caps = kAllTransfers | FI_NAMED_RX_CTX, .contexts = kContexts}};
  Owned<fid_av> av = site.open_av({.rx_ctx_bits = kBits});
  Owned<fid_ep> endpoint =
      make<fid_ep>([&](auto** out) { return fi_scalable_ep(site.domain.get(), site.info.get(), out, nullptr); });
  fi_addr_t self = insert(av, name_of(endpoint));
  std::vector<Context> transmitters;
  std::vector<Context> receivers;
};

TEST_F(Scalable, EachOperationIsReportedByItsOwnContexts) {
  Buffer memory(1);
  const auto region = site.open_region(memory, 1);
  for (int from = 0; from < kContexts; ++from) {
    for (int to = 0; to < kContexts; ++to) {
      Context& transmitter = transmitters[from];
      Context& receiver = receivers[to];
      check(fi_senddata(transmitter.ep.get(), nullptr, 0, nullptr, from, context_address(to), &transmitter));
      check(fi_recv(receiver.ep.get(), nullptr, 0, nullptr, FI_ADDR_UNSPEC, &receiver));
      EXPECT_EQ(next_entry(transmitter.cq).op_context, &transmitter);
      EXPECT_EQ(next_entry(receiver.cq).op_context, &receiver);
      check(fi_writedata(transmitter.ep.get(), "x", 1, nullptr, 7, context_address(to), 0, 1, &transmitter));
      EXPECT_EQ(next_entry(transmitter.cq).op_context, &transmitter);
      EXPECT_EQ(next_entry(receiver.cq).data, 7U);
    }
  }
}

TEST_F(Scalable, RefusesWhatItDoesNotHave) {
  fid_ep* refused = nullptr;
  EXPECT_EQ(try_open(FI_RECV, kContexts, &refused), -FI_EINVAL);
  EXPECT_EQ(try_open(FI_TRANSMIT, 0, &refused), -FI_EBUSY);
  EXPECT_EQ(fi_close(&endpoint->fid), -FI_EBUSY);
  EXPECT_EQ(fi_inject(receivers[0].ep.get(), nullptr, 0, self), -FI_EOPBADSTATE);
  const fi_msg message{.addr = context_address(kContexts)};
  check(fi_sendmsg(transmitters[1].ep.get(), &message, FI_DELIVERY_COMPLETE));
  EXPECT_EQ(next_entry(transmitters[1].cq).err, FI_EOPNOTSUPP);
}

TEST_F(Scalable, AClosedContextLetsGoOfItsReceives) {
  char abandoned = 0;
  char received = 0;
  check(fi_recv(receivers.back().ep.get(), &abandoned, 1, nullptr, FI_ADDR_UNSPEC, nullptr));
  receivers.pop_back();
  const fi_msg waits{.addr = self};
  check(fi_sendmsg(transmitters.back().ep.get(), &waits, FI_MATCH_COMPLETE));
  transmitters.pop_back();
  check(fi_recv(receivers[0].ep.get(), nullptr, 0, nullptr, FI_ADDR_UNSPEC, nullptr));
  next_entry(receivers[0].cq);

  check(fi_inject(transmitters[0].ep.get(), "x", 1, context_address(kContexts - 1)));
  const Context reopened = open(FI_RECV, kContexts - 1);
  check(fi_recv(reopened.ep.get(), &received, 1, nullptr, FI_ADDR_UNSPEC, &received));
  EXPECT_EQ(next_entry(reopened.cq).op_context, &received);
  EXPECT_EQ(received, 'x');
  EXPECT_EQ(abandoned, 0);
}

TEST_F(Scalable, DataWaitsForItsContext) {
  receivers.pop_back();
  check(fi_writedata(transmitters[0].ep.get(), nullptr, 0, nullptr, 7, context_address(kContexts - 1), 0, 0, nullptr));
  EXPECT_EQ(next_entry(transmitters[0].cq).err, 0);
  EXPECT_EQ(next_entry(open(FI_RECV, kContexts - 1).cq).data, 7U);
}

TEST_F(Scalable, ACounterBindsToAContextAndNotToTheWhole) {
  const auto counter = site.open_cntr();
  EXPECT_EQ(fi_scalable_ep_bind(endpoint.get(), &counter->fid, FI_REMOTE_WRITE), -FI_EINVAL);
}

class SharedContexts : public testing::Test {
 protected:
  const Site site{{.contexts = FI_SHARED_CONTEXT}};
  const Owned<fid_stx> transmits =
      make<fid_stx>([&](auto** out) { return fi_stx_context(site.domain.get(), site.info->tx_attr, out, nullptr); });
  const Owned<fid_ep> receives =
      make<fid_ep>([&](auto** out) { return fi_srx_context(site.domain.get(), site.info->rx_attr, out, nullptr); });
  const Owned<fid_av> av = site.open_av();
  const std::vector<fid_t> shared{&transmits->fid, &receives->fid};
};

TEST_F(SharedContexts, AnEndpointThatClosesCancelsTheReceiveThatItWasFilling) {
  const auto cq = site.open_cq(kTaggedFormat);
  auto endpoint = site.open_endpoint(av, cq, shared);

  // The sender leaves and takes the payload along, so the receive is matched and cannot finish.
  Buffer buffer(8);
  {
    Node sender;
    sender.send(insert(sender.av, name_of(endpoint)), buffer, 1, FI_MATCH_COMPLETE);
    sender.wait_for_counter("sends_deferred", 1);
  }
  check(fi_trecv(receives.get(), buffer.data(), buffer.size(), nullptr, FI_ADDR_UNSPEC, 1, 0, &buffer));
  endpoint.reset();
  const Entry entry = next_entry(cq);
  EXPECT_EQ(entry.err, FI_ECANCELED);
  EXPECT_EQ(entry.op_context, &buffer);
}

TEST_F(SharedContexts, AReceiveCompletesAtTheEndpointThatGotTheMessage) {
  const std::array cqs{site.open_cq(kTaggedFormat), site.open_cq(kTaggedFormat)};
  const std::array endpoints{site.open_endpoint(av, cqs[0], shared), site.open_endpoint(av, cqs[1], shared)};
  const std::array addresses{insert(av, name_of(endpoints[0])), insert(av, name_of(endpoints[1]))};
  for (fid_t context : shared) EXPECT_EQ(fi_close(context), -FI_EBUSY);

  for (const bool posted_first : {true, false}) {
    for (const std::size_t to : {0, 1}) {
      const Buffer sent = pattern(100 * kKiB, to);
      Buffer received(sent.size());
      const auto receive = [&] {
        check(fi_trecv(receives.get(), received.data(), received.size(), nullptr, addresses[1 - to], 1, 0, &received));
      };
      if (posted_first) receive();
      check(fi_tsend(endpoints[1 - to].get(), sent.data(), sent.size(), nullptr, addresses[to], 1, nullptr));
      EXPECT_EQ(next_entry(cqs[1 - to]).flags, FI_SEND | FI_TAGGED);
      if (!posted_first) receive();
      EXPECT_EQ(next_entry(cqs[to]).op_context, &received);
      EXPECT_EQ(received, sent);
    }
  }
  check(fi_recv(receives.get(), nullptr, 0, nullptr, FI_ADDR_UNSPEC, av.get()));
  check(fi_cancel(&receives->fid, av.get()));
  EXPECT_EQ(next_entry(cqs[0]).err, FI_ECANCELED);

  const auto gate = site.open_cntr();
  fi_triggered_context trigger{FI_TRIGGER_THRESHOLD, {.threshold = {gate.get(), 1}}};
  const fi_msg triggered{.addr = FI_ADDR_UNSPEC, .context = &trigger};
  check(fi_recvmsg(receives.get(), &triggered, FI_TRIGGER));
  check(fi_cancel(&receives->fid, &trigger));
  EXPECT_EQ(next_entry(cqs[0]).op_context, &trigger);
}

TEST(Alias, HasDefaultFlagsOfItsOwn) {
  Pair pair{{.bind_flags = FI_SELECTIVE_COMPLETION}};
  const auto alias =
      make<fid_ep>([&](auto** out) { return fi_ep_alias(pair.sender.ep(), out, FI_TRANSMIT | FI_COMPLETION); });
  for (fid_ep* ep : {pair.sender.ep(), alias.get()}) check(fi_send(ep, nullptr, 0, nullptr, pair.to, ep));
  EXPECT_EQ(pair.sender.next_success().op_context, alias.get());
  EXPECT_TRUE(pair.sender.has_no_entry());
  EXPECT_EQ(fi_close(&pair.sender.ep()->fid), -FI_EBUSY);
}

class MultiReceive : public testing::Test, protected Pair {
 protected:
  MultiReceive() : Pair{{.counted = FI_RECV}} {
    const std::size_t least = 20;
    check(fi_setopt(&receiver.ep()->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &least, sizeof least));
  }

  void post(Buffer& into) const {
    const iovec whole{into.data(), into.size()};
    const fi_msg message{&whole, nullptr, 1, FI_ADDR_UNSPEC, &into};
    check(fi_recvmsg(receiver.ep(), &message, FI_MULTI_RECV));
  }
  void send(std::size_t size) const { check(fi_inject(sender.ep(), pattern(size).data(), size, to)); }
  void expect_message(const Buffer& in, std::size_t offset, std::size_t size, std::uint64_t flags = 0) {
    const Entry entry = receiver.next_success();
    EXPECT_EQ(entry.op_context, &in);
    EXPECT_EQ(entry.flags, FI_RECV | FI_MSG | flags);
    EXPECT_EQ(entry.buf, &in[offset]);
    EXPECT_EQ(Buffer(&in[offset], &in[offset] + entry.len), pattern(size));
  }

  Buffer first = Buffer(100);
  Buffer second = Buffer(100);
};

TEST_F(MultiReceive, FillsABufferUntilTooLittleIsLeft) {
  std::size_t least = 0;
  std::size_t size = sizeof least;
  check(fi_getopt(&receiver.ep()->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &least, &size));
  EXPECT_EQ(least, 20U);
  send(30);
  receiver.wait_for_counter("unexpected_messages", 1);
  post(first);
  post(second);
  for (const std::size_t length : {50, 1, 10}) send(length);
  expect_message(first, 0, 30);
  expect_message(first, 30, 50);
  expect_message(first, 80, 1, FI_MULTI_RECV);
  expect_message(second, 0, 10);
}

TEST_F(MultiReceive, AReleaseWithoutAMessageIsNotCounted) {
  post(first);
  post(second);
  send(60);
  send(60);
  expect_message(first, 0, 60);
  EXPECT_EQ(receiver.next_success().flags, FI_MULTI_RECV);
  expect_message(second, 0, 60);
  check(fi_cancel(&receiver.ep()->fid, &second));
  const Entry cancelled = receiver.next();
  EXPECT_EQ(cancelled.err, FI_ECANCELED);
  EXPECT_TRUE(cancelled.flags & FI_MULTI_RECV);
  EXPECT_EQ(fi_cntr_read(receiver.cntr(FI_RECV)), 2U);
}

Entry receive_one(Pair& pair, Buffer& received) {
  pair.receiver.receive(received, 1);
  check(fi_tinject(pair.sender.ep(), "x", 1, pair.to, 1));
  return pair.receiver.next();
}

TEST(Source, FollowsTheAddressVector) {
  Pair pair{{.caps = FI_TAGGED | FI_SOURCE}};
  Buffer received(1);
  EXPECT_EQ(receive_one(pair, received).source, FI_ADDR_NOTAVAIL);
  for (std::uint16_t port = 1; port <= 300; ++port) insert(pair.receiver.av, address("127.0.0.2", port));
  std::array handles{pair.receiver.insert(pair.sender), pair.receiver.insert(pair.sender)};
  for (fi_addr_t& handle : handles) {
    EXPECT_EQ(receive_one(pair, received).source, handle);
    check(fi_av_remove(pair.receiver.av.get(), &handle, 1, 0));
  }
  EXPECT_EQ(receive_one(pair, received).source, FI_ADDR_NOTAVAIL);
}

TEST(Source, AStrangersMessageIsDeliveredAsAnErrorWithItsAddress) {
  Pair pair{{.caps = FI_TAGGED | FI_SOURCE | FI_SOURCE_ERR}};
  Buffer received(1);
  const Entry entry = receive_one(pair, received);
  EXPECT_EQ(entry.err, FI_EADDRNOTAVAIL);
  EXPECT_EQ(entry.len, 1U);
  EXPECT_THAT(received, ElementsAre('x'));
  EXPECT_THAT(entry.text, testing::HasSubstr("address vector"));
  ASSERT_EQ(entry.err_data_size, sizeof(sockaddr_in));
  fi_addr_t handle = FI_ADDR_NOTAVAIL;
  ASSERT_EQ(fi_av_insert(pair.receiver.av.get(), entry.err_data, 1, &handle, 0, nullptr), 1);
  EXPECT_EQ(receive_one(pair, received).source, handle);
}

class Datagram : public EitherFamily {
 protected:
  static Options datagrams() {
    return {.host = GetParam(), .caps = FI_MSG | FI_SOURCE, .order = 0, .type = FI_EP_DGRAM};
  }
};
UET_FOR_EACH_FAMILY(Datagram);

TEST_P(Datagram, TheLongestMessageFillsOnePacketAndNeedsNoAnswer) {
  ip("link set lo mtu 1500");
  Pair pair{datagrams()};
  const fi_addr_t from = pair.receiver.insert(pair.sender);
  const Buffer sent = pattern(pair.sender.info->ep_attr->max_msg_size);
  Buffer received(sent.size());
  check(fi_recv(pair.receiver.ep(), received.data(), received.size(), nullptr, FI_ADDR_UNSPEC, nullptr));
  EXPECT_EQ(fi_send(pair.sender.ep(), sent.data(), sent.size() + 1, nullptr, pair.to, nullptr), -FI_EMSGSIZE);
  check(fi_send(pair.sender.ep(), sent.data(), sent.size(), nullptr, pair.to, nullptr));
  pair.sender.next_success();
  EXPECT_EQ(pair.receiver.next_success().source, from);
  EXPECT_EQ(received, sent);
  EXPECT_EQ(pair.sender.counter("tx_packets"), 1U);
  EXPECT_EQ(pair.sender.counter("tx_bytes"), address(GetParam(), 0).ip.is_v4() ? 1472U : 1452U);
  EXPECT_EQ(pair.receiver.counter("tx_packets") + pair.receiver.counter("pdcs_opened"), 0U);
}

TEST_P(Datagram, PromisesNothingThatNeedsAnAnswer) {
  const Pair pair{datagrams()};
  const fi_msg message{.addr = pair.to};
  EXPECT_EQ(fi_sendmsg(pair.sender.ep(), &message, FI_DELIVERY_COMPLETE), -FI_EBADFLAGS);
  EXPECT_EQ(fi_tinject(pair.sender.ep(), nullptr, 0, pair.to, 0), -FI_ENOSYS);
  EXPECT_EQ(fi_inject_write(pair.sender.ep(), nullptr, 0, pair.to, 0, 0), -FI_ENOSYS);
}

TEST(Delivery, OnlyRodGoesBackAfterALoss) {
  ip("link set lo mtu 1500");
  drop_every(11);
  for (const std::string mode : {"rud", "ROD"}) {
    set("FI_UET_DELIVERY", mode);
    Pair pair;
    pair.transfer(2 * kMiB);
    EXPECT_GT(pair.sender.counter("retransmits"), 0U);
    EXPECT_EQ(pair.sender.counter("rewinds") > 0, mode == "ROD");
  }
  set("FI_UET_DELIVERY", "uud");
  fi_info* none = nullptr;
  EXPECT_EQ(fi_getinfo(kApiVersion, nullptr, nullptr, 0, nullptr, &none), -FI_ENODATA);
}

TEST(Delivery, LargeSendsUseRendezvousWhileThePeerDefers) {
  set("FI_UET_UNEXPECTED_BYTES", "0");
  Pair pair;
  const Buffer sent = pattern(100 * kKiB);
  for (std::uint64_t count = 1; count <= 8; ++count) {
    pair.sender.send(pair.to, sent, 1);
    pair.sender.wait_for_counter("sends_deferred", count);
  }
  EXPECT_GT(pair.sender.counter("sends_by_rendezvous"), 0U);
  for (int i = 0; i < 8; ++i) {
    EXPECT_EQ(pair.receiver.take(sent.size(), 1), sent);
    pair.sender.next_success();
  }
}

}  // namespace
}  // namespace uet::test
