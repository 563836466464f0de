#include "test/system/actor/node.hpp"

#include <netdb.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <algorithm>
#include <cstring>

#include "bench/pattern.hpp"
#include "test/system/usage.hpp"

namespace uet::bench {
namespace {

/// A prime, so that no packet size divides it.
constexpr std::size_t kTileSize = 100'003;
/// The first key of a domain, which spares the processes from exchanging theirs.
constexpr std::uint64_t kWindowKey = 1;
constexpr std::uint64_t kIncrement = 1;
constexpr std::uint64_t kWhenDelivered = FI_COMPLETION | FI_DELIVERY_COMPLETE;

/// Contents repeat one tile, from a start that the seed picks. Stops when `visit(offset, piece)` is false.
bool each_piece(std::uint64_t seed, std::size_t size, auto visit) {
  static const std::vector<std::byte> tile = [] {
    std::vector<std::byte> bytes(kTileSize);
    fill_with_pattern(bytes, 0);
    return bytes;
  }();
  std::size_t start = seed % kTileSize * 7919 % kTileSize;
  for (std::size_t offset = 0; offset < size; start = 0) {
    const Bytes piece = Bytes{tile}.subspan(start, std::min(kTileSize - start, size - offset));
    if (!visit(offset, piece)) return false;
    offset += piece.size();
  }
  return true;
}

std::string host_of(const std::string& name) { return name.substr(0, name.rfind(':')); }
std::string port_of(const std::string& name) { return name.substr(name.rfind(':') + 1); }

}  // namespace

std::vector<std::byte> contents(std::uint64_t seed, std::size_t size) {
  std::vector<std::byte> bytes(size);
  each_piece(seed, size, [&](std::size_t offset, Bytes piece) {
    std::memcpy(&bytes[offset], piece.data(), piece.size());
    return true;
  });
  return bytes;
}

bool has_contents(Bytes bytes, std::uint64_t seed) {
  return each_piece(seed, bytes.size(), [&](std::size_t offset, Bytes piece) {
    return std::memcmp(&bytes[offset], piece.data(), piece.size()) == 0;
  });
}

Node::Node(const std::string& name, const Node* sibling)
    : endpoint_{{
          .provider = "uet",
          .host = host_of(name),
          .host_is_local = true,
          .port = port_of(name),
          .extra_caps = FI_MSG | FI_RMA | FI_ATOMIC,
          .can_sleep = true,
          .on_failure = [](Operation& failed,
                           Failure failure) { static_cast<Transfer&>(failed).failure = std::move(failure); },
          .sibling = sibling != nullptr ? &sibling->endpoint_ : nullptr,
      }} {}

fi_addr_t Node::peer(const std::string& name) {
  addrinfo* found = nullptr;
  require(::getaddrinfo(host_of(name).c_str(), port_of(name).c_str(), nullptr, &found) == 0,
          "the peer's name is known");
  const std::string address{reinterpret_cast<const char*>(found->ai_addr), found->ai_addrlen};
  ::freeaddrinfo(found);
  return endpoint_.add_peer(address);
}

Bytes Node::expose(std::vector<std::byte> bytes) {
  window_ = std::move(bytes);
  const Window window = endpoint_.expose(window_);
  require(window.address == 0 && window.key == kWindowKey, "the window is where peers look for it");
  return window_;
}

void Node::send(Transfer& transfer, fi_addr_t peer, std::optional<std::uint64_t> tag, std::uint64_t data) {
  const iovec bytes{transfer.bytes.data(), transfer.bytes.size()};
  const fi_msg plain{&bytes, nullptr, 1, peer, &transfer, data};
  const fi_msg_tagged tagged{&bytes, nullptr, 1, peer, tag.value_or(0), 0, &transfer, data};
  constexpr std::uint64_t kFlags = kWhenDelivered | FI_REMOTE_CQ_DATA;
  endpoint_.post(transfer, "send", [&](fid_ep* endpoint) {
    return tag ? fi_tsendmsg(endpoint, &tagged, kFlags) : fi_sendmsg(endpoint, &plain, kFlags);
  });
}

void Node::receive(Transfer& transfer, std::optional<std::uint64_t> tag, std::uint64_t ignored_tag_bits) {
  if (tag) return endpoint_.receive(transfer, transfer.bytes, *tag, ignored_tag_bits);
  endpoint_.post(transfer, "fi_recv", [&](fid_ep* endpoint) {
    return fi_recv(endpoint, transfer.bytes.data(), transfer.bytes.size(), nullptr, FI_ADDR_UNSPEC, &transfer);
  });
}

void Node::read(Transfer& transfer, fi_addr_t peer, std::size_t offset) {
  endpoint_.post(transfer, "fi_read", [&](fid_ep* endpoint) {
    return fi_read(endpoint, transfer.bytes.data(), transfer.bytes.size(), nullptr, peer, offset, kWindowKey,
                   &transfer);
  });
}

void Node::write(Transfer& transfer, fi_addr_t peer, std::size_t offset) {
  endpoint_.post(transfer, "fi_write", [&](fid_ep* endpoint) {
    return fi_write(endpoint, transfer.bytes.data(), transfer.bytes.size(), nullptr, peer, offset, kWindowKey,
                    &transfer);
  });
}

void Node::increment(Transfer& transfer, fi_addr_t peer, Cell cell) {
  endpoint_.post(transfer, "fi_atomic", [&](fid_ep* endpoint) {
    return fi_atomic(endpoint, &kIncrement, 1, nullptr, peer, static_cast<std::size_t>(cell), kWindowKey, FI_UINT64,
                     FI_SUM, &transfer);
  });
}

void Node::fetch_and_increment(Transfer& transfer, fi_addr_t peer, Cell cell) {
  transfer.bytes.resize(sizeof kIncrement);
  endpoint_.post(transfer, "fi_fetch_atomic", [&](fid_ep* endpoint) {
    return fi_fetch_atomic(endpoint, &kIncrement, 1, nullptr, transfer.bytes.data(), nullptr, peer,
                           static_cast<std::size_t>(cell), kWindowKey, FI_UINT64, FI_SUM, &transfer);
  });
}

std::vector<std::byte> Node::finish(Transfer& transfer) {
  await("the operation ends", [&] { return !transfer.pending; });
  if (transfer.failure) throw std::runtime_error{"an operation failed: " + transfer.failure->cause};
  return std::move(transfer.bytes);
}

Counters Node::counters() const {
  const std::size_t heap = heap_bytes();
  Counters counters = endpoint_.counters();
  counters.insert({{"heap_bytes", heap},
                   {"resident_kib", memory_kib("VmRSS:")},
                   {"descriptors", open_descriptors()},
                   {"sleeps", sleeps()}});
  return counters;
}

}  // namespace uet::bench
