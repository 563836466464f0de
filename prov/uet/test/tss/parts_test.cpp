// Keys, one session, the replay window, and what a layer does to bursts.
#include <boost/algorithm/hex.hpp>
#include <set>

#include "test/tss/cluster.hpp"
#include "tss/guard.hpp"
#include "tss/session_table.hpp"

namespace uet::test {
namespace {

constexpr std::string_view kCountingKey = "000102030405060708090a0b0c0d0e0f101112131415161718191A1B1C1D1E1F";

TEST(KeyText, MayHaveCommentsSpacesAndAnotherSystemsLineEnds) {
  const std::string key{kCountingKey};
  EXPECT_EQ(tss::parse_keys(key), tss::Keys{counting_key(0)});
  EXPECT_EQ(tss::parse_keys("\xEF\xBB\xBF# ours\r\n\r\n  " + key + " # old\r\n\t" + key + "\r\n").size(), 2U);
}

TEST(KeyText, ThatIsWrongIsRefusedWithoutBeingQuoted) {
  const std::string key{kCountingKey};
  const std::string line = key + "\n";
  const std::vector<std::string> texts{std::string{},      "# " + key,           key.substr(1),
                                       key + "0",          key.substr(1) + "g",  key + key,
                                       line + line + line, std::string(64, '0'), line + '\0'};
  for (const std::string& text : texts) {
    EXPECT_THAT([&] { tss::parse_keys(text); },
                testing::ThrowsMessage<std::invalid_argument>(testing::Not(testing::HasSubstr("0a0b"))));
  }
}

/// The answers come from a separate implementation of the recipe in uet-security(7).
TEST(Session, SealsAsTheManualSays) {
  Counters counters;
  const tss::Session::End opener{wire::SessionId{8}, {1, 2}, 100};
  const tss::Session::End answerer{wire::SessionId{9}, {3, 4}, 100};
  tss::Session session{{counting_key(0), {}, true, opener, answerer, {}}, counters, {}};
  std::string plain = "sixteen bytes!!!";
  const std::array<iovec, 2> pieces{{{plain.data(), 5}, {&plain[5], 11}}};
  std::string packet(48, 0);
  session.seal(pieces, std::as_writable_bytes(std::span{packet}), Time{2s});
  EXPECT_EQ(counting_key(0).id(), 0x7b266aU);
  EXPECT_EQ(boost::algorithm::hex(packet),
            "0C7B266A000000090002000000000000511B3B59587A5EE4546C7E7A73708F313BAE253E03AB8E2B10196DA728BA71DA");
}

TEST(ReplayWindow, AgreesWithASetOfAllCounters) {
  std::mt19937_64 random{1};
  tss::ReplayWindow window;
  std::set<std::uint64_t> seen;
  std::size_t refused = 0;
  for (int i = 0; i < 200'000; ++i) {
    const std::uint64_t end = seen.empty() ? 0 : *seen.rbegin() + 1;
    const std::uint64_t reach = random() % 64 == 0 ? 40'000 : 200;
    const std::uint64_t edge = random() % 4 == 0 ? std::min(end, tss::ReplayWindow::kSize) : 0;
    const std::uint64_t counter = std::max(end - edge + random() % reach, reach * 7 / 8) - reach * 7 / 8;
    const bool is_new = !seen.contains(counter) && counter + tss::ReplayWindow::kSize >= end;
    ASSERT_EQ(window.is_new(counter), is_new) << counter << " before " << end;
    refused += !is_new;
    if (!is_new) continue;
    window.add(counter);
    seen.insert(counter);
  }
  EXPECT_GT(refused, 1000U);
}

TEST(SessionTable, KeepsOnlySoManySessionsThatNobodyUses) {
  Counters counters;
  tss::SessionTable table{counters};
  const tss::Key key = counting_key(0);
  for (std::uint32_t id = 1; id <= tss::SessionTable::kMostUnconfirmed + 100; ++id) {
    table.add({key, {}, id == 1, {wire::SessionId{id}}, {.salt = {id, 0}}, {}}, {});
  }
  EXPECT_EQ(counters.tss_sessions, tss::SessionTable::kMostUnconfirmed + 1);
  EXPECT_NE(table.find(wire::SessionId{1}), nullptr);
  EXPECT_EQ(table.find_answered({2, 0}), nullptr);
}

/// An endpoint with a guard and no core.
struct BareEndpoint final : net::PacketSink {
  BareEndpoint(const tss::Settings& settings, std::uint16_t port) : guard{settings, port, *this, now, counters, {}} {}

  void send(const net::Burst& burst) noexcept override {
    EXPECT_LE(burst.size, net::kMaxBurstBytes);
    std::vector<Buffer>& packets = bursts.emplace_back();
    net::for_each_packet(burst, [&](std::span<const iovec> pieces) {
      tss::gather(pieces, packets.emplace_back(pieces.front().iov_len).data());
    });
  }
  std::size_t max_packet_size(const net::Address& /*destination*/) noexcept override { return 1472; }
  net::Refusals refusals(const net::Address& /*destination*/) noexcept override { return {}; }
  unsigned entropy_count() const noexcept override { return 4; }
  bool sprays_each_packet() const noexcept override { return false; }

  /// Returns what gets through.
  Buffer pass_to(BareEndpoint& peer) {
    Buffer passed;
    for (const std::vector<Buffer>& burst : std::exchange(bursts, {})) {
      for (const Buffer& bytes : burst) {
        peer.guard.receive({.bytes = bytes}, [&](const net::Packet& packet) {
          passed.insert(passed.end(), packet.bytes.begin(), packet.bytes.end());
        });
      }
    }
    return passed;
  }

  Time now{1h};
  Counters counters;
  std::vector<std::vector<Buffer>> bursts;
  tss::Guard guard;
};

TEST(Layer, KeepsABurstWholeUnlessItOutgrowsTheLimit) {
  for (const tss::Settings& settings : {keyed(1).security, tss::Settings{.crc = true}}) {
    for (const std::size_t size : {20'500U, 65'500U}) {
      BareEndpoint sender{settings, 1};
      BareEndpoint receiver{settings, 2};
      const std::size_t packet_size = sender.guard.sink().max_packet_size({});
      EXPECT_EQ(packet_size, 1472 - settings.overhead());
      Buffer bytes = pattern(size);
      std::vector<iovec> pieces;
      for (std::size_t at = 0; at < size; at += packet_size / 2) {
        pieces.push_back({&bytes[at], std::min(packet_size / 2, size - at)});
      }
      sender.guard.sink().send({.destination{.port = 2}, .packet_size = packet_size, .size = size, .pieces = pieces});
      if (settings.keys) {
        sender.pass_to(receiver);
        receiver.pass_to(sender);
      }
      EXPECT_EQ(sender.bursts.size(), size < 60'000 ? 1U : 2U);
      EXPECT_EQ(sender.bursts.at(0).at(0).size(), 1472U);
      EXPECT_EQ(sender.pass_to(receiver), bytes);
    }
  }
}

}  // namespace
}  // namespace uet::test
