#include <link.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_collective.h>
#include <rdma/fi_rma.h>

#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

using testing::HasSubstr;

std::string loaded_provider() {
  get_info();
  std::string path;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* result) {
        if (std::string_view{library->dlpi_name}.ends_with("/libuet-fi.so")) {
          *static_cast<std::string*>(result) = library->dlpi_name;
        }
        return 0;
      },
      &path);
  return path;
}

TEST(Library, ExportsOnlyItsEntryPoint) {
  EXPECT_EQ(run("nm --dynamic --defined-only --just-symbols '" + loaded_provider() + "'"), "fi_prov_ini\n");
}

TEST(Library, StaysLoaded) { EXPECT_THAT(run("readelf --dynamic '" + loaded_provider() + "'"), HasSubstr("NODELETE")); }

TEST(Library, AnswersEveryVersionUpToTheRunningOne) {
  for (const std::uint32_t version : {0U, unsigned{FI_VERSION(1, 0)}, unsigned{FI_VERSION(1, 5)}, fi_version()}) {
    const auto info = get_info({.version = version});
    ASSERT_TRUE(info) << version;
    EXPECT_STREQ(info->fabric_attr->prov_name, "uet");
  }
}

TEST(Library, UnsupportedCallsSaySo) {
  const Node node;
  fid_pep* listener = nullptr;
  EXPECT_EQ(fi_barrier(node.ep(), 0, nullptr), -FI_ENOSYS);
  EXPECT_EQ(fi_shutdown(node.ep(), 0), -FI_ENOSYS);
  EXPECT_EQ(fi_passive_ep(node.fabric.get(), node.info.get(), &listener, nullptr), -FI_ENOSYS);
  EXPECT_EQ(fi_open_ops(&node.domain->fid, "none", 0, nullptr, nullptr), -FI_ENOSYS);
}

TEST(Library, ProcessExitsWithEverythingOpen) {
  const auto leave_open = [] {
    static auto* const pair = new Pair;
    pair->transfer(kMiB);
    std::exit(0);
  };
  EXPECT_EXIT(leave_open(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace uet::test
