#pragma once

#include <deque>
#include <string>
#include <vector>

#include "core/engine.hpp"
#include "sim/packet.hpp"
#include "sim/scope.hpp"

namespace uet::sim {

class World;

/// One endpoint of the real core on the virtual network, and a record of what its application would see.
class Host final : private net::PacketSink, private ses::CompletionSink {
 public:
  static constexpr std::uint16_t kPort = 4793;
  static constexpr unsigned kEntropyCount = 32;

  struct Options {
    unsigned entropy_count = kEntropyCount;
    bool sprays_each_packet = false;
    /// How fast it empties its socket, which then holds `receive_capacity`. In bits per second; zero takes no time.
    std::uint64_t read_rate = 0;
    /// Payload from this memory is not copied into packets, and arrives as arbitrary bytes.
    Bytes filler;
    /// Starts PSNs and message numbers just short of their wrap.
    bool near_wrap = false;
  };

  Host(World& world, std::size_t number, core::Config config, const Options& options);
  ~Host() override;

  static std::size_t number_of(const net::Ip& ip) noexcept { return ip.bytes[14] * 256U + ip.bytes[15]; }
  std::size_t number() const noexcept { return number_of(address_.ip); }
  const net::Address& address() const noexcept { return address_; }
  const Counters& counters() const noexcept { return engine_->counters(); }
  const std::vector<ses::Completion>& completions() const noexcept { return completions_; }
  std::vector<ses::Completion> take_completions() noexcept { return std::exchange(completions_, {}); }
  const std::vector<ses::Status>& lost_sends() const noexcept { return lost_sends_; }
  const std::vector<ses::RemoteAccess>& accesses() const noexcept { return accesses_; }
  const std::vector<std::string>& warnings() const noexcept { return warnings_; }
  std::uint64_t socket_drops() const noexcept { return socket_drops_; }
  std::optional<cc::Snapshot> congestion_towards(const Host& peer) const noexcept {
    return engine_->congestion_towards(peer.address());
  }

  [[nodiscard]] bool post(const ses::SendRequest& request);
  [[nodiscard]] bool post_access(const ses::AccessRequest& request);
  ses::Regions& regions() noexcept { return engine_->regions(); }
  void post(const ses::ReceiveRequest& request);
  /// For the other calls on the receiving side.
  void with_inbox(const std::function<void(ses::Inbox&)>& call, ses::QueueIndex queue = 0);

  void begin_close();
  /// Once this holds the host hears nothing more, like a process that has exited.
  bool closed() const noexcept { return engine_->closed(); }
  /// The process dies without a word. It stays silent until `restart`.
  void crash();
  void restart();
  /// The process is not scheduled for a while, and packets queue in its socket.
  void freeze(Duration time);

  Time deadline() const noexcept;
  void on_packet(Packet&& packet);
  /// An ICMP error has come back for `packet`.
  void on_refusal(const Packet& packet, net::Refusal::Cause cause);
  /// From now on its address vector is empty.
  void forget_peers() noexcept { knows_peers_ = false; }
  void poll();

 private:
  struct Refused {
    net::Address destination;
    Time time;
    net::Refusal refusal;
  };

  static void record(auto& list, const auto& entry) {
    const Scope scope{Scope::kSimulator};
    list.emplace_back(entry);
  }
  /// Runs `call(engine)`, and then follows the engine's deadline.
  auto in_core(auto call);
  void read_packet();
  void append(Packet& packet, Bytes piece) const;

  void send(const net::Burst& burst) noexcept override;
  std::size_t max_packet_size(const net::Address& destination) noexcept override;
  net::Refusals refusals(const net::Address& destination) noexcept override;
  unsigned entropy_count() const noexcept override { return options_.entropy_count; }
  bool sprays_each_packet() const noexcept override { return options_.sprays_each_packet; }

  void complete(const ses::Completion& completion) noexcept override { record(completions_, completion); }
  void lost_send(const net::Address& /*peer*/, bool /*tagged*/, ses::Status status) noexcept override {
    record(lost_sends_, status);
  }
  void accessed(const ses::RemoteAccess& access) noexcept override { record(accesses_, access); }
  bool knows(const net::Address& /*peer*/) noexcept override { return knows_peers_; }
  void warn(const net::Address& /*peer*/, std::string_view problem) noexcept override { record(warnings_, problem); }

  World& world_;
  net::Address address_;
  core::Config config_;
  Options options_;
  std::vector<ses::Completion> completions_;
  std::vector<ses::Status> lost_sends_;
  std::vector<ses::RemoteAccess> accesses_;
  std::vector<std::string> warnings_;
  std::deque<std::pair<Packet, Time>> socket_;  ///< With the time of arrival.
  std::vector<Refused> refused_;
  bool knows_peers_ = true;
  std::size_t socket_bytes_ = 0;
  std::uint64_t socket_drops_ = 0;
  Time next_read_;
  bool running_ = true;
  Time frozen_until_;
  std::unique_ptr<core::Engine> engine_;
};

}  // namespace uet::sim
