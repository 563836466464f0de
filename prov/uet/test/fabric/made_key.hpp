#pragma once

#include <filesystem>

#include "test/fabric/host.hpp"

namespace uet::test {

/// A key from uet-keygen, in a directory of its own.
struct MadeKey {
  MadeKey() { keygen(""); }
  ~MadeKey() { std::filesystem::remove_all(directory); }

  void keygen(const std::string& step) const {
    const auto tool = std::filesystem::read_symlink("/proc/self/exe").replace_filename("uet-keygen");
    run("'" + tool.string() + "' " + step + " '" + path + "' 2>&1");
  }
  void use() const { set("FI_UET_KEY_FILE", path); }
  std::string digits() const { return run("tail -n1 '" + path + "'").substr(0, 64); }

  std::string directory = run("mktemp -d | tr -d '\\n'");
  std::string path = directory + "/job key";
};

}  // namespace uet::test
