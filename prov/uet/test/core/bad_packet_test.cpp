#include "test/sim/fixture.hpp"

namespace uet::test {
namespace {

/// The packets of a short exchange that uses every kind.
std::vector<sim::Packet> record_exchange(Pair& pair) {
  std::vector<sim::Packet> packets;
  pair.network.set_rule([&](const sim::Packet& packet) {
    packets.push_back(packet);
    return sim::Treatment{.drop = packets.size() % 7 == 0};
  });
  for (const std::size_t size : {8, 3000, 0, 100, 100, 3000, 8}) pair.send(size, 1, ses::Completes::kWhenMatched);
  pair.network.run_for(10ms);
  for (int i = 0; i < 5; ++i) pair.receive(3000, 1);
  pair.network.run_for(10ms);
  pair.network.set_rule({});
  return packets;
}

TEST(BadPacket, OneThatIsCutShortIsCountedAndChangesNothing) {
  Pair pair;
  std::size_t count = 0;
  for (const sim::Packet& whole : record_exchange(pair)) {
    for (std::size_t size = 0; size < std::min<std::size_t>(whole.bytes.size(), is_request(whole) ? 56 : 16); ++size) {
      sim::Packet cut = whole;
      cut.bytes.resize(size);
      pair.network.send(std::move(cut));
      ++count;
    }
  }
  EXPECT_TRUE(pair.transfer(10 * kKiB));
  EXPECT_EQ(pair.sender.counters().rx_malformed + pair.receiver.counters().rx_malformed, count);
}

TEST(BadPacket, OneFromAnotherAddressCannotTouchAPdc) {
  Pair pair;
  for (sim::Packet forged : record_exchange(pair)) {
    if (is_syn(forged)) continue;
    forged.source.ip = net::Ip::v4({10, 9, 9, 9});
    pair.network.send(std::move(forged));
  }
  const std::uint64_t duplicates = pair.receiver.counters().rx_duplicates;
  EXPECT_TRUE(pair.transfer(10 * kKiB));
  EXPECT_GT(pair.receiver.counters().rx_stray, 0U);
  EXPECT_EQ(pair.receiver.counters().rx_duplicates, duplicates);
}

TEST(BadPacket, APsnHalfwayRoundIsOutsideEveryWindow) {
  Pair pair;
  for (const sim::Packet& packet : record_exchange(pair)) {
    if (is_syn(packet)) continue;
    for (int offset = -8; offset <= 8; ++offset) {
      sim::Packet forged = packet;
      const wire::Psn psn = header_of<wire::PdcHeader>(packet)[wire::PdcHeader::kPsn] + INT32_MAX + offset;
      boost::endian::store_big_u32(reinterpret_cast<unsigned char*>(&forged.bytes[4]), psn.value());
      pair.network.send(std::move(forged));
    }
  }
  EXPECT_TRUE(pair.transfer(10 * kKiB));
  EXPECT_GT(pair.sender.counters().rx_stray, 0U);
  EXPECT_EQ(pair.receiver.counters().rx_malformed, 0U);
}

/// UDP's checksum stops these on a real network. Any operation may fail, but none twice, and the state must go.
TEST(BadPacket, CorruptHeadersNeverCrashHangOrCompleteAnOperationTwice) {
  std::uint64_t malformed = 0;
  for (std::uint64_t seed = 1; seed <= 300; ++seed) {
    SCOPED_TRACE(seed);
    Pair pair{{.seed = seed}};
    std::vector<sim::Packet> copies;
    pair.network.set_rule([&](const sim::Packet& packet) {
      copies.push_back(packet);
      return sim::Treatment{.delay = 3us};
    });
    for (int step = 0; step < 200; ++step) {
      auto& random = pair.network.random();
      if (step % 10 == 0) pair.send(random() % 5000, 0, static_cast<ses::Completes>(random() % 3));
      if (step % 12 == 0) pair.receive(random() % 5000);
      for (sim::Packet& copy : std::exchange(copies, {})) {
        copy.bytes[random() % std::min<std::size_t>(copy.bytes.size(), 120)] ^= std::byte{1} << random() % 8;
        (copy.destination == pair.sender.address() ? pair.sender : pair.receiver).on_packet(std::move(copy));
      }
      pair.network.run_for(2us);
    }
    pair.network.set_rule({});
    pair.network.run_for(1s);
    pair.sender.begin_close();
    pair.receiver.begin_close();
    pair.expect_idle_without_state();
    for (const Buffer& buffer : pair.buffers) ASSERT_LE(pair.endings(buffer).size(), 1U);
    malformed += pair.receiver.counters().rx_malformed;
  }
  EXPECT_GT(malformed, 0U);
}

}  // namespace
}  // namespace uet::test
