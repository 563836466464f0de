#pragma once

#include <vector>

#include "bench/endpoint.hpp"
#include "bench/flows/link.hpp"
#include "bench/flows/plan.hpp"

namespace uet::bench::flows {

/// A flow's share of an endpoint. A tag holds the numbers of the flow and of the message.
class FabricLink final : public Link {
 public:
  /// What one end of a flow needs from its endpoint.
  struct Shape {
    Shape(const Flow& flow, Side side, bool checked) noexcept;

    /// Unchecked messages share a buffer in each direction, so that caches do not set the result.
    std::size_t buffers_for(std::size_t slots) const noexcept { return is_checked || slots == 0 ? slots : 1; }
    std::size_t memory_size() const noexcept { return (buffers_for(sends) + buffers_for(receives)) * message_size; }

    std::size_t message_size;
    bool is_checked;
    std::size_t sends = 0;
    std::size_t receives = 0;
  };

  /// Receives stay posted to the end, so the endpoint must be closed before this goes.
  FabricLink(Endpoint& endpoint, MutableBytes memory, const Shape& shape, std::size_t flow_index);

  std::string address() const override { return endpoint_.address(); }
  void connect(const std::string& address) override;
  bool try_send(Message message) override;
  std::optional<Message> try_receive() override;
  bool try_drain() override;

 private:
  struct Slot {
    Operation operation;
    MutableBytes buffer;
  };

  std::vector<Slot> make_slots(std::size_t count, MutableBytes memory) const;
  std::uint64_t tag_of(std::uint64_t number) const noexcept;
  void post(Slot& slot);

  Endpoint& endpoint_;
  Shape shape_;
  std::uint64_t flow_index_;
  std::vector<Slot> sends_;
  std::vector<Slot> receives_;
  fi_addr_t peer_ = FI_ADDR_UNSPEC;
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
  bool next_is_filled_ = false;
};

}  // namespace uet::bench::flows
