// How C++ objects appear to libfabric: a fid to hold, and tables of C functions.
#pragma once

#include <rdma/fabric.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <utility>

#include "fabric/error.hpp"
#include "fabric/fork.hpp"

namespace uet::fabric {

/// Becomes a function that returns -FI_ENOSYS, whatever the slot's type.
struct NotSupported {
  template <class Result, class... Args>
  using Function = Result (*)(Args...);

  template <class Result, class... Args>
  constexpr operator Function<Result, Args...>() const noexcept {
    return [](Args...) noexcept {
      if constexpr (std::is_pointer_v<Result>) {
        return Result{};
      } else {
        return static_cast<Result>(-FI_ENOSYS);
      }
    };
  }
};

/// A table with a stub in every slot, since libfabric calls most without looking.
template <class Table>
constexpr Table stub_table() noexcept {
  return []<std::size_t... kSlots>(std::index_sequence<kSlots...>) {
    return Table{sizeof(Table), (static_cast<void>(kSlots), NotSupported{})...};
  }(std::make_index_sequence<sizeof(Table) / sizeof(void*) - 1>{});
}

template <class Owner, class Result, class... Args>
Owner* owner_type(Result (Owner::*)(Args...));
template <class Owner, class Result, class... Args>
Owner* owner_type(Result (Owner::*)(Args...) const);
template <class Owner, class Result, class... Args>
Owner* owner_type(Result (*)(Owner&, Args...));

/// Fills a table's slot with a member function, or with a function whose first parameter is the object.
template <auto kFunction, class Result, class Fid, class... Args>
Result thunk(Fid* fid, Args... args) noexcept {
  using Owner = std::remove_pointer_t<decltype(owner_type(kFunction))>;
  return guard<Result>([&] {
    auto& owner = Owner::from_handle(fid);
    if (owner.is_inherited()) refuse_inherited();
    return std::invoke(kFunction, owner, args...);
  });
}

/// The base of each `Owner` that an application holds as a `Fid`. It may define `bind`, `control`, `describe`,
/// `before_close` and `is_inherited`.
template <class Owner, class Fid>
class Object {
 public:
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  Fid* handle() noexcept { return &handle_; }
  static Owner& from_handle(const void* handle) noexcept {
    return static_cast<Owner&>(*static_cast<Object*>(const_cast<void*>(handle)));
  }
  /// Whether it belongs to a process that has forked this one.
  bool is_inherited() const noexcept { return fork_depth_ != fork_depth; }
  /// Null unless `object` is one of ours, of this class and of this process.
  static Owner* try_from(fid_t object) noexcept {
    return object && object->ops == fid_ops() && !from_handle(object).is_inherited() ? &from_handle(object) : nullptr;
  }
  /// For an argument that must be one.
  static Owner& from(Fid* object, Origin origin = Origin{}) {
    Owner* owner = try_from(object ? &object->fid : nullptr);
    if (!owner) fail(FI_EINVAL, "an object is missing, of the wrong class, or another provider's", origin);
    return *owner;
  }

 protected:
  Object(std::size_t fid_class, void* context, const Fid& tables) noexcept : handle_{tables} {
    static_assert(std::is_standard_layout_v<Object>, "from_handle needs handle_ at the start");
    handle_.fid = {.fclass = fid_class, .context = context, .ops = fid_ops()};
  }
  ~Object() = default;

  bool is_in_use() const noexcept { return users_ > 0; }

 private:
  template <class>
  friend class Ref;

  static int close_unless_inherited(fid_t object) noexcept {
    return from_handle(object).is_inherited() ? 0 : thunk<close, int>(object);
  }

  static int close(Owner& owner) {
    if constexpr (requires { &Owner::before_close; }) owner.before_close();
    if (static_cast<Object&>(owner).is_in_use()) return -FI_EBUSY;
    delete &owner;
    return 0;
  }

  static fi_ops* fid_ops() noexcept {
    static constinit fi_ops table = [] {
      auto ops = stub_table<fi_ops>();
      ops.close = close_unless_inherited;
      ops.tostr = nullptr;  // libfabric checks this one, and prints the address instead.
      if constexpr (requires { &Owner::bind; }) ops.bind = thunk<&Owner::bind>;
      if constexpr (requires { &Owner::control; }) ops.control = thunk<&Owner::control>;
      if constexpr (requires { &Owner::describe; }) ops.tostr = thunk<&Owner::describe>;
      return ops;
    }();
    return &table;
  }

  Fid handle_;
  std::atomic<std::uint32_t> users_ = 0;
  std::uint32_t fork_depth_ = fork_depth;
};

/// While one lives, closing its object gives -FI_EBUSY.
template <class T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(T& object) noexcept : object_{&object} { ++object.users_; }
  Ref(Ref&& other) noexcept : object_{std::exchange(other.object_, nullptr)} {}
  Ref& operator=(Ref&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_) --object_->users_;
  }

  explicit operator bool() const noexcept { return object_ != nullptr; }
  T* get() const noexcept { return object_; }
  T* operator->() const noexcept { return object_; }

 private:
  T* object_ = nullptr;
};

/// Gives the application a new object, which is its to close.
template <class T, class Fid, class... Args>
void open(Fid** handle, Args&&... args) {
  Fid*& result = required(handle);
  result = (new T(std::forward<Args>(args)...))->handle();
}

inline void check_flags(std::uint64_t flags, std::uint64_t known, Origin origin = Origin{}) {
  if (flags & ~known) fail(FI_EBADFLAGS, "unsupported flags", origin);
}

}  // namespace uet::fabric
