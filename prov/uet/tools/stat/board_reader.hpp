#pragma once

#include <filesystem>

#include "stats/board.hpp"
#include "tools/stat/job.hpp"

namespace uet::stat {

/// Another process's board. No call waits for that process.
class BoardReader {
 public:
  struct Content {
    std::string text;
    Time taken;
  };

  /// Null unless that entry of /proc/PID/fd is a board. Throws std::system_error.
  static std::unique_ptr<BoardReader> open(const std::filesystem::path& descriptor);
  BoardReader(FileDescriptor file, ino_t inode);

  ino_t inode() const noexcept { return inode_; }
  /// A domain has written nothing until it has had an endpoint.
  bool is_blank() const noexcept { return !header(); }
  void ask() const noexcept { doorbell_.ring(); }
  /// Whether it has values that are newer than this object.
  bool has_answer() const noexcept;
  /// Nothing while the text is changing. Throws std::length_error if it is longer than `limit`.
  std::optional<Content> read(std::size_t limit) const;

 private:
  std::optional<stats::BoardHeader> header() const noexcept;

  FileDescriptor file_;
  ino_t inode_;
  /// We never touch its memory, which the owner could take away.
  stats::Doorbell doorbell_{file_, PROT_READ};
  std::uint64_t first_sequence_ = header().value_or(stats::BoardHeader{}).sequence;
};

}  // namespace uet::stat
