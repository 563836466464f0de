// The control channel between two halves that were started by hand. TCP shares few faults with the UDP under test, and
// its handshake shows that the leader has the address to which probes will go.
#pragma once

#include "bench/channel.hpp"
#include "net/address.hpp"

namespace uet::doctor {

/// Throws if `host` has no address of the family of `local`, or does not answer.
bench::Channel connect_channel(const net::Ip& local, const std::string& host, std::uint16_t port);

class ChannelListener {
 public:
  struct Caller {
    net::Ip ip;
    bench::Channel channel;
  };

  explicit ChannelListener(const net::Address& local);
  Caller accept();

 private:
  FileDescriptor socket_;
};

}  // namespace uet::doctor
