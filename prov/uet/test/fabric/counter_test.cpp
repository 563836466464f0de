// Counters, the operations that they trigger, and the sets that they join.
#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

using testing::ElementsAre;

constexpr std::uint64_t kAllEvents = FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;

void await(fid_cntr* cntr, std::uint64_t value) {
  check(fi_cntr_wait(cntr, value, kHangMilliseconds));
  EXPECT_EQ(fi_cntr_read(cntr), value);
}

class Counted : public testing::Test, protected Window {
 protected:
  explicit Counted(bool binds_cq = true)
      : Window{8,
               {.caps = kAllTransfers | FI_RMA_EVENT | FI_TRIGGER,
                .bind_flags = FI_SELECTIVE_COMPLETION,
                .counted = kAllEvents,
                .binds_cq = binds_cq}} {}

  Buffer buffer = pattern(8);
};

class CountedOnly : public Counted {
 protected:
  CountedOnly() : Counted{false} {}
};

TEST_F(CountedOnly, EachEventHasItsCounterAndInjectsCount) {
  fid_ep* ep = sender.ep();
  Buffer received(8);
  Buffer results(8);
  for (int i = 0; i < 2; ++i) receiver.receive(received, 1);
  check(fi_tinject(ep, buffer.data(), 8, to, 1));
  sender.send(to, buffer, 1);
  write(buffer);
  check(fi_inject_write(ep, buffer.data(), 8, to, 0, kWindowKey));
  check(fi_inject_atomic(ep, buffer.data(), 8, to, 0, kWindowKey, FI_UINT8, FI_SUM));
  for (int i = 0; i < 3; ++i) read(results);
  check(fi_fetch_atomic(ep, buffer.data(), 8, nullptr, results.data(), nullptr, to, 0, kWindowKey, FI_UINT8, FI_SUM,
                        nullptr));

  await(sender.cntr(FI_SEND), 2);
  await(sender.cntr(FI_WRITE), 3);
  await(sender.cntr(FI_READ), 4);
  await(receiver.cntr(FI_RECV), 2);
  await(receiver.cntr(FI_REMOTE_WRITE), 3);
  await(receiver.cntr(FI_REMOTE_READ), 4);
  for (const std::uint64_t event : {FI_RECV, FI_REMOTE_READ, FI_REMOTE_WRITE}) await(sender.cntr(event), 0);
  for (const std::uint64_t event : {FI_SEND, FI_READ, FI_WRITE}) await(receiver.cntr(event), 0);
}

TEST_F(Counted, UnsignalledOperationsAndPeeksLeaveOneTraceEach) {
  write(buffer);
  await(sender.cntr(FI_WRITE), 1);
  EXPECT_TRUE(sender.has_no_entry());
  sender.receive(buffer, 1, 0, FI_ADDR_UNSPEC, FI_PEEK);
  EXPECT_EQ(sender.next().err, FI_ENOMSG);
  EXPECT_EQ(fi_cntr_readerr(sender.cntr(FI_RECV)), 0U);
}

TEST_F(Counted, AnErrorCountsApartAndEndsOneWaitEvenIfItCameFirst) {
  fid_cntr* writes = sender.cntr(FI_WRITE);
  check(fi_inject_write(sender.ep(), buffer.data(), 8, to, 0, kWindowKey + 1));
  EXPECT_EQ(sender.next().err, FI_ENOKEY);
  EXPECT_EQ(fi_cntr_wait(writes, 1, -1), -FI_EAVAIL);
  EXPECT_EQ(fi_cntr_wait(writes, 1, 0), -FI_ETIMEDOUT);
  EXPECT_EQ(fi_cntr_wait(writes, 1, 1), -FI_ETIMEDOUT);
  EXPECT_EQ(fi_cntr_read(writes), 0U);
  EXPECT_EQ(fi_cntr_readerr(writes), 1U);
  EXPECT_EQ(fi_cntr_read(receiver.cntr(FI_REMOTE_WRITE)), 0U);
}

TEST_F(Counted, TheApplicationChangesBothValues) {
  const auto cntr = sender.open_cntr();
  check(fi_cntr_set(cntr.get(), 5));
  check(fi_cntr_add(cntr.get(), 2));
  check(fi_cntr_seterr(cntr.get(), 1));
  check(fi_cntr_adderr(cntr.get(), 2));
  EXPECT_EQ(fi_cntr_read(cntr.get()), 7U);
  EXPECT_EQ(fi_cntr_readerr(cntr.get()), 3U);
  EXPECT_EQ(fi_close(&sender.cntr(FI_SEND)->fid), -FI_EBUSY);
}

