// What the tests on the virtual network share.
#pragma once

#include <gtest/gtest.h>

#include <deque>

#include "sim/network.hpp"

namespace uet::test {

using Buffer = std::vector<std::byte>;

/// Bytes that differ from those at any other offset, or with any other `salt`.
inline Buffer pattern(std::size_t size, std::uint64_t salt = 0) {
  Buffer bytes((size + 7) / 8 * 8);
  for (std::size_t i = 0; i < bytes.size(); i += 8) {
    const std::uint64_t word = hash_words(salt + 1, i);
    std::memcpy(&bytes[i], &word, 8);
  }
  bytes.resize(size);
  return bytes;
}

inline void expect_no_state(const sim::Host& host) {
  const Counters& counters = host.counters();
  EXPECT_EQ(counters.open_pdcs, 0U);
  EXPECT_EQ(counters.active_peers, 0U);
  EXPECT_EQ(counters.held_bytes, 0U);
  EXPECT_EQ(counters.unexpected_messages, 0U);
  EXPECT_EQ(counters.unexpected_bytes, 0U);
}

template <class Layout>
wire::View<Layout> header_of(const sim::Packet& packet, std::size_t offset = 0) {
  return wire::View<Layout>::parse(Bytes{packet.bytes}.subspan(offset)).value();
}

inline wire::PdsType type_of(const sim::Packet& packet) {
  return header_of<wire::Prologue>(packet)[wire::Prologue::kType];
}
inline bool is_request(const sim::Packet& packet) { return wire::is_pdc_request(type_of(packet)); }
inline bool is_ack(const sim::Packet& packet) { return type_of(packet) == wire::PdsType::kAckCc; }
inline bool is_syn(const sim::Packet& packet) {
  return is_request(packet) && header_of<wire::Request>(packet)[wire::Request::kSyn];
}
inline bool is_control(const sim::Packet& packet, wire::ControlType type) {
  return type_of(packet) == wire::PdsType::kControl &&
         header_of<wire::Control>(packet)[wire::Control::kControlType] == type;
}
inline bool is_response(const sim::Packet& packet) {
  return is_ack(packet) && header_of<wire::Ack>(packet)[wire::Ack::kNextHeader] == wire::NextHeader::kResponse;
}
inline bool starts_message(const sim::Packet& packet) {
  return is_request(packet) &&
         header_of<wire::SesRequest>(packet, wire::Request::kSize)[wire::SesRequest::kStartOfMessage];
}

/// Drops the packets that `matches`, after letting `skip` of them pass, until it has dropped `count`.
inline sim::Network::Rule drop(const std::function<bool(const sim::Packet&)>& matches, int count = INT_MAX,
                               int skip = 0) {
  return [=](const sim::Packet& packet) mutable {
    return sim::Treatment{.drop = matches(packet) && --skip < 0 && count-- > 0};
  };
}

/// A sender and a receiver. Each operation is known by its buffer.
struct Pair {
  explicit Pair(const sim::Network::Options& options = {}, const core::Config& config = {})
      : network{options}, sender{network.add_host(config)}, receiver{network.add_host(config)} {}

  Buffer& send(std::size_t size, std::uint64_t tag = 0, ses::Completes completes = ses::Completes::kWhenDelivered) {
    return send(sender, receiver, size, tag, completes);
  }
  Buffer& send(sim::Host& from, sim::Host& to, std::size_t size, std::uint64_t tag, ses::Completes completes) {
    Buffer& buffer = buffers.emplace_back(pattern(size, buffers.size()));
    const iovec piece{buffer.data(), size};
    EXPECT_TRUE(from.post({.to = to.address(),
                           .buffers = {&piece, 1},
                           .tagged = true,
                           .tag = tag,
                           .cookie = {&buffer},
                           .completes = completes}));
    return buffer;
  }

  Buffer& receive(std::size_t size, std::uint64_t tag = 0) { return receive(receiver, size, tag); }
  Buffer& receive(sim::Host& at, std::size_t size, std::uint64_t tag) {
    Buffer& buffer = buffers.emplace_back(size);
    const iovec piece{buffer.data(), size};
    at.post(ses::ReceiveRequest{.buffers = {&piece, 1}, .tagged = true, .tag = tag, .cookie = {&buffer}});
    return buffer;
  }

  /// How the operation ended, once for each completion that it has had.
  std::vector<ses::Status> endings(const Buffer& buffer) const {
    std::vector<ses::Status> found;
    for (const sim::Host* host : {&sender, &receiver}) {
      for (const ses::Completion& completion : host->completions()) {
        if (completion.cookie.context == &buffer) found.push_back(completion.status);
      }
    }
    return found;
  }
  bool ended(const Buffer& buffer, ses::Status status = ses::Status::kOk) const {
    return endings(buffer) == std::vector{status};
  }
  /// Whether it ends, just once and with `status`, within `limit`.
  bool ends(const Buffer& buffer, Duration limit, ses::Status status = ses::Status::kOk) {
    network.run_until([&] { return !endings(buffer).empty(); }, limit);
    return ended(buffer, status);
  }

  /// Whether one message gets through intact within `limit`.
  bool transfer(std::size_t size, Duration limit = 1s) {
    const Buffer& received = receive(size);
    const Buffer& sent = send(size);
    return ends(sent, limit) && ended(received) && received == sent;
  }

  void expect_idle_without_state() {
    EXPECT_TRUE(network.run_until_idle(3min));
    expect_no_state(sender);
    expect_no_state(receiver);
  }

  std::deque<Buffer> buffers;
  sim::Network network;
  sim::Host& sender;
  sim::Host& receiver;
};

/// The receiver has a region, which the sender accesses.
struct RegionPair : Pair {
  static constexpr std::uint64_t kKey = 5;

  explicit RegionPair(const sim::Network::Options& options = {}, const core::Config& config = {})
      : Pair{options, config} {
    expose({.readable = true, .writable = true});
  }

  void expose(ses::RegionDescription region) {
    const iovec piece{memory.data(), memory.size()};
    region.key = kKey;
    region.memory = {&piece, 1};
    receiver.regions().add(region);
  }

  Buffer& access(ses::Access kind, std::size_t size, ses::AccessRequest request = {}) {
    Buffer& buffer = buffers.emplace_back(pattern(size, buffers.size()));
    const iovec piece{buffer.data(), size};
    request.to = receiver.address();
    request.access = kind;
    (kind == ses::Access::kRead ? request.results : request.source) = {&piece, 1};
    request.key = kKey;
    request.length = size;
    request.cookie = {&buffer};
    EXPECT_TRUE(sender.post_access(request));
    return buffer;
  }

  Buffer memory = pattern(1 * kMiB, 1000);
};

}  // namespace uet::test
