#include "bench/compare/fabric_player.hpp"

#include "bench/compare/fabric_stream.hpp"

namespace uet::bench::compare {
namespace {

/// A provider that has stopped reading, for lack of a receive, shows no more than this silence.
constexpr Duration kPatienceWithUnexpected = 500ms;
constexpr std::size_t kDecoysPerCredit = 256;

std::uint64_t caps_for(const Cell& cell) {
  if (cell.is_atomic()) return FI_ATOMIC;
  if (cell.is_one_sided()) return FI_RMA;
  return cell.verb == Verb::kMessage ? FI_MSG : 0;
}

/// libfabric answers for what a provider lacks with a layer over it, which is another contender.
bool is_offered(const Endpoint::Settings& settings) try {
  return settings.provider == Endpoint::find_provider(settings)->fabric_attr->prov_name;
} catch (const NoProvider&) {
  return false;
}

Endpoint::Settings settings_for(const Contender& contender, const std::string& host, const Workload& workload) {
  const Cell& cell = workload.cell();
  if (cell.is_one_sided() && cell.unexpected) throw Cannot{"only messages can be unexpected"};
  Endpoint::Settings settings{.provider = contender.provider, .host = host, .host_is_local = !workload.is_leader()};
  settings.provider = Endpoint::find_provider(settings)->fabric_attr->prov_name;
  settings.borrowed_memory = workload.memory();
  settings.extra_caps = caps_for(cell);
  settings.threading = cell.thread_safe ? FI_THREAD_SAFE : FI_THREAD_DOMAIN;
  settings.can_sleep = cell.blocking;
  if (!is_offered(settings)) throw Cannot{"the provider does not offer it"};
  return settings;
}

void require_size(const Endpoint& endpoint, const Cell& cell) {
  std::size_t largest = endpoint.info().ep_attr->max_msg_size;
  if (cell.is_atomic()) {
    if (cell.smallest == 0 || cell.smallest % sizeof(Element) != 0) throw Cannot{"atomics take multiples of 8 bytes"};
    const auto query = cell.verb == Verb::kAtomic ? fi_atomicvalid : fi_fetch_atomicvalid;
    std::size_t elements = 0;
    if (query(endpoint.handle(), FI_UINT64, FI_SUM, &elements) != 0) throw Cannot{"it has no 64-bit sums"};
    largest = elements * sizeof(Element);
  }
  if (cell.largest > largest) throw Cannot{"its limit is " + std::to_string(largest) + " bytes"};
}

class FabricPlayer : public Player {
 public:
  FabricPlayer(const Endpoint::Settings& settings, const Workload& workload, std::size_t peers, Referee& referee)
      : workload_{workload}, cell_{workload.cell()}, referee_{referee}, station_{settings, workload, peers, referee} {
    const Endpoint& endpoint = station_.endpoints().front();
    require_size(endpoint, cell_);
    const std::size_t slots = std::max<std::size_t>(std::min(workload.window(), endpoint.queue_depth()) / 2, 1) * 2;
    operations_.started.resize(slots);
    operations_.receives.resize(slots);
  }

  void introduce(Channel& channel) override { station_.introduce(channel); }
  void meet(Channel& channel) override { station_.meet(channel); }

  void prepare() override {
    if (cell_.metric == Metric::kFirstContact) warm_each_endpoint();
    post_decoys();
    if (cell_.waiting != 0) send_decoys();
  }

  void play(const Run& run) override {
    Traffic traffic{station_, operations_, workload_, run};
    latest_peer_ = run.first_peer;
    if (cell_.is_stream()) return stream(traffic);
    cell_.is_one_sided() ? access_one_by_one(traffic) : ping_pong(traffic);
  }

  void idle() override {
    station_.routes()[latest_peer_].endpoint->progress();
    station_.next_in_turn().progress();
  }

  std::string description() const override { return station_.endpoints().front().description(); }
  Counters counters() const override { return station_.endpoints().front().counters(); }

 private:
  void await_signal(const Route& route, std::uint64_t tag, Endpoint* to_poll) {
    station_.post_for_signal(operations_.signal, route, tag);
    station_.wait(operations_.signal, to_poll);
  }

  /// A message to itself has an endpoint fill its pools, so that only the peer is new afterwards.
  void warm_each_endpoint() {
    for (Endpoint& endpoint : station_.endpoints()) {
      const Route to_itself{&endpoint, endpoint.add_peer(endpoint.address())};
      station_.signal(to_itself, kGreetingTag);
      await_signal(to_itself, kGreetingTag, &endpoint);
    }
  }

  void post_decoys() {
    operations_.decoys.resize(cell_.posted);
    for (std::size_t decoy = 0; decoy < cell_.posted; ++decoy) {
      const Route& route = station_.routes()[decoy % station_.routes().size()];
      station_.post_for_signal(operations_.decoys[decoy], route, kFirstDecoyTag + decoy);
    }
  }

  void send_decoys() try {
    const Route& route = station_.routes().front();
    for (std::size_t decoy = 0; decoy < cell_.waiting; ++decoy) {
      station_.signal(route, kFirstDecoyTag + cell_.posted + decoy);
      if (decoy % kDecoysPerCredit != 0 && decoy + 1 != cell_.waiting) continue;
      station_.signal(route, kGreetingTag);
      await_signal(route, kGreetingTag, route.endpoint);
      referee_.limit_patience(kPatienceWithUnexpected);
    }
  } catch (const Stalled&) {
    throw Cannot{"it stops reading before so many messages wait"};
  }

