// A packet that looks nearly like the one before it gets every check that it would get alone.
#include "test/sim/fixture.hpp"

namespace uet::test {
namespace {

using wire::MessageHeader;

/// The receiver has just taken a packet from the middle of a message, and the rest is held back.
struct Interrupted : Pair {
  static constexpr std::size_t kSize = 20 * kKiB;

  Interrupted() {
    EXPECT_TRUE(transfer(kSize));
    network.set_rule([this](const sim::Packet& packet) {
      if (is_request(packet)) packets.push_back(packet);
      return sim::Treatment{.drop = is_request(packet)};
    });
    received = &receive(kSize);
    sent = &send(kSize);
    network.set_rule({});
  }

  /// Hands over the second packet, and right behind it a changed third.
  void follow_with(auto change) {
    sim::Packet changed = packets.at(2);
    change(changed);
    receiver.on_packet(sim::Packet{packets.at(1)});
    receiver.on_packet(std::move(changed));
    receiver.poll();
  }

  void expect_to_end_whole() {
    EXPECT_TRUE(ends(*sent, 1s));
    EXPECT_TRUE(ended(*received));
    EXPECT_EQ(*received, *sent);
  }

  std::vector<sim::Packet> packets;
  const Buffer* received = nullptr;
  const Buffer* sent = nullptr;
};

void spoil_payload(sim::Packet& packet) { packet.bytes.back() ^= std::byte{1}; }

TEST(HeaderPrediction, TakesTheNextPartOfTheMessage) {
  Interrupted pair;
  const std::uint64_t before = pair.receiver.counters().rx_placed_bytes;
  pair.follow_with([](sim::Packet& /*packet*/) {});
  const std::size_t payload = pair.packets.at(1).size() - wire::Request::kSize - MessageHeader::kSize;
  EXPECT_EQ(pair.receiver.counters().rx_placed_bytes - before, 2 * payload);
  pair.expect_to_end_whole();
}

TEST(HeaderPrediction, RefusesAnotherSource) {
  Interrupted pair;
  pair.follow_with([](sim::Packet& packet) {
    packet.source.ip = net::Ip::v4({10, 9, 9, 9});
    spoil_payload(packet);
  });
  EXPECT_EQ(pair.receiver.counters().rx_stray, 1U);
  pair.expect_to_end_whole();
}

TEST(HeaderPrediction, RefusesAnOffsetAtOrPastTheEnd) {
  for (const std::uint32_t beyond : {0U, 1U, 1U << 31U}) {
    Interrupted pair;
    pair.follow_with([&](sim::Packet& packet) {
      const MutableBytes header = std::span{packet.bytes}.subspan(wire::Request::kSize);
      const std::size_t payload = header.size() - MessageHeader::kSize;
      ses::rewrite_offset(header, Interrupted::kSize - payload + beyond);
    });
    EXPECT_EQ(pair.receiver.counters().rx_malformed, 1U);
    pair.expect_to_end_whole();
  }
}

TEST(HeaderPrediction, RefusesAPacketThatIsCutShort) {
  Interrupted pair;
  pair.follow_with([](sim::Packet& packet) { packet.bytes.pop_back(); });
  EXPECT_EQ(pair.receiver.counters().rx_malformed, 1U);
  pair.expect_to_end_whole();
}

TEST(HeaderPrediction, AnswersATrimmedPacketAndPlacesNothingOfIt) {
  Interrupted pair;
  pair.follow_with([](sim::Packet& packet) {
    packet.trim = net::Trim::kInFabric;
    spoil_payload(packet);
  });
  EXPECT_EQ(pair.receiver.counters().trims_received, 1U);
  pair.expect_to_end_whole();
}

TEST(HeaderPrediction, TakesACopyOnlyOnce) {
  Interrupted pair;
  pair.follow_with([&](sim::Packet& packet) {
    packet = pair.packets.at(1);
    spoil_payload(packet);
  });
  EXPECT_EQ(pair.receiver.counters().rx_duplicates, 1U);
  pair.expect_to_end_whole();
}

TEST(HeaderPrediction, EndsWithItsFlow) {
  Interrupted pair;
  pair.follow_with([](sim::Packet& /*packet*/) {});
  pair.sender.crash();
  ASSERT_TRUE(pair.ends(*pair.received, 3min, ses::Status::kPeerTimeout));
  pair.receiver.on_packet(sim::Packet{pair.packets.at(3)});
  pair.receiver.poll();
  EXPECT_EQ(pair.receiver.counters().rx_stray, 1U);
}

}  // namespace
}  // namespace uet::test
