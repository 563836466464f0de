#pragma once

#include <map>
#include <optional>
#include <string>

namespace uet::bench::compare {

/// A provider with its settings, or bare sockets: "tcp", "uet:xdp", "uet:FI_UET_CRC=yes", "bare-udp:connected".
struct Contender {
  using Environment = std::map<std::string, std::string>;

  /// Throws std::invalid_argument with the cause.
  static Contender parse(const std::string& text);

  /// An attached XDP program slows all traffic on its interface, so such endpoints must be closed for others' turns.
  bool disturbs_others() const;

  std::string name;
  std::string provider;
  Environment environment;
  bool is_connected = false;
};

/// Sets variables, and puts back what they were when it ends.
class ScopedEnvironment {
 public:
  explicit ScopedEnvironment(const Contender::Environment& environment);
  ScopedEnvironment(const ScopedEnvironment&) = delete;
  ScopedEnvironment& operator=(const ScopedEnvironment&) = delete;
  ~ScopedEnvironment();

 private:
  std::map<std::string, std::optional<std::string>> former_;
};

}  // namespace uet::bench::compare
