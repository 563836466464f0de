#include "fabric/getinfo.hpp"

#include <algorithm>

#include "fabric/domain.hpp"
#include "fabric/interface_choice.hpp"
#include "fabric/names.hpp"
#include "fabric/nic.hpp"
#include "net/socket_address.hpp"

namespace uet::fabric {
namespace {

/// FI_SOCKADDR_IP, since libfabric 2.3.
constexpr std::uint32_t kEitherIpFormat = 17;
/// Set by a utility provider that looks for a core provider to stack itself on.
constexpr std::uint64_t kLayeringProbe = std::uint64_t{1} << 59U;

std::optional<bool> wants_v4(std::uint32_t format) {
  if (format == FI_SOCKADDR_IN || format == FI_SOCKADDR_IN6) return format == FI_SOCKADDR_IN;
  if (format != FI_FORMAT_UNSPEC && format != FI_SOCKADDR && format != kEitherIpFormat) {
    decline("addresses are sockaddr_in or sockaddr_in6");
  }
  return std::nullopt;
}

std::vector<net::Address> hinted_address(const void* socket_address, std::size_t size) {
  if (!socket_address) return {};
  const auto address = read_address(socket_address, size);
  if (!address) decline("an address in the hints is neither a sockaddr_in nor a sockaddr_in6");
  return {*address};
}

/// Objects in hints may be a hook's wrappers or another provider's, so they are only ever compared.
struct HintedObjects {
  explicit HintedObjects(const fi_info& hints) noexcept
      : fabric{hints.fabric_attr ? hints.fabric_attr->fabric : nullptr},
        domain{hints.domain_attr ? hints.domain_attr->domain : nullptr} {}

