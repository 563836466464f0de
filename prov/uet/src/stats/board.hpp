// What a job and uet-stat share: for each domain one file in memory, which a reader finds under /proc/PID/fd. So the
// kernel decides who may read it, no namespace hides it, and it goes with its process. A reader never writes to it.
//
// The text is lines of words. A reader skips the lines that it does not know, and learns the counters from the text:
//
//   columns endpoint|peer|path NAME...          A level has kLevelMark before its name.
//   endpoint ADDRESS INTERFACE DATAPATH VALUE...  Without values if they could not be had.
//   peer ADDRESS VALUE...                       Of the last endpoint.
//   path ENTROPY SOURCE_PORT VALUE...           Of the last peer.
#pragma once

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <atomic>
#include <cstdint>

#include "util/file_descriptor.hpp"

namespace uet::stats {

/// The number changes when the layout does.
inline constexpr const char* kBoardName = "uet-stat-1";
inline constexpr char kLevelMark = '=';

struct BoardHeader {
  bool operator==(const BoardHeader&) const = default;

  /// Odd while the rest of the board changes.
  std::uint64_t sequence = 0;
  std::uint64_t text_size = 0;
  /// When the values were read, on the monotonic clock. Zero if the text only names the endpoints.
  std::uint64_t taken_ns = 0;
};

/// The doorbell comes first.
inline constexpr off_t kHeaderOffset = 8;
inline constexpr off_t kTextOffset = kHeaderOffset + sizeof(BoardHeader);

/// A futex at the start of a board. Waking it asks for a fresh text, and takes no right to write.
class Doorbell {
 public:
  Doorbell(const FileDescriptor& board, int protection)
      : word_{mmap(nullptr, sizeof(std::uint32_t), protection, MAP_SHARED, board.get(), 0)} {
    check_errno(word_ == MAP_FAILED ? -1 : 0, "mmap");
    madvise(word_, sizeof(std::uint32_t), MADV_DONTFORK);
  }
  ~Doorbell() { munmap(word_, sizeof(std::uint32_t)); }
  Doorbell(const Doorbell&) = delete;
  Doorbell& operator=(const Doorbell&) = delete;

  /// Nobody hears it unless they are waiting already.
  void ring() const noexcept { syscall(SYS_futex, word_, FUTEX_WAKE, 1); }

  // These are for the board's owner, once it has a header.
  std::uint32_t count() const noexcept { return word().load(); }
  /// Also ends a `wait` that has yet to begin.
  void ring_and_count() const noexcept {
    ++word();
    ring();
  }
  /// False if it returns because `count` is out of date.
  bool wait(std::uint32_t count) const noexcept { return syscall(SYS_futex, word_, FUTEX_WAIT, count, nullptr) == 0; }

 private:
  std::atomic<std::uint32_t>& word() const noexcept { return *static_cast<std::atomic<std::uint32_t>*>(word_); }

  void* word_;
};

}  // namespace uet::stats
