#include "ses/envelope.hpp"

#include <gtest/gtest.h>

namespace uet::ses {
namespace {

TEST(Envelope, LengthsAndOffsetsPassFourGibibytes) {
  std::array<std::byte, kHeaderSize + 5> packet{};
  write_header({.kind = Kind::kTaggedSend, .length = kMaxMessageSize, .tag = UINT64_MAX},
               {.offset = kMaxMessageSize - 5, .size = 5, .first = false}, packet);
  const Fragment fragment = Request::parse(wire::NextHeader::kStandardRequest, packet).value().first;
  EXPECT_EQ(fragment.envelope.length, kMaxMessageSize);
  EXPECT_EQ(fragment.envelope.tag, UINT64_MAX);
  EXPECT_EQ(fragment.offset, kMaxMessageSize - 5);
  EXPECT_EQ(fragment.payload.size(), 5U);
}

TEST(Envelope, APayloadOutsideItsMessageOrItsPacketIsRefused) {
  std::array<std::byte, kHeaderSize + 5> packet{};
  for (const Extent& extent : {Extent{96, 5, false, true}, Extent{0, 6, false, false}, Extent{0, 5, true, true}}) {
    write_header({.length = 100}, extent, packet);
    EXPECT_FALSE(Request::parse(wire::NextHeader::kStandardRequest, packet));
  }
}

TEST(Envelope, ARestartNamesItsMessageInFull) {
  for (const bool rendezvous : {false, true}) {
    std::array<std::byte, kHeaderSize> packet{};
    write_header(Envelope::restart({.flow = 7, .sequence = 0x1'2345'6789}, rendezvous, 99), {}, packet);
    const Envelope request = Request::parse(wire::NextHeader::kStandardRequest, packet).value().first.envelope;
    EXPECT_EQ(request.kind, Kind::kRestart);
    EXPECT_EQ(request.restarted().flow, 7U);
    EXPECT_EQ(request.restarted().sequence, 0x1'2345'6789U);
    EXPECT_EQ(request.length, 99U);
  }
}

}  // namespace
}  // namespace uet::ses
