#pragma once

#include <filesystem>

#include "test/fabric/host.hpp"

namespace uet::test {

/// A key from uet-keygen, in a directory of its own.
struct MadeKey {
  MadeKey() { keygen(""); }
  ~MadeKey() { std::filesystem::remove_all(directory); }

  std::string command(const std::string& step) const {
    const auto tool = std::filesystem::read_symlink("/proc/self/exe").replace_filename("uet-keygen");
    return "'" + tool.string() + "' " + step + " '" + path + "' 2>&1";
  }
  void keygen(const std::string& step) const { run(command(step)); }
  /// Throws unless the step fails.
  std::string refusal_of(const std::string& step) const { return run("! " + command(step)); }
  void use() const { set("FI_UET_KEY_FILE", path); }
  std::string digits() const { return run("tail -n1 '" + path + "'").substr(0, 64); }

  std::string directory = run("mktemp -d | tr -d '\\n'");
  std::string path = directory + "/job key";
};

}  // namespace uet::test
