#include <gtest/gtest.h>

#include <deque>
#include <list>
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

TEST(TagQueue, AnExactTagScansNoListEvenWithAProtocolBitIgnored) {
  constexpr std::uint64_t kCount = 100'000;
  constexpr std::uint64_t kProtocolBit = std::uint64_t{1} << 40U;
  std::deque<TaggedEntry> entries(kCount);
  TagQueue<TaggedEntry> queue;
  for (std::uint64_t i = 0; i < kCount; ++i) {
    entries[i].tag = i | (i % 2 == 0 ? kProtocolBit : 0);
    queue.push(entries[i]);
  }
  std::size_t looked_at = 0;
  for (std::uint64_t tag = kCount; tag-- > 0;) {
    TaggedEntry* found = queue.find(tag, kProtocolBit, [&](const TaggedEntry& entry) {
      ++looked_at;
      return tags_match(entry.tag, tag, kProtocolBit);
    });
    ASSERT_EQ(found, &entries[tag]);
    queue.erase(*found);
  }
  EXPECT_LT(looked_at, 3 * kCount);
}

}  // namespace
}  // namespace uet::ses
