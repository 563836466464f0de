#pragma once

#include <bitset>
#include <utility>

#include "net/packet.hpp"

namespace uet::pds {

/// Picks the entropy value of each ACK. They take the paths in turn, but for those that have lately kept one from the
/// sender until it had to ask.
class ReturnPaths {
 public:
  net::Entropy pick(unsigned count, Time now) noexcept {
    if (now >= pardon_) {
      shunned_.reset();
      pardon_ = kNever;
    }
    unsigned tried = 0;
    do {
      last_ = static_cast<std::uint8_t>((last_ + 1) % count);
    } while (shunned_[last_] && ++tried < count);
    return static_cast<net::Entropy>(last_);
  }

  void shun(net::Entropy entropy, Time now) noexcept {
    shunned_.set(std::to_underlying(entropy));
    pardon_ = std::min(pardon_, now + kSentence);
  }

 private:
  static constexpr Duration kSentence = 250ms;

  std::bitset<UINT8_MAX + 1> shunned_;
  Time pardon_ = kNever;
  std::uint8_t last_ = 0;
};

}  // namespace uet::pds
