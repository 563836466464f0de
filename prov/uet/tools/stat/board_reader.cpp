#include "tools/stat/board_reader.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace uet::stat {
namespace {

/// Asks no file system, since a user's own could leave us waiting.
struct statx status_of(const FileDescriptor& file) {
  struct statx status{};
  check_errno(statx(file.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &status), "statx");
  return status;
}

bool is_memory_file(const struct statx& status) {
  static const struct statx ours = status_of(FileDescriptor{check_errno(memfd_create("", 0), "memfd_create")});
  return status.stx_dev_major == ours.stx_dev_major && status.stx_dev_minor == ours.stx_dev_minor;
}

bool is_named_like_board(const std::filesystem::path& descriptor) {
  static const std::string name = std::string{"/memfd:"} + stats::kBoardName + " (deleted)";
  std::error_code closed;
  return std::filesystem::read_symlink(descriptor, closed).native() == name;
}

}  // namespace

std::unique_ptr<BoardReader> BoardReader::open(const std::filesystem::path& descriptor) {
  if (!is_named_like_board(descriptor)) return nullptr;
  // By now the number may stand for any other file, so we hold on to it, and look again before we open it.
  const FileDescriptor handle{::open(descriptor.c_str(), O_PATH | O_CLOEXEC)};
  if (handle.get() < 0 && errno == ENOENT) return nullptr;
  check_errno(handle.get(), "open");
  const std::string held = "/proc/self/fd/" + std::to_string(handle.get());
  const struct statx status = status_of(handle);
  if (!is_memory_file(status) || !is_named_like_board(held)) return nullptr;
  FileDescriptor file{check_errno(::open(held.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), "open")};
  return std::make_unique<BoardReader>(std::move(file), status.stx_ino);
}

BoardReader::BoardReader(FileDescriptor file, ino_t inode) : file_{std::move(file)}, inode_{inode} {}

std::optional<stats::BoardHeader> BoardReader::header() const noexcept {
  stats::BoardHeader header;
  if (pread(file_.get(), &header, sizeof header, stats::kHeaderOffset) != sizeof header) return std::nullopt;
  return header;
}

bool BoardReader::has_answer() const noexcept {
  const std::optional<stats::BoardHeader> now = header();
  // One that has no endpoint left has nothing to add.
  return now && now->sequence > first_sequence_ && (now->taken_ns != 0 || now->text_size == 0);
}

std::optional<BoardReader::Content> BoardReader::read(std::size_t limit) const {
  const std::optional<stats::BoardHeader> before = header();
  if (!before || before->sequence % 2 != 0 || header() != before) return std::nullopt;
  if (before->text_size > limit) throw std::length_error{"the board is too long"};
  Content content{std::string(before->text_size, '\0'), Time{Duration{before->taken_ns & INT64_MAX}}};
  const ssize_t size = pread(file_.get(), content.text.data(), content.text.size(), stats::kTextOffset);
  if (size != std::ssize(content.text) || header() != before) return std::nullopt;
  return content;
}

}  // namespace uet::stat
