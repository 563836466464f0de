#include "bench/compare/fabric_station.hpp"

#include <malloc.h>
#include <rdma/fi_tagged.h>

#include <fstream>

namespace uet::bench::compare {
namespace {

constexpr std::chrono::milliseconds kLongestSleep{100};
/// An endpoint that nothing here waits for may still owe its peer something.
constexpr std::uint64_t kEmptyPollsPerRound = 256;
/// From this many on, the memory that the endpoints have taken foretells that of the rest.
constexpr std::size_t kSampledEndpoints = 2;

std::int64_t resident_pages() {
  std::int64_t total = 0;
  std::int64_t resident = 0;
  std::ifstream{"/proc/self/statm"} >> total >> resident;
  return resident;
}

void require_memory(std::int64_t pages) {
  if (pages <= ::sysconf(_SC_PHYS_PAGES) / 8) return;
  throw Cannot{"its endpoints would take " + std::to_string(pages * ::sysconf(_SC_PAGESIZE) / kMiB) + " MiB"};
}

}  // namespace

Station::Station(const Endpoint::Settings& settings, const Workload& workload, std::size_t peers, Referee& referee)
    : workload_{workload}, referee_{referee}, routes_(peers) {
  Endpoint::Settings of_siblings = settings;
  of_siblings.sibling = &endpoints_.emplace_back(settings);
  // Memory that earlier cells have freed would hide the growth.
  if (peers > kSampledEndpoints) ::malloc_trim(0);
  const std::int64_t pages_before = resident_pages();
  while (!workload.is_leader() && endpoints_.size() < peers) {
    endpoints_.emplace_back(of_siblings);
    if (const std::size_t added = endpoints_.size() - 1; added >= kSampledEndpoints) {
      require_memory((resident_pages() - pages_before) * static_cast<std::int64_t>(peers / added));
    }
  }
  for (std::size_t peer = 0; peer < peers; ++peer) routes_[peer].endpoint = &endpoints_[peer % endpoints_.size()];
}

void Station::introduce(Channel& channel) {
  channel.send(endpoints_.size());
  for (Endpoint& endpoint : endpoints_) {
    channel.send_string(endpoint.address());
    channel.send(workload_.cell().is_one_sided() ? endpoint.expose(workload_.memory()) : Window{});
  }
}

void Station::meet(Channel& channel) {
  std::vector<std::pair<std::string, Window>> others(channel.receive<std::size_t>());
  for (auto& [address, window] : others) {
    address = channel.receive_string();
    window = channel.receive<Window>();
  }
  for (std::size_t peer = 0; peer < routes_.size(); ++peer) {
    const auto& [address, window] = others[peer % others.size()];
    routes_[peer].address = routes_[peer].endpoint->add_peer(address);
    routes_[peer].window = window;
  }
}

void Station::poll(Need need) {
  const bool is_alone = endpoints_.size() == 1;
  const bool sleeps = workload_.cell().blocking && need.is_completion && is_alone;
  Endpoint& endpoint = need.endpoint != nullptr ? *need.endpoint : next_in_turn();
  std::size_t count = endpoint.progress(sleeps ? kLongestSleep : 0ms);
  if (count == 0 && !is_alone && ++empty_polls_ % kEmptyPollsPerRound == 0) count = next_in_turn().progress();
  completions_ += count;
  referee_.polled(count != 0, sleeps);
}

Endpoint& Station::next_in_turn() noexcept {
  if (++turn_ == endpoints_.size()) turn_ = 0;
  return endpoints_[turn_];
}

void Station::signal(const Route& route, std::uint64_t tag) {
  ssize_t result = 0;
  while ((result = fi_tinject(route.endpoint->handle(), nullptr, 0, route.address, tag)) == -FI_EAGAIN) {
    poll({route.endpoint, false});
  }
  check_fi(result, "fi_tinject");
}

void Station::post_for_signal(Operation& operation, const Route& route, std::uint64_t tag) {
  ssize_t result = 0;
  while ((result = fi_trecv(route.endpoint->handle(), nullptr, 0, nullptr, FI_ADDR_UNSPEC, tag, 0, &operation)) ==
         -FI_EAGAIN) {
    poll({route.endpoint, false});
  }
  check_fi(result, "fi_trecv");
  operation.pending = true;
}

}  // namespace uet::bench::compare
