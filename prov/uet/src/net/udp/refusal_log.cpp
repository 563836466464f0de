#include "net/udp/refusal_log.hpp"

#include "net/udp/socket_options.hpp"

// It needs timespec from the headers above.
#include <linux/errqueue.h>

namespace uet::net {

void RefusalLog::collect(int socket) noexcept {
  const std::scoped_lock lock{mutex_};
  for (;;) {
    Refusal refusal;
    sockaddr_in6 destination{};
    iovec quote{refusal.quote.data(), refusal.quote.size()};
    alignas(cmsghdr) std::array<std::byte, 256> control;
    msghdr message{.msg_name = &destination,
                   .msg_namelen = sizeof destination,
                   .msg_iov = &quote,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = control.size()};
    if (syscall(SYS_recvmsg, socket, &message, MSG_ERRQUEUE) < 0) return;

    sock_extended_err error{};
    for (cmsghdr* each = CMSG_FIRSTHDR(&message); each != nullptr; each = CMSG_NXTHDR(&message, each)) {
      const Family& family = each->cmsg_level == kIpv4.level ? kIpv4 : kIpv6;
      if (each->cmsg_type == family.receive_errors) std::memcpy(&error, CMSG_DATA(each), sizeof error);
    }
    if (error.ee_origin != SO_EE_ORIGIN_ICMP && error.ee_origin != SO_EE_ORIGIN_ICMP6) continue;
    ++icmp_errors_;
    // The kernel follows a path's MTU by itself.
    if (error.ee_errno == EMSGSIZE) continue;
    if (error.ee_errno == ECONNREFUSED) refusal.cause = Refusal::Cause::kClosedPort;
    if (const std::optional<Address> address = from_sockaddr(&destination)) {
      add({*address, std::chrono::steady_clock::now() - age_of_last_read(socket), refusal});
    }
  }
}

void RefusalLog::add_local(const Address& destination) noexcept {
  const std::scoped_lock lock{mutex_};
  add({destination, std::chrono::steady_clock::now()});
}

Refusals RefusalLog::find(const Address& destination) const noexcept {
  const std::scoped_lock lock{mutex_};
  const Time now = std::chrono::steady_clock::now();
  Refusals found;
  for (const Entry& entry : buckets_[destination.hash() % buckets_.size()]) {
    if (entry.destination == destination) found.emplace_back(entry.refusal).age = now - entry.time;
  }
  return found;
}

std::uint64_t RefusalLog::icmp_errors() const noexcept {
  const std::scoped_lock lock{mutex_};
  return icmp_errors_;
}

void RefusalLog::add(const Entry& entry) noexcept {
  Entry& oldest = *std::ranges::min_element(buckets_[entry.destination.hash() % buckets_.size()], {}, &Entry::time);
  if (entry.time >= oldest.time) oldest = entry;
}

}  // namespace uet::net
