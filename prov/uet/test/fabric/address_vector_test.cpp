#include <atomic>
#include <cstring>
#include <thread>

#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

using testing::ElementsAre;

class AddressVector : public EitherFamily {
 protected:
  static net::Address peer(unsigned port) { return address(GetParam(), static_cast<std::uint16_t>(port)); }

  std::string lookup(fi_addr_t handle) const {
    sockaddr_storage found{};
    std::size_t size = sizeof found;
    return fi_av_lookup(av.get(), handle, &found, &size) == 0 ? text_of(&found) : "unused";
  }

  Site site{options()};
  Owned<fid_av> av = site.open_av();
};
UET_FOR_EACH_FAMILY(AddressVector);

TEST_P(AddressVector, HandlesCountUpInTablesAndMaps) {
  for (const fi_av_type type : {FI_AV_TABLE, FI_AV_MAP}) {
    av = site.open_av({.type = type, .count = 1});
    for (unsigned i = 0; i < 1000; ++i) ASSERT_EQ(insert(av, peer(i)), i);
    for (unsigned i = 0; i < 1000; ++i) ASSERT_EQ(lookup(i), net::to_string(peer(i)));
    EXPECT_EQ(lookup(1000), "unused");
    EXPECT_EQ(lookup(FI_ADDR_NOTAVAIL), "unused");
  }
}

TEST_P(AddressVector, ABadAddressFailsAlone) {
  const std::size_t size = site.info->src_addrlen;
  Buffer packed(3 * size);
  std::memcpy(packed.data(), net::SocketAddress{peer(1)}.get(), size);
  std::memcpy(&packed[2 * size], net::SocketAddress{peer(3)}.get(), size);
  std::array<fi_addr_t, 3> handles{};
  std::array<int, 3> errors{};
  EXPECT_EQ(fi_av_insert(av.get(), packed.data(), 3, handles.data(), FI_SYNC_ERR, errors.data()), 2);
  EXPECT_THAT(handles, ElementsAre(0, FI_ADDR_NOTAVAIL, 1));
  EXPECT_THAT(errors, ElementsAre(0, FI_EADDRNOTAVAIL, 0));
  EXPECT_EQ(fi_av_insert(av.get(), packed.data(), 1, nullptr, FI_MORE, nullptr), 1);
  EXPECT_EQ(lookup(2), net::to_string(peer(1)));
}

TEST_P(AddressVector, RefusesTheOtherFamily) {
  fi_addr_t handle = 0;
  EXPECT_EQ(fi_av_insertsvc(av.get(), peer(0).ip.is_v4() ? "::1" : "127.0.0.1", "5", &handle, 0, nullptr), 0);
  EXPECT_EQ(handle, FI_ADDR_NOTAVAIL);
}

TEST_P(AddressVector, ReusesTheLowestRemovedHandle) {
  for (unsigned i = 0; i < 4; ++i) insert(av, peer(i));
  std::array<fi_addr_t, 2> removed{2, 1};
  EXPECT_EQ(fi_av_remove(av.get(), removed.data(), 2, 0), 0);
  EXPECT_EQ(lookup(1), "unused");
  EXPECT_EQ(fi_av_remove(av.get(), removed.data(), 1, 0), -FI_EINVAL);
  for (const fi_addr_t expected : {1, 2, 4}) EXPECT_EQ(insert(av, peer(9)), expected);
}

TEST_P(AddressVector, TheStringFormCanBeInsertedAgain) {
  const net::SocketAddress original{peer(4793)};
  std::array<char, 64> text{};
  std::size_t size = 4;
  EXPECT_STREQ(fi_av_straddr(av.get(), original.get(), text.data(), &size), "fi_");
  fi_av_straddr(av.get(), original.get(), text.data(), &size);
  EXPECT_EQ(size, std::strlen(text.data()) + 1);
  EXPECT_EQ(fi_av_insertsvc(av.get(), text.data(), nullptr, nullptr, 0, nullptr), 1);
  EXPECT_EQ(lookup(0), net::to_string(peer(4793)));
}

TEST_P(AddressVector, LookupFillsAShortBufferAndGivesTheFullSize) {
  sa_family_t family = 0;
  std::size_t size = sizeof family;
  EXPECT_EQ(fi_av_lookup(av.get(), insert(av, peer(1)), &family, &size), 0);
  EXPECT_EQ(family, net::SocketAddress{peer(1)}.family());
  EXPECT_EQ(size, site.info->src_addrlen);
}

TEST_P(AddressVector, SymmetricInsertCountsNodesAndServices) {
  const bool v4 = peer(0).ip.is_v4();
  EXPECT_EQ(fi_av_insertsym(av.get(), v4 ? "10.0.0.255" : "fd00::ffff", 2, "5000", 2, nullptr, 0, nullptr), 4);
  EXPECT_EQ(lookup(1), v4 ? "10.0.0.255:5001" : "[fd00::ffff]:5001");
  EXPECT_EQ(lookup(2), v4 ? "10.0.1.0:5000" : "[fd00::1:0]:5000");
  EXPECT_EQ(fi_av_insertsym(av.get(), GetParam(), 1, "65535", 2, nullptr, 0, nullptr), 1);
  EXPECT_EQ(fi_av_insertsym(av.get(), "localhost", 2, "1", 1, nullptr, 0, nullptr), -FI_EINVAL);
}

TEST_P(AddressVector, LookupsAreSafeWhileItGrows) {
  std::atomic<unsigned> inserted = 0;
  constexpr unsigned kCount = 50'000;
  const std::jthread writer{[&] {
    for (unsigned i = 0; i < kCount; ++i, ++inserted) insert(av, peer(i));
  }};
  for (unsigned count = 0; count < kCount; count = inserted) {
    if (count == 0) continue;
    ASSERT_EQ(lookup(count - 1), net::to_string(peer(count - 1)));
    ASSERT_EQ(lookup(0), net::to_string(peer(0)));
  }
}

TEST_P(AddressVector, NamedAndAsynchronousOnesAreRefused) {
  for (fi_av_attr attr : {fi_av_attr{.name = "shared", .flags = FI_READ}, fi_av_attr{.flags = FI_EVENT}}) {
    fid_av* refused = nullptr;
    EXPECT_EQ(fi_av_open(site.domain.get(), &attr, &refused, nullptr), -FI_ENOSYS);
  }
}

}  // namespace
}  // namespace uet::test
