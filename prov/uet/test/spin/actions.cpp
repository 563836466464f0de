#include "test/spin/actions.hpp"

#include <rdma/fi_atomic.h>

#include <thread>

namespace uet::test::spin {
namespace {

using Kind = Operation::Kind;

/// In each direction of a station.
constexpr std::size_t kMostOpen = 48;
constexpr std::size_t kLargestMessage = MessageName::kLargestSize;
constexpr std::size_t kLargestInject = 1024;
constexpr std::size_t kLargestAtomic = 32 * kKiB;

std::array<iovec, 2> in_two(Buffer& buffer) {
  const std::size_t first = buffer.size() / 3;
  return {{{buffer.data(), first}, {buffer.data() + first, buffer.size() - first}}};
}

}  // namespace

void Actor::act(Station& station) {
  const bool may_transmit = station.ledger.contexts(FI_TRANSMIT).size() < kMostOpen;
  const std::uint64_t choice = dice_.below(100);
  if (choice < 20) {
    if (may_transmit) send(station);
  } else if (choice < 25) {
    inject(station);
  } else if (choice < 37) {
    if (may_transmit) access(station, dice_.below(kStations));
  } else if (choice < 67) {
    receive(station);
  } else if (choice < 89) {
    station.read_entries();
  } else if (choice < 93) {
    wait(station);
  } else if (choice < 95) {
    check(exposed([&] { return fi_cntr_add(station.gate.get(), 1); }));
  } else if (choice < 97) {
    if (const auto target = last_target_.lock()) target->close();
  } else if (choice < 99) {
    edit_addresses(station);
  } else if (dice_.one_in(4)) {
    open_and_close_others(station);
  }
}

/// Small ones are as likely as large ones.
std::size_t Actor::random_size(std::size_t most) {
  return sizeof(MessageName) + dice_.below((most - sizeof(MessageName)) >> dice_.below(std::bit_width(most) - 4));
}

MessageName Actor::name_message(Station& station, std::size_t most_bytes) {
  return {station.world.next_serial(), random_size(most_bytes) & 0xff'ffffU, station.index & 0xffU};
}

/// Adds random flags.
bool Actor::transmit(Station& station, std::unique_ptr<Operation> operation, std::uint64_t flags,
                     const std::function<ssize_t(Operation&, std::uint64_t flags)>& call) {
  flags |= dice_.sometimes(FI_MORE, 4);
  flags |= dice_.sometimes(FI_FENCE, 40);
  flags |= dice_.sometimes(FI_TRIGGER, 20);
  if (flags & FI_TRIGGER) {
    operation->event_type = FI_TRIGGER_THRESHOLD;
    operation->trigger.threshold = {station.gate.get(), fi_cntr_read(station.gate.get()) + dice_.below(2)};
  }
  const bool accepted =
      station.ledger.post(std::move(operation), [&](Operation& posted) { return call(posted, flags); });
  if (accepted) station.note_transmit();
  return accepted;
}

void Actor::send(Station& station) {
  const MessageName name = name_message(station, kLargestMessage);
  const fi_addr_t to = dice_.below(kStations);
  const bool tagged = dice_.one_in(2);
  auto flags = dice_.pick<std::uint64_t>({0, 0, FI_TRANSMIT_COMPLETE, FI_DELIVERY_COMPLETE, FI_MATCH_COMPLETE});
  flags |= dice_.sometimes(FI_REMOTE_CQ_DATA, 3);
  Loan injected{name.size <= kLargestInject && dice_.one_in(4) ? name.payload() : Buffer{}};
  if (!injected.empty()) flags |= FI_INJECT;
  transmit(station, std::make_unique<Operation>(Kind::kSend, injected.empty() ? name.payload() : Buffer{}), flags,
           [&](Operation& send, std::uint64_t all_flags) {
             const auto pieces = in_two(injected.empty() ? send.buffer : injected);
             const fi_msg_tagged with_tag{pieces.data(), nullptr, pieces.size(), to, name.tag(), 0, &send, name.word()};
             const fi_msg plain{pieces.data(), nullptr, pieces.size(), to, &send, name.word()};
             return tagged ? fi_tsendmsg(station.transmitter(), &with_tag, all_flags)
                           : fi_sendmsg(station.transmitter(), &plain, all_flags);
           });
}

void Actor::inject(Station& station) {
  const MessageName name = name_message(station, kLargestInject);
  const Loan bytes{name.payload()};
  const fi_addr_t to = dice_.below(kStations);
  const bool tagged = dice_.one_in(2);
  const ssize_t result = exposed([&] {
    return tagged ? fi_tinject(station.transmitter(), bytes.data(), bytes.size(), to, name.tag())
                  : fi_injectdata(station.transmitter(), bytes.data(), bytes.size(), name.word(), to);
  });
  if (is_accepted(result)) station.note_transmit();
}

void Actor::access(Station& station, std::size_t peer) {
  std::shared_ptr<Host> host = station.world.host_of(peer);
  if (host) dice_.one_in(3) ? add(station, peer, std::move(host)) : read_or_write(station, peer, std::move(host));
}

void Actor::read_or_write(Station& station, std::size_t peer, std::shared_ptr<Host> host) {
  const MessageName name = name_message(station, kLargestMessage);
  const Buffer bytes = name.payload();
  const Buffer blank(bytes.size());
  const bool reads = dice_.one_in(2);
  const auto flags = dice_.pick<std::uint64_t>({0, 0, FI_REMOTE_CQ_DATA, FI_UET_IDEMPOTENT});
  auto operation = std::make_unique<Operation>(reads ? Kind::kRead : Kind::kWrite, reads ? blank : bytes);
  if (reads) operation->fetched = bytes;
  last_target_ = operation->target = std::make_shared<Target>(std::move(host), std::uint64_t{name.serial},
                                                              reads ? bytes : blank, bytes, flags == FI_UET_IDEMPOTENT);
  transmit(station, std::move(operation), flags, [&](Operation& access, std::uint64_t all_flags) {
    const auto pieces = in_two(access.buffer);
    const fi_rma_iov remote{0, bytes.size(), name.serial};
    const fi_msg_rma message{pieces.data(), nullptr, pieces.size(), peer, &remote, 1, &access, name.word()};
    return (reads ? fi_readmsg : fi_writemsg)(station.transmitter(), &message, all_flags);
  });
}

/// Adds bytes to themselves, which shows if that is done more than once.
void Actor::add(Station& station, std::size_t peer, std::shared_ptr<Host> host) {
  const MessageName name = name_message(station, kLargestAtomic);
  const Buffer bytes = name.payload();
  Buffer doubled = bytes;
  for (std::uint8_t& byte : doubled) byte = static_cast<std::uint8_t>(2 * byte);
  const bool fetches = dice_.one_in(2);
  // The results follow the operands.
  auto operation = std::make_unique<Operation>(Kind::kAtomic, bytes);
  if (fetches) {
    operation->buffer.resize(2 * bytes.size());
    for (int copy = 0; copy < 2; ++copy)
      operation->fetched.insert(operation->fetched.end(), bytes.begin(), bytes.end());
  }
  last_target_ = operation->target =
      std::make_shared<Target>(std::move(host), std::uint64_t{name.serial}, bytes, std::move(doubled), false);
  transmit(station, std::move(operation), 0, [&](Operation& atomic, std::uint64_t flags) {
    const fi_ioc operands{atomic.buffer.data(), bytes.size()};
    fi_ioc results{atomic.buffer.data() + bytes.size(), bytes.size()};
    const fi_rma_ioc remote{0, bytes.size(), name.serial};
    const fi_msg_atomic message{&operands, nullptr, 1, peer, &remote, 1, FI_UINT8, FI_SUM, &atomic};
    return fetches ? fi_fetch_atomicmsg(station.transmitter(), &message, &results, nullptr, 1, flags)
                   : fi_atomicmsg(station.transmitter(), &message, flags);
  });
}

void Actor::receive(Station& station) {
  const std::vector<void*> open = station.ledger.contexts(FI_RECV);
  if (open.size() >= kMostOpen || (!open.empty() && dice_.one_in(10))) {
    is_accepted(exposed([&] { return fi_cancel(&station.receiver()->fid, open[dice_.below(open.size())]); }));
    return;
  }
  const Kind kind = dice_.one_in(5) ? dice_.pick({Kind::kMultiReceive, Kind::kPeek, Kind::kClaim}) : Kind::kReceive;
  post_receive(station, kind, kind == Kind::kReceive ? dice_.one_in(2) : kind != Kind::kMultiReceive, dice_.one_in(3));
}

void Actor::post_receive(Station& station, Kind kind, bool tagged, bool selective) {
  const fi_addr_t from = selective && dice_.one_in(2) ? dice_.below(kStations) : FI_ADDR_UNSPEC;
  const std::uint64_t tag = dice_.below(MessageName::kTags);
  const std::uint64_t ignore = selective && dice_.one_in(2) ? 0 : ~std::uint64_t{0};
  std::uint64_t flags = kind == Kind::kMultiReceive ? FI_MULTI_RECV : 0;
  if (kind == Kind::kPeek) flags = FI_PEEK | dice_.sometimes(FI_DISCARD, 2);
  if (kind == Kind::kClaim) flags = FI_PEEK | FI_CLAIM;
  const std::size_t size = dice_.one_in(2) ? kLargestMessage >> dice_.below(4) : random_size(kLargestMessage);
  station.ledger.post(std::make_unique<Operation>(kind, Buffer(size)), [&](Operation& receive) {
    const auto pieces = in_two(receive.buffer);
    const iovec whole{receive.buffer.data(), size};
    const fi_msg_tagged with_tag{pieces.data(), nullptr, pieces.size(), from, tag, ignore, &receive};
    const fi_msg plain{&whole, nullptr, 1, from, &receive};
    return tagged ? fi_trecvmsg(station.receiver(), &with_tag, flags) : fi_recvmsg(station.receiver(), &plain, flags);
  });
}

void Actor::unblock(Station& station) {
  check(fi_cntr_add(station.gate.get(), 1));
  for (const bool tagged : {false, true}) post_receive(station, Kind::kReceive, tagged, false);
}

void Actor::cancel_receives(Station& station) {
  for (void* context : station.ledger.contexts(FI_RECV)) check(fi_cancel(&station.receiver()->fid, context));
}

/// Leaves the entries where they are.
void Actor::wait(Station& station) {
  fid_t queue = &station.cq->fid;
  std::array<void*, 2> contexts{};
  const std::uint64_t choice = dice_.below(7);
  const ssize_t result = exposed([&]() -> ssize_t {
    // clang-format off
    switch (choice) {
      case 0: return fi_cq_sread(station.cq.get(), nullptr, 0, nullptr, 1);
      case 1: return fi_cq_signal(station.cq.get());
      case 2: return fi_cntr_wait(station.counter.get(), fi_cntr_read(station.counter.get()) + 1, 1);
      case 3: return fi_trywait(station.host->fabric.get(), &queue, 1);
      case 4: return fi_poll(station.poll_set.get(), contexts.data(), contexts.size());
      case 5: return station.wait_set ? fi_wait(station.wait_set.get(), 1) : 0;
      default: return std::this_thread::sleep_for(std::chrono::milliseconds{1}), 0;
    }
    // clang-format on
  });
  if (result < 0 && result != -FI_EAGAIN && result != -FI_EAVAIL && result != -FI_ETIMEDOUT) {
    throw std::runtime_error{std::string{"a wait failed with: "} + fi_strerror(static_cast<int>(-result))};
  }
}

/// Nothing is sent to these addresses.
void Actor::edit_addresses(Station& station) {
  fid_av* av = station.host->av.get();
  std::vector<fi_addr_t> handles(1 + dice_.below(100));
  const std::string first_port = std::to_string(6000 + dice_.below(100));
  const int inserted = exposed([&] {
    return fi_av_insertsym(av, "127.0.0.2", 1, first_port.c_str(), handles.size(), handles.data(), 0, nullptr);
  });
  check(inserted);
  std::erase(handles, FI_ADDR_NOTAVAIL);
  if (std::ssize(handles) != inserted) throw std::runtime_error{"an insertion miscounted its addresses"};
  check(exposed([&] { return fi_av_remove(av, handles.data(), handles.size(), 0); }));
}

void Actor::open_and_close_others(Station& station) {
  const Host& host = *station.host;
  const auto alias = make<fid_ep>([&](auto** out) { return fi_ep_alias(station.transmitter(), out, FI_TRANSMIT); });
  const auto shared =
      make<fid_stx>([&](auto** out) { return fi_stx_context(host.domain.get(), nullptr, out, nullptr); });
  const auto events = host.open_eq({.wait_obj = FI_WAIT_FD});
  check(exposed([&] { return fi_eq_write(events.get(), FI_NOTIFY, &station.index, sizeof station.index, 0); }));
  fi_info* list = nullptr;
  // libfabric turns any failure into a lack of providers.
  const int result = exposed([&] { return fi_getinfo(kApiVersion, nullptr, nullptr, 0, nullptr, &list); });
  if (result != -FI_ENODATA) check(result);
  fi_freeinfo(list);
}

}  // namespace uet::test::spin
