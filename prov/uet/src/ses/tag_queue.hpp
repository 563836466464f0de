#pragma once

#include <bit>
#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>
#include <cstdint>

#include "util/pool.hpp"

namespace uet::ses {

struct TaggedEntry : QueueHook, boost::intrusive::set_base_hook<boost::intrusive::optimize_size<true>> {
  std::uint64_t tag = 0;
};

/// Entries in order of arrival, searched by tag. It does not own them.
///
/// Most searches end at the front, so entries join the index only when one does not. The index leaves out a few tag
/// bits, because MPI libraries ignore their protocol bits in receives that are otherwise exact.
template <class Entry>
class TagQueue {
 public:
  bool empty() const noexcept { return entries_.empty(); }
  auto begin() noexcept { return entries_.begin(); }
  auto end() noexcept { return entries_.end(); }

  void push(Entry& entry) noexcept { entries_.push_back(entry); }

  void erase(Entry& entry) noexcept {
    if (indexed(entry)) index_.erase(index_.iterator_to(entry));
    entries_.erase(entries_.iterator_to(entry));
  }

  /// Whether the index can serve tags that are compared without the `ignore` bits. It adapts if it can.
  bool indexes(std::uint64_t ignore) noexcept {
    if ((ignore & compared_) == 0) return true;
    if (std::popcount(~compared_ | ignore) > kMostBitsLeftOut) return false;
    compared_ &= ~ignore;
    index_.clear();
    return true;
  }

  /// The oldest entry that `matches`. Only those whose tag is `tag`, but for bits that the index leaves out or that
  /// are in `ignore`, need be looked at.
  Entry* find(std::uint64_t tag, std::uint64_t ignore, auto matches) noexcept {
    const bool use_index = entries_.size() > kShortQueue && indexes(ignore);
    for (Entry& entry : entries_) {
      if (matches(entry)) return &entry;
      if (use_index) return find_indexed(tag, matches);
    }
    return nullptr;
  }

 private:
  static constexpr int kMostBitsLeftOut = 8;
  static constexpr std::size_t kShortQueue = 8;

  struct ByTag {
    bool operator()(const Entry& a, const Entry& b) const noexcept { return (*this)(a, b.tag); }
    bool operator()(const Entry& a, std::uint64_t b) const noexcept { return (a.tag & *compared) < (b & *compared); }
    const std::uint64_t* compared;
  };

  static bool indexed(const Entry& entry) noexcept {
    return entry.boost::intrusive::template set_base_hook<boost::intrusive::optimize_size<true>>::is_linked();
  }

  Entry* find_indexed(std::uint64_t tag, auto matches) noexcept {
    auto unindexed = entries_.end();
    while (unindexed != entries_.begin() && !indexed(*std::prev(unindexed))) --unindexed;
    for (; unindexed != entries_.end(); ++unindexed) index_.insert(*unindexed);

    for (auto it = index_.lower_bound(tag, index_.key_comp()); it != index_.end(); ++it) {
      if (((it->tag ^ tag) & compared_) != 0) break;
      if (matches(*it)) return &*it;
    }
    return nullptr;
  }

  std::uint64_t compared_ = ~std::uint64_t{0};
  boost::intrusive::list<Entry> entries_;
  /// Equal tags stay in their order of insertion.
  boost::intrusive::multiset<Entry, boost::intrusive::compare<ByTag>> index_{ByTag{&compared_}};
};

}  // namespace uet::ses
