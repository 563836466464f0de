// What a thread may do with a station that others use too.
#pragma once

#include "test/spin/station.hpp"

namespace uet::test::spin {

class Actor {
 public:
  explicit Actor(Dice& dice) : dice_{dice} {}

  /// Throws CallFailed if memory runs out.
  void act(Station& station);

  /// An RMA or atomic operation on a region that is made for it.
  void access(Station& station, std::size_t peer);
  /// Posts receives that take any message, and releases the triggered operations.
  void unblock(Station& station);
  static void cancel_receives(Station& station);

 private:
  MessageName name_message(Station& station, std::size_t most_bytes);
  std::size_t random_size(std::size_t most);
  bool transmit(Station& station, std::unique_ptr<Operation> operation, std::uint64_t flags,
                const std::function<ssize_t(Operation&, std::uint64_t flags)>& call);
  void send(Station& station);
  void inject(Station& station);
  void read_or_write(Station& station, std::size_t peer, std::shared_ptr<Host> host);
  void add(Station& station, std::size_t peer, std::shared_ptr<Host> host);
  void receive(Station& station);
  void post_receive(Station& station, Operation::Kind kind, bool tagged, bool selective);
  void wait(Station& station);
  void edit_addresses(Station& station);
  static void open_and_close_others(Station& station);

  Dice& dice_;
  std::weak_ptr<Target> last_target_;
};

}  // namespace uet::test::spin
