// Random calls from several threads, while packets are lost and allocations fail. It is meant for the sanitizers.
//
// UET_SPIN_SECONDS says how long it runs. Each round has a seed, which UET_SEED sets for the first. A seed fixes the
// settings, the faults and each thread's choices, but not how the threads interleave.
#include <condition_variable>
#include <iostream>
#include <shared_mutex>
#include <thread>

#include "test/fabric/made_key.hpp"
#include "test/spin/actions.hpp"

namespace uet::test::spin {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kActors = 4;
/// Threads of their own close and open, since a close waits for its peers.
constexpr std::size_t kClosers = 2;
constexpr std::chrono::milliseconds kStormLength{400};

/// False if one of the `calls` failed for lack of memory.
bool has_memory_for(const std::function<void()>& calls) try {
  calls();
  return true;
} catch (const CallFailed& failure) {
  if (failure.fi_errno != FI_ENOMEM) throw;
  return false;
}

/// Aborts if a call never returns, so that a sanitizer or a core file shows where.
class Watchdog {
 public:
  explicit Watchdog(std::uint64_t seed)
      : thread_{[seed](const std::stop_token& stop) {
          is_exposed = false;
          std::mutex mutex;
          std::unique_lock lock{mutex};
          std::condition_variable_any{}.wait_for(lock, stop, std::chrono::milliseconds{2 * kHangMilliseconds},
                                                 [] { return false; });
          if (stop.stop_requested()) return;
          std::cerr << "The round with UET_SEED=" << seed << " hangs\n";
          std::abort();
        }} {}

 private:
  std::jthread thread_;
};

/// A storm of calls and faults, and then a calm in which every operation must end and every station must work.
class Round {
 public:
  Round(std::uint64_t seed, const MadeKey& key, Tally& tally) : seed_{seed}, dice_{seed}, world_{tally} {
    choose_settings(key);
    for (std::size_t index = 0; index < kStations; ++index) open(index, dice_);
  }

  void storm() {
    drop_every(dice_.pick({7U, 31U, 211U}));
    const auto in_a_row = dice_.pick<std::uint64_t>({1, 1, 4, 50});
    const AllocationFaults faults{{seed_, dice_.pick<std::uint64_t>({20, 100, 1000}), in_a_row}};
    const auto longest_pause = dice_.pick<std::uint64_t>({10, 100, 400});
    in_parallel(kActors + kClosers, [&, end = Clock::now() + kStormLength](std::size_t thread) {
      Dice dice{hash_words(seed_, thread + 1)};
      thread < kActors ? act_until(end, dice) : reopen_until(end, longest_pause, dice);
    });
    world_.tally.add("failed allocations", AllocationFaults::count());
  }

  void calm() try {
    run("nft flush ruleset");
    for (std::size_t index = 0; index < kStations; ++index) {
      if (!slots_[index].station) open(index, dice_);
    }
    Actor actor{dice_};
    end_transmits(actor);
    until_all([](Station& station) {
      Actor::cancel_receives(station);
      return station.ledger.contexts(FI_RECV).empty();
    });
    for (std::size_t distance = 0; distance < kStations; ++distance) reach_peers(actor, distance);
    end_transmits(actor);
  } catch (const std::exception&) {
    for (Slot& slot : slots_) std::cerr << (slot.station ? slot.station->describe() : "closed") << '\n';
    throw;
  }

 private:
  struct Slot {
    /// Opening and closing take it alone.
    std::shared_mutex mutex;
    std::optional<Station> station;
  };

  void choose_settings(const MadeKey& key) {
    ip("link set lo mtu " + std::to_string(dice_.pick({1500, 9000})));
    unsetenv("FI_UET_KEY_FILE");
    if (dice_.one_in(3)) key.use();
    set("FI_UET_REKEY_PACKETS", "256");
    set("FI_UET_CRC", dice_.pick({"no", "yes"}));
    set("FI_UET_DELIVERY", dice_.pick({"rud", "rud", "rud", "rod"}));
    set("FI_UET_CONGESTION", dice_.pick({"nscc", "nscc", "rccc", "both"}));
    set("FI_UET_UNEXPECTED_BYTES", dice_.pick({"0", "256KiB", "64MiB"}));
    set("FI_UET_UNEXPECTED_MESSAGES", dice_.pick({"16", "4M", "4M"}));
    set("FI_UET_IDLE_TIMEOUT", dice_.pick({"5ms", "1s"}));
    set("FI_UET_ENTROPY_PORTS", "4");
    set("FI_UET_PEER_TIMEOUT", "500ms");
    set("FI_UET_LINGER", "20ms");
  }

  void open(std::size_t index, Dice& dice) {
    std::shared_ptr<Host> host = world_.host_of(dice.below(kStations));
    if (!host || dice.one_in(3)) {
      host = std::make_shared<Host>(dice.pick<std::uint64_t>({FI_ORDER_NONE, FI_ORDER_SAS, FI_ORDER_STRICT}));
    }
    slots_[index].station.emplace(world_, index, std::move(host), dice);
  }

