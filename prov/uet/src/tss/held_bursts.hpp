#pragma once

#include <vector>

#include "tss/layer.hpp"

namespace uet::tss {

/// Copies of the bursts that wait for one peer's answer. What finds no room is lost, like any other packet.
class HeldBursts {
 public:
  /// `total` counts the bytes held for all of an endpoint's peers.
  explicit HeldBursts(std::size_t& total) noexcept : total_{total} {}
  ~HeldBursts() { total_ -= size_; }
  HeldBursts(const HeldBursts&) = delete;
  HeldBursts& operator=(const HeldBursts&) = delete;

  bool empty() const noexcept { return copies_.empty(); }

  void add(const net::Burst& burst) {
    const std::size_t size = sizeof(Copy) + burst.size;
    // Every peer gets its first burst held, so that the silent ones cannot take all the room.
    if (!empty() && (size_ + size > kMostForOne || total_ + size > kMostForAll)) return;
    copies_.push_back({burst, std::vector<std::byte>(burst.size)});
    gather(burst.pieces, copies_.back().bytes.data());
    size_ += size;
    total_ += size;
  }

  void for_each(auto visit) {
    for (auto& [burst, bytes] : copies_) {
      boost::container::static_vector<iovec, net::kMaxBurstPackets> packets;
      for (std::size_t offset = 0; offset < bytes.size(); offset += burst.packet_size) {
        packets.push_back({&bytes[offset], std::min(burst.packet_size, bytes.size() - offset)});
      }
      burst.pieces = {packets.data(), packets.size()};
      visit(burst);
    }
  }

 private:
  /// More than a flow's first window.
  static constexpr std::size_t kMostForOne = 4 * kMiB;
  static constexpr std::size_t kMostForAll = 32 * kMiB;

  struct Copy {
    net::Burst burst;
    std::vector<std::byte> bytes;
  };

  std::size_t& total_;
  std::size_t size_ = 0;
  std::vector<Copy> copies_;
};

}  // namespace uet::tss
