#include "bench/compare/contender.hpp"

#include <cstdlib>
#include <cstring>
#include <sstream>
#include <stdexcept>

#include "bench/compare/results.hpp"

namespace uet::bench::compare {
namespace {

constexpr const char* kDatapathVariable = "FI_UET_DATAPATH";

}  // namespace

Contender Contender::parse(const std::string& text) {
  Contender contender;
  std::istringstream{text} >> contender.name;
  std::istringstream parts{contender.name};
  std::getline(parts, contender.provider, ':');
  if (contender.provider.empty()) throw std::invalid_argument{"expected a provider, not '" + text + "'"};
  const bool is_uet = contender.provider == "uet";
  for (std::string part; std::getline(parts, part, ':');) {
    const std::size_t equals = part.find('=');
    if (is_uet && (part == "udp" || part == "xdp")) {
      contender.environment[kDatapathVariable] = part;
    } else if (is_uet && part.starts_with("FI_UET_") && equals != std::string::npos) {
      contender.environment[part.substr(0, equals)] = part.substr(equals + 1);
    } else if (contender.provider == kBareUdp && part == "connected") {
      contender.is_connected = true;
    } else {
      throw std::invalid_argument{"expected uet:udp, uet:xdp, uet:FI_UET_NAME=VALUE or bare-udp:connected, not '" +
                                  text + "'"};
    }
  }
  return contender;
}

bool Contender::disturbs_others() const {
  const ScopedEnvironment settings{environment};
  const char* datapath = std::getenv(kDatapathVariable);
  return provider == "uet" && datapath != nullptr && ::strcasestr(datapath, "xdp") != nullptr;
}

ScopedEnvironment::ScopedEnvironment(const Contender::Environment& environment) {
  for (const auto& [name, value] : environment) {
    const char* former = std::getenv(name.c_str());
    former_[name] = former != nullptr ? std::optional<std::string>{former} : std::nullopt;
    ::setenv(name.c_str(), value.c_str(), 1);
  }
}

ScopedEnvironment::~ScopedEnvironment() {
  for (const auto& [name, value] : former_)
    value ? ::setenv(name.c_str(), value->c_str(), 1) : ::unsetenv(name.c_str());
}

}  // namespace uet::bench::compare