TEST_F(Counted, ARegionsCounterCountsWhatModifiesIt) {
  const auto cntr = receiver.open_cntr();
  const auto watched = receiver.open_region(memory, 1, FI_REMOTE_READ | FI_REMOTE_WRITE, FI_RMA_EVENT);
  check(fi_mr_bind(watched.get(), &cntr->fid, FI_REMOTE_WRITE));
  check(fi_mr_bind(watched.get(), &receiver.ep()->fid, 0));
  check(fi_mr_enable(watched.get()));
  Buffer results(8);
  write(buffer, 0, 0, 1);
  write(buffer);
  read(results, 0, 0, 1);
  for (const fi_op op : {FI_ATOMIC_READ, FI_SUM}) {
    check(fi_fetch_atomic(sender.ep(), buffer.data(), 8, nullptr, results.data(), nullptr, to, 0, 1, FI_UINT8, op,
                          nullptr));
  }
  await(sender.cntr(FI_READ), 3);
  await(cntr.get(), 2);
  EXPECT_EQ(fi_close(&cntr->fid), -FI_EBUSY);
}

TEST_F(Counted, TheDescriptorWakesForACountAndMissesNone) {
  fid_t object = &receiver.cntr(FI_REMOTE_WRITE)->fid;
  int fd = -1;
  check(fi_control(object, FI_GETWAIT, &fd));
  ASSERT_EQ(fi_trywait(receiver.fabric.get(), &object, 1), 0);
  EXPECT_FALSE(is_readable(fd));
  write(buffer);
  EXPECT_TRUE(is_readable(fd, kHangMilliseconds));
  EXPECT_EQ(fi_trywait(receiver.fabric.get(), &object, 1), -FI_EAGAIN);
  EXPECT_EQ(fi_trywait(receiver.fabric.get(), &object, 1), 0);
  EXPECT_FALSE(is_readable(fd));
}

class Triggered : public Counted {
 protected:
  fi_triggered_context* at(std::size_t threshold, fid_cntr* cntr = nullptr) {
    return &contexts.emplace_back(
        fi_triggered_context{FI_TRIGGER_THRESHOLD, {.threshold = {cntr ? cntr : gate.get(), threshold}}});
  }

  /// Sends the byte from a buffer that dies at once.
  ssize_t send(std::uint8_t byte, fi_triggered_context* context) {
    const iovec local{&byte, 1};
    const fi_msg_tagged message{&local, nullptr, 1, to, 1, 0, context};
    return fi_tsendmsg(sender.ep(), &message, FI_TRIGGER | FI_INJECT);
  }

  int queue(fi_deferred_work& work, int command = FI_QUEUE_WORK) {
    return fi_control(&sender.domain->fid, command, &work);
  }

  std::deque<fi_triggered_context> contexts;
  Owned<fid_cntr> gate = sender.open_cntr();
};

TEST_F(Triggered, OperationsStartByThresholdAndThenAsPosted) {
  check(send(3, at(3)));
  check(send(1, at(2)));
  check(send(2, at(2)));
  check(send(0, at(0)));
  check(send(4, at(9)));
  check(fi_cntr_add(gate.get(), 1));
  await(sender.cntr(FI_SEND), 1);
  EXPECT_EQ(fi_close(&gate->fid), -FI_EBUSY);
  check(fi_cntr_set(gate.get(), 8));
  await(sender.cntr(FI_SEND), 4);
  check(fi_cntr_adderr(gate.get(), 1));
  for (std::uint8_t i = 0; i < 5; ++i) EXPECT_THAT(receiver.take(1, 1), ElementsAre(i));
}

