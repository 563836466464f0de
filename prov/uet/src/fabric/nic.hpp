#pragma once

#include "fabric/object.hpp"
#include "net/netlink/interface.hpp"

namespace uet::fabric {

/// The fid_nic of an fi_info. fi_dupinfo copies it and fi_freeinfo closes it.
class Nic : public Object<Nic, fid_nic> {
 public:
  explicit Nic(net::Interface interface);

  /// It is only text and numbers, which a forked child may use too.
  static bool is_inherited() noexcept { return false; }
  int control(int command, void* argument);
  /// Appends to the text in `buffer`, for fi_tostr.
  void describe(char* buffer, std::size_t size) const;

 private:
  net::Interface interface_;
  std::string network_type_;
  fi_device_attr device_{};
  fi_bus_attr bus_{};
  fi_link_attr link_{};
};

}  // namespace uet::fabric
