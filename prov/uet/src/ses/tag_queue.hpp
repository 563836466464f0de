#pragma once

#include <bit>
#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>
#include <cstdint>
#include <utility>

#include "util/pool.hpp"

namespace uet::ses {

using IndexHook = boost::intrusive::set_base_hook<boost::intrusive::optimize_size<true>>;

struct TaggedEntry : QueueHook, IndexHook {
  std::uint64_t tag = 0;
  std::uint64_t order = 0;  ///< Older entries have lower ones.
};

/// The older of two entries, either of which may be null.
template <class Entry>
Entry* older(Entry* a, Entry* b) noexcept {
  return a == nullptr || (b != nullptr && b->order < a->order) ? b : a;
}

/// Entries in order of arrival, searched by tag and by their `source_key()`. It does not own them.
///
/// Most searches end at the front, so entries join the index only when one does not. The index leaves out a few tag
/// bits, because MPI libraries ignore their protocol bits in receives that are otherwise exact.
template <class Entry>
class TagQueue {
 public:
  using SourceKey = std::size_t;

  bool empty() const noexcept { return entries_.empty(); }
  std::size_t size() const noexcept { return entries_.size(); }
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

  /// The oldest entry that `matches`, whose tag must then be `tag` but for the `ignore` bits and those that the index
  /// leaves out. If the index is used, `sources()` gives the keys to look under, or an empty range for all.
  Entry* find(std::uint64_t tag, std::uint64_t ignore, auto sources, auto matches) noexcept {
    const bool use_index = entries_.size() > kShortQueue && indexes(ignore);
    for (Entry& entry : entries_) {
      if (matches(entry)) return &entry;
      if (use_index) return find_indexed(tag & compared_, sources(), matches);
    }
    return nullptr;
  }

 private:
  static constexpr int kMostBitsLeftOut = 8;
  static constexpr std::size_t kShortQueue = 8;

  using Key = std::pair<std::uint64_t, SourceKey>;
  struct ByKey {
    Key key(const Entry& entry) const noexcept { return {entry.tag & *compared, entry.source_key()}; }
    static Key key(const Key& given) noexcept { return given; }
    bool operator()(const auto& a, const auto& b) const noexcept { return key(a) < key(b); }
    const std::uint64_t* compared;
  };

  static bool indexed(const Entry& entry) noexcept { return static_cast<const IndexHook&>(entry).is_linked(); }

  Entry* find_indexed(std::uint64_t tag, const auto& sources, auto matches) noexcept {
    auto unindexed = entries_.end();
    while (unindexed != entries_.begin() && !indexed(*std::prev(unindexed))) --unindexed;
    for (; unindexed != entries_.end(); ++unindexed) index_.insert(*unindexed);

    const ByKey by_key = index_.key_comp();
    Entry* oldest = nullptr;
    const auto look_under = [&](const Key& key) {
      auto it = index_.lower_bound(key, by_key);
      while (it != index_.end() && by_key.key(*it) == key && !matches(*it)) ++it;
      if (it != index_.end() && by_key.key(*it) == key) oldest = older(oldest, &*it);
    };
    for (const SourceKey source : sources) look_under({tag, source});
    if (!sources.empty()) return oldest;

    for (auto first = index_.lower_bound(Key{tag, 0}, by_key); first != index_.end() && by_key.key(*first).first == tag;
         first = index_.upper_bound(by_key.key(*first), by_key)) {
      look_under(by_key.key(*first));
    }
    return oldest;
  }

  std::uint64_t compared_ = ~std::uint64_t{0};
  boost::intrusive::list<Entry> entries_;
  /// Equal keys stay in their order of insertion.
  boost::intrusive::multiset<Entry, boost::intrusive::compare<ByKey>> index_{ByKey{&compared_}};
};

}  // namespace uet::ses
