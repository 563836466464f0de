#include "sim/load.hpp"

#include <set>
#include <stdexcept>
#include <string>

namespace uet::sim {
namespace {

void check_listed(const std::vector<Flow>& flows, std::size_t hosts) {
  if (flows.empty()) throw std::invalid_argument{"there are no flows"};
  std::set<std::pair<std::size_t, std::size_t>> pairs;
  for (const Flow& flow : flows) {
    const std::string name = "the flow from " + std::to_string(flow.from) + " to " + std::to_string(flow.to);
    if (flow.from >= hosts || flow.to >= hosts || flow.from == flow.to) {
      throw std::invalid_argument{name + " must join two of the hosts 0 to " + std::to_string(hosts - 1)};
    }
    if (flow.bytes == 0) throw std::invalid_argument{name + " is empty"};
    if (!pairs.emplace(flow.from, flow.to).second) throw std::invalid_argument{name + " is listed twice"};
  }
}

}  // namespace

std::vector<Flow> Load::flows(std::size_t hosts) const {
  if (message_size == 0 || message_size > 1024 * kMiB) throw std::invalid_argument{"a message has 1 B to 1 GiB"};
  if (outstanding == 0) throw std::invalid_argument{"at least one message must be outstanding"};
  if (pattern == Pattern::kListed) {
    check_listed(listed, hosts);
    return listed;
  }
  if (bytes == 0) throw std::invalid_argument{"a flow has at least 1 B"};
  const std::size_t most = pattern == Pattern::kSingle ? 1 : hosts - (pattern == Pattern::kIncast ? 1 : 0);
  const std::size_t count = senders.value_or(most);
  if (count == 0 || count > most) {
    throw std::invalid_argument{"this load has from 1 to " + std::to_string(most) + " senders"};
  }

  std::vector<Flow> all;
  const auto add = [&](std::size_t from, std::size_t to) {
    all.push_back({from, to % hosts, bytes, stagger * std::ssize(all)});
  };
  for (std::size_t from = hosts - count; from < hosts; ++from) {
    if (pattern == Pattern::kAllToAll) {
      for (std::size_t offset = 1; offset < hosts; ++offset) add(from, from + offset);
    } else {
      add(from, pattern == Pattern::kPermutation ? from + hosts / 2 : 0);
    }
  }
  return all;
}

}  // namespace uet::sim
