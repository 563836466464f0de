// A forked child shares its parent's sockets, and has none of its threads. So it gets nothing from the objects that it
// inherits, and leaves them as they are.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <vector>

#include "fabric/registration.hpp"

namespace uet::fabric {

/// How many forks lie between this process and the one that loaded us. It changes only while there is one thread.
extern std::uint32_t fork_depth;

/// False for lack of memory.
bool watch_forks() noexcept;

/// Sockets that a child closes at once. It would otherwise keep their port taken, and hide its parent's death.
class ClosedInChild {
 public:
  explicit ClosedInChild(std::span<const int> sockets);

  void close() const noexcept;

 private:
  struct Socket {
    int fd;
    ino_t inode;  ///< Tells whether the number has gone to another file since.
  };
  static std::vector<Socket> identify(std::span<const int> sockets);

  std::vector<Socket> sockets_;
  Registration<ClosedInChild> registration_{*this};
};

}  // namespace uet::fabric
