// For the lines that a user reads.
#pragma once

#include <sys/utsname.h>

#include <algorithm>
#include <string>

namespace uet {

inline std::string host_name() {
  utsname host{};
  uname(&host);
  return host.nodename;
}

/// What a line quotes must not steer the terminal or forge another line.
inline std::string without_control_characters(std::string line) {
  std::ranges::replace_if(line, [](unsigned char character) { return character < ' ' || character == '\x7f'; }, '?');
  return line;
}

}  // namespace uet
