#include <linux/ethtool.h>

#include <map>

#include "net/netlink/hardware.hpp"
#include "tools/doctor/host_checks.hpp"
#include "tools/doctor/udp_socket.hpp"
#include "util/wait.hpp"

namespace uet::doctor {
namespace {

/// A segmented send to our own address stays on loopback, and must come back in one piece.
void try_segmentation(const net::Ip& ip) {
  constexpr std::uint16_t kSegment = 500;
  std::array<std::byte, std::size_t{4} * kSegment> bytes{};
  const FileDescriptor socket = open_udp_socket({ip});
  net::set_option(socket, SOL_UDP, UDP_GRO, 1);
  if (const int error = send_with(socket, net::bound_address(socket), bytes, SOL_UDP, UDP_SEGMENT, kSegment)) {
    throw std::system_error{error, std::generic_category(), "a segmented send"};
  }
  std::array readable{pollfd{.fd = socket.get(), .events = POLLIN}};
  wait_until(readable, std::chrono::steady_clock::now() + 1s);
  const auto datagram = net::receive_datagram(socket, bytes);
  if (!datagram) throw std::runtime_error{"nothing arrived"};
  if (datagram->bytes.size() != bytes.size() || datagram->segment_size != kSegment) {
    throw std::runtime_error{"the segments were not kept together"};
  }
}

struct Feature {
  bool changeable = false;
  bool active = false;
};

/// By the kernel's names. Their numbers differ between kernels.
std::map<std::string, Feature> features_of(const std::string& device) {
  constexpr std::uint32_t kMostFeatures = 256;
  constexpr std::uint32_t kBlockBits = 32;
  // Each command ends in a flexible array, so it is spelt as words.
  struct {
    std::uint32_t command = ETHTOOL_GSTRINGS;
    std::uint32_t set = ETH_SS_FEATURES;
    std::uint32_t count = 0;
    std::array<std::array<char, ETH_GSTRING_LEN>, kMostFeatures> names{};
  } strings;
  struct {
    std::uint32_t command = ETHTOOL_GFEATURES;
    std::uint32_t count = kMostFeatures / kBlockBits;
    std::array<ethtool_get_features_block, kMostFeatures / kBlockBits> blocks{};
  } states;
  std::map<std::string, Feature> features;
  if (!net::ask_driver(device, &states) || states.count > states.blocks.size() || !net::ask_driver(device, &strings)) {
    return features;
  }
  for (std::uint32_t index = 0; index < strings.count; ++index) {
    const ethtool_get_features_block& block = states.blocks.at(index / kBlockBits);
    const std::uint32_t bit = 1U << index % kBlockBits;
    const auto& name = strings.names.at(index);
    features[{name.data(), ::strnlen(name.data(), name.size())}] = {(block.available & bit) != 0,
                                                                    (block.active & bit) != 0};
  }
  return features;
}

void check_device_features(const net::Interface& interface, Findings& findings) {
  std::map<std::string, Feature> features = features_of(interface.name);
  const Feature generic = features["tx-checksum-ip-generic"];
  const Feature by_family = features[interface.ip.is_v4() ? "tx-checksum-ipv4" : "tx-checksum-ipv6"];
  // By the names that `ethtool -K` takes.
  std::vector<std::pair<std::string, Feature>> wanted{
      {"tx", {generic.changeable || by_family.changeable, generic.active || by_family.active}},
      {"rx", features["rx-checksum"]},
      {"sg", features["tx-scatter-gather"]},
      {"tx-udp-segmentation", features["tx-udp-segmentation"]}};
  // A virtual device passes segmented sends on whole, and has nothing to merge.
  if (interface.kind == net::LinkKind::kHardware) wanted.emplace_back("gro", features["rx-gro"]);

  std::vector<std::string> states;
  std::string switches;
  for (const auto& [name, feature] : wanted) {
    const char* inactive = feature.changeable ? " off" : " absent";
    states.push_back(name + (feature.active ? " on" : inactive));
    if (!feature.active && feature.changeable) switches += ' ' + name + " on";
  }
  const std::string fact = interface.name + " has " + comma_list(states);
  if (switches.empty()) return findings.ok("offloads", fact);
  findings.warning("offloads", fact, "Large messages are faster after: ethtool -K " + interface.name + switches);
}

}  // namespace

void check_offloads(const net::Interface& interface, Findings& findings) {
  try {
    try_segmentation(interface.ip);
    findings.ok("offloads", "UDP segmentation (GSO) and merging (GRO) work on loopback");
  } catch (const std::runtime_error& error) {
    findings.problem("offloads", text("UDP with GSO and GRO fails on loopback: ", error.what()),
                     "Bring lo up, let the firewall pass UDP on it, and use Linux 5.0 or later.");
  }
  check_device_features(interface, findings);
}

}  // namespace uet::doctor
