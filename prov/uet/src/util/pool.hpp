#pragma once

#include <boost/container/static_vector.hpp>
#include <boost/intrusive/list.hpp>
#include <memory>
#include <new>

namespace uet {

/// Recycles the memory of objects that are made once per message. Past its spares, memory goes back to the heap.
template <class T, std::size_t kSpares = 1024>
class Pool {
 public:
  struct Deleter {
    void operator()(T* object) const noexcept { pool->destroy(object); }
    Pool* pool;
  };
  using Ptr = std::unique_ptr<T, Deleter>;

  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    for (void* spare : spares_) ::operator delete(spare);
  }

  template <class... Args>
  Ptr make(Args&&... args) {
    static_assert(std::is_nothrow_constructible_v<T, Args...>);
    void* memory = nullptr;
    if (spares_.empty()) {
      memory = ::operator new(sizeof(T));
    } else {
      memory = spares_.back();
      spares_.pop_back();
    }
    return adopt(*new (memory) T(std::forward<Args>(args)...));
  }

  /// Owns again an object whose pointer was released to an intrusive container.
  Ptr adopt(T& object) noexcept { return Ptr{&object, deleter()}; }
  Deleter deleter() noexcept { return {this}; }

 private:
#ifdef __SANITIZE_ADDRESS__
  static constexpr bool kRecycle = false;  // Recycling would hide a use after free.
#else
  static constexpr bool kRecycle = true;
#endif

  void destroy(T* object) noexcept {
    object->~T();
    if (kRecycle && spares_.size() < kSpares) {
      spares_.push_back(object);
    } else {
      ::operator delete(object);
    }
  }

  boost::container::static_vector<void*, kSpares> spares_;
};

/// A first-in first-out queue that owns its pooled elements. `T` derives from QueueHook.
using QueueHook = boost::intrusive::list_base_hook<>;
template <class T, class TPool = Pool<T>>
class PooledQueue : public boost::intrusive::list<T> {
 public:
  explicit PooledQueue(TPool& pool) noexcept : pool_{pool} {}
  ~PooledQueue() { this->clear_and_dispose(pool_.deleter()); }

  T& push(TPool::Ptr element) noexcept {
    this->push_back(*element.release());
    return this->back();
  }
  TPool::Ptr pop() noexcept {
    T& first = this->front();
    this->pop_front();
    return pool_.adopt(first);
  }

 private:
  TPool& pool_;
};

}  // namespace uet
