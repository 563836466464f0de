#include "net/xdp/queue.hpp"

#include <fcntl.h>

#include <thread>

#include "net/xdp/errors.hpp"
#include "util/time.hpp"

namespace uet::net::xdp {
namespace {

/// XDP_USE_SG, which headers before Linux 6.6 lack.
constexpr std::uint16_t kUseMultiBuffer = 1U << 4U;
/// The kernel frees a queue a little after its last user has gone.
constexpr Duration kReleasePatience = 2s;
constexpr Duration kReleasePause = 2ms;

void close_on_exec(int fd) { check_errno(fcntl(fd, F_SETFD, FD_CLOEXEC), "fcntl"); }

}  // namespace

Queue::Queue(QueuePlan plan)
    : plan_{std::move(plan)}, memory_{(plan_.receive_chunks + plan_.send_chunks) * kChunkSize} {
  const xsk_umem_config config{
      .fill_size = 2 * plan_.receive_chunks, .comp_size = std::max(plan_.send_chunks, 1U), .frame_size = kChunkSize};
  xsk_umem* umem = nullptr;
  const int error =
      -xsk_umem__create(&umem, memory_.bytes().data(), memory_.bytes().size(), &fill_, &completions_, &config);
  if (error == ENOBUFS) {
    throw Unsupported{"CAP_IPC_LOCK, or a locked-memory limit (ulimit -l) with room for " +
                      std::to_string(memory_.bytes().size() / kMiB) + " MiB more"};
  }
  if (error != 0) throw std::system_error{error, std::generic_category(), "registering memory for AF_XDP"};
  umem_.reset(umem);
  close_on_exec(xsk_umem__fd(umem));

  for (unsigned chunk = 0; chunk < plan_.receive_chunks; ++chunk) free_.push_back(chunk * kChunkSize);
  give_back_received(free_);
  free_.clear();
  for (unsigned chunk = 0; chunk < plan_.send_chunks; ++chunk) {
    free_.push_back((plan_.receive_chunks + chunk) * kChunkSize);
  }
}

/// Best first. Zero-copy in single chunks would lose jumbo frames, where copying would not.
std::vector<std::uint16_t> Queue::modes_to_try() const {
  if (mode_ != 0) return {mode_};
  std::vector<std::uint16_t> modes;
  if (plan_.try_zero_copy && plan_.try_multi_buffer) modes.push_back(XDP_ZEROCOPY | kUseMultiBuffer);
  if (plan_.try_zero_copy && !plan_.jumbo) modes.push_back(XDP_ZEROCOPY);
  if (plan_.try_multi_buffer) modes.push_back(XDP_COPY | kUseMultiBuffer);
  modes.push_back(XDP_COPY);
  return modes;
}

Queue::SocketHandle Queue::bind(xsk_ring_cons& receive_ring, xsk_ring_prod& send_ring) {
  const Time deadline = std::chrono::steady_clock::now() + kReleasePatience;
  int error = 0;
  for (const std::uint16_t mode : modes_to_try()) {
    xsk_socket* socket = nullptr;
    while ((error = try_bind(mode, socket, receive_ring, send_ring)) == EBUSY) {
      if (std::chrono::steady_clock::now() > deadline) {
        throw NoQueue{"another process has an AF_XDP socket on its queue " + std::to_string(plan_.index)};
      }
      std::this_thread::sleep_for(kReleasePause);
    }
    check_not_exhausted(error, "binding an AF_XDP socket");
    if (error != 0) continue;
    mode_ = mode;
    SocketHandle handle{socket, xsk_socket__delete};
    close_on_exec(xsk_socket__fd(socket));
    return handle;
  }
  throw NoQueue{"binding its queue " + std::to_string(plan_.index) +
                " gave: " + std::generic_category().message(error)};
}

int Queue::try_bind(std::uint16_t mode, xsk_socket*& socket, xsk_ring_cons& receive_ring,
                    xsk_ring_prod& send_ring) noexcept {
  const xsk_socket_config config{.rx_size = plan_.ring_chunks(),
                                 .tx_size = std::max(plan_.send_chunks, 1U),
                                 .libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD,
                                 .bind_flags = static_cast<std::uint16_t>(mode | XDP_USE_NEED_WAKEUP)};
  return -xsk_socket__create(&socket, plan_.interface.c_str(), plan_.index, umem_.get(), &receive_ring, &send_ring,
                             &config);
}

bool Queue::is_multi_buffer() const noexcept { return (mode_ & kUseMultiBuffer) != 0; }

bool Queue::take_for_sending(std::span<Chunk> chunks) noexcept {
  const std::scoped_lock lock{mutex_};
  if (free_.size() < chunks.size()) collect_completions();
  if (free_.size() < chunks.size()) return false;
  for (Chunk& chunk : chunks) {
    chunk = free_.back();
    free_.pop_back();
  }
  return true;
}

void Queue::reclaim_sent() noexcept {
  const std::scoped_lock lock{mutex_};
  collect_completions();
}

void Queue::collect_completions() noexcept {
  std::uint32_t first = 0;
  const std::uint32_t count = xsk_ring_cons__peek(&completions_, plan_.send_chunks, &first);
  for (std::uint32_t i = 0; i < count; ++i) free_.push_back(*xsk_ring_cons__comp_addr(&completions_, first + i));
  xsk_ring_cons__release(&completions_, count);
}

void Queue::give_back_received(std::span<const Chunk> chunks) noexcept {
  const std::scoped_lock lock{mutex_};
  const auto count = static_cast<std::uint32_t>(chunks.size());
  // The ring has two places for each chunk, so there is room even if the kernel is late in saying what it has read.
  std::uint32_t index = 0;
  xsk_ring_prod__reserve(&fill_, count, &index);
  for (const Chunk chunk : chunks) *xsk_ring_prod__fill_addr(&fill_, index++) = chunk;
  xsk_ring_prod__submit(&fill_, count);
}

}  // namespace uet::net::xdp
