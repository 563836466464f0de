#pragma once

#include <xdp/xsk.h>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "net/xdp/mapping.hpp"

namespace uet::net::xdp {

/// A frame lies in one chunk of a queue's memory, or in several. This is a chunk's offset, or one within it.
using Chunk = std::uint64_t;

inline constexpr std::size_t kChunkSize = 4 * kKiB;
/// What a received chunk holds for certain, after the room that the kernel keeps at its head and its tail.
inline constexpr std::size_t kChunkPayload = kChunkSize - 256 - 320;
/// For the largest packet that we send, with its headers.
inline constexpr std::size_t kLargestFrame = 16 * kKiB + 64;

struct QueuePlan {
  /// What one socket may hold, so that an endpoint that is not reading leaves room for the others.
  unsigned ring_chunks() const noexcept { return receive_chunks / 2; }

  std::string interface;
  unsigned index = 0;
  /// Powers of two.
  unsigned receive_chunks = 0;
  unsigned send_chunks = 0;
  bool try_zero_copy = false;
  bool try_multi_buffer = false;
  /// The link's frames need more than a chunk.
  bool jumbo = false;
};

/// One queue of an interface, and the memory that all our sockets on it must share. Its chunks may be taken and given
/// back on any thread. Set-up throws Unsupported, NoQueue or std::system_error.
class Queue {
 public:
  using SocketHandle = std::unique_ptr<xsk_socket, void (*)(xsk_socket*)>;

  explicit Queue(QueuePlan plan);

  /// The first socket settles the mode. Calls must not overlap, and the socket must not outlive the queue.
  SocketHandle bind(xsk_ring_cons& receive_ring, xsk_ring_prod& send_ring);

  const QueuePlan& plan() const noexcept { return plan_; }
  bool is_zero_copy() const noexcept { return (mode_ & XDP_ZEROCOPY) != 0; }
  bool is_multi_buffer() const noexcept;
  std::byte* bytes_of(Chunk chunk) const noexcept { return &memory_.bytes()[chunk]; }

  /// Gives all of them, or none and false. They come back by themselves once they are sent.
  [[nodiscard]] bool take_for_sending(std::span<Chunk> chunks) noexcept;
  void reclaim_sent() noexcept;
  void give_back_received(std::span<const Chunk> chunks) noexcept;
  /// A zero-copy driver that ran out of chunks has to be told to look again.
  bool receiver_needs_wakeup() const noexcept { return xsk_ring_prod__needs_wakeup(&fill_) != 0; }

 private:
  int try_bind(std::uint16_t mode, xsk_socket*& socket, xsk_ring_cons& receive_ring, xsk_ring_prod& send_ring) noexcept;
  std::vector<std::uint16_t> modes_to_try() const;
  void collect_completions() noexcept;

  QueuePlan plan_;
  Mapping memory_;
  xsk_ring_prod fill_{};
  xsk_ring_cons completions_{};
  std::unique_ptr<xsk_umem, int (*)(xsk_umem*)> umem_{nullptr, xsk_umem__delete};
  std::uint16_t mode_ = 0;
  std::mutex mutex_;
  /// A stack, so that the chunk taken is the likeliest to be in the cache.
  std::vector<Chunk> free_;
};

}  // namespace uet::net::xdp
