// Real packets through the switch model.
#include <gtest/gtest.h>

#include <boost/algorithm/hex.hpp>
#include <set>

#include "sim/bridge.hpp"

namespace uet::sim {
namespace {

std::vector<std::byte> from_hex(std::string text) {
  std::erase(text, ' ');
  const std::string raw = boost::algorithm::unhex(text);
  const Bytes bytes = std::as_bytes(std::span{raw});
  return {bytes.begin(), bytes.end()};
}

/// The same UDP datagram, with 32 bytes of payload that start like an opening request, whole and cut to 16.
struct Specimen {
  const char* whole;
  const char* stale;
  const char* corrected;
  PendingChecksum checksum;
  const char* unfinished;  ///< Whole, as a kernel hands it to hardware.
};
constexpr std::array<Specimen, 2> kSpecimens{{
    {"020000000002 020000000001 0800 4502003c00014000401126ac0a0000010a000002 "
     "138812b90028c2d6 118402030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f",
     "020000000002 020000000001 0800 4542002c000140004011267c0a0000010a000002 "
     "138812b90028c2d6 118402030405060708090a0b0c0d0e0f",
     "020000000002 020000000001 0800 4542002c000140004011267c0a0000010a000002 "
     "138812b900187bb7 118402030405060708090a0b0c0d0e0f",
     {34, 6},
     "020000000002 020000000001 0800 4502003c00014000401126ac0a0000010a000002 "
     "138812b90028143c 118402030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"},
    {"020000000002 020000000001 86dd 602abcde00281140fd000000000000000000000000000001fd000000000000000000000000000002 "
     "138812b90028dcd4 118402030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f",
     "020000000002 020000000001 86dd 642abcde00181140fd000000000000000000000000000001fd000000000000000000000000000002 "
     "138812b90028dcd4 118402030405060708090a0b0c0d0e0f",
     "020000000002 020000000001 86dd 642abcde00181140fd000000000000000000000000000001fd000000000000000000000000000002 "
     "138812b9001895b5 118402030405060708090a0b0c0d0e0f",
     {54, 6},
     "020000000002 020000000001 86dd 602abcde00281140fd000000000000000000000000000001fd000000000000000000000000000002 "
     "138812b90028fa3d 118402030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"},
}};
constexpr const char* kMarked =
    "020000000002 020000000001 0800 4503003c00014000401126ab0a0000010a000002 "
    "138812b90028c2d6 118402030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";

constexpr const char* kBroadcastFromSecond = "ffffffffffff 020000000002 0806 0001";

struct BridgeOfThree {
  explicit BridgeOfThree(Bridge::Settings settings)
      : bridge{(settings.ports = {"a", "b", "c"}, settings.trim_size = 24, settings)} {
    bridge.receive(1, EthernetFrame{from_hex(kBroadcastFromSecond)}, now);
    EXPECT_EQ(bridge.take_departures().size(), 2U);
  }

  void send(const EthernetFrame& frame, int count = 1) {
    for (; count > 0; --count) bridge.receive(0, frame, now);
  }
  std::vector<std::vector<std::byte>> drain() {
    bridge.advance(now += 1s);
    std::vector<std::vector<std::byte>> frames;
    for (const auto& [port, frame] : bridge.take_departures()) {
      EXPECT_EQ(port, 1U);
      frames.emplace_back(frame.bytes().begin(), frame.bytes().end());
    }
    return frames;
  }
  std::string counters() const {
    std::ostringstream text;
    bridge.print_counters(text);
    return text.str();
  }

  Bridge bridge;
  Time now{1h};
};

Bridge::Settings trimming_settings(bool correct_udp = false) {
  return {.paths = {1'000'000}, .path = {.queue = 100, .classes = {.trimming = true}}, .correct_udp = correct_udp};
}

TEST(SwitchBridge, TrimRewritesTheIpHeaderAndCorrectsUdpOnlyIfAsked) {
  for (const Specimen& specimen : kSpecimens) {
    for (const bool correct : {false, true}) {
      BridgeOfThree three{trimming_settings(correct)};
      three.send(EthernetFrame{from_hex(specimen.whole)}, 3);
      three.send(EthernetFrame{from_hex(specimen.unfinished), specimen.checksum});
      const auto whole = from_hex(specimen.whole);
      const auto trimmed = from_hex(correct ? specimen.corrected : specimen.stale);
      EXPECT_EQ(three.drain(), (std::vector{whole, trimmed, trimmed, whole}));
      EXPECT_NE(three.counters().find("b path1 4 0 0 2 0 0 2\n"), std::string::npos) << three.counters();
    }
  }
}

TEST(SwitchBridge, MarkKeepsTheIpv4ChecksumRight) {
  BridgeOfThree three{{.paths = {1'000'000}, .path = {.ecn = EcnRange{}}}};
  three.send(EthernetFrame{from_hex(kSpecimens[0].whole)}, 3);
  EXPECT_EQ(three.drain().at(1), from_hex(kMarked));
}

TEST(SwitchBridge, DropsTcpAndFragmentsInsteadOfTrimmingThem) {
  for (const auto& [offset, value] : {std::pair{23, 6}, std::pair{20, 0x20}}) {
    std::vector<std::byte> bytes = from_hex(kSpecimens[0].whole);
    bytes[offset] = static_cast<std::byte>(value);
    BridgeOfThree three{trimming_settings()};
    three.send(EthernetFrame{bytes}, 3);
    EXPECT_EQ(three.drain(), (std::vector{bytes, bytes}));
  }
}

TEST(SwitchBridge, SourcePortPicksThePath) {
  for (const Specimen& specimen : kSpecimens) {
    BridgeOfThree three{{.paths = {1'000'000, 1'000'000}}};
    three.bridge.apply(Change::parse("cut path2"), three.now);
    std::vector<std::byte> bytes = from_hex(specimen.whole);
    std::multiset<std::size_t> outcomes;
    for (int port = 0; port < 100; ++port) {
      bytes[specimen.checksum.start + 1] = static_cast<std::byte>(port);
      three.send(EthernetFrame{bytes}, 3);
      outcomes.insert(three.drain().size());
    }
    EXPECT_EQ(outcomes.count(0) + outcomes.count(3), 100U);
    EXPECT_NEAR(static_cast<double>(outcomes.count(3)), 50, 15);
  }
}

TEST(SwitchBridge, SparedProtocolIsNeverLost) {
  BridgeOfThree three{{.paths = {1'000'000}, .path = {.loss = 0.9}, .spared_protocol = 17}};
  three.send(EthernetFrame{from_hex(kSpecimens[0].whole)}, 20);
  EXPECT_EQ(three.drain().size(), 20U);
}

TEST(SwitchBridge, PassesEveryTruncatedFrame) {
  for (const Specimen& specimen : kSpecimens) {
    const std::vector<std::byte> bytes = from_hex(specimen.whole);
    for (std::size_t size = EthernetFrame::kHeaderSize; size < bytes.size(); ++size) {
      BridgeOfThree three{trimming_settings(true)};
      three.send(EthernetFrame{Bytes{bytes}.first(size), specimen.checksum}, 5);
      EXPECT_GE(three.drain().size(), 2U) << size;
    }
  }
}

}  // namespace
}  // namespace uet::sim
