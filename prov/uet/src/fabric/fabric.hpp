#pragma once

#include <rdma/fi_domain.h>

#include <string>

#include "fabric/object.hpp"
#include "fabric/registration.hpp"

namespace uet::fabric {

/// One IP subnet.
class Fabric : public Object<Fabric, fid_fabric> {
 public:
  Fabric(const fi_fabric_attr& attr, void* context);

  const std::string& name() const noexcept { return name_; }
  /// Tells how long the application's structures are.
  std::uint32_t api_version() const noexcept { return api_version_; }

 private:
  std::string name_;
  std::uint32_t api_version_;
  Registration<Fabric> registration_{*this};
};

}  // namespace uet::fabric
