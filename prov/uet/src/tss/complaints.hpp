#pragma once

#include <boost/container/static_vector.hpp>
#include <functional>
#include <string_view>

#include "net/packet.hpp"
#include "util/counters.hpp"
#include "util/time.hpp"
#include "wire/pds.hpp"

namespace uet::tss {

using Warn = std::function<void(const net::Address& peer, std::string_view problem)>;

/// Why a packet was refused.
enum class Fault : std::uint8_t {
  kUnexpectedKey,
  kUnexpectedCrc,
  kMissingKey,
  kMissingCrc,
  kOtherKey,
  kOtherVersion,
  kBadCrc,
  kBadTag,
};

/// Counts refused packets and names their senders, but so seldom that a stranger cannot fill the log.
class Complaints {
 public:
  Complaints(const net::Address& local, Counters& counters, const Time& now, Warn warn)
      : local_{local}, counters_{counters}, now_{now}, warn_{std::move(warn)} {}

  void add(Fault fault, const net::Packet& packet);

 private:
  static constexpr std::size_t kMostInPeriod = 16;
  static constexpr Duration kPeriod = 60s;

  net::Address local_;
  Counters& counters_;
  const Time& now_;
  Warn warn_;
  Time period_end_;
  boost::container::static_vector<std::size_t, kMostInPeriod> made_;
};

/// The listening port in what looks like an unencrypted request that opens a PDC, if `trailer_size` bytes end it.
std::optional<std::uint16_t> port_in_opening(Bytes packet, std::size_t trailer_size) noexcept;

}  // namespace uet::tss
