#pragma once

#include "tss/held_bursts.hpp"
#include "tss/session_table.hpp"
#include "tss/settings.hpp"

namespace uet::tss {

/// TSS. Packets travel in sessions, each opened by a question and its answer, and those for a peer without one wait
/// for that round trip. The core gets only packets that have authenticated, each once, from their sender's name.
class CipherLayer final : public Layer {
 public:
  CipherLayer(const Surroundings& around, const Settings& settings);

  void send(const net::Burst& burst) noexcept override;
  std::optional<net::Packet> receive(const net::Packet& packet) override;
  void advance() override;
  bool holds_packets() const noexcept override { return held_bytes_ > 0; }
  void hold_until(Time time) noexcept override;

 private:
  /// A question of ours that has no answer yet.
  struct Opening {
    Session::End ours;
    Time asked;
    Time next_greeting;
    Time expiry;
    HeldBursts held;
  };

  Time now() const noexcept { return around().now; }
  void keep_up();
  void review();
  void wake_by(Time time) noexcept { set_deadline(std::min(deadline(), time)); }

  Opening& open(const net::Address& peer);
  Session::End draw_end();
  void ask(const net::Address& peer, Opening& opening);
  void finish_opening(Session& session);
  void greet(const net::Address& peer, const Session::End& ours, Greeting greeting, const Key& key);
  void send_sealed(Session& session, const net::Burst& burst);
  void send_control(Session& session, Bytes packet);
  net::Burst control_burst(const net::Address& peer, const iovec& packet) noexcept;

  std::optional<net::Packet> route(const net::Packet& packet);
  void on_greeting(const net::Packet& packet);
  void on_question(const net::Address& peer, const Greeting& question, const Key& key);
  void on_answer(const net::Address& peer, const Greeting& answer, const Key& key);
  std::optional<net::Packet> on_sealed(Session& session, const net::Packet& packet);
  void on_trimmed(Session& session, const net::Packet& packet);
  void follow(Session& heard);

  std::shared_ptr<KeySource> source_;
  std::uint32_t rekey_packets_;
  Keys keys_;
  std::uint64_t process_;
  Time next_review_;
  unsigned rotation_ = 0;
  SessionTable sessions_;
  std::size_t held_bytes_ = 0;
  HashMap<net::Address, std::unique_ptr<Opening>> openings_;
  std::array<std::byte, wire::kMaxPacketSize> plain_;
};

}  // namespace uet::tss
