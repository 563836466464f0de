#include "fabric/fork.hpp"

#include <pthread.h>
#include <sys/stat.h>

#include "fabric/domain.hpp"
#include "net/netlink/lock.hpp"
#include "ses/atomic.hpp"

namespace uet::fabric {
namespace {

ino_t inode_of_socket(int fd) noexcept {
  struct stat status{};
  return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

/// A helper thread at work may hold a lock that the child's own endpoints will need, in OpenSSL for instance.
void before_fork() noexcept {
  Registration<Domain>::freeze([](Domain& domain) { domain.helper().pause(); });
  Registration<Fabric>::freeze();
  Registration<ClosedInChild>::freeze();
  // Last, since a thread may wait for it while it holds any of the others.
  net::libnl_mutex.lock();
}

void after_fork_in_parent() noexcept {
  net::libnl_mutex.unlock();
  Registration<ClosedInChild>::thaw();
  Registration<Fabric>::thaw();
  Registration<Domain>::thaw([](Domain& domain) { domain.helper().resume(); });
}

void after_fork_in_child() noexcept {
  ++fork_depth;
  net::libnl_mutex.unlock();
  ses::reset_atomic_locks();
  Registration<ClosedInChild>::thaw_and_forget([](ClosedInChild& sockets) { sockets.close(); });
  Registration<Fabric>::thaw_and_forget();
  Registration<Domain>::thaw_and_forget([](Domain& domain) { domain.publisher().close_in_child(); });
}

}  // namespace

constinit std::uint32_t fork_depth = 0;

bool watch_forks() noexcept {
  // libfabric loads us again for each time that its path names our directory.
  static const bool watching = pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
  return watching;
}

ClosedInChild::ClosedInChild(std::span<const int> sockets) : sockets_{identify(sockets)} {}

std::vector<ClosedInChild::Socket> ClosedInChild::identify(std::span<const int> sockets) {
  std::vector<Socket> identified;
  for (const int fd : sockets) identified.push_back({fd, inode_of_socket(fd)});
  return identified;
}

void ClosedInChild::close() const noexcept {
  for (const auto& [fd, inode] : sockets_) {
    if (inode != 0 && inode_of_socket(fd) == inode) ::close(fd);
  }
}

}  // namespace uet::fabric
