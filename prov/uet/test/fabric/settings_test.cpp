#include "test/fabric/harness.hpp"
#include "util/quantity.hpp"

namespace uet::test {
namespace {

using testing::HasSubstr;

TEST(Quantity, ReadsWhatPeopleType) {
  for (const char* text : {"1572864", "1536K", "1536 kb", "1.5MiB", "1.5 m", "1572864 Bytes"}) {
    EXPECT_EQ(parse_quantity(text, kBytes), 1536 * kKiB) << text;
  }
  for (const char* text : {"90", "90s", "90 SEC", "1.5min", "90000ms", "9e7us", "0.025h"}) {
    EXPECT_EQ(parse_quantity(text, kNanoseconds), 90'000'000'000U) << text;
  }
  for (const char* text : {"25Gbit", "25 Gb/s", "25g", "25GbE", "25000 Mbps"}) {
    EXPECT_EQ(parse_quantity(text, kBitsPerSecond), 25'000'000'000U) << text;
  }
  EXPECT_EQ(parse_quantity("4M", kCount), 4 * kMiB);
}

TEST(Quantity, RefusesTheRest) {
  for (const char* text :
       {"", "MiB", "-1", "1.5", "1 s", "1 KiB KB", "0x10", "nan", "inf", "1e30", "1,5M", "100.000"}) {
    EXPECT_EQ(parse_quantity(text, kBytes), std::nullopt) << text;
  }
}

TEST(Settings, MayBeEmptyQuotedOrEndInACarriageReturn) {
  set("FI_UET_LINGER", " 5 S\r");
  set("FI_UET_MAX_WINDOW", "\"1mb\"");
  set("FI_UET_IFACE", "");
  set("FI_UET_PORT_RANGE", "\u201c5000\u20135002\u201d");
  set("FI_UET_BASE_RTT", "800\u00a0ns");
  EXPECT_TRUE(get_info());
}

TEST(Settings, AWrongOneIsRefusedWithItsNameValueAndRange) {
  const std::vector<std::array<std::string, 3>> cases{
      {"FI_UET_ENTROPY_PORTS", "256", "from 1 to 255"},
      {"FI_UET_ENTROPY_PORTS", "0", "from 1 to 255"},
      {"FI_UET_UNEXPECTED_BYTES", "lots", "a size"},
      {"FI_UET_UNEXPECTED_MESSAGES", "-1", "a whole number"},
      {"FI_UET_MAX_WINDOW", "1", "from 16KiB to 256MiB"},
      {"FI_UET_IDLE_TIMEOUT", "1MiB", "a time"},
      {"FI_UET_PEER_TIMEOUT", "0", "from 10ms to 24h"},
      {"FI_UET_LINGER", "forever", "a time"},
      {"FI_UET_PORT_RANGE", "6000-5000", "FIRST-LAST"},
      {"FI_UET_PORT_RANGE", "1-70000", "FIRST-LAST"},
      {"FI_UET_PORT_RANGE", "5000-", "FIRST-LAST"},
      {"FI_UET_CONGESTION", "cubic", "nscc, rccc or both"},
      {"FI_UET_TRIMMING", "maybe", "yes, no"},
      {"FI_UET_LINK_RATE", "100", "from 1Mbit to 10Tbit"},
      {"FI_UET_LINK_RATE", "25GB/s", "a rate"},
      {"FI_UET_BASE_RTT", "20", "from 0 to 1s"},
      {"FI_UET_DSCP_DATA", "64", "from 0 to 63"},
  };
  for (const auto& [name, value, allowed] : cases) {
    set(name, value);
    testing::internal::CaptureStderr();
    EXPECT_FALSE(get_info());
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                testing::AllOf(HasSubstr(name), HasSubstr('"' + value + '"'), HasSubstr(allowed)));
    set(name, "");
  }
}

TEST(Settings, ADscpCannotStandForBothWholeAndTrimmedPackets) {
  set("FI_UET_DSCP_DATA", "8");
  EXPECT_TRUE(get_info());
  set("FI_UET_TRIMMING", "On");
  testing::internal::CaptureStderr();
  EXPECT_FALSE(get_info());
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              HasSubstr("FI_UET_DSCP_DATA=\"8\" is not allowed: it takes any DSCP but FI_UET_DSCP_TRIMMED (8)"));
}

TEST(Settings, AllWrongOnesAreNamedOnceAndWithoutControlCharacters) {
  set("FI_UET_CRC", "\033[2Jperhaps");
  set("FI_UET_JOB_ID", "first");
  testing::internal::CaptureStderr();
  for (int attempt = 0; attempt < 3; ++attempt) EXPECT_FALSE(get_info());
  const std::string text = testing::internal::GetCapturedStderr();
  EXPECT_THAT(text, testing::AllOf(HasSubstr("FI_UET_CRC=\"?[2Jperhaps\""), HasSubstr("FI_UET_JOB_ID=\"first\"")));
  EXPECT_EQ(std::ranges::count(text, '\n'), 2) << text;
}

TEST(Settings, AMisspeltNameIsPointedOutWithoutItsValue) {
  set("FI_UET_KEYFILE", "secret");
  testing::internal::CaptureStderr();
  EXPECT_TRUE(get_info());
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::AllOf(HasSubstr("FI_UET_KEYFILE is not a setting"), testing::Not(HasSubstr("secret"))));
}

TEST(Settings, EndpointsListenInThePortRangeUntilItIsFull) {
  set("FI_UET_PORT_RANGE", "5000 - 5002");
  const Site site;
  const FileDescriptor taken = bind_udp(address("127.0.0.1", 5001));
  const auto first = site.open_endpoint();
  const auto second = site.open_endpoint();
  EXPECT_THAT((std::array{name_of(first).port, name_of(second).port}), testing::UnorderedElementsAre(5000, 5002));
  fid_ep* third = nullptr;
  EXPECT_EQ(fi_endpoint(site.domain.get(), site.info.get(), &third, nullptr), -FI_EADDRINUSE);
  EXPECT_EQ(name_of(Node{{.service = "9228"}}.endpoint).port, 9228);
}

TEST(Settings, EndpointsOfADomainShareTheEntropyPorts) {
  set("FI_UET_ENTROPY_PORTS", "5");
  const Site site;
  const std::size_t before = udp_sockets().size();
  auto first = site.open_endpoint();
  auto second = site.open_endpoint();
  EXPECT_EQ(udp_sockets().size(), before + 4 + 2 + 2);
  first.reset();
  second.reset();
  EXPECT_EQ(udp_sockets().size(), before);
}

TEST(Settings, TheExtremesStillCarryTraffic) {
  set("FI_UET_MAX_WINDOW", "16KiB");
  set("FI_UET_ENTROPY_PORTS", "1");
  set("FI_UET_IDLE_TIMEOUT", "1ms");
  Pair{}.transfer(kMiB);
  set("FI_UET_MAX_WINDOW", "256MiB");
  set("FI_UET_ENTROPY_PORTS", "255");
  set("FI_UET_IDLE_TIMEOUT", "24h");
  set("FI_UET_PEER_TIMEOUT", "24h");
  Pair{}.transfer(16 * kMiB);
}

}  // namespace
}  // namespace uet::test
