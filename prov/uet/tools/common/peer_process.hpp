#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "tools/common/channel.hpp"

namespace uet {

/// A second copy of this program, started through a remote shell with libfabric's settings from our environment.
class PeerProcess {
 public:
  /// `shell` is a command that runs its last argument as a shell line, such as "ssh node2" or "sh -c".
  /// Returns the channel to the peer's standard input and output.
  Channel start(const std::string& shell, const std::vector<std::string>& arguments);

  /// Waits for the peer to exit, and throws if it failed.
  void join() const;

 private:
  pid_t pid_ = -1;
};

/// The peer's end of that channel, which it may take once.
Channel channel_to_starter();

}  // namespace uet
