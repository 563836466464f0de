// How a running uet-switch is told things: one request and one answer on each connection to a Unix socket.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "util/file_descriptor.hpp"

namespace uet::sim {

class ControlSocket {
 public:
  /// Gives the answer, or throws std::invalid_argument.
  using Handler = std::function<std::string(const std::string& request)>;

  /// The path exists only while it listens. Throws std::system_error.
  explicit ControlSocket(std::string path);
  ~ControlSocket() { unlink(path_.c_str()); }

  /// When this is readable, call `serve`.
  int fd() const noexcept { return (client_ ? *client_ : listener_).get(); }
  void serve(const Handler& handler);

 private:
  std::string path_;
  FileDescriptor listener_;
  std::optional<FileDescriptor> client_;
};

/// Returns the answer. Throws std::invalid_argument if the request was refused, and std::system_error.
std::string tell(const std::string& path, const std::string& request);

}  // namespace uet::sim