  const fid_fabric* fabric;
  const fid_domain* domain;
};

Wanted read_hints(const fi_info& hints) {
  Wanted wanted{.v4 = wants_v4(hints.addr_format)};
  if (hints.fabric_attr && hints.fabric_attr->name) wanted.fabric = hints.fabric_attr->name;
  if (hints.domain_attr && hints.domain_attr->name) wanted.domain = hints.domain_attr->name;
  const HintedObjects hinted{hints};
  Registration<Fabric>::for_each([&](Fabric& fabric) {
    if (fabric.handle() == hinted.fabric) wanted.fabric = fabric.name();
  });
  Registration<Domain>::for_each([&](Domain& domain) {
    if (domain.handle() != hinted.domain) return;
    wanted.fabric = domain.fabric().name();
    wanted.domain = domain.name();
  });
  return wanted;
}

/// The node and service stand in for one of the two addresses in the hints.
void read_addresses(const char* node, const char* service, std::uint64_t flags, const fi_info& hints, Wanted& wanted) {
  if (node || service) {
    const bool local = flags & FI_SOURCE;
    auto& named = local ? wanted.sources : wanted.destinations;
    named = resolve(node, service, {.local = local, .numeric = (flags & FI_NUMERICHOST) != 0});
    if (named.empty()) decline("the node or service is unknown");
  }
  if (wanted.sources.empty()) wanted.sources = hinted_address(hints.src_addr, hints.src_addrlen);
  if (wanted.destinations.empty()) wanted.destinations = hinted_address(hints.dest_addr, hints.dest_addrlen);
}

/// Points the entry at the hinted objects, or else at the first open ones that have its names.
void attach_open_objects(const HintedObjects& hinted, fi_info& info) {
  fi_fabric_attr& fabric_attr = *info.fabric_attr;
  fi_domain_attr& domain_attr = *info.domain_attr;
  const auto offer = [](auto* open, const auto* hint, auto*& slot) {
    if (!slot && (!hint || hint == open)) slot = open;
  };
  Registration<Domain>::for_each([&](Domain& domain) {
    if (domain.name() != domain_attr.name || domain.fabric().name() != fabric_attr.name) return;
    if (hinted.fabric && hinted.fabric != domain.fabric().handle()) return;
    offer(domain.handle(), hinted.domain, domain_attr.domain);
    if (domain_attr.domain == domain.handle()) fabric_attr.fabric = domain.fabric().handle();
  });
  Registration<Fabric>::for_each([&](Fabric& fabric) {
    if (fabric.name() == fabric_attr.name) offer(fabric.handle(), hinted.fabric, fabric_attr.fabric);
  });
}

char* c_string(const std::string& text) { return static_cast<char*>(c_copy(text.c_str(), text.size() + 1)); }

void set_address(const net::Address& address, void*& field, std::size_t& size) {
  const net::SocketAddress socket_address{address};
  size = socket_address.size();
  field = c_copy(socket_address.get(), size);
}

InfoPtr make_entry(const fi_info& attributes, const Choice& choice) {
  InfoPtr info = duplicate(&attributes);
  info->addr_format = choice.source.ip.is_v4() ? FI_SOCKADDR_IN : FI_SOCKADDR_IN6;
  set_address(choice.source, info->src_addr, info->src_addrlen);
  if (choice.destination) set_address(*choice.destination, info->dest_addr, info->dest_addrlen);
  info->fabric_attr->name = c_string(choice.interface.subnet().to_string());
  info->domain_attr->name = c_string(choice.interface.name);
  open<Nic>(&info->nic, choice.interface);
  return info;
}

/// Null if `offer` declines.
InfoPtr unless_declined(auto offer) {
  try {
    return offer();
  } catch (const Error& error) {
    if (error.fi_errno() != FI_ENODATA) throw;
    return nullptr;
  }
}

std::vector<Choice> choose(const char* node, const char* service, std::uint64_t flags, const fi_info& hints,
                           const Settings& settings) {
  Wanted wanted = read_hints(hints);
  read_addresses(node, service, flags, hints, wanted);
  std::vector<Choice> choices = choose_interfaces(wanted, settings);
  const net::Subnet best = choices.front().interface.subnet();
  for (Choice& choice : choices) {
    // MPICH spreads its ranks over every entry with a PCI address, and would include the management network.
    if (settings.interfaces.empty() && choice.interface.subnet() != best) choice.interface.hardware.pci.reset();
  }
  return choices;
}

}  // namespace

InfoPtr getinfo(std::uint32_t api_version, const char* node, const char* service, std::uint64_t flags,
                const fi_info* hints) {
  const fi_info& asked = or_empty(hints);
  const fi_ep_type type = or_empty(asked.ep_attr).type;
  if (type == FI_EP_DGRAM && flags & kLayeringProbe) decline("ofi_rxd would only be a slower FI_EP_RDM");
  // Hints that leave the type open, and that FI_EP_RDM cannot meet, are beyond FI_EP_DGRAM too.
  const InfoPtr reliable = type == FI_EP_DGRAM ? nullptr : offer_reliable(api_version, hints);
  const Settings settings = read_settings();
  const std::vector<Choice> choices = choose(node, service, flags, asked, settings);

  InfoPtr list;
  fi_info* last = nullptr;
  const auto append = [&](const InfoPtr& attributes, const Choice& choice) {
    if (!attributes) return;
    InfoPtr entry = make_entry(*attributes, choice);
    attach_open_objects(HintedObjects{asked}, *entry);
    if (last) {
      last = last->next = entry.release();
    } else {
      list = std::move(entry);
      last = list.get();
    }
  };
  for (const Choice& choice : choices) append(reliable, choice);
  if (type != FI_EP_RDM && !(flags & kLayeringProbe)) {
    const std::size_t overhead = settings.core.security.overhead();
    for (const Choice& choice : choices) {
      append(unless_declined([&] { return offer_datagram(api_version, hints, choice.interface, overhead); }), choice);
    }
  }
  if (!list) throw Error{FI_ENODATA};
  return list;
}

}  // namespace uet::fabric
