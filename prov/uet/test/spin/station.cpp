#include "test/spin/station.hpp"

namespace uet::test::spin {
namespace {

void bind_to(fid_ep* endpoint, fid& object, std::uint64_t flags) {
  check(exposed([&] { return fi_ep_bind(endpoint, &object, flags); }));
}

}  // namespace

Station::Station(World& shared, std::size_t number, std::shared_ptr<Host> place, Dice& dice)
    : world{shared}, index{number}, host{std::move(place)}, is_scalable_{dice.one_in(3)} {
  fid_domain* domain = host->domain.get();
  if (fi_wait_attr attr{.wait_obj = FI_WAIT_FD}; dice.one_in(2)) {
    wait_set = make<fid_wait>([&](auto** out) { return fi_wait_open(host->fabric.get(), &attr, out); });
  }
  const fi_wait_obj wait = wait_set ? FI_WAIT_SET : FI_WAIT_FD;
  cq = host->open_cq(
      {.size = dice.below(8), .format = FI_CQ_FORMAT_TAGGED, .wait_obj = wait, .wait_set = wait_set.get()});
  counter = host->open_cntr({.wait_obj = wait, .wait_set = wait_set.get()});
  gate = host->open_cntr();
  poll_set = make<fid_poll>([&](auto** out) { return fi_poll_open(domain, nullptr, out); });
  for (fid_t member : {&cq->fid, &counter->fid}) check(exposed([&] { return fi_poll_add(poll_set.get(), member, 0); }));

  endpoint_ = make<fid_ep>([&](auto** out) {
    return (is_scalable_ ? fi_scalable_ep : fi_endpoint)(domain, host->info.get(), out, nullptr);
  });
  net::SocketAddress name{address_of_station(index)};
  check(exposed([&] { return fi_setname(&endpoint_->fid, name.get(), name.size()); }));
  bind_to(endpoint_.get(), host->av->fid, 0);
  if (is_scalable_) {
    for (const std::uint64_t direction : {FI_TRANSMIT, FI_RECV}) open_context(direction);
  } else {
    if (dice.one_in(2)) {
      shared_receives_ =
          make<fid_ep>([&](auto** out) { return fi_srx_context(domain, host->info->rx_attr, out, nullptr); });
      bind_to(endpoint_.get(), shared_receives_->fid, 0);
    }
    bind_and_enable(endpoint_.get(), FI_TRANSMIT | FI_RECV);
  }
  world.set_host(index, host);
}

Station::~Station() {
  world.set_host(index, nullptr);
  std::array<fi_uet_counter, 128> counters{};
  std::size_t size = sizeof counters;
  EXPECT_EQ(fi_getopt(&endpoint_->fid, FI_OPT_ENDPOINT, FI_UET_OPT_COUNTERS, counters.data(), &size), 0);
  for (const auto& [name, value] : std::span{counters}.first(size / sizeof(fi_uet_counter))) {
    for (const std::string_view wanted : {"retransmits", "rx_duplicates", "sends_deferred", "peer_failures"}) {
      if (name == wanted) world.tally.add(wanted, value);
    }
  }
}

void Station::reopen_context(std::uint64_t direction) {
  (direction == FI_RECV ? receive_context_ : transmit_context_).reset();
  read_entries();
  ledger.drop(direction);
  if (direction == FI_TRANSMIT) {
    transmits_ = lost_sends_ = 0;
    check(fi_cntr_set(counter.get(), 0));
    check(fi_cntr_seterr(counter.get(), 0));
  }
  open_context(direction);
}

void Station::open_context(std::uint64_t direction) {
  Owned<fid_ep>& context = direction == FI_RECV ? receive_context_ : transmit_context_;
  context = make<fid_ep>([&](auto** out) {
    return direction == FI_RECV ? fi_rx_context(endpoint_.get(), 0, nullptr, out, nullptr)
                                : fi_tx_context(endpoint_.get(), 0, nullptr, out, nullptr);
  });
  bind_and_enable(context.get(), direction);
}

void Station::bind_and_enable(fid_ep* object, std::uint64_t directions) const {
  bind_to(object, cq->fid, directions);
  if (directions & FI_TRANSMIT) bind_to(object, counter->fid, FI_SEND | FI_READ | FI_WRITE);
  check(exposed([&] { return fi_enable(object); }));
}

void Station::read_entries() {
  const std::unique_lock lock{reading_, std::try_to_lock};
  if (!lock) return;
  while (const std::optional<Entry> entry = read_entry(cq.get())) {
    if (!entry->op_context && entry->flags & FI_SEND) ++lost_sends_;
    if (entry->err == 0 && entry->flags & (FI_READ | FI_WRITE)) ++successful_transmits;
    std::unique_ptr<Operation> claim = ledger.account_for(*entry);
    if (claim && (!is_scalable_ || receive_context_)) receive_claimed(std::move(claim));
  }
}

void Station::receive_claimed(std::unique_ptr<Operation> claim) {
  claim->kind = Operation::Kind::kReceive;
  ledger.post(std::move(claim), [&](Operation& receive) {
    const iovec whole{receive.buffer.data(), receive.buffer.size()};
    const fi_msg_tagged message{.msg_iov = &whole, .iov_count = 1, .context = &receive};
    // A claim that is given up would leave its sender waiting.
    ssize_t result = -FI_EAGAIN;
    while (result == -FI_EAGAIN || result == -FI_ENOMEM) result = fi_trecvmsg(receiver(), &message, FI_CLAIM);
    return result;
  });
}

std::string Station::describe() {
  return "station " + std::to_string(index) + " has counted " +
         std::to_string(fi_cntr_read(counter.get()) + fi_cntr_readerr(counter.get())) + " of " +
         std::to_string(expected_count()) + " transmits, and has open:" + ledger.describe();
}

}  // namespace uet::test::spin
