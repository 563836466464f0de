#pragma once

#include "net/address.hpp"

namespace uet::ses {

class Outbox;

/// How the receiving side reaches the sending side.
class Outboxes {
 public:
  virtual ~Outboxes() = default;

  /// What is added to it will be sent.
  virtual Outbox& outbox(const net::Address& peer) = 0;
  /// The same, if there is one already.
  virtual Outbox* find_outbox(const net::Address& peer) noexcept = 0;
  /// There was no memory for something that `peer` may wait for. All that joins us to it will fail, so that it knows.
  virtual void on_out_of_memory(const net::Address& peer) noexcept = 0;
};

}  // namespace uet::ses