  /// With traffic both ways, the follower must not begin before the leader's clock does.
  void start(const Traffic& traffic) {
    const Route& route = traffic.signal_route();
    if (cell_.both_ways && !workload_.is_leader()) station_.post_for_signal(operations_.signal, route, kStartTag);
    referee_.start();
    if (cell_.both_ways && workload_.is_leader()) station_.signal(route, kStartTag);
    station_.wait(operations_.signal, route.endpoint);
  }

  void stream(Traffic& traffic) {
    std::optional<StreamSource> source;
    std::optional<StreamSink> sink;
    if (workload_.initiates()) source.emplace(traffic);
    if (workload_.serves()) sink.emplace(traffic);
    start(traffic);
    for (;;) {
      const std::uint64_t completions = station_.completions();
      const std::optional<Need> of_source = source ? source->step() : std::nullopt;
      const std::optional<Need> of_sink = sink ? sink->step() : std::nullopt;
      if (!of_source && !of_sink) break;
      // A step may itself have polled, and taken the completion that is needed.
      if (station_.completions() != completions) continue;
      if (of_source && of_sink && station_.endpoints().size() > 1) station_.poll(*of_sink);
      station_.poll(of_source ? *of_source : *of_sink);
    }
    referee_.stop();
  }

  void start_one(Traffic& traffic, const Cursor& cursor) {
    const Route& route = traffic.route(cursor);
    station_.wait(operations_.started[cursor.slot], nullptr);
    while (!traffic.try_start(cursor)) station_.poll({route.endpoint, false});
    if (cell_.unexpected) station_.signal(route, kMarkTag);
  }

  void expect_message(Traffic& traffic, const Cursor& cursor) {
    if (!cell_.unexpected) return traffic.post_receive(cursor);
    station_.post_for_signal(operations_.marks[0], traffic.route(cursor), kMarkTag);
  }

  void await_message(Traffic& traffic, const Cursor& cursor) {
    Endpoint* endpoint = traffic.route(cursor).endpoint;
    if (cell_.unexpected) {
      station_.wait(operations_.marks[0], endpoint);
      traffic.post_receive(cursor);
    }
    station_.wait(operations_.receives[cursor.slot], endpoint);
    traffic.accept(cursor);
  }

  /// Each receive is posted just after a send, while the message is on its way.
  void ping_pong(Traffic& traffic) {
    Cursor cursor = traffic.first();
    if (!workload_.initiates()) expect_message(traffic, cursor);
    start(traffic);
    while (cursor.number < traffic.count()) {
      if (workload_.initiates()) {
        start_one(traffic, cursor);
        expect_message(traffic, cursor);
        await_message(traffic, cursor);
      } else {
        await_message(traffic, cursor);
        start_one(traffic, cursor);
      }
      if (workload_.is_leader()) referee_.lap();
      // The next wait polls another endpoint, and this one may have more to send.
      if (station_.endpoints().size() > 1)
        station_.wait(operations_.started[cursor.slot], traffic.route(cursor).endpoint);
      traffic.advance(cursor);
      if (!workload_.initiates() && cursor.number < traffic.count()) expect_message(traffic, cursor);
    }
    referee_.stop();
    for (const Operation& send : operations_.started) station_.wait(send, nullptr);
  }

  void access_one_by_one(Traffic& traffic) {
    start(traffic);
    for (Cursor cursor = traffic.first(); cursor.number < traffic.count(); traffic.advance(cursor)) {
      if (workload_.initiates()) {
        start_one(traffic, cursor);
        station_.wait(operations_.started[cursor.slot], traffic.route(cursor).endpoint);
        if (workload_.is_leader()) referee_.lap();
        traffic.retire(cursor);
      }
      if (workload_.is_checked() || cursor.number + 1 == traffic.count()) confirm_access(traffic, cursor);
    }
    referee_.stop();
  }

  void confirm_access(Traffic& traffic, const Cursor& cursor) {
    const Route& route = traffic.signal_route();
    Endpoint* to_poll = cell_.peers > 1 ? nullptr : route.endpoint;
    if (workload_.initiates()) station_.signal(route, kMarkTag);
    if (workload_.serves()) {
      await_signal(route, kMarkTag, to_poll);
      if (workload_.is_checked()) traffic.accept_access(cursor);
      station_.signal(route, kCreditTag);
    }
    if (workload_.initiates()) await_signal(route, kCreditTag, to_poll);
  }

  const Workload& workload_;
  const Cell& cell_;
  Referee& referee_;
  Operations operations_;
  Station station_;
  std::size_t latest_peer_ = 0;
};

}  // namespace

std::unique_ptr<Player> open_fabric(const Contender& contender, const std::string& host, const Workload& workload,
                                    std::size_t peers, Referee& referee) {
  const auto settings = contender.apply_settings();
  auto player = std::make_unique<FabricPlayer>(settings_for(contender, host, workload), workload, peers, referee);
  if (contender.disturbs_others() && player->counters()["xdp_queues"] == 0) {
    throw Cannot{"its endpoint got no AF_XDP queue"};
  }
  return player;
}

}  // namespace uet::bench::compare
