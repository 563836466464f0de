#include "net/xdp/socket.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <cstring>

namespace uet::net::xdp {
namespace {

/// XDP_PKT_CONTD, which headers before Linux 6.6 lack.
constexpr std::uint32_t kContinues = 1;
/// In copy mode one system call sends at most this many chunks.
constexpr std::size_t kChunksPerKick = 32;
constexpr std::uint32_t kCacheLine = 64;
constexpr std::uint32_t kPrefetchSize = 3 * kCacheLine;

}  // namespace

const xdp_desc* Socket::next_descriptor() noexcept {
  std::uint32_t index = 0;
  const xdp_desc* descriptor = xsk_ring_cons__rx_desc(&receive_ring_, receive_ring_.cached_cons);
  // Another core writes the frame and its descriptor a while before it shows them, and each takes long to fetch. So
  // every look asks for them, though until then the descriptor is an old one.
  const Chunk likely = __atomic_load_n(&descriptor->addr, __ATOMIC_RELAXED);
  for (std::size_t offset = 0; offset < kPrefetchSize; offset += kCacheLine) {
    __builtin_prefetch(queue_.bytes_of(likely + offset));
  }
  if (xsk_ring_cons__peek(&receive_ring_, 1, &index) == 0) return nullptr;
  received_.push_back(descriptor->addr);
  return descriptor;
}

std::optional<Bytes> Socket::receive(std::span<std::byte, kLargestFrame> room) noexcept {
  if (received_.size() >= kReturnBatch) give_back();
  const xdp_desc* descriptor = next_descriptor();
  if (descriptor == nullptr) {
    if (!received_.empty()) give_back();
    if (queue_.receiver_needs_wakeup()) syscall(SYS_recvfrom, fd_, nullptr, 0UL, MSG_DONTWAIT, nullptr, nullptr);
    return std::nullopt;
  }
  if ((descriptor->options & kContinues) == 0) return Bytes{queue_.bytes_of(descriptor->addr), descriptor->len};

  // The kernel shows all the chunks of a frame at once, and there are 18 at most.
  std::size_t size = 0;
  for (; descriptor != nullptr; descriptor = (descriptor->options & kContinues) ? next_descriptor() : nullptr) {
    const std::size_t part = std::min<std::size_t>(descriptor->len, room.size() - size);
    std::memcpy(room.data() + size, queue_.bytes_of(descriptor->addr), part);
    size += part;
  }
  return room.first(size);
}

void Socket::give_back() noexcept {
  xsk_ring_cons__release(&receive_ring_, static_cast<std::uint32_t>(received_.size()));
  queue_.give_back_received({received_.data(), received_.size()});
  received_.clear();
}

std::size_t Socket::backlog() const noexcept {
  return __atomic_load_n(receive_ring_.producer, __ATOMIC_RELAXED) - receive_ring_.cached_cons;
}

Socket::Parts Socket::reserve(std::size_t size) noexcept {
  const auto count = static_cast<std::uint32_t>((size + kChunkSize - 1) / kChunkSize);
  std::array<Chunk, kMostChunks> chunks;
  Parts parts;
  if (xsk_prod_nb_free(&send_ring_, count) < count || !queue_.take_for_sending(std::span{chunks}.first(count))) {
    ++send_drops_;
    // Some drivers complete nothing until they are kicked.
    kick();
    return parts;
  }
  std::uint32_t index = 0;
  reserved_ = xsk_ring_prod__reserve(&send_ring_, count, &index);
  for (const Chunk chunk : std::span{chunks}.first(count)) {
    const auto part = static_cast<std::uint32_t>(std::min(size, kChunkSize));
    size -= part;
    *xsk_ring_prod__tx_desc(&send_ring_, index++) = {.addr = chunk, .len = part, .options = size > 0 ? kContinues : 0};
    parts.emplace_back(queue_.bytes_of(chunk), part);
  }
  return parts;
}

void Socket::commit() noexcept {
  xsk_ring_prod__submit(&send_ring_, reserved_);
  unsent_ += reserved_;
}

bool Socket::flush() noexcept {
  if (unsent_ == 0) return true;
  // EAGAIN means that a call has sent its share, or that the device is full. Only its coming too often tells which.
  for (std::size_t kicks = unsent_ / kChunksPerKick + 2; !kick();) {
    if (errno == EAGAIN) {
      if (--kicks == 0) return false;
      continue;
    }
    ++send_drops_;
    // That frame was dropped, and the rest can follow. Other errors leave them for when the link is back.
    if (errno != EBUSY || queue_.is_zero_copy()) break;
  }
  unsent_ = 0;
  queue_.reclaim_sent();
  return true;
}

/// Not through the C library, whose wrapper is a cancellation point.
bool Socket::kick() const noexcept {
  return !xsk_ring_prod__needs_wakeup(&send_ring_) ||
         syscall(SYS_sendto, fd_, nullptr, 0UL, MSG_DONTWAIT, nullptr, 0UL) >= 0;
}

std::uint64_t Socket::receive_drops() const noexcept {
  xdp_statistics statistics{};
  socklen_t size = sizeof statistics;
  getsockopt(fd_, SOL_XDP, XDP_STATISTICS, &statistics, &size);
  return statistics.rx_dropped + statistics.rx_ring_full;
}

}  // namespace uet::net::xdp
