#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "stats/board.hpp"
#include "stats/text.hpp"

namespace uet::stats {

class Listing;

/// Keeps the board of one domain. Its thread starts with the first endpoint, and sleeps until a reader rings or an
/// endpoint comes or goes, so a job that nobody watches pays nothing.
class Publisher {
 public:
  /// Throws std::system_error.
  Publisher();
  ~Publisher() { stop(); }
  Publisher(const Publisher&) = delete;
  Publisher& operator=(const Publisher&) = delete;

  /// The process is exiting: ends the thread for good, and prints the summaries of the endpoints that are still open.
  void stop() noexcept;
  /// Otherwise a forked child would pass for its parent, and keep the board after its death.
  void close_in_child() const noexcept { ::close(board_.get()); }

 private:
  friend Listing;

  void add(Listing& listing);
  void remove(Listing& listing) noexcept;
  void note_change() noexcept;
  void run() noexcept;
  void write_names() noexcept;
  void write_values() noexcept;
  bool begin_text() noexcept;
  bool append(std::string_view text) noexcept;
  void end_text(Time taken) noexcept;

  FileDescriptor board_;
  Doorbell doorbell_{board_, PROT_READ | PROT_WRITE};
  BoardHeader header_;

  /// It comes before the lock of any endpoint.
  std::mutex mutex_;
  std::condition_variable stopping_;
  std::vector<Listing*> listings_;
  bool has_header_ = false;
  bool changed_ = false;
  bool stopped_ = false;
  std::thread thread_;
};

/// Keeps an endpoint on the board, and prints its summary at the end if that is wanted.
class Listing {
 public:
  /// Any thread may call it. It gives nothing if the endpoint is still in use at the deadline.
  using Inspect = std::function<std::optional<core::Inspection>(core::InspectionLimits limits, Time deadline)>;

  Listing(Publisher& publisher, Label label, bool wants_summary, Inspect inspect);
  ~Listing();
  Listing(const Listing&) = delete;
  Listing& operator=(const Listing&) = delete;

 private:
  friend Publisher;

  void print_summary_once() noexcept;

  Publisher& publisher_;
  Label label_;
  std::string line_ = endpoint_line(label_);
  bool wants_summary_;
  Inspect inspect_;
};

}  // namespace uet::stats
