#pragma once

#include "ses/incoming.hpp"

namespace uet::ses {

/// Serves peers' writes, reads and atomics.
class AccessHandler final : public Handler {
 public:
  AccessHandler(const Regions& regions, Services& services) noexcept : regions_{regions}, services_{services} {}

  void begin(Incoming& incoming) override;
  void place(Incoming& incoming, const Fragment& fragment) override;
  void finish(Incoming& incoming) override;
  void abandon(Incoming& /*incoming*/, Status /*status*/) noexcept override {}

 private:
  void apply(Incoming& incoming, Bytes operands);

  const Regions& regions_;
  Services& services_;
  std::vector<std::byte> previous_;
};

}  // namespace uet::ses
