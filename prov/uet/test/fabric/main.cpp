// Each test gets a network namespace of its own, so none needs root or can reach a real interface.
// UET_TEST_DATAPATH=xdp or mixed runs the tests that transfer data on AF_XDP, at both ends or at one.
#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>

#include "test/fabric/cables.hpp"
#include "util/file_descriptor.hpp"

namespace uet::test {
namespace {

void write_file(const char* path, const std::string& text) {
  if (!(std::ofstream{path} << text << std::flush)) throw std::runtime_error{std::string{"cannot write "} + path};
}

void become_root_of_a_user_namespace() {
  const std::string user = std::to_string(geteuid());
  const std::string group = std::to_string(getegid());
  check_errno(unshare(CLONE_NEWUSER | CLONE_NEWNET), "the tests need user namespaces: unshare");
  write_file("/proc/self/setgroups", "deny");
  write_file("/proc/self/uid_map", "0 " + user + " 1");
  write_file("/proc/self/gid_map", "0 " + group + " 1");
}

/// BPF programs cannot be loaded in a user namespace, so these runs need the real root.
void use_cables(std::string_view choice) {
  // These are about loopback addresses or UDP sockets, or send nothing.
  const std::string others =
      "Getinfo.*:Ranking.*:Interfaces.*:Library.*:Settings.*:Quantity.*:AddressVector.*:"
      "EventQueue.*:MemoryRegion.*:Endpoint.*:SilentPeer.*:Datapath*:Frames.*:WithoutPrivilege.*:Nonces.*:"
      "Statistics*:Closed*:Footprint.*:OutOfMemory.*:UnreadQueue.*:Spin.*";
  if (choice == "xdp") {
    Cables::instance().use(Cables::Datapaths::kXdp);
    GTEST_FLAG_SET(filter, "-" + others);
  } else if (choice == "mixed") {
    Cables::instance().use(Cables::Datapaths::kMixed);
    GTEST_FLAG_SET(filter, "-" + others + ":Xdp.*");
  } else {
    throw std::runtime_error{"UET_TEST_DATAPATH takes xdp or mixed"};
  }
  check_errno(unshare(CLONE_NEWNET), "UET_TEST_DATAPATH needs root: unshare");
}

void forget_settings() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text{*entry};
    if (text.starts_with("FI_UET_")) names.emplace_back(text.substr(0, text.find('=')));
  }
  for (const std::string& name : names) unsetenv(name.c_str());
}

/// Without it, tests could pass on cables while the kernel carried their packets.
class XdpShare : public testing::Environment {
  void TearDown() override {
    const Cables::Tally& tally = Cables::instance().tally();
    std::cout << "Endpoints on xdp sent " << tally.sent << " packets, " << tally.sent_by_xdp << " of them by AF_XDP\n";
    // Some tests send to their own address.
    EXPECT_GE(tally.sent_by_xdp, tally.sent * 9 / 10);
  }
};

class FreshHost : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override {
    check_errno(unshare(CLONE_NEWNET), "unshare");
    ip("link set lo up");
    forget_settings();
    Cables::instance().forget();
  }
};

}  // namespace
}  // namespace uet::test

int main(int argc, char** argv) try {
  if (const char* datapath = std::getenv("UET_TEST_DATAPATH")) {
    uet::test::use_cables(datapath);
    testing::AddGlobalTestEnvironment(new uet::test::XdpShare);
  } else {
    uet::test::become_root_of_a_user_namespace();
    GTEST_FLAG_SET(filter, "-Xdp.*");
  }
  const auto build_directory = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  setenv("FI_PROVIDER_PATH", (build_directory / ".libs").c_str(), /*replace=*/0);
  setenv("FI_PROVIDER", "uet", /*replace=*/1);
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(new uet::test::FreshHost);
  return RUN_ALL_TESTS();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