  void act_until(Clock::time_point end, Dice& dice) {
    Actor actor{dice};
    std::uint64_t actions = 0;
    while (Clock::now() < end) {
      Slot& slot = slots_[dice.below(kStations)];
      if (const std::shared_lock lock{slot.mutex, std::try_to_lock}; lock && slot.station) {
        has_memory_for([&] { actor.act(*slot.station); });
        ++actions;
      } else {
        std::this_thread::yield();
      }
    }
    world_.tally.add("actions", actions);
  }

  void reopen_until(Clock::time_point end, std::uint64_t longest_pause, Dice& dice) {
    while (true) {
      std::this_thread::sleep_until(std::min(end, Clock::now() + std::chrono::milliseconds{dice.below(longest_pause)}));
      if (Clock::now() >= end) return;
      reopen(dice.below(kStations), dice);
    }
  }

  /// The station or one of its contexts. It stays closed if memory keeps running out.
  void reopen(std::size_t index, Dice& dice) {
    constexpr int kAttempts = 10;
    const std::unique_lock lock{slots_[index].mutex};
    std::optional<Station>& station = slots_[index].station;
    if (station && station->is_scalable() && !dice.one_in(4)) {
      world_.tally.add("closed contexts");
      if (has_memory_for([&] { station->reopen_context(dice.pick<std::uint64_t>({FI_TRANSMIT, FI_RECV})); })) return;
    }
    if (station) world_.tally.add("closed endpoints");
    station.reset();
    for (int attempt = 0; attempt < kAttempts && !station; ++attempt) has_memory_for([&] { open(index, dice); });
  }

  /// Keeps all stations going until `step` is true for each.
  void until_all(const std::function<bool(Station&)>& step) {
    wait_until([&] {
      bool done = true;
      for (Slot& slot : slots_) {
        slot.station->read_entries();
        done = step(*slot.station) && done;
      }
      return done;
    });
  }

  void end_transmits(Actor& actor) {
    until_all([&](Station& station) {
      Actor::cancel_receives(station);
      actor.unblock(station);
      return station.ledger.contexts(FI_TRANSMIT).empty() && station.has_counted_all();
    });
  }

  /// A first try may still fail for what happened in the storm.
  void reach_peers(Actor& actor, std::size_t distance) {
    for (Slot& slot : slots_) slot.station->successful_transmits = 0;
    until_all([&](Station& station) {
      const bool is_idle = station.ledger.contexts(FI_TRANSMIT).empty();
      const bool has_reached = station.successful_transmits > 0;
      if (is_idle && !has_reached) actor.access(station, (station.index + distance) % kStations);
      Actor::cancel_receives(station);
      actor.unblock(station);
      return is_idle && has_reached;
    });
  }

  std::uint64_t seed_;
  Watchdog watchdog_{seed_};
  Dice dice_;
  World world_;
  std::array<Slot, kStations> slots_;
};

std::uint64_t number_in(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text ? std::stoull(text) : otherwise;
}

/// Those of the things that a run must have seen which it has not.
std::vector<std::string_view> missing_from(const Tally::Counts& counts) {
  std::vector<std::string_view> missing{"sends",
                                        "writes",
                                        "reads",
                                        "atomics",
                                        "receives",
                                        "multi-receives",
                                        "peeks",
                                        "claims",
                                        "failed allocations",
                                        "refused posts",
                                        "retransmits",
                                        "sends_deferred",
                                        "closed endpoints",
                                        "closed contexts"};
  std::erase_if(missing, [&](std::string_view name) { return counts.contains(name) && counts.at(name) > 0; });
  return missing;
}

TEST(Spin, EveryOperationEndsOnceWithItsDataIntact) {
  constexpr std::uint64_t kMostExtraRounds = 50;
  const auto end = Clock::now() + std::chrono::seconds{number_in("UET_SPIN_SECONDS", 0)};
  const MadeKey key;
  Tally tally;
  std::uint64_t extra_rounds = 0;
  const auto needs_more = [&] { return !missing_from(tally.counts()).empty() && extra_rounds++ < kMostExtraRounds; };
  for (std::uint64_t seed = number_in("UET_SEED", 1); !HasFailure() && (Clock::now() < end || needs_more()); ++seed) {
    SCOPED_TRACE("UET_SEED=" + std::to_string(seed));
    EXPECT_NO_THROW({
      Round round(seed, key, tally);
      round.storm();
      round.calm();
    });
    tally.add("rounds");
  }
  for (const auto& [name, count] : tally.counts()) std::cout << count << '\t' << name << '\n';
  EXPECT_THAT(missing_from(tally.counts()), testing::IsEmpty());
}

}  // namespace
}  // namespace uet::test::spin
