#pragma once

#include <list>
#include <mutex>

namespace uet::fabric {

/// Keeps an object in the process's list of open ones. As the last member, it lists only whole objects.
template <class T>
class Registration {
 public:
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

 private:
  struct Registry {
    std::mutex mutex;
    std::list<T*> objects;
  };

  /// Never destroyed: libfabric calls our cleanup after the static destructors have run.
  static Registry& registry() {
    static auto* const instance = new Registry;
    return *instance;
  }

  typename std::list<T*>::iterator entry_;
};

}  // namespace uet::fabric
