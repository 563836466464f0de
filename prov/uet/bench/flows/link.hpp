#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace uet::bench::flows {

/// A mark carries no data. One may open a flow, and one ends it.
enum class Message : std::uint8_t { kData, kMark };

/// Carries the messages of one flow in order, as seen from one end. Once connected, no call waits.
class Link {
 public:
  virtual ~Link() = default;

  /// What the other end passes to `connect`.
  virtual std::string address() const = 0;
  virtual void connect(const std::string& address) = 0;

  /// False if there is no room yet.
  virtual bool try_send(Message message) = 0;
  /// Throws if a message is not what was sent.
  virtual std::optional<Message> try_receive() = 0;
  /// Whether every send has finished.
  virtual bool try_drain() = 0;
};

}  // namespace uet::bench::flows
