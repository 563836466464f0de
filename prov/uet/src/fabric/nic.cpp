#include "fabric/nic.hpp"

#include <cstdio>
#include <cstring>

#include "fabric/copy_out.hpp"

namespace uet::fabric {
namespace {

const char* network_type(net::LinkKind kind) noexcept {
  if (kind == net::LinkKind::kLoopback) return "Loopback";
  return kind == net::LinkKind::kTunnel ? "Tunnel" : "Ethernet";
}

std::string to_string(const net::PciAddress& pci) {
  std::array<char, 16> text{};
  std::snprintf(text.data(), text.size(), "%04x:%02x:%02x.%x", pci.domain, pci.bus, pci.device, pci.function);
  return text.data();
}

}  // namespace

Nic::Nic(net::Interface interface)
    : Object{FI_CLASS_NIC, nullptr, {.device_attr = &device_, .bus_attr = &bus_, .link_attr = &link_}},
      interface_{std::move(interface)},
      network_type_{network_type(interface_.kind)} {
  net::Hardware& hardware = interface_.hardware;
  device_ = {.name = interface_.name.data(), .driver = hardware.driver.data(), .firmware = hardware.firmware.data()};
  if (const auto& pci = hardware.pci) bus_ = {FI_BUS_PCI, {{pci->domain, pci->bus, pci->device, pci->function}}};
  link_ = {.address = interface_.link_address.data(),
           .mtu = interface_.mtu,
           .speed = hardware.bits_per_second,
           .state = interface_.usable ? FI_LINK_UP : FI_LINK_DOWN,
           .network_type = network_type_.data()};
}

int Nic::control(int command, void* argument) {
  if (command != FI_DUP) return -FI_ENOSYS;
  open<Nic>(static_cast<fid_nic**>(argument), interface_);
  return 0;
}

void Nic::describe(char* buffer, std::size_t size) const {
  std::string text = "    nic:\n";
  const auto add = [&text](const char* name, const std::string& value) {
    if (!value.empty()) text.append(8, ' ').append(name).append(": ").append(value).push_back('\n');
  };
  add("name", interface_.name);
  add("driver", interface_.hardware.driver);
  add("firmware", interface_.hardware.firmware);
  if (interface_.hardware.pci) add("pci", to_string(*interface_.hardware.pci));
  add("address", interface_.link_address);
  add("mtu", std::to_string(link_.mtu));
  add("speed", std::to_string(link_.speed));
  add("state", interface_.usable ? "FI_LINK_UP" : "FI_LINK_DOWN");
  add("network_type", network_type_);
  const std::size_t used = strnlen(buffer, size);
  copy_text(text, buffer + used, size - used);
}

}  // namespace uet::fabric
