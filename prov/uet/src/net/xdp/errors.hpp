#pragma once

#include <stdexcept>

namespace uet::net::xdp {

/// This process cannot use AF_XDP at all. The text names what is missing.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// This endpoint cannot have the interface's queues. The text says why.
class NoQueue : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace uet::net::xdp
