#include "net/netlink/hardware.hpp"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstdio>

#include "util/file_descriptor.hpp"

namespace uet::net {
namespace {

std::optional<PciAddress> parse_pci(const char* text) noexcept {
  PciAddress pci;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the widths rule out overflow.
  if (std::sscanf(text, "%4hx:%2hhx:%2hhx.%1hhx", &pci.domain, &pci.bus, &pci.device, &pci.function) != 4) {
    return std::nullopt;
  }
  return pci;
}

}  // namespace

bool ask_driver(const std::string& device, void* command) {
  const FileDescriptor socket{check_errno(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket")};
  ifreq request{};
  device.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = static_cast<char*>(command);
  return ioctl(socket.get(), SIOCETHTOOL, &request) == 0;
}

QueueCounts query_queue_counts(const std::string& device) {
  ethtool_channels channels{.cmd = ETHTOOL_GCHANNELS};
  ask_driver(device, &channels);
  return {.receive = std::max(channels.combined_count + channels.rx_count, 1U),
          .send = std::max(channels.combined_count + channels.tx_count, 1U)};
}

Hardware query_hardware(const std::string& device) {
  Hardware hardware;
  if (ethtool_drvinfo info{.cmd = ETHTOOL_GDRVINFO}; ask_driver(device, &info)) {
    hardware = {.driver = info.driver, .firmware = info.fw_version, .pci = parse_pci(info.bus_info)};
  }
  if (ethtool_cmd link{.cmd = ETHTOOL_GSET}; ask_driver(device, &link)) {
    const std::uint32_t megabits = ethtool_cmd_speed(&link);
    constexpr auto kUnknown = static_cast<std::uint32_t>(SPEED_UNKNOWN);
    if (megabits != kUnknown) hardware.bits_per_second = megabits * 1'000'000ULL;
  }
  return hardware;
}

}  // namespace uet::net
