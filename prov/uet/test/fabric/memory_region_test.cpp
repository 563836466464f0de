#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

int try_register(const Site& site, std::uint64_t access, std::uint64_t key, fid_mr** region) {
  return fi_mr_reg(site.domain.get(), nullptr, SIZE_MAX, access, 0, key, 0, region, nullptr);
}

Owned<fid_mr> register_all(const Site& site, std::uint64_t access, std::uint64_t key) {
  return make<fid_mr>([&](auto** out) { return try_register(site, access, key, out); });
}

TEST(MemoryRegion, OnlyRemoteKeysMustBeUnique) {
  constexpr std::uint64_t kKey = (1ULL << 63U) + 5;
  const Site site;
  const std::array local{register_all(site, FI_SEND, kKey), register_all(site, FI_RECV, kKey)};
  auto remote = register_all(site, FI_REMOTE_WRITE, kKey);
  EXPECT_EQ(fi_mr_key(remote.get()), kKey);
  fid_mr* refused = nullptr;
  EXPECT_EQ(try_register(site, FI_REMOTE_READ, kKey, &refused), -FI_ENOKEY);
  remote.reset();
  EXPECT_TRUE(register_all(site, FI_REMOTE_READ, kKey));
}

TEST(MemoryRegion, BasicModeChoosesTheKeys) {
  const Site site{{.mr_mode = FI_MR_BASIC}};
  EXPECT_NE(fi_mr_key(register_all(site, FI_REMOTE_READ, 0).get()),
            fi_mr_key(register_all(site, FI_REMOTE_READ, 0).get()));
}

TEST(MemoryRegion, TakesVectorsUpToTheLimitAndHoldsItsDomain) {
  const Site site;
  const std::vector<iovec> buffers(site.info->domain_attr->mr_iov_limit + 1);
  const auto register_first = [&](std::size_t count, fid_mr** out) {
    return fi_mr_regv(site.domain.get(), buffers.data(), count, FI_SEND, 0, 0, 0, out, nullptr);
  };
  fid_mr* refused = nullptr;
  EXPECT_EQ(register_first(buffers.size(), &refused), -FI_EINVAL);
  const auto region = make<fid_mr>([&](auto** out) { return register_first(buffers.size() - 1, out); });
  EXPECT_EQ(fi_close(&site.domain->fid), -FI_EBUSY);
}

}  // namespace
}  // namespace uet::test
