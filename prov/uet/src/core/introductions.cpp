#include "core/introductions.hpp"

#include "wire/extensions.hpp"

namespace uet::core {

bool Introductions::charge(std::uint64_t bytes) noexcept {
  constexpr std::uint64_t kBudget = 8 * kMiB;
  if (bytes > kBudget - charged_) return false;
  charged_ += bytes;
  return true;
}

void Introductions::refund_all_if_unused() noexcept {
  if (out_.allowances().size() == 0 && out_.counters().unexpected_messages == 0) charged_ = 0;
}

void Introductions::challenge(const net::Address& peer) noexcept {
  if (const std::optional<std::uint64_t> token = token_for(peer)) {
    ++out_.counters().challenges_sent;
    send(wire::ControlType::kChallenge, peer, *token);
  }
}

void Introductions::echo(const net::Address& peer, std::uint64_t token) noexcept {
  send(wire::ControlType::kEcho, peer, token);
}

bool Introductions::on_echo(const net::Address& peer, std::uint64_t token) noexcept {
  if (!key_ || token_for(peer) != token) return false;
  remember(peer);
  return true;
}

std::optional<std::uint64_t> Introductions::token_for(const net::Address& peer) noexcept {
  static_assert(std::has_unique_object_representations_v<net::Address>);
  try {
    if (!key_) key_.emplace(tss::Secret<tss::Key::kSize>{config_.secret});
    std::uint64_t token = 0;
    key_->derive("uet token", std::as_bytes(std::span{&peer, 1}), std::as_writable_bytes(std::span{&token, 1}));
    return token;
  } catch (const std::exception&) {
    ++out_.counters().tss_errors;
    return std::nullopt;
  }
}

void Introductions::send(wire::ControlType type, const net::Address& peer, std::uint64_t token) noexcept {
  auto packet = pds::Link{}.control(type, {});
  packet.set(wire::kControlListeningPort, out_.listening_port()).set(wire::kToken, token);
  out_.send_control(peer, out_.rotate_entropy(), packet.bytes());
}

}  // namespace uet::core
