#include "fabric/statistics.hpp"

#include <rdma/fi_ext_uet.h>

#include "fabric/copy_out.hpp"
#include "fabric/transport.hpp"
#include "net/socket_address.hpp"

namespace uet::fabric {
namespace {

int copy_entries(const auto& entries, void* value, std::size_t* size) {
  return copy_out(entries.data(), std::span{entries}.size_bytes(), value, required(size)) ? 0 : -FI_ETOOSMALL;
}

auto endpoint_entries(Transport& transport) {
  const Counters counters = transport.inspect({}).counters;
  std::array<fi_uet_counter, kNamedCounters.size()> entries{};
  std::ranges::transform(kNamedCounters, entries.begin(),
                         [&](const NamedCounter& named) { return fi_uet_counter{named.name, counters.*named.value}; });
  return entries;
}

std::vector<fi_uet_peer_counter> peer_entries(Transport& transport, bool by_path) {
  std::vector<fi_uet_peer_counter> entries;
  fi_uet_peer_counter entry{};
  const auto add = [&](const auto& names, const auto& counters) {
    for (const auto& named : names) {
      entry.name = named.name;
      entry.value = counters.*named.value;
      entries.push_back(entry);
    }
  };
  const core::Inspection inspection =
      transport.inspect({.peers = SIZE_MAX, .peers_with_paths = by_path ? SIZE_MAX : 0});
  for (const core::PeerReport& peer : inspection.peers) {
    entry = {.peer = transport.index_of(peer.address)};
    const net::SocketAddress address{peer.address};
    std::memcpy(&entry.address, address.get(), address.size());
    if (!by_path) add(kNamedPeerCounters, peer.counters);
    for (const core::PathReport& path : peer.paths) {
      entry.source_port = path.source_port;
      entry.entropy = static_cast<std::uint16_t>(path.entropy);
      add(kNamedPathCounters, path.counters);
    }
  }
  return entries;
}

}  // namespace

int get_statistics(Transport& transport, int name, void* value, std::size_t* size) {
  switch (name) {
    case FI_UET_OPT_COUNTERS:
      return copy_entries(endpoint_entries(transport), value, size);
    case FI_UET_OPT_PEER_COUNTERS:
    case FI_UET_OPT_PATH_COUNTERS:
      return copy_entries(peer_entries(transport, name == FI_UET_OPT_PATH_COUNTERS), value, size);
    default:
      return -FI_ENOPROTOOPT;
  }
}

}  // namespace uet::fabric
