#include "bench/compare/bare_first_contact.hpp"

#include <deque>

#include "bench/pattern.hpp"

namespace uet::bench::compare {
namespace {

class BareFirstContact : public Player {
 public:
  BareFirstContact(const SocketAddress& host, const Workload& workload, std::size_t peers, Referee& referee)
      : workload_{workload}, referee_{referee} {
    while (sockets_.size() < (workload.is_leader() ? 1 : peers)) sockets_.emplace_back(host, !workload.is_leader());
  }

  void introduce(Channel& channel) override {
    channel.send(sockets_.size());
    for (const UdpSocket& socket : sockets_) channel.send(socket.address());
  }

  void meet(Channel& channel) override {
    others_.resize(channel.receive<std::size_t>());
    for (SocketAddress& other : others_) other = channel.receive<SocketAddress>();
  }

  /// As with a provider, each has sent to itself, so that only the peer is new.
  void prepare() override {
    for (UdpSocket& socket : sockets_) {
      socket.set_peer(others_.front(), false);
      if (workload_.cell().largest > socket.segment_size()) throw Cannot{"the message would take several packets"};
      socket.set_peer(socket.address(), false);
      send(socket, 0);
      await(socket, 0);
    }
  }

  void play(const Run& run) override {
    UdpSocket& socket = sockets_[run.first_peer % sockets_.size()];
    socket.set_peer(others_[run.first_peer % others_.size()], false);
    referee_.start();
    if (workload_.is_leader()) send(socket, run.first_pattern);
    await(socket, run.first_pattern);
    workload_.is_leader() ? referee_.lap() : send(socket, run.first_pattern);
    referee_.stop();
  }

  std::string description() const override { return "unconnected UDP sockets with no protocol"; }

 private:
  void send(UdpSocket& socket, std::uint64_t pattern) {
    const MutableBytes message{workload_.outgoing(0), workload_.size_of(0)};
    if (workload_.is_checked()) fill_with_pattern(message, pattern);
    iovec piece{message.data(), message.size()};
    socket.send({&piece, 1});
  }

  void await(UdpSocket& socket, std::uint64_t pattern) {
    const MutableBytes message{workload_.incoming(0), workload_.size_of(0)};
    iovec room{message.data(), message.size()};
    while (!socket.receive({&room, 1})) referee_.polled(false);
    if (workload_.is_checked()) verify_pattern(message, pattern);
  }

  const Workload& workload_;
  Referee& referee_;
  std::deque<UdpSocket> sockets_;
  std::vector<SocketAddress> others_;
};

}  // namespace

std::unique_ptr<Player> open_bare_first_contact(const SocketAddress& host, const Workload& workload, std::size_t peers,
                                                Referee& referee) {
  return std::make_unique<BareFirstContact>(host, workload, peers, referee);
}

}  // namespace uet::bench::compare
