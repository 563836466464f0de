#include "tools/common/peer_process.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <array>
#include <filesystem>
#include <stdexcept>

namespace uet {
namespace {

struct Pipe {
  FileDescriptor reader;
  FileDescriptor writer;
};

Pipe make_pipe() {
  std::array<int, 2> ends{};
  check_errno(::pipe2(ends.data(), O_CLOEXEC), "pipe");
  return {FileDescriptor{ends[0]}, FileDescriptor{ends[1]}};
}

/// `word` as a further argument on a shell line.
std::string shell_argument(std::string_view word) {
  std::string quoted = " '";
  for (const char letter : word) quoted += letter == '\'' ? std::string{"'\\''"} : std::string{letter};
  return quoted + "'";
}

std::string peer_command(const std::vector<std::string>& arguments) {
  std::string command = "exec env";
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting{*entry};
    if (setting.starts_with("FI_") || setting.starts_with("LD_LIBRARY_PATH=")) command += shell_argument(setting);
  }
  command += shell_argument(std::filesystem::read_symlink("/proc/self/exe").native());
  for (const auto& argument : arguments) command += shell_argument(argument);
  return command;
}

}  // namespace

Channel PeerProcess::start(const std::string& shell, const std::vector<std::string>& arguments) {
  const std::string line = "exec " + shell + shell_argument(peer_command(arguments));
  Pipe to_peer = make_pipe();
  Pipe from_peer = make_pipe();
  pid_ = check_errno(::fork(), "fork");
  if (pid_ == 0) {
    ::dup2(to_peer.reader.get(), STDIN_FILENO);
    ::dup2(from_peer.writer.get(), STDOUT_FILENO);
    ::execl("/bin/sh", "sh", "-c", line.c_str(), nullptr);
    ::_exit(EXIT_FAILURE);
  }
  return {std::move(from_peer.reader), std::move(to_peer.writer)};
}

void PeerProcess::join() const {
  int status = 0;
  check_errno(::waitpid(pid_, &status, 0), "waitpid");
  if (status != 0) throw std::runtime_error{"the other process failed"};
}

Channel channel_to_starter() {
  FileDescriptor output{check_errno(::dup(STDOUT_FILENO), "dup")};
  // Whatever a library prints must stay out of the channel.
  check_errno(::dup2(STDERR_FILENO, STDOUT_FILENO), "dup2");
  return {FileDescriptor{STDIN_FILENO}, std::move(output)};
}

}  // namespace uet
