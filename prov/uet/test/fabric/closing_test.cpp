// Closing something in mid-transfer. Its buffers are then overwritten, so that any later use of them shows.
#include <cstring>

#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

constexpr std::size_t kLongTransfer = 4 * kMiB;
constexpr std::uint8_t kAfterClose = 0xee;

/// Drops the packets to that endpoint, after the first `spared`, until `resume`. A long transfer from it gets under
/// way, and then waits for ACKs.
void stall(const Owned<fid_ep>& endpoint, unsigned spared = 0) {
  const std::string port = std::to_string(name_of(endpoint).port);
  run("nft 'add table inet stall; add chain inet stall in { type filter hook input priority 0; };"
      " add rule inet stall in udp dport " +
      port + " numgen inc mod 1000000000 >= " + std::to_string(spared) + " drop'");
}

void resume() { run("nft delete table inet stall"); }

/// The closing side has a scalable endpoint, with a transmit context that is closed and one that stays.
class ClosedTransmitContext : public testing::Test {
 protected:
  ClosedTransmitContext() {
    check(fi_scalable_ep_bind(endpoint.get(), &av->fid, 0));
    for (const int index : {0, 1}) {
      contexts[index] =
          make<fid_ep>([&](auto** out) { return fi_tx_context(endpoint.get(), index, nullptr, out, nullptr); });
      check(fi_ep_bind(contexts[index].get(), &cq->fid, FI_TRANSMIT));
      check(fi_enable(contexts[index].get()));
    }
    send_and_deliver();
  }

  fid_ep* closing() const { return contexts[0].get(); }

  void send(const Buffer& buffer, std::uint64_t flags) const {
    const iovec whole{const_cast<std::uint8_t*>(buffer.data()), buffer.size()};
    const fi_msg_tagged message{&whole, nullptr, 1, to, 1};
    check(fi_tsendmsg(closing(), &message, flags));
  }

  void close(Buffer& buffer) {
    contexts[0].reset();
    std::ranges::fill(buffer, kAfterClose);
  }

  /// Through the context that stays, after all that the other has posted.
  void send_and_deliver() {
    const fi_msg_tagged message{.addr = to, .tag = 2, .context = this};
    check(fi_tsendmsg(contexts[1].get(), &message, FI_FENCE | FI_DELIVERY_COMPLETE));
    const Entry entry = next_entry(cq);
    EXPECT_EQ(entry.op_context, this);
    EXPECT_EQ(entry.err, 0) << entry.text;
  }

  Node peer{{.caps = kAllTransfers}};
  Site site{{.caps = kAllTransfers | FI_FENCE, .contexts = 2}};
  Owned<fid_av> av = site.open_av();
  Owned<fid_cq> cq = site.open_cq(kTaggedFormat);
  Owned<fid_ep> endpoint =
      make<fid_ep>([&](auto** out) { return fi_scalable_ep(site.domain.get(), site.info.get(), out, nullptr); });
  std::array<Owned<fid_ep>, 2> contexts;
  fi_addr_t to = insert(av, name_of(peer.endpoint));
};

TEST_F(ClosedTransmitContext, FailsTheReceiveOfAMessageThatWasOnItsWay) {
  Buffer sent(kLongTransfer, 1);
  Buffer received(sent.size());
  peer.receive(received, 1);
  stall(endpoint);
  send(sent, 0);
  wait_until([&] { return peer.counter("rx_placed_bytes") > 0; });
  close(sent);
  resume();
  EXPECT_EQ(peer.next().err, FI_ECONNRESET);
  EXPECT_EQ(std::memchr(received.data(), kAfterClose, received.size()), nullptr);
  send_and_deliver();
}

TEST_F(ClosedTransmitContext, FailsTheReceivesOfMessagesThatItHadKept) {
  std::array sent{Buffer(8, 1), Buffer(kLongTransfer, 1)};
  for (const Buffer& buffer : sent) send(buffer, FI_MATCH_COMPLETE);
  peer.wait_for_counter("unexpected_messages", 3);
  for (Buffer& buffer : sent) close(buffer);
  for (const Buffer& buffer : sent) {
    Buffer received(buffer.size());
    peer.receive(received, 1);
    EXPECT_EQ(peer.next().err, FI_ECONNRESET);
    EXPECT_EQ(std::memchr(received.data(), kAfterClose, received.size()), nullptr);
  }
  send_and_deliver();
}

TEST_F(ClosedTransmitContext, LetsGoOfItsReadsAndOfWritesThatWait) {
  Buffer memory(kLongTransfer, 1);
  auto region = peer.open_region(memory, 1, FI_REMOTE_READ | FI_REMOTE_WRITE, FI_UET_MR_IDEMPOTENT);
  Buffer local(memory.size());
  stall(endpoint);
  const auto post = [&](auto call, std::size_t size, std::uint64_t flags) {
    const iovec whole{local.data(), size};
    const fi_rma_iov remote{0, size, 1};
    const fi_msg_rma message{&whole, nullptr, 1, to, &remote, 1};
    check(call(closing(), &message, flags));
  };
  post(fi_readmsg, local.size(), 0);
  post(fi_readmsg, local.size(), FI_UET_IDEMPOTENT);
  post(fi_writemsg, 8, FI_FENCE);
  wait_until([&] { return peer.counter("remote_accesses") > 0; });
  close(local);
  resume();
  send_and_deliver();
  region.reset();
  EXPECT_TRUE(local == Buffer(local.size(), kAfterClose));
  EXPECT_TRUE(memory == Buffer(memory.size(), 1));
}

/// The receiver's endpoint or region closes while a message, a write or a read is partly done.
TEST(ClosedInMidTransfer, AnEndpointOrARegionIsDoneWithItsMemory) {
  set("FI_UET_LINGER", "0");
  set("FI_UET_PEER_TIMEOUT", "500ms");
  for (const std::uint64_t kind : {FI_SEND, FI_WRITE, FI_READ}) {
    Window window{kLongTransfer};
    window.receiver.insert(window.sender);
    Buffer local(kLongTransfer, 1);
    const Node& filled = kind == FI_READ ? window.sender : window.receiver;
    kind == FI_READ ? stall(window.receiver.endpoint, 1) : stall(window.sender.endpoint);
    if (kind == FI_SEND) {
      window.receiver.receive(window.memory, 1);
      window.sender.send(window.to, local, 1);
    } else {
      kind == FI_READ ? window.read(local) : window.write(local);
    }
    wait_until([&] { return filled.counter("rx_placed_bytes") > 0; });
    kind == FI_SEND ? window.receiver.endpoint.reset() : window.region.reset();
    std::ranges::fill(window.memory, kAfterClose);
    resume();
    EXPECT_NE(window.sender.next().err, 0);
    EXPECT_TRUE(window.memory == Buffer(kLongTransfer, kAfterClose));
    EXPECT_EQ(std::memchr(local.data(), kAfterClose, local.size()), nullptr);
  }
}

}  // namespace
}  // namespace uet::test
