// Each test gets a network namespace of its own, so none needs root or can reach a real interface.
#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>

#include "test/fabric/host.hpp"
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

void forget_settings() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text{*entry};
    if (text.starts_with("FI_UET_")) names.emplace_back(text.substr(0, text.find('=')));
  }
  for (const std::string& name : names) unsetenv(name.c_str());
}

class FreshHost : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override {
    check_errno(unshare(CLONE_NEWNET), "unshare");
    ip("link set lo up");
    forget_settings();
  }
};

}  // namespace
}  // namespace uet::test

int main(int argc, char** argv) try {
  uet::test::become_root_of_a_user_namespace();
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
