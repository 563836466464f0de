// The parsers of what users type: addresses, settings and key files.
#include <rdma/fabric.h>

#include "fabric/error.hpp"
#include "fabric/names.hpp"
#include "fabric/provider.hpp"
#include "fabric/settings.hpp"
#include "fuzz/targets.hpp"
#include "net/netlink/subnet.hpp"
#include "tss/key.hpp"
#include "util/quantity.hpp"

/// The settings and the log need no more of the provider than its name.
fi_provider uet::fabric::provider{.name = "uet"};

namespace uet::fuzz {
namespace {

/// All but the key file's, which would have us open any file.
std::vector<std::string> setting_names() {
  fi_info* none = nullptr;
  // libfabric forgets the settings that are defined before it has started.
  if (fi_getinfo(fi_version(), nullptr, nullptr, FI_PROV_ATTR_ONLY, nullptr, &none) == 0) fi_freeinfo(none);
  fabric::define_settings();
  fi_param* parameters = nullptr;
  int count = 0;
  require(fi_getparams(&parameters, &count) == 0);
  std::vector<std::string> names;
  for (const fi_param& parameter : std::span{parameters, static_cast<std::size_t>(count)}) {
    const std::string name = parameter.name;
    if (!name.starts_with("FI_UET_")) continue;
    unsetenv(name.c_str());
    if (name != "FI_UET_KEY_FILE") names.push_back(name);
  }
  fi_freeparams(parameters);
  require(!names.empty());
  return names;
}

/// Bad input must be refused with a reason, and not with any other exception.
void unless_refused(auto call) {
  try {
    call();
  } catch (const fabric::Error& error) {
    require(error.fi_errno() == FI_EINVAL);
  }
}

void check_string_form(const net::Address& address) {
  const std::string text = fabric::to_string_form(address);
  require(fabric::resolve(text.c_str(), nullptr, {.numeric = true}) == std::vector{address});
}

void check_quantities(const std::string& text) {
  for (const Dimension* dimension : {&kCount, &kBytes, &kNanoseconds, &kBitsPerSecond}) {
    const auto value = parse_quantity(text, *dimension);
    // Numbers are read in floating point.
    if (value && *value < std::uint64_t{1} << 53U) {
      require(parse_quantity(format_quantity(*value, *dimension), *dimension) == value);
    }
  }
}

}  // namespace

void parse_address(Input& input) {
  const std::string text = input.ConsumeRemainingBytesAsString();
  const std::vector<char> exact{text.begin(), text.end()};
  if (const auto address = fabric::read_address(exact.data(), exact.size())) check_string_form(*address);

  const std::size_t space = text.find(' ');
  const std::string node = text.substr(0, space);
  const char* service = space == std::string::npos ? nullptr : &text[space + 1];
  for (const net::Address& address : fabric::resolve(node.c_str(), service, {.numeric = true})) {
    check_string_form(address);
  }
  if (const auto subnet = net::Subnet::parse(node)) {
    require(subnet->contains(subnet->base()) && net::Subnet::parse(subnet->to_string()) == subnet);
  }
  unless_refused([&] { require(!fabric::nth_node(node, 1 + text.size()).empty()); });
}

void parse_settings(Input& input) {
  static const std::vector<std::string> names = setting_names();
  const std::string text = input.ConsumeRemainingBytesAsString();
  check_quantities(text);
  try {
    require(!tss::parse_keys(text).empty());
  } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): a refusal is as good.
  }
  for (const std::string& name : names) {
    // setenv would keep every value for ever.
    std::string entry = name;
    putenv(entry.append("=").append(text).data());
    unless_refused([] {
      const fabric::Settings settings = fabric::read_settings();
      require(!settings.port_range || settings.port_range->first <= settings.port_range->last);
      require(settings.entropy_ports > 0 && settings.core.security.rekey_packets > 0);
      require(settings.core.job <= wire::JobId::kLargest && settings.core.peer_timeout > 0s);
    });
    unsetenv(name.c_str());
  }
}

}  // namespace uet::fuzz
