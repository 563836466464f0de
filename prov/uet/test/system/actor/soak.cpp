#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <deque>
#include <iostream>
#include <random>

#include "test/system/actor/node.hpp"
#include "test/system/actor/roles.hpp"

namespace uet::bench {
namespace {

constexpr unsigned kLargestSizeBits = 17;
constexpr std::size_t kLargestSize = std::size_t{1} << kLargestSizeBits;
constexpr Duration kBurstInterval = 40ms;
constexpr std::size_t kLongestBurst = 12;
/// So few that many messages are unexpected.
constexpr std::size_t kPostedReceives = 2;
constexpr std::size_t kMostPendingSends = 64;

/// Where a message belongs. It travels as CQ data, and decides the size and the contents.
struct Label {
  std::uint64_t sequence : 48;
  std::uint64_t source : 8;
  std::uint64_t is_last : 8;

  std::uint64_t bits() const noexcept { return std::bit_cast<std::uint64_t>(*this); }
};

/// From nothing to the largest, spread over every magnitude.
std::size_t size_for(std::uint64_t seed) noexcept {
  const std::uint64_t mixed = (seed + 1) * 0x9e3779b97f4a7c15U;
  return ((mixed >> 20U) % (kLargestSize + 1)) >> ((mixed >> 48U) % (kLargestSizeBits + 1));
}

std::uint64_t number_in(Bytes bytes) noexcept {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

/// Each peer has a part of our window to itself: two cells for atomics, and then room for its writes.
struct Area {
  static constexpr std::size_t kCellSize = sizeof(std::uint64_t);
  static constexpr std::size_t kSize = 2 * kCellSize + kLargestSize;

  Node::Cell fetched_cell() const noexcept { return Node::Cell{rank * kSize}; }
  Node::Cell plain_cell() const noexcept { return Node::Cell{rank * kSize + kCellSize}; }
  std::size_t room() const noexcept { return rank * kSize + 2 * kCellSize; }

  std::size_t rank;
};

class Soak {
 public:
  Soak(std::uint64_t seed, std::size_t rank, const std::vector<std::string>& names)
      : random_{seed + rank}, area_{rank}, links_(names.size()), node_{names.at(rank)} {
    node_.expose(std::vector<std::byte>(names.size() * Area::kSize));
    for (std::size_t other = 0; other < names.size(); ++other) {
      links_[other].address = node_.peer(names[other]);
      if (other != rank) peers_.push_back(&links_[other]);
    }
    for (const bool tagged : {false, true}) {
      for (Transfer& receive : inboxes_.at(tagged).receives) post_receive(receive, tagged);
    }
  }

  void run(Duration duration) {
    // A peer has opened its window by the time that it takes a message.
    for (Link* link : peers_) send(*link, true, false);
    await("every peer starts", [&] { return all_peers([](const Link& link) { return link.received[1] > 0; }); });

    const Time start = now();
    work_until(start + duration / 4);
    report("early.");
    work_until(start + duration);
    await("all operations end", [&] { return all_peers([](const Link& link) { return link.is_quiet(); }); });
    for (Link* link : peers_) link->read_cells(node_, area_);
    for (Link* link : peers_) {
      for (const bool tagged : {false, true}) send(*link, tagged, true);
    }
    await("no message is lost",
          [&] { return all_peers([](const Link& link) { return link.is_quiet() && link.last_messages == 2; }); });
    await("every connection closes", [&] { return node_.counter("active_peers") == 0; });
    report("");
  }

 private:
  /// All that goes on with one peer. The arrays are indexed by whether messages are tagged.
  struct Link {
    enum class Step : std::uint8_t { kNone, kWriting, kReading };

    bool is_quiet() const noexcept { return sends.empty() && step == Step::kNone && !is_fetching; }

    /// A lost or doubled atomic leaves a wrong total.
    void read_cells(Node& node, Area area) {
      access.bytes.resize(2 * Area::kCellSize);
      node.read(access, address, static_cast<std::size_t>(area.fetched_cell()));
      const std::vector<std::byte> cells = node.finish(access);
      require(number_in(cells) == fetches && number_in(Bytes{cells}.last(Area::kCellSize)) == increments,
              "each atomic took effect once");
    }

    fi_addr_t address = 0;
    /// Messages and plain atomics, oldest first.
    std::deque<Transfer> sends;
    std::array<std::uint64_t, 2> sent{};
    std::array<std::uint64_t, 2> received{};
    unsigned last_messages = 0;
    Transfer access;
    Step step = Step::kNone;
    std::uint64_t writes = 0;
    Transfer fetch;
    bool is_fetching = false;
    std::uint64_t fetches = 0;
    std::uint64_t increments = 0;
  };

  /// Receives match in the order posted, so they are checked in that order.
  struct Inbox {
    std::array<Transfer, kPostedReceives> receives;
    std::size_t next = 0;
  };

  bool all_peers(auto condition) const {
    return std::ranges::all_of(peers_, [&](const Link* link) { return condition(*link); });
  }

  void await(const char* claim, auto condition) {
    node_.await(claim, [&] {
      check_what_ended();
      return condition();
    });
  }

  void work_until(Time end) {
    for (Time next_burst = now(); now() < end; check_what_ended()) {
      if (now() >= next_burst) {
        Link& link = *peers_[random_() % peers_.size()];
        for (std::size_t count = 1 + random_() % kLongestBurst; count > 0; --count) start_something(link);
        next_burst = now() + kBurstInterval;
      }
      node_.progress(std::chrono::ceil<std::chrono::milliseconds>(next_burst - now()));
    }
  }

  void start_something(Link& link) {
    if (link.sends.size() >= kMostPendingSends) return;
    const std::uint64_t choice = random_() % 7;
    if (choice < 4) {
      send(link, choice % 2 == 0, false);
    } else if (choice == 4) {
      ++link.increments;
      node_.increment(link.sends.emplace_back(), link.address, area_.plain_cell());
    } else if (choice == 5 && !link.is_fetching) {
      link.is_fetching = true;
      node_.fetch_and_increment(link.fetch, link.address, area_.fetched_cell());
    } else if (choice == 6 && link.step == Link::Step::kNone) {
      link.step = Link::Step::kWriting;
      ++link.writes;
      link.access.bytes = contents(link.writes, size_for(link.writes));
      node_.write(link.access, link.address, area_.room());
    }
  }

  void send(Link& link, bool tagged, bool is_last) {
    const std::uint64_t label = Label{link.sent.at(tagged)++ & 0xffff'ffff'ffffU, area_.rank & 0xffU, is_last}.bits();
    Transfer& message = link.sends.emplace_back();
    message.bytes = contents(label, size_for(label));
    node_.send(message, link.address, tagged ? std::optional{label} : std::nullopt, label);
  }

  void post_receive(Transfer& receive, bool tagged) {
    receive.bytes.resize(kLargestSize);
    node_.receive(receive, tagged ? std::optional<std::uint64_t>{0} : std::nullopt, ~std::uint64_t{});
  }

  void check_what_ended() {
    for (const bool tagged : {false, true}) check_messages(tagged);
    for (Link* link : peers_) {
      for (; !link->sends.empty() && !link->sends.front().pending; link->sends.pop_front())
        node_.finish(link->sends.front());
      if (link->is_fetching && !link->fetch.pending) {
        require(number_in(node_.finish(link->fetch)) == link->fetches++, "each atomic fetches the count before it");
        link->is_fetching = false;
      }
      if (link->step != Link::Step::kNone && !link->access.pending) continue_access(*link);
    }
  }

  void check_messages(bool tagged) {
    for (Inbox& inbox = inboxes_.at(tagged); !inbox.receives.at(inbox.next).pending;
         inbox.next = (inbox.next + 1) % kPostedReceives) {
      Transfer& receive = inbox.receives.at(inbox.next);
      receive.bytes = node_.finish(receive);
      const auto label = std::bit_cast<Label>(receive.data);
      Link& link = links_.at(label.source);
      require(label.sequence == link.received.at(tagged)++, "messages come once and in order");
      require(!tagged || receive.tag == receive.data, "each message has its tag");
      require(receive.length == size_for(receive.data) &&
                  has_contents(Bytes{receive.bytes}.first(receive.length), receive.data),
              "each message is intact");
      if (label.is_last != 0) ++link.last_messages;
      checked_bytes_ += receive.length;
      post_receive(receive, tagged);
    }
  }

  void continue_access(Link& link) {
    const std::vector<std::byte> bytes = node_.finish(link.access);
    if (link.step == Link::Step::kWriting) {
      link.step = Link::Step::kReading;
      link.access.bytes.resize(bytes.size());
      node_.read(link.access, link.address, area_.room());
    } else {
      require(has_contents(bytes, link.writes), "what was written is read back");
      checked_bytes_ += bytes.size();
      link.step = Link::Step::kNone;
    }
  }

  void report(std::string_view prefix) const {
    Counters counters = node_.counters();
    counters["checked_bytes"] = checked_bytes_;
    for (const Link* link : peers_) {
      counters["untagged_sent"] += link->sent[0];
      counters["untagged_received"] += link->received[0];
      counters["tagged_sent"] += link->sent[1];
      counters["tagged_received"] += link->received[1];
      counters["writes_read_back"] += link->writes;
      counters["fetching_atomics"] += link->fetches;
      counters["plain_atomics"] += link->increments;
    }
    for (const auto& [name, value] : counters) std::cout << prefix << name << ' ' << value << '\n';
    std::cout << std::flush;
  }

  std::mt19937_64 random_;
  Area area_;
  /// By rank.
  std::vector<Link> links_;
  std::vector<Link*> peers_;
  std::array<Inbox, 2> inboxes_;
  std::uint64_t checked_bytes_ = 0;
  Node node_;
};

}  // namespace

void play_soak(std::istream& arguments) {
  const std::chrono::seconds duration{take(arguments)};
  const auto seed = take(arguments);
  const auto rank = take(arguments);
  std::vector<std::string> names;
  for (std::string name; arguments >> name;) names.push_back(name);
  Soak{seed, rank, names}.run(duration);
}

}  // namespace uet::bench
