#include <gtest/gtest.h>

#include <deque>
#include <list>
#include <map>
#include <random>

#include "ses/posted_receives.hpp"

namespace uet::ses {
namespace {

TEST(PostedReceives, TheOldestThatAcceptsAMessageGetsIt) {
  std::mt19937_64 random{1};
  Pool<Receive> pool;
  PostedReceives posted{pool};
  std::list<Receive*> in_order;
  const std::array<std::uint64_t, 7> masks{0, 0, 0, 1U << 20U, 0x3, 0xf00, UINT64_MAX};
  const auto address = [&] { return net::Address{.port = static_cast<std::uint16_t>(random() % 3)}; };

  std::size_t matches = 0;
  for (int step = 0; step < 50'000; ++step) {
    const std::uint64_t tag = random() % 512;
    if (random() % 2 == 0) {
      ReceivePtr receive =
          pool.make(ReceiveRequest{.from = random() % 2 == 0 ? std::optional{address()} : std::nullopt,
                                   .tag = tag,
                                   .ignore = masks[random() % std::min<std::size_t>(1 + step / 500, 7)]});
      in_order.push_back(receive.get());
      posted.push(std::move(receive));
      continue;
    }
    const net::Address source = address();
    const auto oldest = std::ranges::find_if(in_order, [&](Receive* each) { return each->accepts(source, tag); });
    ASSERT_EQ(posted.find(source, tag), oldest == in_order.end() ? nullptr : *oldest);
    if (oldest == in_order.end()) continue;
    posted.take(**oldest);
    in_order.erase(oldest);
    ++matches;
  }
  EXPECT_GT(matches, 10'000U);
}

struct Sourced : TaggedEntry {
  std::size_t source_key() const noexcept { return source; }
  std::size_t source = 0;
};

/// Takes 100,000 entries out in the worst order, and returns how many it had to look at.
std::size_t looks_to_drain(std::uint64_t tags, std::size_t sources, bool directed) {
  constexpr std::uint64_t kCount = 100'000;
  constexpr std::uint64_t kProtocolBit = std::uint64_t{1} << 40U;
  std::deque<Sourced> entries(kCount);
  TagQueue<Sourced> queue;
  std::map<std::pair<std::uint64_t, std::size_t>, std::vector<Sourced*>, std::greater<>> groups;
  for (std::uint64_t i = 0; i < kCount; ++i) {
    Sourced& entry = entries[i];
    entry.order = i;
    entry.tag = i * tags / kCount | (i % 2 == 0 ? kProtocolBit : 0);
    entry.source = directed ? i * sources / kCount : i % sources;
    queue.push(entry);
    groups[{entry.tag & ~kProtocolBit, directed ? entry.source : 0}].push_back(&entry);
  }
  std::size_t looks = 0;
  for (const auto& [key, in_order] : groups) {
    const auto& [tag, source] = key;
    const auto keys = [&, only = source] { return std::vector<std::size_t>(directed ? 1 : 0, only); };
    const auto matches = [&, wanted = key](const Sourced& entry) {
      ++looks;
      return tags_match(entry.tag, wanted.first, kProtocolBit) && (!directed || entry.source == wanted.second);
    };
    for (Sourced* expected : in_order) {
      EXPECT_EQ(queue.find(tag, kProtocolBit, keys, matches), expected);
      queue.erase(*expected);
    }
  }
  return looks;
}

TEST(TagQueue, AnExactTagScansNoListEvenWithAProtocolBitIgnored) {
  EXPECT_LT(looks_to_drain(100'000, 1, false), 300'000U);
  EXPECT_LT(looks_to_drain(1, 10, true), 300'000U);
  EXPECT_LT(looks_to_drain(10, 3, false), 500'000U);
}

}  // namespace
}  // namespace uet::ses
