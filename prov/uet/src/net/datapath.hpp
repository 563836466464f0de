#pragma once

#include <optional>

#include "net/packet.hpp"
#include "util/counters.hpp"

namespace uet::net {

/// Received packets that share a source, back to back. Each is `packet_size` long, but the last may be shorter.
struct Batch {
  Packet whole;
  std::size_t packet_size = 0;
};

/// One endpoint's access to a real network. Calls are not thread-safe, and none blocks.
class Datapath : public PacketSink {
 public:
  /// Packets may gather in `send` until this is called. False if some still wait for the device: call again soon.
  virtual bool flush() noexcept = 0;
  /// Its bytes are valid until the next call.
  virtual std::optional<Batch> receive(Time now) noexcept = 0;
  /// How long ago that batch reached this host. Asking may cost a system call.
  virtual Duration waited() const noexcept = 0;
  virtual Address address() const noexcept = 0;
  /// Throws std::system_error.
  virtual std::uint16_t source_port(Entropy entropy) const = 0;
  /// One of them is readable when `receive` has something. They never change.
  virtual std::span<const int> wait_fds() const noexcept = 0;
  /// How many bytes can wait for `receive` before some are dropped.
  virtual std::size_t receive_capacity() const noexcept = 0;
  /// The share of that room which is taken, from 0 to 1.
  virtual double backlog() const noexcept = 0;
  /// Whether `receive` gives trimmed packets.
  virtual bool hears_trims() const noexcept = 0;
  /// Fills in the counters that only the datapath knows.
  virtual void report(Counters& counters) const noexcept = 0;
};

}  // namespace uet::net
