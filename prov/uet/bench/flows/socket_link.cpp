#include "bench/flows/socket_link.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <memory>

#include "bench/pattern.hpp"

namespace uet::bench::flows {
namespace {

constexpr std::array kMarkBytes{std::byte{0}};

FileDescriptor bind_tcp(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &first)) {
    throw std::runtime_error{"cannot resolve " + host + ": " + gai_strerror(error)};
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> local{first, freeaddrinfo};
  FileDescriptor socket{check_errno(::socket(local->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
  check_errno(::bind(socket.get(), local->ai_addr, local->ai_addrlen), "bind");
  return socket;
}

/// The result of a call that would not wait, or nothing if it would have had to.
std::optional<std::size_t> unless_blocked(ssize_t result, const char* what) {
  if (result < 0 && errno == EAGAIN) return std::nullopt;
  return check_errno(static_cast<int>(result), what);
}

}  // namespace

SocketLink::SocketLink(const Flow& flow, Side side, bool checked)
    : side_{side},
      is_checked_{checked},
      socket_{bind_tcp(host_of(flow.endpoints[side]))},
      outgoing_(flow.message_size, std::byte{1}),
      incoming_(flow.message_size) {
  // An accepted connection inherits both options.
  const std::string algorithm = flow.socket_congestion.value_or("");
  check_errno(setsockopt(socket_.get(), IPPROTO_TCP, TCP_CONGESTION, algorithm.data(),
                         static_cast<socklen_t>(algorithm.size())),
              ("cannot use TCP congestion control '" + algorithm + "'").c_str());
  const int on = 1;
  check_errno(setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY");
  if (side == kReceiver) check_errno(::listen(socket_.get(), 1), "listen");
}

std::string SocketLink::address() const {
  sockaddr_storage name{};
  socklen_t size = sizeof name;
  check_errno(getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&name), &size), "getsockname");
  return {reinterpret_cast<const char*>(&name), size};
}

void SocketLink::connect(const std::string& address) {
  if (side_ == kSender) {
    check_errno(::connect(socket_.get(), reinterpret_cast<const sockaddr*>(address.data()),
                          static_cast<socklen_t>(address.size())),
                "connect");
    return;
  }
  const FileDescriptor connection{check_errno(::accept(socket_.get(), nullptr, nullptr), "accept")};
  check_errno(::dup2(connection.get(), socket_.get()), "dup2");
}

bool SocketLink::try_send(Message message) {
  if (!try_drain()) return false;
  if (message == Message::kMark) {
    unsent_ = kMarkBytes;
  } else {
    if (is_checked_) fill_with_pattern(outgoing_, sent_++);
    unsent_ = outgoing_;
  }
  try_drain();
  return true;
}

std::optional<Message> SocketLink::try_receive() {
  // An answer cannot come before the whole question has left.
  try_drain();
  const auto count =
      unless_blocked(::recv(socket_.get(), &incoming_[filled_], incoming_.size() - filled_, MSG_DONTWAIT), "recv");
  if (!count) return std::nullopt;
  if (*count == 0) throw std::runtime_error{"a TCP connection ended early"};
  if (incoming_.front() == kMarkBytes.front()) return Message::kMark;
  filled_ = (filled_ + *count) % incoming_.size();
  if (filled_ != 0) return std::nullopt;
  if (is_checked_) verify_pattern(incoming_, received_++);
  return Message::kData;
}

bool SocketLink::try_drain() {
  if (unsent_.empty()) return true;
  const auto count = unless_blocked(::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT), "send");
  unsent_ = unsent_.subspan(count.value_or(0));
  return unsent_.empty();
}

}  // namespace uet::bench::flows
