#pragma once

#include <mutex>

#include "net/packet.hpp"
#include "util/file_descriptor.hpp"

namespace uet::net {

/// The latest errors that packets drew, by destination. An error comes back to the socket that sent the packet, which
/// endpoints share, so they share this too. Thread-safe.
class RefusalLog {
 public:
  /// Empties the socket's error queue.
  void collect(int socket) noexcept;
  /// This host would not send to `destination`.
  void add_local(const Address& destination) noexcept;
  Refusals find(const Address& destination) const noexcept;
  std::uint64_t icmp_errors() const noexcept;

 private:
  struct Entry {
    Address destination;
    Time time;
    Refusal refusal;
  };
  /// Destinations have buckets of their own, so that one which draws many errors does not push out the others'.
  using Bucket = std::array<Entry, Refusals::static_capacity>;

  void add(const Entry& entry) noexcept;

  mutable std::mutex mutex_;
  std::array<Bucket, 256> buckets_{};
  std::uint64_t icmp_errors_ = 0;
};

}  // namespace uet::net
