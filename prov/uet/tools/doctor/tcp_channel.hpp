// The control channel between two halves that were started by hand. TCP shares few faults with the UDP under test, and
// its handshake shows that the leader has the address to which probes will go.
#pragma once

#include "net/address.hpp"
#include "tools/common/channel.hpp"

namespace uet::doctor {

/// Throws if `host` has no address of the family of `local`, or does not answer.
Channel connect_channel(const net::Ip& local, const std::string& host, std::uint16_t port);

class ChannelListener {
 public:
  struct Caller {
    net::Ip ip;
    Channel channel;
  };

  explicit ChannelListener(const net::Address& local);
  Caller accept();

 private:
  FileDescriptor socket_;
};

}  // namespace uet::doctor
