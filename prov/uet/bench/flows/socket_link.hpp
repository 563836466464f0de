#pragma once

#include <vector>

#include "bench/flows/link.hpp"
#include "bench/flows/plan.hpp"
#include "util/file_descriptor.hpp"

namespace uet::bench::flows {

/// A plain TCP connection. Data has no zero byte, and a mark is one; the sender must pause after it.
class SocketLink final : public Link {
 public:
  SocketLink(const Flow& flow, Side side, bool checked);

  std::string address() const override;
  void connect(const std::string& address) override;
  bool try_send(Message message) override;
  std::optional<Message> try_receive() override;
  bool try_drain() override;

 private:
  Side side_;
  bool is_checked_;
  /// The receiver's socket listens, until the connection takes its place.
  FileDescriptor socket_;
  std::vector<std::byte> outgoing_;
  std::vector<std::byte> incoming_;
  Bytes unsent_;
  std::size_t filled_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
};

}  // namespace uet::bench::flows
