#include "fabric/messaging.hpp"

namespace uet::fabric {
namespace {

constexpr std::uint64_t kSearchFlags = FI_PEEK | FI_CLAIM | FI_DISCARD;

constexpr ses::Completes completion_level(std::uint64_t flags, bool ordered) noexcept {
  if (flags & FI_MATCH_COMPLETE) return ses::Completes::kWhenMatched;
  if (flags & (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE)) return ses::Completes::kWhenDelivered;
  // Programs take it that a send which has completed cannot be overtaken by the next.
  return ordered || flags & (FI_INJECT_COMPLETE | FI_INJECT) ? ses::Completes::kWhenReusable
                                                             : ses::Completes::kWhenDelivered;
}

/// Inlined, so that each call keeps only the checks that its arguments can fail.
[[gnu::always_inline]] inline ssize_t post_send(Endpoint& endpoint, const fi_msg_tagged& message, bool tagged,
                                                std::uint64_t flags, const fi_deferred_work* work = nullptr) {
  if (message.iov_count > ses::kMaxIov) return -FI_EINVAL;
  ses::SendRequest request{
      .buffers = {message.msg_iov, message.iov_count},
      .tagged = tagged,
      .tag = message.tag,
      .data = flags & FI_REMOTE_CQ_DATA ? std::optional{message.data} : std::nullopt,
      .cookie = {message.context, FI_SEND | (tagged ? FI_TAGGED : FI_MSG)},
      .completes = completion_level(flags, endpoint.transmit().ordered),
  };
  return transmit(endpoint, request, message.addr, total_size(request.buffers), flags, work);
}

ssize_t search(Receiver& receiver, ses::ReceiveRequest request, std::uint64_t flags) {
  if (flags & FI_CLAIM && !request.cookie.context) return -FI_EINVAL;
  if (!(flags & FI_PEEK)) {
    if (!(flags & FI_CLAIM)) return -FI_EBADFLAGS;
    return receiver.take_claimed(request, flags & FI_DISCARD) ? 0 : -FI_EINVAL;
  }
  if (flags & FI_CLAIM && flags & FI_DISCARD) return -FI_EBADFLAGS;
  request.cookie.flags |= FI_COMPLETION | kUncounted;  // The entry is a peek's only result.
  const ses::Peek unless_claimed = flags & FI_DISCARD ? ses::Peek::kDiscard : ses::Peek::kLeave;
  receiver.peek(request, flags & FI_CLAIM ? ses::Peek::kClaim : unless_claimed);
  return 0;
}

[[gnu::always_inline]] inline ssize_t post_receive(Endpoint& endpoint, const fi_msg_tagged& message, bool tagged,
                                                   std::uint64_t flags, const fi_deferred_work* work = nullptr) {
  const Side& side = endpoint.receive();
  if (!side.receiver) return -FI_EOPBADSTATE;
  if (message.iov_count > ses::kMaxIov) return -FI_EINVAL;
  ses::ReceiveRequest request{
      .buffers = {message.msg_iov, message.iov_count},
      .tagged = tagged,
      .tag = message.tag,
      .ignore = message.ignore,
      .cookie = {message.context, FI_RECV | (tagged ? FI_TAGGED : FI_MSG) | (flags & FI_COMPLETION)},
      .queue = side.queue_index,
  };
  // A claimed message is named by its context alone: Open MPI passes address 0.
  const bool takes_claimed = (flags & (FI_PEEK | FI_CLAIM)) == FI_CLAIM;
  if (side.directed && message.addr != FI_ADDR_UNSPEC && !takes_claimed) {
    const AddressVector* addresses = side.addresses.load(std::memory_order_acquire);
    const net::Address* from = addresses ? addresses->find(message.addr) : nullptr;
    if (!from) return -FI_EINVAL;
    request.from = *from;
  }
  if (!tagged && flags & FI_MULTI_RECV) {
    if (message.iov_count != 1) return -FI_EINVAL;
    request.min_free = endpoint.min_multi_receive();
  }
  if (!side.has_room()) return -FI_EAGAIN;
  if (flags & kSearchFlags) return flags & FI_TRIGGER ? -FI_EBADFLAGS : search(*side.receiver, request, flags);
  if (flags & FI_TRIGGER) return postpone(endpoint, request, work);
  side.receiver->receive(request);
  return 0;
}

fi_msg_tagged with_tag(const fi_msg_tagged& message) noexcept { return message; }
fi_msg_tagged with_tag(const fi_msg& message) noexcept {
  return {message.msg_iov, message.desc, message.iov_count, message.addr, 0, 0, message.context, message.data};
}

/// The two tables differ only in their tag parameters: `Tag` is empty for FI_MSG, and one integer for FI_TAGGED.
template <class Table, class Message, class... Tag>
class Calls {
 public:
  static constexpr Table table() noexcept {
    return {
        .size = sizeof(Table),
        .recv = thunk<recv>,
        .recvv = thunk<recvv>,
        .recvmsg = thunk<recvmsg>,
        .send = thunk<send>,
        .sendv = thunk<sendv>,
        .sendmsg = thunk<sendmsg>,
        .inject = thunk<inject>,
        .senddata = thunk<senddata>,
        .injectdata = thunk<injectdata>,
    };
  }

