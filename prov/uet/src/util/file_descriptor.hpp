#pragma once

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace uet {

/// Passes on a system call's result, or throws its errno with `what`.
inline int check_errno(int result, const char* what) {
  if (result < 0) throw std::system_error{errno, std::generic_category(), what};
  return result;
}

/// Throws `error` if it says that descriptors or memory have run out, which its caller would put down to another cause.
inline void check_not_exhausted(int error, const char* what) {
  if (error == EMFILE || error == ENFILE || error == ENOMEM)
    throw std::system_error{error, std::generic_category(), what};
}

class FileDescriptor {
 public:
  explicit FileDescriptor(int fd) noexcept : fd_{fd} {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_{std::exchange(other.fd_, -1)} {}
  FileDescriptor& operator=(FileDescriptor&&) = delete;
  ~FileDescriptor() {
    if (fd_ >= 0) ::close(fd_);
  }

  int get() const noexcept { return fd_; }

 private:
  int fd_;
};

}  // namespace uet
