#pragma once

#include <list>

#include "cc/rtt_estimator.hpp"
#include "core/context.hpp"
#include "pds/patience.hpp"

namespace uet::core {

struct RudiResponse {
  static std::optional<RudiResponse> parse(const net::Packet& packet) noexcept;

  net::Address from;
  std::uint32_t packet_id;
  bool for_resend;
  ses::Verdict verdict;
  Bytes data;
};

/// Our idempotent reads and writes to one peer. Each packet is an access of its own, repeated until it is answered.
/// RUDI has no congestion control, so a small fixed window stands in for it.
class RudiFlow {
 public:
  RudiFlow(Context& context, pds::Tally& tally, const net::Address& peer, Time now) noexcept;

  static bool carries(const ses::AccessRequest& request) noexcept;
  /// False if too many operations are open.
  [[nodiscard]] bool post(const ses::AccessRequest& request);
  /// False if we do not wait for it.
  bool on_response(const RudiResponse& response, Time now);
  /// Sends what is due, and returns when to call again. kNever means that nothing is left.
  Time advance(Time now);
  bool has_in_flight(std::uint32_t packet_id) const noexcept {
    return std::ranges::count(in_flight_, packet_id, &Packet::id) > 0;
  }
  /// Cancels those operations at once.
  void let_go(const ses::CookieFilter& matches) noexcept;
  /// Ends every operation. The flow takes nothing afterwards.
  void fail(ses::Status status) noexcept;
  void inspect(PeerCounters& counters, Time now) const noexcept;

 private:
  struct Operation {
    ses::Envelope envelope;
    ses::Buffers memory;
    ses::Cookie cookie;
    std::uint64_t next_offset = 0;
    std::size_t unanswered = 0;
    ses::Status status = ses::Status::kOk;
  };
  struct Packet {
    std::list<Operation>::iterator operation;
    std::uint32_t id;
    std::uint64_t offset;
    std::size_t length;
    Time first_sent;
    Time resend_at;
  };
  static constexpr std::size_t kWindow = 16;

  /// When the oldest unanswered packet first left, or kNever.
  Time waiting_since() const noexcept { return in_flight_.empty() ? kNever : in_flight_.front().first_sent; }
  void send(Packet& packet, Time now);
  void complete(const Operation& operation, ses::Status status) const noexcept;

  Context& context_;
  pds::Tally& tally_;
  net::Address peer_;
  std::size_t max_payload_;
  cc::RttEstimator rtt_;
  Time last_heard_;
  pds::Patience patience_{context_.config.peer_timeout};
  std::list<Operation> unsent_;
  std::list<Operation> sent_;
  boost::container::static_vector<Packet, kWindow> in_flight_;
};

}  // namespace uet::core
