#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <string>

#include "tools/common/environment.hpp"

namespace uet::bench::compare {

enum class BareSockets : std::uint8_t {
  kUnconnected,
  kConnected,
  /// With the least that UET asks of sockets: a header on each packet, and one port that hears every source and ECN.
  kFramed,
};

/// A provider with its settings, or bare sockets: "tcp", "uet:xdp", "uet:FI_UET_CRC=yes", "bare-udp:connected".
struct Contender {
  using Environment = std::map<std::string, std::string>;

  /// Throws std::invalid_argument with the cause.
  static Contender parse(const std::string& text);

  /// Its settings hold while the result lives.
  [[nodiscard]] std::list<ScopedVariable> apply_settings() const;

  /// An attached XDP program slows all traffic on its interface, so such endpoints must be closed for others' turns.
  bool disturbs_others() const;

  std::string name;
  std::string provider;
  Environment environment;
  BareSockets sockets = BareSockets::kUnconnected;
};

}  // namespace uet::bench::compare
