#include "net/xdp/checksum.hpp"
#include "net/xdp/frame.hpp"
#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

using net::xdp::Fault;

class Frames : public EitherFamily {
 protected:
  static bool is_v4() { return address(GetParam(), 0).ip.is_v4(); }

  Buffer frame_of(const Buffer& payload) const {
    Buffer frame(net::xdp::headers_size(to.ip) + payload.size());
    const iovec piece{const_cast<std::uint8_t*>(payload.data()), payload.size()};
    const MutableBytes whole = std::as_writable_bytes(std::span{frame});
    net::xdp::write_frame({{}, from, to, traffic_class}, {&piece, 1}, {&whole, 1});
    return frame;
  }

  /// The copy has no slack, so that a sanitizer sees any read past its end.
  std::variant<Buffer, Fault> parse(std::span<const std::uint8_t> bytes) const {
    const Buffer frame{bytes.begin(), bytes.end()};
    const auto parsed = net::xdp::parse_frame(std::as_bytes(std::span{frame}), to, {.trimming = true});
    if (!parsed) return parsed.error();
    const Bytes payload = parsed->bytes;
    const auto* start = reinterpret_cast<const std::uint8_t*>(payload.data());
    return Buffer{start, start + payload.size()};
  }

  net::Address from = address(is_v4() ? "192.0.2.1" : "2001:db8::1", 1000);
  net::Address to = address(is_v4() ? "192.0.2.2" : "2001:db8::2", 2000);
  std::uint8_t traffic_class = 0;
};
UET_FOR_EACH_FAMILY(Frames);

TEST_P(Frames, ChecksumAgreesWithAPlainSumAtEverySizeAndAlignment) {
  for (const Buffer& bytes : {pattern(17'000), Buffer(17'000, 0xff)}) {
    for (std::size_t size = 0; size < 16'900; size += size < 300 ? 1 : 997) {
      const auto part = std::span{bytes}.subspan(size % 7, size);
      std::uint32_t sum = 0;
      for (std::size_t i = 0; i < size; ++i) sum += i % 2 == 0 ? part[i] * 256U : part[i];
      while (sum > UINT16_MAX) sum = sum % 65'536 + sum / 65'536;
      ASSERT_EQ(net::xdp::Checksum{}.add(std::as_bytes(part)).value(), UINT16_MAX - sum) << size;
    }
  }
}

TEST_P(Frames, PaddingIsLeftOut) {
  Buffer frame = frame_of(pattern(3));
  frame.resize(frame.size() + 20, 0xaa);
  EXPECT_THAT(parse(frame), testing::VariantWith<Buffer>(pattern(3)));
}

TEST_P(Frames, NoFlippedBitChangesWhatIsDelivered) {
  const Buffer payload = pattern(33);
  const Buffer frame = frame_of(payload);
  for (std::size_t bit = 0; bit < 8 * frame.size(); ++bit) {
    Buffer damaged = frame;
    damaged[bit / 8] ^= 1U << (bit % 8);
    const auto parsed = parse(damaged);
    if (bit / 8 >= frame.size() - payload.size()) {
      EXPECT_THAT(parsed, testing::VariantWith<Fault>(Fault::kBadChecksum)) << bit;
    } else if (std::holds_alternative<Buffer>(parsed)) {
      EXPECT_EQ(std::get<Buffer>(parsed), payload) << bit;
    }
  }
}

TEST_P(Frames, AShortOneIsTakenOnlyIfItsDscpSaysTrimmed) {
  const Buffer whole = frame_of(pattern(100));
  traffic_class = net::TrafficClasses{}.trimmed << net::TrafficClasses::kDscpShift;
  const Buffer trimmed = frame_of(pattern(100));
  const std::size_t headers = net::xdp::headers_size(to.ip);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(parse(std::span{whole}.first(size)), testing::VariantWith<Fault>(Fault::kNotForUs));
    const auto parsed = parse(std::span{trimmed}.first(size));
    if (size < headers) {
      EXPECT_THAT(parsed, testing::VariantWith<Fault>(Fault::kNotForUs));
    } else {
      EXPECT_THAT(parsed, testing::VariantWith<Buffer>(pattern(size - headers)));
    }
  }
}

TEST_P(Frames, SourcesThatNoOtherHostCanHaveAreRefused) {
  for (const char* source : is_v4() ? std::array{"127.0.0.1", "0.0.0.0", "224.0.0.1", "255.255.255.255", "192.0.2.2"}
                                    : std::array{"::1", "::", "ff02::1", "::192.0.2.1", "2001:db8::2"}) {
    from = address(source, 1000);
    EXPECT_THAT(parse(frame_of(pattern(8))), testing::VariantWith<Fault>(Fault::kNotForUs)) << source;
  }
}

}  // namespace
}  // namespace uet::test
