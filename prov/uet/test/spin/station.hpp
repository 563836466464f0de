#pragma once

#include "test/spin/ledger.hpp"

namespace uet::test::spin {

/// An endpoint of a random kind, with its queue, its counters and its open operations. Threads may share it, but not
/// while it opens or closes anything.
class Station {
 public:
  /// Throws CallFailed if memory runs out.
  Station(World& shared, std::size_t number, std::shared_ptr<Host> place, Dice& dice);
  ~Station();
  Station(const Station&) = delete;
  Station& operator=(const Station&) = delete;

  fid_ep* transmitter() const { return transmit_context_ ? transmit_context_.get() : endpoint_.get(); }
  fid_ep* receiver() const {
    if (shared_receives_) return shared_receives_.get();
    return receive_context_ ? receive_context_.get() : endpoint_.get();
  }
  bool is_scalable() const { return is_scalable_; }
  /// Of a scalable endpoint. Throws CallFailed if memory runs out, and then the station must be closed.
  void reopen_context(std::uint64_t direction);

  /// For each transmit that has been accepted, injects included.
  void note_transmit() { transmits_.fetch_add(1, std::memory_order_relaxed); }
  /// Accounts for the entries in the queue, unless another thread is at that.
  void read_entries();
  /// Whether its counter has seen each transmit end once.
  bool has_counted_all() const {
    return fi_cntr_read(counter.get()) + fi_cntr_readerr(counter.get()) == expected_count();
  }
  std::string describe();

  World& world;
  const std::size_t index;
  Ledger ledger{world};
  std::shared_ptr<Host> host;
  /// Null unless the queue and the counter are in it.
  Owned<fid_wait> wait_set;
  Owned<fid_cq> cq;
  Owned<fid_cntr> counter;
  /// What triggered operations wait for.
  Owned<fid_cntr> gate;
  Owned<fid_poll> poll_set;
  std::atomic<std::uint64_t> successful_transmits = 0;

 private:
  std::uint64_t expected_count() const { return transmits_ + lost_sends_; }
  void open_context(std::uint64_t direction);
  void bind_and_enable(fid_ep* object, std::uint64_t directions) const;
  void receive_claimed(std::unique_ptr<Operation> claim);

  bool is_scalable_;
  std::mutex reading_;
  std::atomic<std::uint64_t> transmits_ = 0;
  std::atomic<std::uint64_t> lost_sends_ = 0;
  Owned<fid_ep> shared_receives_;
  Owned<fid_ep> endpoint_;
  Owned<fid_ep> transmit_context_;
  Owned<fid_ep> receive_context_;
};

}  // namespace uet::test::spin
