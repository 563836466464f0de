#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "util/time.hpp"

namespace uet::sim {

/// The event queue: one deadline for each of some numbered things. Of equal deadlines the lowest number comes first.
/// It is a tournament tree, so a deadline moves either way in logarithmic time and nothing stale is left behind.
class Agenda {
 public:
  struct Entry {
    friend bool operator==(const Entry&, const Entry&) = default;

    Time time = kNever;
    std::size_t number = 0;
  };

  Entry first() const noexcept { return tree_[1]; }

  void set(std::size_t number, Time time) {
    if (number >= leaves()) grow(std::bit_ceil(number + 1));
    Entry winner{time, number};
    for (std::size_t at = leaves() + number; at > 0 && tree_[at] != winner; at /= 2) {
      tree_[at] = winner;
      winner = earlier(tree_[at & ~1UL], tree_[at | 1U]);
    }
  }

 private:
  static Entry earlier(const Entry& left, const Entry& right) noexcept { return right.time < left.time ? right : left; }
  std::size_t leaves() const noexcept { return tree_.size() / 2; }

  void grow(std::size_t count) {
    std::vector<Entry> tree(2 * count);
    std::copy_n(&tree_[leaves()], leaves(), &tree[count]);
    for (std::size_t at = count - 1; at > 0; --at) tree[at] = earlier(tree[2 * at], tree[2 * at + 1]);
    tree_ = std::move(tree);
  }

  std::vector<Entry> tree_{2};
};

}  // namespace uet::sim
