// What an address that may be forged can make an endpoint send and keep, and what happens when PDC ids run out.
#include "test/sim/fixture.hpp"

namespace uet::test {
namespace {

using ses::Access;
using ses::Completes;

struct Stranger : testing::Test, RegionPair {
  Stranger() {
    receiver.forget_peers();
    expose({.readable = true, .writable = true, .idempotent = true});
  }

  /// The packets that `act` makes the sender send first. None of them arrives, and the sender then starts afresh.
  std::vector<sim::Packet> record(const std::function<void()>& act) {
    std::vector<sim::Packet> packets;
    network.set_rule([&](const sim::Packet& packet) {
      packets.push_back(packet);
      return sim::Treatment{.drop = true};
    });
    act();
    network.run_for(100us);
    sender.restart();
    network.set_rule({});
    return packets;
  }

  void forge(sim::Packet packet, unsigned victim) {
    packet.source.ip =
        net::Ip::v4({10, 9, static_cast<std::uint8_t>(128 + victim / 256), static_cast<std::uint8_t>(victim)});
    network.send(std::move(packet));
  }
};

TEST_F(Stranger, NeverGetsMoreThanThreeTimesWhatCameInItsName) {
  const std::vector<std::function<void()>> acts{
      [&] { access(Access::kRead, 1 * kMiB); },
      [&] { access(Access::kRead, 1000); },
      [&] { access(Access::kRead, 1000, {.idempotent = true}); },
      [&] { send(0, 1, Completes::kWhenMatched); },
      [&] { send(10, 2); },
  };
  unsigned victim = 0;
  for (const auto& act : acts) {
    const std::vector<sim::Packet> packets = record(act);
    std::size_t to_us = 0;
    std::size_t to_victim = 0;
    network.set_rule([&](const sim::Packet& packet) {
      (packet.destination == receiver.address() ? to_us : to_victim) += packet.size() + net::kIpv4AndUdpSize;
      return sim::Treatment{};
    });
    for (const sim::Packet& packet : packets) forge(packet, ++victim);
    network.run_for(1ms);
    receive(10, 1);
    ASSERT_TRUE(network.run_until_idle(3min));
    EXPECT_GT(to_victim, 0U);
    EXPECT_LE(to_victim, 3 * to_us);
    network.set_rule({});
  }
  EXPECT_GT(receiver.counters().tx_withheld, 0U);
  EXPECT_EQ(receiver.counters().remote_accesses, 0U);
}

TEST_F(Stranger, IsServedInFullOnceItHasEchoed) {
  const Buffer& read = access(Access::kRead, 1 * kMiB);
  EXPECT_TRUE(ends(read, 2ms));
  EXPECT_EQ(read, memory);
  expect_idle_without_state();
  EXPECT_TRUE(ends(access(Access::kRead, 1000, {.idempotent = true}), 20us));
  EXPECT_EQ(receiver.counters().challenges_sent, 1U);
}

TEST_F(Stranger, HasItsIdempotentReadServedAfterAChallenge) {
  EXPECT_TRUE(ends(access(Access::kRead, 1000, {.idempotent = true}), 100ms));
  EXPECT_EQ(receiver.counters().challenges_sent, 1U);
}

TEST_F(Stranger, HasItsFirstMessageTakenWithoutARoundTrip) {
  const Buffer& received = receive(10);
  send(10);
  EXPECT_TRUE(ends(received, network.options().delay));
}

TEST_F(Stranger, CannotPassWithAnotherAddressesToken) {
  std::optional<sim::Packet> echo;
  const std::vector<sim::Packet> request = record([&] { access(Access::kRead, 1 * kMiB); });
  network.set_rule([&](const sim::Packet& packet) {
    if (is_control(packet, wire::ControlType::kEcho) && !echo) echo = packet;
    return sim::Treatment{};
  });
  ASSERT_TRUE(transfer(10));
  ASSERT_TRUE(echo);
  forge(*echo, 1);
  forge(request.front(), 1);
  network.run_for(1s);
  EXPECT_EQ(receiver.counters().rx_stray, 1U);
  EXPECT_EQ(receiver.counters().remote_accesses, 0U);
}

TEST_F(Stranger, AFloodOfOpeningsTakesBoundedStateAndShutsNobodyOut) {
  const sim::Packet opening = record([&] { access(Access::kRead, 8); }).front();
  for (unsigned victim = 0; victim < 3 * core::Introductions::kMostStrangers; ++victim) forge(opening, victim);
  network.run_for(1ms);
  EXPECT_EQ(receiver.counters().active_peers, core::Introductions::kMostStrangers);
  EXPECT_EQ(receiver.counters().open_pdcs, core::Introductions::kMostStrangers);
  EXPECT_TRUE(transfer(100 * kKiB, 10ms));
  expect_idle_without_state();
}

TEST_F(Stranger, OpensFewPdcs) {
  sim::Packet opening = record([&] { send(10); }).front();
  for (int pdc = 1; pdc < 200; ++pdc) {
    opening.bytes[9] = static_cast<std::byte>(pdc);
    forge(opening, 1);
  }
  network.run_for(1ms);
  EXPECT_EQ(receiver.counters().open_pdcs, 4U);

  // Each of these ends the flow before it, by counting its messages as taken.
  for (int flow = 1; flow < 200; ++flow) {
    opening.bytes[9] = opening.bytes[opening.bytes.size() - 6] = static_cast<std::byte>(flow);
    forge(opening, 2);
  }
  network.run_for(1ms);
  EXPECT_EQ(receiver.counters().pdcs_opened, 8U);
}

TEST_F(Stranger, MessagesThatOutliveTheirSendersStayWithinOneBudget) {
  const auto bundle_of_many = [&] {
    for (int i = 0; i < 25; ++i) ASSERT_TRUE(sender.post({.to = receiver.address(), .more = true}));
  };
  const sim::Packet many = record(bundle_of_many).front();
  const sim::Packet start_of_large = record([&] { send(3 * kMiB); }).front();
  for (unsigned victim = 0; victim < 3000; ++victim) {
    forge(victim % 100 == 0 ? start_of_large : many, victim);
    network.run_for(victim % 1000 == 999 ? 2min : 10us);
    ASSERT_LE(receiver.counters().unexpected_bytes, 8 * kMiB);
  }
  EXPECT_GT(receiver.counters().unexpected_messages, 1000U);
  EXPECT_LE(receiver.counters().unexpected_messages, 16 * kKiB);
  EXPECT_TRUE(transfer(100 * kKiB, 10ms));
}

TEST(Acquaintances, AnAddressWithAnothersHashIsNotOne) {
  const auto address_of = [](std::uint64_t high, std::uint64_t low) {
    return net::Address{{std::bit_cast<std::array<std::uint8_t, 16>>(std::array{high, low})}, 1};
  };
  const net::Address met = address_of(1, 0);
  const net::Address twin = address_of(2, hash_words(1) ^ hash_words(2));
  ASSERT_EQ(met.hash(), twin.hash());
  core::Acquaintances acquaintances;
  acquaintances.add(met);
  EXPECT_TRUE(acquaintances.contains(met));
  EXPECT_FALSE(acquaintances.contains(twin));
}

TEST(Padding, IsZeros) {
  Pair pair;
  ASSERT_TRUE(pair.transfer(10 * kKiB));
  std::size_t padding = 0;
  pair.network.set_rule([&](const sim::Packet& packet) {
    if (!is_request(packet)) return sim::Treatment{};
    const auto header = header_of<wire::Request>(packet);
    const Bytes payload = ses::Request::parse(header[wire::Request::kNextHeader], header.rest()).value().first.payload;
    const Bytes rest{payload.data() + payload.size(), packet.bytes.data() + packet.bytes.size()};
    padding += rest.size();
    EXPECT_EQ(std::ranges::count(rest, std::byte{0}), std::ssize(rest));
    return sim::Treatment{};
  });
  for (std::size_t size = 5000; size < 20'000; size += 333) pair.send(size);
  EXPECT_TRUE(pair.ends(pair.buffers.back(), 1s));
  EXPECT_GT(padding, 0U);
}

TEST(PdcIds, PeersBeyondThemWaitTheirTurn) {
  constexpr std::uint16_t kIds = 12;
  RegionPair pair{{}, {.pdc_ids = kIds, .idle_timeout = 1ms}};
  std::vector<sim::Host*> clients(40);
  for (sim::Host*& client : clients) {
    client = &pair.network.add_host({.idle_timeout = 1ms});
    // Each needs all four of the server's lanes.
    for (const std::size_t size : {8 * std::size_t{1}, 50 * kKiB}) {
      Buffer& buffer = pair.buffers.emplace_back(size);
      const iovec piece{buffer.data(), size};
      ses::AccessRequest request{.to = pair.receiver.address(), .key = RegionPair::kKey, .length = size};
      request.source = {&piece, 1};
      request.address = 512 * kKiB;
      ASSERT_TRUE(client->post_access(request));
      request.access = Access::kRead;
      request.results = std::exchange(request.source, {});
      ASSERT_TRUE(client->post_access(request));
    }
  }
  std::uint64_t most_open = 0;
  const auto all_done = [&] {
    most_open = std::max(most_open, pair.receiver.counters().open_pdcs);
    return std::ranges::all_of(clients, [](const sim::Host* client) { return client->completions().size() == 4; });
  };
  ASSERT_TRUE(pair.network.run_until(all_done, 5s));
  EXPECT_LE(most_open, kIds);
  EXPECT_GT(pair.receiver.counters().nacks_sent, 0U);
  for (const sim::Host* client : clients) {
    for (const ses::Completion& completion : client->completions()) EXPECT_EQ(completion.status, ses::Status::kOk);
  }
  pair.expect_idle_without_state();
}

}  // namespace
}  // namespace uet::test
