#pragma once

#include <array>
#include <cstddef>
#include <list>
#include <mutex>

namespace uet::fabric {

/// Keeps an object in the process's list of open ones. As the last member, it lists only whole objects.
template <class T>
class Registration {
 public:
  using Visit = void (*)(T&);

  explicit Registration(T& object) {
    const std::scoped_lock lock{registry().mutex};
    entry_ = registry().objects.insert(registry().objects.end(), &object);
  }
  ~Registration() {
    const std::scoped_lock lock{registry().mutex};
    registry().objects.erase(entry_);
  }
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;

  /// Visits the oldest first.
  static void for_each(auto visit) {
    const std::scoped_lock lock{registry().mutex};
    for (T* object : registry().objects) visit(*object);
  }

  /// Visits each. Until the list is thawed none comes or goes, and no other thread is in it.
  static void freeze(Visit visit = ignore) noexcept {
    registry().mutex.lock();
    for (T* object : registry().objects) visit(*object);
  }
  static void thaw(Visit visit = ignore) noexcept {
    for (T* object : registry().objects) visit(*object);
    registry().mutex.unlock();
  }
  /// For a forked child, where the objects are never destroyed.
  static void thaw_and_forget(Visit visit = ignore) noexcept {
    thaw(visit);
    registry().objects.clear();
  }

 private:
  struct Registry {
    std::mutex mutex;
    std::list<T*> objects;
  };

  static void ignore(T& /*object*/) noexcept {}

  /// Never destroyed: libfabric calls our cleanup after the static destructors have run.
  static Registry& registry() noexcept {
    alignas(Registry) static std::array<std::byte, sizeof(Registry)> room;
    static auto* const instance = new (room.data()) Registry;
    return *instance;
  }

  std::list<T*>::iterator entry_;
};

}  // namespace uet::fabric