 private:
  static constexpr bool kTagged = sizeof...(Tag) > 0;

  static ssize_t recv(Endpoint& endpoint, void* buffer, std::size_t size, void* /*descriptor*/, fi_addr_t from,
                      Tag... tag, Tag... ignore, void* context) {
    const iovec whole{buffer, size};
    return recvv(endpoint, &whole, nullptr, 1, from, tag..., ignore..., context);
  }

  static ssize_t recvv(Endpoint& endpoint, const iovec* buffers, void** /*descriptors*/, std::size_t count,
                       fi_addr_t from, Tag... tag, Tag... ignore, void* context) {
    return post_receive(endpoint, {buffers, nullptr, count, from, (tag + ... + 0U), (ignore + ... + 0U), context},
                        kTagged, endpoint.receive_flags());
  }

  static ssize_t recvmsg(Endpoint& endpoint, const Message* message, std::uint64_t flags) {
    if (flags & (kTagged ? FI_MULTI_RECV : kSearchFlags)) return -FI_EBADFLAGS;
    return post_receive(endpoint, with_tag(*message), kTagged, flags);
  }

  static ssize_t send(Endpoint& endpoint, const void* buffer, std::size_t size, void* /*descriptor*/, fi_addr_t to,
                      Tag... tag, void* context) {
    return send_buffer(endpoint, buffer, size, 0, to, tag..., context, endpoint.transmit_flags());
  }

  static ssize_t sendv(Endpoint& endpoint, const iovec* buffers, void** /*descriptors*/, std::size_t count,
                       fi_addr_t to, Tag... tag, void* context) {
    return post_send(endpoint, {buffers, nullptr, count, to, (tag + ... + 0U), 0, context}, kTagged,
                     endpoint.transmit_flags());
  }

  static ssize_t sendmsg(Endpoint& endpoint, const Message* message, std::uint64_t flags) {
    return post_send(endpoint, with_tag(*message), kTagged, flags | endpoint.transmit().forced_flags());
  }

  static ssize_t senddata(Endpoint& endpoint, const void* buffer, std::size_t size, void* /*descriptor*/,
                          std::uint64_t data, fi_addr_t to, Tag... tag, void* context) {
    return send_buffer(endpoint, buffer, size, data, to, tag..., context,
                       endpoint.transmit_flags() | FI_REMOTE_CQ_DATA);
  }

  static ssize_t inject(Endpoint& endpoint, const void* buffer, std::size_t size, fi_addr_t to, Tag... tag) {
    return send_buffer(endpoint, buffer, size, 0, to, tag..., nullptr, FI_INJECT);
  }

  static ssize_t injectdata(Endpoint& endpoint, const void* buffer, std::size_t size, std::uint64_t data, fi_addr_t to,
                            Tag... tag) {
    return send_buffer(endpoint, buffer, size, data, to, tag..., nullptr, FI_INJECT | FI_REMOTE_CQ_DATA);
  }

  [[gnu::always_inline]] static ssize_t send_buffer(Endpoint& endpoint, const void* buffer, std::size_t size,
                                                    std::uint64_t data, fi_addr_t to, Tag... tag, void* context,
                                                    std::uint64_t flags) {
    const iovec whole{const_cast<void*>(buffer), size};
    return post_send(endpoint, {&whole, nullptr, 1, to, (tag + ... + 0U), 0, context, data}, kTagged, flags);
  }
};

ssize_t queue_any_receive(const auto& operation, bool tagged, const fi_deferred_work& work) {
  if (operation.flags & FI_MULTI_RECV) return -FI_EBADFLAGS;  // A piece of work completes once.
  return post_receive(Endpoint::from(operation.ep), with_tag(operation.msg), tagged, operation.flags | FI_TRIGGER,
                      &work);
}

ssize_t queue_any_send(const auto& operation, bool tagged, const fi_deferred_work& work) {
  return post_send(Endpoint::from(operation.ep), with_tag(operation.msg), tagged, operation.flags | FI_TRIGGER, &work);
}

}  // namespace

ssize_t queue_send(const fi_op_msg& operation, const fi_deferred_work& work) {
  return queue_any_send(operation, false, work);
}

ssize_t queue_send(const fi_op_tagged& operation, const fi_deferred_work& work) {
  return queue_any_send(operation, true, work);
}

ssize_t queue_receive(const fi_op_msg& operation, const fi_deferred_work& work) {
  return queue_any_receive(operation, false, work);
}

ssize_t queue_receive(const fi_op_tagged& operation, const fi_deferred_work& work) {
  return queue_any_receive(operation, true, work);
}

constinit fi_ops_msg message_ops = Calls<fi_ops_msg, fi_msg>::table();
constinit fi_ops_tagged tagged_ops = Calls<fi_ops_tagged, fi_msg_tagged, std::uint64_t>::table();

}  // namespace uet::fabric
