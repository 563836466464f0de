#pragma once

#include <boost/container/static_vector.hpp>
#include <optional>

#include "net/xdp/queue.hpp"

namespace uet::net::xdp {

/// One endpoint's rings on one queue. It moves whole frames, and knows nothing of what is in them.
class Socket {
 public:
  static constexpr std::size_t kMostChunks = (kLargestFrame + kChunkSize - 1) / kChunkSize;
  using Parts = boost::container::static_vector<MutableBytes, kMostChunks>;

  explicit Socket(Queue& queue) : queue_{queue}, handle_{queue.bind(receive_ring_, send_ring_)} {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  const Queue& queue() const noexcept { return queue_; }
  int fd() const noexcept { return fd_; }

  /// A frame of several chunks is joined in `room`. It is valid until the next call.
  std::optional<Bytes> receive(std::span<std::byte, kLargestFrame> room) noexcept;
  /// How many chunks wait for `receive`.
  std::size_t backlog() const noexcept;

  /// Room for a frame, or none if too many are still on their way out. Fill it before the next call, and `commit`.
  Parts reserve(std::size_t size) noexcept;
  void commit() noexcept;
  /// Chunks that are committed and wait for `flush`.
  std::size_t unsent() const noexcept { return unsent_; }
  /// False if the device is full, so that some must wait for another call.
  bool flush() noexcept;

  /// Frames that the kernel had no room for on their way in, and those that the device would not send.
  std::uint64_t receive_drops() const noexcept;
  std::uint64_t send_drops() const noexcept { return send_drops_; }

 private:
  /// Chunks go back to the queue in batches of about this many.
  static constexpr std::size_t kReturnBatch = 32;

  const xdp_desc* next_descriptor() noexcept;
  void give_back() noexcept;
  bool kick() const noexcept;

  Queue& queue_;
  xsk_ring_cons receive_ring_{};
  xsk_ring_prod send_ring_{};
  Queue::SocketHandle handle_;
  int fd_ = xsk_socket__fd(handle_.get());
  boost::container::static_vector<Chunk, 2 * kReturnBatch> received_;
  std::uint32_t reserved_ = 0;
  std::size_t unsent_ = 0;
  std::uint64_t send_drops_ = 0;
};

}  // namespace uet::net::xdp
