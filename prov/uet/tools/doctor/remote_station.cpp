#include "tools/doctor/remote_station.hpp"

#include <algorithm>
#include <numeric>

namespace uet::doctor {
namespace {

constexpr std::string_view kGreeting = "uet-doctor " PACKAGE_VERSION;
/// More than the headers of the TCP segments that carry and acknowledge an answer.
constexpr std::size_t kAnswerOverhead = 512;

enum class Verb : std::uint32_t { kDescribe, kOpen, kSend, kCollect, kPacketSize, kDismiss };

template <class Item>
struct BatchOf {
  BatchOf() = default;
  explicit BatchOf(std::span<const Item> from) : count{static_cast<std::uint32_t>(from.size())} {
    if (from.size() > items.size()) throw std::length_error{"a batch is too long"};
    std::ranges::copy(from, items.begin());
  }
  std::span<const Item> span() const { return std::span{items}.first(std::min<std::size_t>(count, items.size())); }

  std::uint32_t count = 0;
  std::array<Item, kMostBatchProbes> items{};
};

struct Order {
  std::size_t probe_bytes() const {
    const auto add = [](std::size_t sum, const Probe& probe) { return sum + std::max(probe.size, kSmallProbe); };
    return std::ranges::fold_left(probes.span(), std::size_t{0}, add);
  }

  Verb verb = Verb::kDismiss;
  BatchOf<Probe> probes;
  net::Ip peer;
  std::uint64_t token = 0;
  Duration::rep patience = 0;
};

/// The padding that pays for an order's answer and probes.
template <class Answer>
std::size_t price_of(const Order& order) {
  static_assert(std::has_unique_object_representations_v<Order> && std::has_unique_object_representations_v<Answer>);
  return sizeof(Answer) + kAnswerOverhead + order.probe_bytes();
}

template <class Answer>
Answer ask(Channel& channel, const Order& order) {
  channel.send(order);
  channel.send_string(std::string(price_of<Answer>(order), '\0'));
  return channel.receive<Answer>();
}

void answer(Channel& channel, const Order& order, auto obey) {
  if (channel.receive_string().size() < price_of<decltype(obey())>(order)) {
    throw std::runtime_error{"an order asks for more bytes than it brought"};
  }
  channel.send(obey());
}

void expect_greeting(Channel& channel) {
  if (channel.receive_string() != kGreeting) throw std::runtime_error{text("the other half is not ", kGreeting)};
}

}  // namespace

RemoteStation::RemoteStation(Channel& channel) : channel_{channel} {
  channel_.send_string(kGreeting);
  profile_ = ask<Profile>(channel_, {.verb = Verb::kDescribe});
}

Ports RemoteStation::open(const net::Ip& peer, std::uint64_t token) {
  return ask<Ports>(channel_, {.verb = Verb::kOpen, .peer = peer, .token = token});
}

int RemoteStation::send(std::span<const Probe> probes) {
  return ask<int>(channel_, {.verb = Verb::kSend, .probes = BatchOf<Probe>{probes}});
}

std::vector<Arrival> RemoteStation::collect(Duration patience) {
  const auto arrivals = ask<BatchOf<Arrival>>(channel_, {.verb = Verb::kCollect, .patience = patience.count()});
  return {arrivals.span().begin(), arrivals.span().end()};
}

std::uint16_t RemoteStation::packet_size() { return ask<std::uint16_t>(channel_, {.verb = Verb::kPacketSize}); }

void RemoteStation::dismiss() { channel_.send(Order{.verb = Verb::kDismiss}); }

void serve(LocalStation& station, Channel& channel, const std::optional<net::Ip>& only_to) {
  constexpr Duration kLongestWait = 10s;
  expect_greeting(channel);
  // Until then the station may still aim at an earlier caller.
  bool is_open = false;
  while (true) {
    const auto order = channel.receive<Order>();
    switch (order.verb) {
      case Verb::kDescribe:
        answer(channel, order, [&] { return station.profile(); });
        break;
      case Verb::kOpen:
        if (only_to.value_or(order.peer) != order.peer) throw std::runtime_error{"it wants probes sent elsewhere"};
        answer(channel, order, [&] { return station.open(order.peer, order.token); });
        is_open = true;
        break;
      case Verb::kSend:
        if (!is_open) throw std::runtime_error{"it wants probes sent before naming their address"};
        answer(channel, order, [&] { return station.send(order.probes.span()); });
        break;
      case Verb::kCollect:
        answer(channel, order, [&] {
          return BatchOf<Arrival>{station.collect(std::clamp(Duration{order.patience}, Duration{}, kLongestWait))};
        });
        break;
      case Verb::kPacketSize:
        answer(channel, order, [&] { return station.packet_size(); });
        break;
      case Verb::kDismiss:
        return;
      default:
        throw std::runtime_error{"an order is garbled"};
    }
  }
}

void send_host_report(Channel& channel, const HostReport& report) {
  channel.send_string(kGreeting);
  channel.send(report.findings.all().size());
  for (const Finding& finding : report.findings.all()) {
    channel.send(finding.severity);
    for (const std::string* part : {&finding.topic, &finding.fact, &finding.remedy}) channel.send_string(*part);
  }
  channel.send<std::uint8_t>(report.can_probe);
}

HostReport receive_host_report(Channel& channel) {
  expect_greeting(channel);
  HostReport report;
  for (auto left = channel.receive<std::size_t>(); left > 0; --left) {
    // A braced list is evaluated in order.
    report.findings.add(
        {channel.receive<Severity>(), channel.receive_string(), channel.receive_string(), channel.receive_string()});
  }
  report.can_probe = channel.receive<std::uint8_t>() != 0;
  return report;
}

}  // namespace uet::doctor
