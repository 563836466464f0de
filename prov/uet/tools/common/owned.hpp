// Owners for libfabric's objects, and its errors as exceptions.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace uet {

inline void check_fi(ssize_t result, std::string_view what) {
  if (result < 0) throw std::runtime_error{std::string{what} + ": " + fi_strerror(static_cast<int>(-result))};
}

struct Release {
  void operator()(fi_info* info) const noexcept { fi_freeinfo(info); }
  void operator()(auto* object) const noexcept { fi_close(&object->fid); }
};
template <class Object>
using Owned = std::unique_ptr<Object, Release>;

/// Gives `owner` what `open_function(Object**)` makes.
template <class Object>
void open_into(Owned<Object>& owner, const char* what, auto open_function) {
  Object* object = nullptr;
  check_fi(open_function(&object), what);
  owner.reset(object);
}

}  // namespace uet
