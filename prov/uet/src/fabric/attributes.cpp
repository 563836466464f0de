#include "fabric/attributes.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "core/connectionless.hpp"
#include "fabric/error.hpp"
#include "fabric/job_id.hpp"
#include "fabric/legacy_flags.hpp"
#include "ses/operation.hpp"

namespace uet::fabric {
namespace {

constexpr std::uint64_t kMessageCaps = FI_MSG | FI_TAGGED;
constexpr std::uint64_t kMemoryCaps = FI_RMA | FI_ATOMIC;
constexpr std::uint64_t kUsualPrimaryCaps = kMessageCaps | kMemoryCaps | FI_DIRECTED_RECV;
constexpr std::uint64_t kMessageDirections = FI_SEND | FI_RECV;
constexpr std::uint64_t kMemoryDirections = FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
constexpr std::uint64_t kDomainCaps = FI_LOCAL_COMM | FI_REMOTE_COMM;
constexpr std::uint64_t kTransmitCaps =
    kMessageCaps | kMemoryCaps | FI_SEND | FI_READ | FI_WRITE | FI_NAMED_RX_CTX | FI_FENCE | FI_TRIGGER;
constexpr std::uint64_t kReceiveCaps = kUsualPrimaryCaps | FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE | FI_MULTI_RECV |
                                       FI_SOURCE | FI_SOURCE_ERR | FI_RMA_EVENT | FI_TRIGGER;
constexpr std::uint64_t kReliableCaps = FI_TAGGED | kMemoryCaps | kMemoryDirections | FI_FENCE | FI_RMA_EVENT;

constexpr std::uint64_t kAtomicOrders =
    FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW;
constexpr std::uint64_t kAfterWriteOrders =
    FI_ORDER_RAW | FI_ORDER_WAW | FI_ORDER_SAW | FI_ORDER_RMA_RAW | FI_ORDER_RMA_WAW;
constexpr std::uint64_t kWriteAfterReadOrders = FI_ORDER_WAR | FI_ORDER_RMA_WAR;
constexpr std::uint64_t kOrders =
    legacy::kOrderStrict | FI_ORDER_RMA_RAR | kAtomicOrders | kAfterWriteOrders | kWriteAfterReadOrders;

/// What sets the endpoint types apart.
struct Offer {
  fi_ep_type type = FI_EP_RDM;
  std::uint64_t caps = kTransmitCaps | kReceiveCaps | kDomainCaps;
  std::uint64_t orders = kOrders;
  std::uint64_t transmit_flags = kTransmitOpFlags;
  std::uint64_t max_message_size = ses::kMaxMessageSize;
};

constexpr std::size_t kMaxContexts = std::size_t{std::numeric_limits<ses::QueueIndex>::max()} + 1;
constexpr std::uint32_t kProtocol = legacy::kProvSpecific | 0x756574U;  // "uet"
constexpr std::size_t kMaxQueueSize = 16 * kMiB;
constexpr std::size_t kDefaultReceiveQueueSize = 64 * kKiB;
/// For objects that only memory and descriptors limit.
constexpr std::size_t kMany = 64 * kKiB;

// From headers newer than those we build with.
constexpr int kProgressControlUnified = 3;
constexpr std::uint64_t kLastNamedTagFormat = 2;

template <class T>
T at_most(const char* name, T asked, std::type_identity_t<T> limit) {
  if (asked > limit) decline(std::string{name} + " is " + std::to_string(asked) + ", above " + std::to_string(limit));
  return limit;
}

std::uint64_t among(const char* name, std::uint64_t asked, std::uint64_t offered, fi_type type) {
  if (const std::uint64_t missing = asked & ~offered) {
    std::array<char, 512> text{};
    decline(std::string{name} + " asks for " + fi_tostr_r(text.data(), text.size(), &missing, type));
  }
  return asked;
}

/// Grants any value of an enumeration up to `last`. A newer header may have more than our type can hold.
template <class Enum>
void choose(const char* name, const Enum& asked, int last, Enum usual, Enum& granted) {
  unsigned value = 0;
  std::memcpy(&value, &asked, sizeof asked);
  at_most(name, value, last);
  std::memcpy(&granted, value == 0 ? &usual : &asked, sizeof granted);
}

std::size_t queue_size(const char* name, std::size_t asked, std::size_t usual) {
  at_most(name, asked, kMaxQueueSize);
  return std::max(asked, usual);
}

/// A label only describes the traffic, and all of them share one class. A DSCP value is a demand.
std::uint32_t traffic_class(std::uint32_t asked) {
  const bool is_label = asked >= FI_TC_BEST_EFFORT && asked <= FI_TC_NETWORK_CTRL;
  if (asked != FI_TC_UNSPEC && !is_label) decline("a traffic class must be one of the labels");
  return asked;
}

/// MPICH asks for every cap that it sees, so those that cost something or change behaviour are never volunteered.
std::uint64_t grant_caps(std::uint64_t asked, std::uint64_t offered) {
  std::uint64_t caps = among("caps", asked, offered, FI_TYPE_CAPS) | kDomainCaps;
  if (caps & FI_SOURCE_ERR && !(caps & FI_SOURCE)) decline("FI_SOURCE_ERR needs FI_SOURCE");
  if (!(caps & (kUsualPrimaryCaps | FI_NAMED_RX_CTX))) caps |= kUsualPrimaryCaps & offered;
  if (caps & kMessageCaps && !(caps & kMessageDirections)) caps |= kMessageDirections;
  if (caps & kMemoryCaps && !(caps & kMemoryDirections)) caps |= kMemoryDirections;
  if (caps & FI_MSG && caps & FI_RECV) caps |= FI_MULTI_RECV;
  return caps;
}

std::size_t context_count(const char* name, std::size_t asked) {
  if (asked != FI_SHARED_CONTEXT) at_most(name, asked, kMaxContexts);
  return std::max<std::size_t>(asked, 1);
}

/// MPICH and Open MPI switch to scalable endpoints and shared transmit contexts when they see them, and gain nothing.
void negotiate_contexts(const fi_domain_attr& asked, const fi_info& info, fi_domain_attr& granted) {
  const auto several = [](std::size_t count) { return count > 1 && count != FI_SHARED_CONTEXT; };
  const bool scalable = info.caps & FI_NAMED_RX_CTX || several(info.ep_attr->tx_ctx_cnt) ||
                        several(info.ep_attr->rx_ctx_cnt) || asked.max_ep_tx_ctx > 1 || asked.max_ep_rx_ctx > 1;
  const bool shares = info.ep_attr->tx_ctx_cnt == FI_SHARED_CONTEXT || asked.max_ep_stx_ctx > 0;
  granted.max_ep_tx_ctx = at_most("max_ep_tx_ctx", asked.max_ep_tx_ctx, scalable ? kMaxContexts : 1);
  granted.max_ep_rx_ctx = at_most("max_ep_rx_ctx", asked.max_ep_rx_ctx, scalable ? kMaxContexts : 1);
  granted.max_ep_stx_ctx = at_most("max_ep_stx_ctx", asked.max_ep_stx_ctx, shares ? kMany : 0);
  granted.max_ep_srx_ctx = at_most("max_ep_srx_ctx", asked.max_ep_srx_ctx, kMany);
}

/// An order that is granted holds at any size, and the size of one that is not promises nothing.
void negotiate_order(const fi_info* hints, const Offer& offer, fi_info& info) {
  const fi_info& asked = or_empty(hints);
  // Order makes a message wait for the lost ones before it, so hints must ask for it.
  const std::uint64_t order =
      hints ? among("msg_order", or_empty(asked.tx_attr).msg_order | or_empty(asked.rx_attr).msg_order, offer.orders,
                    FI_TYPE_MSG_ORDER)
            : (FI_ORDER_SAS | kAtomicOrders) & offer.orders;
  info.tx_attr->msg_order = info.rx_attr->msg_order = order;

  const auto size = [order](std::uint64_t bits, std::size_t wanted) { return order & bits ? SIZE_MAX : wanted; };
  const fi_ep_attr& sizes = or_empty(asked.ep_attr);
  fi_ep_attr& granted = *info.ep_attr;
  granted.max_order_raw_size = size(FI_ORDER_RAW | FI_ORDER_RMA_RAW | FI_ORDER_ATOMIC_RAW, sizes.max_order_raw_size);
  granted.max_order_war_size = size(kWriteAfterReadOrders | FI_ORDER_ATOMIC_WAR, sizes.max_order_war_size);
  granted.max_order_waw_size = size(FI_ORDER_WAW | FI_ORDER_RMA_WAW | FI_ORDER_ATOMIC_WAW, sizes.max_order_waw_size);
}

/// Every bit is matched, so any layout will do. Its first field grows to the top, where consumers count our bits.
std::uint64_t tag_format(std::uint32_t api_version, std::uint64_t asked) {
  if (asked == 0) return 0xaaaa'aaaa'aaaa'aaaa;
  if (api_version >= FI_VERSION(2, 0) && asked <= kLastNamedTagFormat) return asked;
  return asked | ~(std::bit_floor(asked) - 1);
}

/// We need no mode bit. The two modes from before version 1.5 are demands, not offers.
int mr_mode(std::uint32_t api_version, int asked) {
  const int old_mode = asked & (legacy::kMrBasic | legacy::kMrScalable);
  if (old_mode == legacy::kMrBasic) return legacy::kMrBasic;
  const bool predates_bits = api_version != 0 && api_version < FI_VERSION(1, 5);
  return old_mode == legacy::kMrScalable || predates_bits ? legacy::kMrScalable : 0;
}

/// Hints may give the size alone, and the key only when the object is opened.
template <class Attr>
void negotiate_auth_key(const Attr& asked, Attr& granted) {
  if (asked.auth_key_size == 0) return;
  if (asked.auth_key_size != kAuthKeySize) decline("auth_key_size must be 3, for a JobID");
  granted.auth_key_size = kAuthKeySize;
  if (asked.auth_key) granted.auth_key = static_cast<std::uint8_t*>(c_copy(asked.auth_key, kAuthKeySize));
}

/// The parts that the transmit and receive attributes share.
template <class Attr>
void negotiate_side(const Attr& asked, const fi_info& info, std::uint64_t caps, std::uint64_t op_flags, Attr& granted) {
  among("the caps of one side", asked.caps, info.caps, FI_TYPE_CAPS);
  granted.caps = info.caps & caps;
  granted.op_flags = among("op_flags", asked.op_flags, op_flags, FI_TYPE_OP_FLAGS);
  granted.comp_order = among("comp_order", asked.comp_order, std::uint64_t{0}, FI_TYPE_MSG_ORDER);
  granted.iov_limit = at_most("iov_limit", asked.iov_limit, ses::kMaxIov);
}

void negotiate_transmit(const fi_tx_attr& asked, const fi_info& info, const Offer& offer, fi_tx_attr& granted) {
  negotiate_side(asked, info, kTransmitCaps, offer.transmit_flags, granted);
  granted.inject_size =
      at_most("inject_size", asked.inject_size, std::min<std::size_t>(ses::kMaxInjectSize, offer.max_message_size));
  granted.size = queue_size("the transmit size", asked.size, core::Config{}.send_queue_size);
  granted.rma_iov_limit = at_most("rma_iov_limit", asked.rma_iov_limit, offer.caps & FI_RMA ? 1 : 0);
  granted.tclass = traffic_class(asked.tclass);
}

void negotiate_receive(const fi_rx_attr& asked, const fi_info& info, fi_rx_attr& granted) {
  negotiate_side(asked, info, kReceiveCaps, kReceiveOpFlags, granted);
  granted.size = queue_size("the receive size", asked.size, kDefaultReceiveQueueSize);
  // What we do not buffer waits at its sender, so any amount can be without a receive.
  granted.total_buffered_recv = asked.total_buffered_recv;
}

void negotiate_endpoint(std::uint32_t api_version, const fi_ep_attr& asked, const Offer& offer, fi_ep_attr& granted) {
  // This also keeps ofi_rxm from stacking itself on us.
  if (asked.type != FI_EP_UNSPEC && asked.type != offer.type) decline("another endpoint type was asked for");
  if (asked.protocol != FI_PROTO_UNSPEC && asked.protocol != kProtocol) decline("another protocol was asked for");
  granted.type = offer.type;
  granted.protocol = kProtocol;
  granted.protocol_version = at_most("protocol_version", asked.protocol_version, 1);
  granted.max_msg_size = at_most("max_msg_size", asked.max_msg_size, offer.max_message_size);
  granted.mem_tag_format = tag_format(api_version, asked.mem_tag_format);
  granted.tx_ctx_cnt = context_count("tx_ctx_cnt", asked.tx_ctx_cnt);
  granted.rx_ctx_cnt = context_count("rx_ctx_cnt", asked.rx_ctx_cnt);
  negotiate_auth_key(asked, granted);
}

void negotiate_domain(std::uint32_t api_version, const fi_domain_attr& asked, fi_domain_attr& granted) {
  choose("threading", asked.threading, FI_THREAD_ENDPOINT, FI_THREAD_SAFE, granted.threading);
  choose("control_progress", asked.control_progress, kProgressControlUnified, FI_PROGRESS_AUTO,
         granted.control_progress);
  choose("data_progress", asked.data_progress, FI_PROGRESS_MANUAL, FI_PROGRESS_AUTO, granted.data_progress);
  choose("resource_mgmt", asked.resource_mgmt, FI_RM_ENABLED, FI_RM_ENABLED, granted.resource_mgmt);
  // In an answer, FI_AV_UNSPEC says that either type can be opened.
  choose("av_type", asked.av_type, FI_AV_TABLE, FI_AV_UNSPEC, granted.av_type);
  granted.mr_mode = mr_mode(api_version, asked.mr_mode);
  granted.mr_key_size = at_most("mr_key_size", asked.mr_key_size, sizeof(std::uint64_t));
  granted.cq_data_size = at_most("cq_data_size", asked.cq_data_size, sizeof(std::uint64_t));
  granted.cq_cnt = at_most("cq_cnt", asked.cq_cnt, kMany);
  granted.ep_cnt = at_most("ep_cnt", asked.ep_cnt, kMany);
  granted.tx_ctx_cnt = at_most("the domain's tx_ctx_cnt", asked.tx_ctx_cnt, kMany);
  granted.rx_ctx_cnt = at_most("the domain's rx_ctx_cnt", asked.rx_ctx_cnt, kMany);
  granted.cntr_cnt = at_most("cntr_cnt", asked.cntr_cnt, kMany);
  granted.mr_iov_limit = at_most("mr_iov_limit", asked.mr_iov_limit, ses::kMaxIov);
  among("the domain's caps", asked.caps, kDomainCaps, FI_TYPE_CAPS);
  granted.caps = kDomainCaps;
  negotiate_auth_key(asked, granted);
  granted.max_err_data = at_most("max_err_data", asked.max_err_data, kMaxErrorData);
  granted.mr_cnt = std::max(asked.mr_cnt, kMany);
  granted.tclass = traffic_class(asked.tclass);
}

InfoPtr negotiate(std::uint32_t api_version, const fi_info* hints, const Offer& offer) {
  const fi_info& asked = or_empty(hints);
  const fi_tx_attr& transmit = or_empty(asked.tx_attr);
  const fi_rx_attr& receive = or_empty(asked.rx_attr);

  InfoPtr info = duplicate(nullptr);
  negotiate_endpoint(api_version, or_empty(asked.ep_attr), offer, *info->ep_attr);
  info->caps = grant_caps(asked.caps ? asked.caps : transmit.caps | receive.caps, offer.caps);
  negotiate_transmit(transmit, *info, offer, *info->tx_attr);
  negotiate_receive(receive, *info, *info->rx_attr);
  negotiate_domain(api_version, or_empty(asked.domain_attr), *info->domain_attr);
  negotiate_contexts(or_empty(asked.domain_attr), *info, *info->domain_attr);
  negotiate_order(hints, offer, *info);
  return info;
}

}  // namespace

InfoPtr duplicate(const fi_info* info) {
  InfoPtr copy{fi_dupinfo(info)};
  if (!copy) throw std::bad_alloc{};
  return copy;
}

void* c_copy(const void* bytes, std::size_t size) {
  void* copy = std::malloc(size);
  if (!copy) throw std::bad_alloc{};
  return std::memcpy(copy, bytes, size);
}

InfoPtr offer_reliable(std::uint32_t api_version, const fi_info* hints) { return negotiate(api_version, hints, {}); }

InfoPtr offer_datagram(std::uint32_t api_version, const fi_info* hints, const net::Interface& interface,
                       std::size_t overhead) {
  const std::size_t ip_and_udp = net::ip_and_udp_size(interface.ip);
  const std::size_t headers = core::kDatagramOverhead + overhead;
  if (interface.mtu <= ip_and_udp + headers) decline("the MTU is too small for a datagram");
  const std::size_t packet_size = std::min<std::size_t>(interface.mtu - ip_and_udp, wire::kMaxPacketSize);
  return negotiate(api_version, hints,
                   {.type = FI_EP_DGRAM,
                    .caps = Offer{}.caps & ~kReliableCaps,
                    .orders = 0,
                    .transmit_flags = kTransmitOpFlags & ~kReliableFlags,
                    .max_message_size = packet_size - headers});
}

InfoPtr accept(std::uint32_t api_version, const fi_info& info, const net::Interface& interface, std::size_t overhead) {
  // Applications narrow the caps for one endpoint, and leave those of its sides as they were.
  fi_tx_attr transmit = or_empty(info.tx_attr);
  fi_rx_attr receive = or_empty(info.rx_attr);
  if (info.caps) transmit.caps = receive.caps = 0;
  fi_info asked = info;
  asked.tx_attr = &transmit;
  asked.rx_attr = &receive;
  return or_empty(info.ep_attr).type == FI_EP_DGRAM ? offer_datagram(api_version, &asked, interface, overhead)
                                                    : offer_reliable(api_version, &asked);
}

core::Config configured(core::Config config, const fi_info& granted) noexcept {
  const std::uint64_t order = granted.tx_attr->msg_order;
  if (granted.ep_attr->type == FI_EP_DGRAM) config.delivery = core::Delivery::kDatagram;
  config.ordered = order != 0;
  config.after_write_order = order & kAfterWriteOrders;
  config.write_after_read_order = order & kWriteAfterReadOrders;
  config.send_queue_size = granted.tx_attr->size;
  return config;
}

}  // namespace uet::fabric