TEST_F(Triggered, AChainRunsWhileItsOwnerMakesNoCall) {
  const std::uint8_t one = 1;
  const iovec local{buffer.data(), 8};
  const fi_rma_iov remote{0, 8, kWindowKey};
  const fi_msg_rma write_message{&local, nullptr, 1, to, &remote, 1, at(1, sender.cntr(FI_RECV))};
  const fi_ioc operand{const_cast<std::uint8_t*>(&one), 1};
  const fi_rma_ioc element{0, 1, kWindowKey};
  const fi_msg_atomic add{&operand, nullptr, 1, to, &element, 1, FI_UINT8, FI_SUM, at(1, sender.cntr(FI_WRITE))};
  const fi_msg_tagged receive{&local, nullptr, 1, FI_ADDR_UNSPEC, 2, 0, at(1)};
  check(send(7, at(2, sender.cntr(FI_WRITE))));
  check(fi_atomicmsg(sender.ep(), &add, FI_TRIGGER));
  check(fi_writemsg(sender.ep(), &write_message, FI_TRIGGER));
  check(fi_trecvmsg(sender.ep(), &receive, FI_TRIGGER));
  check(fi_cntr_add(gate.get(), 1));

  receiver.send(receiver.insert(sender), Buffer(8, 40), 2, FI_INJECT);
  EXPECT_THAT(receiver.take(1, 1), ElementsAre(7));
  EXPECT_THAT(memory, ElementsAre(41, 40, 40, 40, 40, 40, 40, 40));
}

