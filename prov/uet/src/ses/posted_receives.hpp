#pragma once

#include "ses/receive.hpp"

namespace uet::ses {

/// The receives that wait for a message. The oldest that accepts one gets it.
class PostedReceives {
 public:
  explicit PostedReceives(Pool<Receive>& pool) noexcept : pool_{pool} {}
  ~PostedReceives() {
    take_all([](Receive& /*receive*/) {});
  }
  PostedReceives(const PostedReceives&) = delete;
  PostedReceives& operator=(const PostedReceives&) = delete;

  std::size_t size() const noexcept { return exact_.size() + wildcards_.size(); }

  void push(ReceivePtr receive) noexcept {
    receive->order = ++posted_;
    queue_of(*receive).push(*receive);
    static_cast<void>(receive.release());
  }

  Receive* find(const net::Address& source, std::uint64_t tag) noexcept {
    const auto accepts = [&](const Receive& receive) { return receive.accepts(source, tag); };
    Receive* exact = exact_.find(tag, 0, [&] { return std::array{source.hash(), Receive::kAnySource}; }, accepts);
    for (Receive& wild : wildcards_) {
      if (exact != nullptr && exact->order < wild.order) break;
      if (accepts(wild)) return &wild;
    }
    return exact;
  }

  Receive* find(const void* context) noexcept {
    for (TagQueue<Receive>* queue : {&exact_, &wildcards_}) {
      for (Receive& receive : *queue) {
        if (receive.result.cookie.context == context) return &receive;
      }
    }
    return nullptr;
  }

  ReceivePtr take(Receive& receive) noexcept {
    queue_of(receive).erase(receive);
    return pool_.adopt(receive);
  }

  void take_all(auto visit) noexcept {
    for (TagQueue<Receive>* queue : {&exact_, &wildcards_}) {
      while (!queue->empty()) visit(*take(*queue->begin()));
    }
  }

 private:
  /// The answer for one receive never changes: the index only ever leaves out more bits, up to a limit.
  TagQueue<Receive>& queue_of(const Receive& receive) noexcept {
    return exact_.indexes(receive.ignore) ? exact_ : wildcards_;
  }

  Pool<Receive>& pool_;
  TagQueue<Receive> exact_;
  TagQueue<Receive> wildcards_;
  std::uint64_t posted_ = 0;
};

}  // namespace uet::ses
