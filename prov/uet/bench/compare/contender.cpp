#include "bench/compare/contender.hpp"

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
    } else if (contender.provider == kBareUdp && (part == "connected" || part == "framed")) {
      contender.sockets = part == "framed" ? BareSockets::kFramed : BareSockets::kConnected;
    } else {
      throw std::invalid_argument{
          "expected uet:udp, uet:xdp, uet:FI_UET_NAME=VALUE, bare-udp:connected or bare-udp:framed, not '" + text +
          "'"};
    }
  }
  return contender;
}

std::list<ScopedVariable> Contender::apply_settings() const {
  std::list<ScopedVariable> settings;
  for (const auto& [key, value] : environment) settings.emplace_back(key, value);
  return settings;
}

bool Contender::disturbs_others() const {
  const auto settings = apply_settings();
  return provider == "uet" && ::strcasestr(variable(kDatapathVariable).value_or("").c_str(), "xdp") != nullptr;
}

}  // namespace uet::bench::compare