TEST_F(Triggered, AnOperationStartsWhileItsOwnerOnlySends) {
  check(send(7, at(1, sender.cntr(FI_RECV))));
  check(fi_trecv(sender.ep(), buffer.data(), 8, nullptr, FI_ADDR_UNSPEC, 2, 0, nullptr));
  const auto write_on_until = [&](auto done) {
    wait_until([&] {
      EXPECT_THAT(fi_inject_write(sender.ep(), buffer.data(), 0, to, 0, kWindowKey), testing::AnyOf(0, -FI_EAGAIN));
      return done();
    });
  };
  int writes = 0;
  write_on_until([&] { return ++writes > 10'000; });
  receiver.send(receiver.insert(sender), Buffer(8), 2, FI_INJECT);
  write_on_until([&] { return receiver.counter("unexpected_messages") > 0; });
  EXPECT_THAT(receiver.take(1, 1), ElementsAre(7));
}

TEST_F(Triggered, MoreThanTheQueueHoldsAllStartInOrder) {
  const std::size_t count = 3 * sender.info->tx_attr->size;
  const iovec local{buffer.data(), 8};
  const fi_rma_iov remote{0, 8, kWindowKey};
  for (std::size_t i = 0; i < count; ++i) {
    const fi_msg_rma message{&local, nullptr, 1, to, &remote, 1, at(1), i};
    check(fi_writemsg(sender.ep(), &message, FI_TRIGGER | FI_REMOTE_CQ_DATA));
  }
  check(fi_cntr_add(gate.get(), 1));
  for (std::size_t i = 0; i < count; ++i) ASSERT_EQ(receiver.next_success().data, i);
  await(sender.cntr(FI_WRITE), count);
}

TEST_F(Triggered, CancelAndCloseWithdrawWhatWaits) {
  check(send(1, at(1)));
  check(fi_cancel(&sender.ep()->fid, &contexts.back()));
  const Entry entry = sender.next();
  EXPECT_EQ(entry.err, FI_ECANCELED);
  EXPECT_EQ(entry.op_context, &contexts.back());
  check(send(2, at(1)));
  sender.endpoint.reset();
  check(fi_cntr_add(gate.get(), 1));
  EXPECT_EQ(receiver.counter("rx_packets"), 0U);
}

TEST_F(Triggered, WhatAnAliasPostsBelongsToItsEndpoint) {
  auto alias =
      make<fid_ep>([&](auto** out) { return fi_ep_alias(sender.ep(), out, FI_TRANSMIT | FI_TRIGGER | FI_COMPLETION); });
  for (const std::uint64_t tag : {1, 2}) check(fi_tsend(alias.get(), nullptr, 0, nullptr, to, tag, at(1)));
  alias.reset();
  check(fi_cancel(&sender.ep()->fid, &contexts.front()));
  EXPECT_EQ(sender.next().err, FI_ECANCELED);
  check(fi_cntr_add(gate.get(), 1));
  EXPECT_EQ(sender.next_success().op_context, &contexts.back());
}

TEST_F(Triggered, BadConditionsAreRefusedAtOnce) {
  EXPECT_EQ(send(0, nullptr), -FI_EINVAL);
  EXPECT_EQ(send(0, at(1, receiver.cntr(FI_SEND))), -FI_EDOMAIN);
  at(1)->event_type = FI_TRIGGER_XPU;
  EXPECT_EQ(send(0, &contexts.back()), -FI_ENOSYS);
}

TEST_F(Triggered, DeferredWorkOfEveryKindReportsOnlyToItsCounter) {
  const auto done = sender.open_cntr();
  const auto changed = sender.open_cntr();
  const fi_addr_t self = sender.insert(sender);
  Buffer bytes{5, 6, 0, 0, 0, 0, 0, 15};
  const auto byte = [&](std::size_t index) { return iovec{&bytes[index], 1}; };
  const std::array local{byte(0), byte(1), byte(2), byte(3), byte(4)};
  std::array elements{fi_ioc{bytes.data(), 1}, fi_ioc{&bytes[5], 1}, fi_ioc{&bytes[6], 1}, fi_ioc{&bytes[7], 1}};
  const fi_rma_iov remote{0, 1, kWindowKey};
  const fi_rma_ioc element{0, 1, kWindowKey};
  const auto atomic = [&](fi_op op) {
    return fi_msg_atomic{elements.data(), nullptr, 1, to, &element, 1, FI_UINT8, op};
  };

  fi_op_msg send_op{sender.ep(), {local.data(), nullptr, 1, self}};
  fi_op_msg receive_op{sender.ep(), {&local[2], nullptr, 1, self}};
  fi_op_tagged tagged_send{sender.ep(), {&local[1], nullptr, 1, self, 9}};
  fi_op_tagged tagged_receive{sender.ep(), {&local[3], nullptr, 1, self, 9}};
  fi_op_rma write_op{sender.ep(), {local.data(), nullptr, 1, to, &remote, 1}};
  fi_op_rma read_op{sender.ep(), {&local[4], nullptr, 1, to, &remote, 1}};
  fi_op_atomic add{sender.ep(), atomic(FI_SUM)};
  fi_op_fetch_atomic fetch{sender.ep(), atomic(FI_SUM), {&elements[1], nullptr, 1}};
  fi_op_compare_atomic swap{sender.ep(), atomic(FI_CSWAP), {&elements[2], nullptr, 1}, {&elements[3], nullptr, 1}};
  fi_op_cntr change{changed.get(), 20};
  std::vector<fi_deferred_work> chain{
      {.op_type = FI_OP_SEND, .op = {.msg = &send_op}},
      {.op_type = FI_OP_TSEND, .op = {.tagged = &tagged_send}},
      {.op_type = FI_OP_RECV, .op = {.msg = &receive_op}},
      {.op_type = FI_OP_TRECV, .op = {.tagged = &tagged_receive}},
      {.op_type = FI_OP_WRITE, .op = {.rma = &write_op}},
      {.op_type = FI_OP_READ, .op = {.rma = &read_op}},
      {.op_type = FI_OP_ATOMIC, .op = {.atomic = &add}},
      {.op_type = FI_OP_FETCH_ATOMIC, .op = {.fetch_atomic = &fetch}},
      {.op_type = FI_OP_COMPARE_ATOMIC, .op = {.compare_atomic = &swap}},
      {.op_type = FI_OP_CNTR_SET, .op = {.cntr = &change}},
      {.op_type = FI_OP_CNTR_ADD, .op = {.cntr = &change}},
  };
  for (std::size_t i = 0; i < chain.size(); ++i) {
    chain[i].threshold = std::min<std::size_t>(i + 1, 10);
    chain[i].triggering_cntr = done.get();
    chain[i].completion_cntr = chain[i].op_type < FI_OP_CNTR_SET ? done.get() : nullptr;
    check(queue(chain[i]));
  }
  check(fi_cntr_add(done.get(), 1));
  await(changed.get(), 40);
  EXPECT_THAT(bytes, ElementsAre(5, 6, 5, 6, 5, 10, 15, 15));
  EXPECT_EQ(memory[0], 5);
  EXPECT_TRUE(sender.has_no_entry());
  for (const auto& [event, cntr] : sender.cntrs) await(cntr.get(), 0);
}

TEST_F(Triggered, DeferredWorkCanBeCancelledFlushedOrLeftOpen) {
  const auto done = sender.open_cntr();
  fi_op_msg send_op{sender.ep(), {.addr = to, .context = done.get()}, FI_COMPLETION};
  fi_op_msg receive_op{sender.ep(), {.addr = FI_ADDR_UNSPEC}};
  fi_deferred_work work{.threshold = 1,
                        .triggering_cntr = gate.get(),
                        .completion_cntr = done.get(),
                        .op_type = FI_OP_SEND,
                        .op = {.msg = &send_op}};
  check(queue(work));
  EXPECT_EQ(queue(work, FI_CANCEL_WORK), 0);
  EXPECT_EQ(queue(work, FI_CANCEL_WORK), -FI_ENOENT);
  check(queue(work));
  check(fi_control(&sender.domain->fid, FI_FLUSH_WORK, nullptr));
  check(fi_cntr_add(gate.get(), 1));
  await(done.get(), 0);

  check(queue(work));
  EXPECT_EQ(sender.next_success().op_context, done.get());
  await(done.get(), 1);
  await(sender.cntr(FI_SEND), 1);

  work.op_type = FI_OP_RECV;
  work.op.msg = &receive_op;
  check(queue(work));
  EXPECT_EQ(fi_close(&done->fid), -FI_EBUSY);
  sender.endpoint.reset();
}

TEST(WaitSet, WakesForAnyOfItsMembers) {
  const Site site;
  fi_wait_attr attr{.wait_obj = FI_WAIT_FD};
  const auto set = make<fid_wait>([&](auto** out) { return fi_wait_open(site.fabric.get(), &attr, out); });
  const auto cq = site.open_cq({.format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_SET, .wait_set = set.get()});
  const auto cntr = site.open_cntr({.wait_obj = FI_WAIT_SET, .wait_set = set.get()});
  const auto eq = site.open_eq({.wait_obj = FI_WAIT_SET, .wait_set = set.get()});
  const auto av = site.open_av();
  const auto endpoint = site.open_endpoint(av, cq);
  fid_t object = &set->fid;
  int fd = -1;
  check(fi_control(object, FI_GETWAIT, &fd));
  EXPECT_EQ(fi_close(object), -FI_EBUSY);

  const Node peer;
  check(fi_recv(endpoint.get(), nullptr, 0, nullptr, FI_ADDR_UNSPEC, nullptr));
  EXPECT_EQ(fi_wait(set.get(), 1), -FI_ETIMEDOUT);
  check(fi_inject(peer.ep(), nullptr, 0, insert(peer.av, name_of(endpoint))));
  EXPECT_EQ(fi_wait(set.get(), kHangMilliseconds), 0);
  EXPECT_EQ(fi_trywait(site.fabric.get(), &object, 1), -FI_EAGAIN);
  next_entry(cq);

  EXPECT_EQ(fi_trywait(site.fabric.get(), &object, 1), 0);
  EXPECT_FALSE(is_readable(fd));
  check(fi_cntr_add(cntr.get(), 1));
  EXPECT_TRUE(is_readable(fd));
  EXPECT_EQ(fi_wait(set.get(), 0), 0);
  EXPECT_EQ(fi_wait(set.get(), 0), -FI_ETIMEDOUT);
  check(fi_eq_write(eq.get(), FI_NOTIFY, &fd, sizeof fd, 0));
  EXPECT_EQ(fi_wait(set.get(), 0), 0);
}

TEST(PollSet, NamesTheMembersThatHaveNews) {
  Pair pair{{.counted = FI_RECV}};
  Node& node = pair.receiver;
  fi_poll_attr attr{};
  const auto set = make<fid_poll>([&](auto** out) { return fi_poll_open(node.domain.get(), &attr, out); });
  for (fid_t member : {&node.cq->fid, &node.cntr(FI_RECV)->fid}) {
    member->context = member;
    check(fi_poll_add(set.get(), member, 0));
  }
  EXPECT_EQ(fi_poll_add(set.get(), &node.av->fid, 0), -FI_EINVAL);
  const auto poll = [&] {
    std::vector<void*> contexts(4);
    contexts.resize(fi_poll(set.get(), contexts.data(), 4));
    return contexts;
  };
  EXPECT_THAT(poll(), ElementsAre());
  Buffer buffer;
  node.receive(buffer, 1);
  pair.sender.send(pair.to, buffer, 1);
  await(node.cntr(FI_RECV), 1);
  EXPECT_THAT(poll(), ElementsAre(node.cq.get(), node.cntr(FI_RECV)));
  EXPECT_THAT(poll(), ElementsAre(node.cq.get()));
  check(fi_poll_del(set.get(), &node.cq->fid, 0));
  EXPECT_THAT(poll(), ElementsAre());
}

}  // namespace
}  // namespace uet::test
