#include "stats/publisher.hpp"

#include <sys/stat.h>

#include <cstdio>

#include "util/background_thread.hpp"
#include "util/memory.hpp"

namespace uet::stats {
namespace {

/// These keep the time for which an endpoint is held up to a few milliseconds.
constexpr core::InspectionLimits kPublished{.peers = 4096, .peers_with_paths = 256};
/// For an endpoint whose thread is stuck inside one of our calls.
constexpr Duration kPatienceWithEndpoints = 250ms;
/// However often readers ask, the thread rests for this many times as long as it has worked.
constexpr int kRestPerWork = 10;
constexpr Duration kShortestRest = 20ms;
constexpr Duration kLongestRest = 500ms;

FileDescriptor make_board() {
  FileDescriptor board{check_errno(memfd_create(kBoardName, MFD_CLOEXEC), "memfd_create")};
  check_errno(fchmod(board.get(), S_IRUSR | S_IWUSR), "fchmod");
  return board;
}

bool write_at(const FileDescriptor& file, off_t offset, const void* bytes, std::size_t size) noexcept {
  return pwrite(file.get(), bytes, size, offset) == static_cast<ssize_t>(size);
}

}  // namespace

Publisher::Publisher() : board_{make_board()} {}

void Publisher::add(Listing& listing) {
  const std::scoped_lock lock{mutex_};
  if (!thread_.joinable() && !stopped_) thread_ = start_background_thread("uet-stat", [this] { run(); });
  listings_.push_back(&listing);
  note_change();
}

void Publisher::remove(Listing& listing) noexcept {
  const std::scoped_lock lock{mutex_};
  listing.print_summary_once();
  std::erase(listings_, &listing);
  note_change();
}

void Publisher::stop() noexcept {
  std::thread ending;
  {
    const std::scoped_lock lock{mutex_};
    for (Listing* listing : listings_) listing->print_summary_once();
    stopped_ = true;
    note_change();
    stopping_.notify_one();
    ending = std::move(thread_);
  }
  if (ending.joinable()) ending.join();
}

void Publisher::note_change() noexcept {
  if (!std::exchange(changed_, true) && has_header_) doorbell_.ring_and_count();
}

/// Only this thread writes to the file, since under `ulimit -f` a write raises a signal, and here that is blocked.
void Publisher::run() noexcept {
  std::unique_lock lock{mutex_};
  has_header_ = write_at(board_, kHeaderOffset, &header_, sizeof header_);
  bool asked = false;
  while (has_header_ && !stopped_) {
    const Time began = std::chrono::steady_clock::now();
    if (std::exchange(changed_, false)) {
      write_names();
    } else if (asked) {
      write_values();
    }
    const Duration rest = kRestPerWork * (std::chrono::steady_clock::now() - began);
    if (stopping_.wait_for(lock, std::clamp(rest, kShortestRest, kLongestRest), [&] { return stopped_; })) return;
    if (changed_) continue;

    const std::uint32_t count = doorbell_.count();
    lock.unlock();
    asked = doorbell_.wait(count);
    lock.lock();
  }
}

/// So that a job is listed even if it is stopped before anyone asks. This disturbs no endpoint.
void Publisher::write_names() noexcept {
  const auto append_line = [&](const Listing* listing) { return append(listing->line_) && append("\n"); };
  if (begin_text() && std::ranges::all_of(listings_, append_line)) end_text(Time{});
}

void Publisher::write_values() noexcept {
  const Time now = std::chrono::steady_clock::now();
  std::string text;
  const auto collect = [&] {
    text = column_lines();
    for (const Listing* listing : listings_) {
      text += listing->line_;
      if (const auto inspection = listing->inspect_(kPublished, now + kPatienceWithEndpoints)) {
        append_values(*inspection, text);
      }
      text += '\n';
    }
  };
  if (with_memory(collect) && begin_text() && append(text)) end_text(now);
}

bool Publisher::begin_text() noexcept {
  header_ = {.sequence = header_.sequence | 1U};
  return write_at(board_, kHeaderOffset, &header_.sequence, sizeof header_.sequence);
}

bool Publisher::append(std::string_view text) noexcept {
  const off_t offset = kTextOffset + static_cast<off_t>(header_.text_size);
  header_.text_size += text.size();
  return write_at(board_, offset, text.data(), text.size());
}

void Publisher::end_text(Time taken) noexcept {
  header_.taken_ns = taken.time_since_epoch().count();
  if (ftruncate(board_.get(), kTextOffset + static_cast<off_t>(header_.text_size)) != 0) return;
  if (!write_at(board_, kHeaderOffset, &header_, sizeof header_)) return;
  ++header_.sequence;
  write_at(board_, kHeaderOffset, &header_.sequence, sizeof header_.sequence);
}

Listing::Listing(Publisher& publisher, Label label, bool wants_summary, Inspect inspect)
    : publisher_{publisher}, label_{std::move(label)}, wants_summary_{wants_summary}, inspect_{std::move(inspect)} {
  publisher_.add(*this);
}

Listing::~Listing() { publisher_.remove(*this); }

void Listing::print_summary_once() noexcept {
  if (!std::exchange(wants_summary_, false)) return;
  const auto print = [&] {
    const auto inspection = inspect_({}, std::chrono::steady_clock::now() + kPatienceWithEndpoints);
    std::fputs(inspection ? summary_line(label_, inspection->counters).c_str()
                          : "uet summary: none, since a thread is inside a call on the endpoint\n",
               stderr);
  };
  if (!with_memory(print)) std::fputs("uet summary: none, for lack of memory\n", stderr);
}

}  // namespace uet::stats
