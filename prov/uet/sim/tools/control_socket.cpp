#include "sim/tools/control_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>

namespace uet::sim {
namespace {

constexpr char kAccepted = '+';
constexpr char kRefused = '-';

FileDescriptor open_stream() { return FileDescriptor{check_errno(socket(AF_UNIX, SOCK_STREAM, 0), "socket")}; }

/// `call` is bind or connect.
void use_path(auto call, const FileDescriptor& socket, const std::string& path, const std::string& what) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) throw std::invalid_argument{"the control socket's path is too long"};
  path.copy(address.sun_path, path.size());
  check_errno(call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), what.c_str());
}

/// Empty at the end of the stream.
std::string read_some(const FileDescriptor& socket) {
  std::array<char, 4096> buffer;
  return {buffer.data(), static_cast<std::size_t>(std::max(read(socket.get(), buffer.data(), buffer.size()), 0L))};
}

}  // namespace

ControlSocket::ControlSocket(std::string path) : path_{std::move(path)}, listener_{open_stream()} {
  const std::string draft = path_ + '~';
  const std::string failure = "cannot listen at " + path_;
  use_path(bind, listener_, draft, failure);
  // Unlike a rename, a link replaces nothing.
  const int error = listen(listener_.get(), SOMAXCONN) == 0 && link(draft.c_str(), path_.c_str()) == 0 ? 0 : errno;
  unlink(draft.c_str());
  if (error != 0) throw std::system_error{error, std::generic_category(), failure};
}

void ControlSocket::serve(const Handler& handler) {
  if (!client_) {
    if (const int accepted = accept(listener_.get(), nullptr, nullptr); accepted >= 0) client_.emplace(accepted);
    return;
  }
  std::string answer;
  try {
    answer = kAccepted + handler(read_some(*client_));
  } catch (const std::invalid_argument& error) {
    answer = kRefused + std::string{error.what()};
  }
  const timeval patience{.tv_sec = 1};
  setsockopt(client_->get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  send(client_->get(), answer.data(), answer.size(), MSG_NOSIGNAL);
  client_.reset();
}

std::string tell(const std::string& path, const std::string& request) {
  const FileDescriptor socket = open_stream();
  use_path(connect, socket, path, "no switch listens at " + path);
  send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL);
  shutdown(socket.get(), SHUT_WR);
  std::string answer;
  for (std::string part; !(part = read_some(socket)).empty();) answer += part;
  if (answer.empty()) throw std::runtime_error{"the switch at " + path + " did not answer"};
  if (answer[0] == kRefused) throw std::invalid_argument{answer.substr(1)};
  return answer.substr(1);
}

}  // namespace uet::sim
