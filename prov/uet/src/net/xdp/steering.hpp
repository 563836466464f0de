#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "net/address.hpp"
#include "net/xdp/mapping.hpp"
#include "util/time.hpp"

struct bpf_object;

namespace uet::net::xdp {

/// Our BPF program on one interface. Nothing but this object's descriptors holds it, so it ends with the process at
/// the latest. Endpoints are told apart by slot numbers.
class Steering {
 public:
  static constexpr unsigned kSlots = 64;

  /// Loads the program. Throws Unsupported.
  explicit Steering(unsigned queue_count);

  /// Throws NoQueue if the interface has a program already, which stays as it is.
  void attach(unsigned interface_index);
  /// Whether the driver runs it, rather than the kernel's slower stand-in.
  bool is_native() const noexcept { return native_; }
  bool has_frags() const noexcept { return has_frags_; }

  /// The socket leaves when it is closed. These throw std::system_error.
  void add_socket(unsigned slot, unsigned queue, int socket);
  void add_endpoint(const Address& address, unsigned slot, std::size_t largest_frame);
  void remove_endpoint(const Address& address) noexcept;

  /// Changes whenever a packet for that slot goes to the kernel instead.
  const std::atomic<std::uint64_t>& passed(unsigned slot) const noexcept;
  /// When a received frame arrived, which the program has written over its first bytes.
  static Time arrival_of(const std::byte* frame) noexcept;

 private:
  int load(bool with_frags);
  int map(const char* name) const noexcept;

  unsigned queue_count_;
  std::unique_ptr<bpf_object, void (*)(bpf_object*)> object_;
  std::optional<Mapping> passed_;
  std::optional<FileDescriptor> link_;
  bool has_frags_ = false;
  bool native_ = false;
};

}  // namespace uet::net::xdp
