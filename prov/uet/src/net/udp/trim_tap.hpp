#pragma once

#include <optional>

#include "net/traffic_classes.hpp"
#include "util/file_descriptor.hpp"

namespace uet::net {

/// Hears the trimmed packets for one UDP port. Switches leave their UDP length as it was, so Linux drops them before
/// any UDP socket, but after raw ones.
class TrimTap {
 public:
  /// Throws std::system_error, with EPERM if the process lacks CAP_NET_RAW.
  TrimTap(const Address& local, const TrafficClasses& classes);

  /// Its bytes are valid until the next call.
  std::optional<Packet> receive() noexcept;
  int fd() const noexcept { return socket_.get(); }

 private:
  TrafficClasses classes_;
  FileDescriptor socket_;
  /// The longest IP header, UDP's, and as much of ours as a NACK needs.
  std::array<std::byte, 128> buffer_;
};

}  // namespace uet::net
