#include "tools/doctor/refusal.hpp"

#include <sys/mman.h>

#include <fstream>

#include "util/file_descriptor.hpp"

namespace uet::doctor {
namespace {

/// Standard error goes to memory while this lives.
class DivertedErrors {
 public:
  DivertedErrors() { check_errno(::dup2(memory_.get(), STDERR_FILENO), "dup2"); }
  DivertedErrors(const DivertedErrors&) = delete;
  DivertedErrors& operator=(const DivertedErrors&) = delete;
  ~DivertedErrors() { ::dup2(original_.get(), STDERR_FILENO); }

  /// The last thing that the provider has told the user, without the host's name.
  std::optional<std::string> complaint() const {
    std::optional<std::string> last;
    std::ifstream lines{"/proc/self/fd/" + std::to_string(memory_.get())};
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("uet on ")) last = line.substr(line.find(": ") + 2);
    }
    return last;
  }

 private:
  FileDescriptor original_{check_errno(::dup(STDERR_FILENO), "dup")};
  FileDescriptor memory_{check_errno(::memfd_create("errors", MFD_CLOEXEC), "memfd_create")};
};

}  // namespace

std::optional<std::string> refusal_of(const std::function<void()>& attempt) {
  const DivertedErrors errors;
  try {
    attempt();
    return std::nullopt;
  } catch (const std::exception& error) {
    return errors.complaint().value_or(error.what());
  }
}

}  // namespace uet::doctor
