#include "fabric/names.hpp"

#include <netdb.h>

#include <charconv>
#include <memory>

#include "fabric/error.hpp"
#include "net/netlink/subnet.hpp"
#include "net/socket_address.hpp"
#include "util/file_descriptor.hpp"

namespace uet::fabric {
namespace {

struct HostAndService {
  std::string host;
  std::string service;
};

/// Takes "fi_sockaddr_in6://[2001:db8::1]:4793/ignored?ignored" apart. Host and port are both optional.
std::optional<HostAndService> split_string_form(std::string_view text) {
  for (const std::string_view scheme : {"fi_sockaddr://", "fi_sockaddr_in://", "fi_sockaddr_in6://"}) {
    if (!text.starts_with(scheme)) continue;
    text.remove_prefix(scheme.size());
    text = text.substr(0, text.find_first_of("/?"));
    const std::size_t bracket = text.starts_with('[') ? text.find(']') : std::string_view::npos;
    const bool bracketed = bracket != std::string_view::npos;
    const std::size_t colon = text.find(':', bracketed ? bracket : 0);
    return HostAndService{std::string{bracketed ? text.substr(1, bracket - 1) : text.substr(0, colon)},
                          std::string{colon == std::string_view::npos ? "" : text.substr(colon + 1)}};
  }
  return std::nullopt;
}

/// getaddrinfo would quietly reduce such a number modulo 65536.
bool is_beyond_ports(const std::string& service) noexcept {
  std::uint16_t port = 0;
  return std::from_chars(service.data(), service.data() + service.size(), port).ec == std::errc::result_out_of_range;
}

}  // namespace

std::vector<net::Address> resolve(const char* node, const char* service, Lookup lookup) {
  HostAndService name{node ? node : "", service ? service : ""};
  if (auto parts = split_string_form(name.host)) {
    name.host = parts->host;
    if (!parts->service.empty()) name.service = parts->service;
  }
  if (name.service.empty()) name.service.push_back('0');

  const addrinfo hints{.ai_flags = (lookup.local ? AI_PASSIVE : 0) | (lookup.numeric ? AI_NUMERICHOST : 0),
                       .ai_socktype = SOCK_DGRAM};
  const char* host = name.host.empty() ? nullptr : name.host.c_str();
  addrinfo* list = nullptr;
  const int error =
      is_beyond_ports(name.service) ? EAI_SERVICE : getaddrinfo(host, name.service.c_str(), &hints, &list);
  if (error == EAI_MEMORY) throw std::bad_alloc{};
  if (error == EAI_SYSTEM) check_not_exhausted(errno, "getaddrinfo");
  if (error != 0) {
    const std::string reason =
        "cannot resolve \"" + name.host + "\", port " + name.service + ": " + gai_strerror(error);
    log(FI_LOG_WARN, FI_LOG_CORE, reason.c_str());
    return {};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{list, freeaddrinfo};
  std::vector<net::Address> addresses;
  for (const addrinfo* entry = list; entry; entry = entry->ai_next) {
    if (const auto address = net::from_sockaddr(entry->ai_addr)) addresses.push_back(*address);
  }
  return addresses;
}

std::optional<net::Address> read_address(const void* socket_address, std::size_t size) noexcept {
  if (!socket_address || size < sizeof(sockaddr_in)) return std::nullopt;
  sockaddr_in6 copy{};
  std::copy_n(static_cast<const char*>(socket_address), std::min(size, sizeof copy), reinterpret_cast<char*>(&copy));
  if (copy.sin6_family == AF_INET6 && size < sizeof copy) return std::nullopt;
  return net::from_sockaddr(&copy);
}

std::string to_string_form(const net::Address& address) {
  return (address.ip.is_v4() ? "fi_sockaddr_in://" : "fi_sockaddr_in6://") + net::to_string(address);
}

std::string nth_node(const std::string& first, std::size_t n) {
  if (n == 0) return first;
  if (auto ip = net::parse_ip(first)) {
    for (auto byte = ip->bytes.rbegin(); byte != ip->bytes.rend(); ++byte, n >>= 8U) {
      n += *byte;
      *byte = static_cast<std::uint8_t>(n);
    }
    return net::to_string(*ip);
  }
  const std::size_t stem = first.find_last_not_of("0123456789") + 1;
  std::size_t number = 0;
  if (std::from_chars(first.data() + stem, first.data() + first.size(), number).ec != std::errc{}) {
    fail(FI_EINVAL, "cannot count up from \"" + first + "\", which does not end in a number");
  }
  const std::string digits = std::to_string(number + n);
  const std::size_t width = std::max(first.size() - stem, digits.size());
  return first.substr(0, stem).append(width - digits.size(), '0').append(digits);
}

}  // namespace uet::fabric
