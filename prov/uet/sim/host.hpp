#pragma once

#include <string>
#include <vector>

#include "core/engine.hpp"

namespace uet::sim {

class Network;
struct Packet;

/// One endpoint of the real core on the virtual network, and a record of what its application would see.
class Host final : private net::PacketSink, private ses::CompletionSink {
 public:
  static constexpr std::uint16_t kPort = 4793;
  static constexpr unsigned kEntropyCount = 32;

  Host(Network& network, const net::Ip& ip, const core::Config& config);
  ~Host() override;

  const net::Address& address() const noexcept { return address_; }
  const Counters& counters() const noexcept { return engine_->counters(); }
  const std::vector<ses::Completion>& completions() const noexcept { return completions_; }
  const std::vector<ses::Status>& lost_sends() const noexcept { return lost_sends_; }
  const std::vector<ses::RemoteAccess>& accesses() const noexcept { return accesses_; }
  const std::vector<std::string>& warnings() const noexcept { return warnings_; }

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
  void crash() noexcept { running_ = false; }
  void restart();
  /// The process is not scheduled for a while, and packets queue in its socket.
  void freeze(Duration time) noexcept;

  Time deadline() const noexcept;
  void on_packet(Packet&& packet);
  void poll();

 private:
  void send(const net::Burst& burst) noexcept override;
  std::size_t max_packet_size(const net::Address& destination) noexcept override;
  unsigned entropy_count() const noexcept override { return kEntropyCount; }
  bool sprays_each_packet() const noexcept override { return false; }

  void complete(const ses::Completion& completion) noexcept override { completions_.push_back(completion); }
  void lost_send(const net::Address& /*peer*/, bool /*tagged*/, ses::Status status) noexcept override {
    lost_sends_.push_back(status);
  }
  void accessed(const ses::RemoteAccess& access) noexcept override { accesses_.push_back(access); }
  void warn(const net::Address& /*peer*/, std::string_view problem) noexcept override {
    warnings_.emplace_back(problem);
  }

  Network& network_;
  net::Address address_;
  core::Config config_;
  std::vector<ses::Completion> completions_;
  std::vector<ses::Status> lost_sends_;
  std::vector<ses::RemoteAccess> accesses_;
  std::vector<std::string> warnings_;
  std::vector<Packet> socket_;
  bool running_ = true;
  Time frozen_until_;
  std::unique_ptr<core::Engine> engine_;
};

}  // namespace uet::sim
