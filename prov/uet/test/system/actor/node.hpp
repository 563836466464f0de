#pragma once

#include <optional>

#include "test/system/claims.hpp"

namespace uet::bench {

/// An operation with a buffer of its own, so that a sanitizer sees any use of it after `Node::finish`.
struct Transfer : Operation {
  std::vector<std::byte> bytes;
  std::optional<Failure> failure;
};

/// Contents that depend on `seed` and the offset, and that are made and checked at the speed of memory.
std::vector<std::byte> contents(std::uint64_t seed, std::size_t size);
bool has_contents(Bytes bytes, std::uint64_t seed);

/// A uet endpoint that sleeps while it waits. Its transfers must outlive it or have ended.
class Node {
 public:
  /// The offset of a 64-bit number in a peer's window.
  enum class Cell : std::size_t {};

  /// `name` is HOST:PORT, where port 0 leaves the choice to the provider. A `sibling` shares its domain.
  explicit Node(const std::string& name, const Node* sibling = nullptr);

  /// Puts HOST:PORT in the address vector, unless it is there.
  fi_addr_t peer(const std::string& name);
  /// Opens the node's one window to its peers.
  Bytes expose(std::vector<std::byte> bytes);

  /// With no tag the message is untagged. It completes when the peer has it.
  void send(Transfer& transfer, fi_addr_t peer, std::optional<std::uint64_t> tag, std::uint64_t data = 0);
  void receive(Transfer& transfer, std::optional<std::uint64_t> tag, std::uint64_t ignored_tag_bits = 0);
  void read(Transfer& transfer, fi_addr_t peer, std::size_t offset);
  void write(Transfer& transfer, fi_addr_t peer, std::size_t offset);
  void increment(Transfer& transfer, fi_addr_t peer, Cell cell);
  /// Leaves the old value in the transfer's buffer.
  void fetch_and_increment(Transfer& transfer, fi_addr_t peer, Cell cell);

  void progress(std::chrono::milliseconds patience = {}) { endpoint_.progress(patience); }
  void await(const char* claim, auto condition) { bench::await(endpoint_, claim, condition, 10ms); }
  /// Waits for the transfer, throws if it failed, and takes its buffer.
  std::vector<std::byte> finish(Transfer& transfer);

  /// The provider's, and the process's use of memory and descriptors.
  Counters counters() const;
  std::uint64_t counter(const std::string& name) const { return endpoint_.counters().at(name); }

 private:
  std::vector<std::byte> window_;
  Endpoint endpoint_;
};

}  // namespace uet::bench
