#include "fabric/attributes.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/config.hpp"
#include "fabric/error.hpp"
#include "ses/operation.hpp"

namespace uet::fabric {
namespace {

constexpr std::uint64_t kPrimaryCaps = FI_MSG | FI_TAGGED | FI_DIRECTED_RECV;
constexpr std::uint64_t kDirections = FI_SEND | FI_RECV;
constexpr std::uint64_t kDomainCaps = FI_LOCAL_COMM | FI_REMOTE_COMM;
constexpr std::uint64_t kTransmitCaps = FI_MSG | FI_TAGGED | FI_SEND;
constexpr std::uint64_t kReceiveCaps = FI_MSG | FI_TAGGED | FI_DIRECTED_RECV | FI_RECV;
constexpr std::uint64_t kOrders = FI_ORDER_SAS;

constexpr auto kProtocol = std::uint32_t{FI_PROV_SPECIFIC | 0x756574U};  // "uet"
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

std::uint32_t traffic_class(std::uint32_t asked) {
  if (asked != FI_TC_UNSPEC && asked != FI_TC_BEST_EFFORT) decline("the only traffic class is best effort");
  return asked;
}

std::uint64_t grant_caps(std::uint64_t asked) {
  among("caps", asked, kPrimaryCaps | kDirections | kDomainCaps, FI_TYPE_CAPS);
  const auto asked_or_all = [asked](std::uint64_t group) { return asked & group ? asked & group : group; };
  return asked_or_all(kPrimaryCaps) | asked_or_all(kDirections) | kDomainCaps;
}

/// Every bit is matched, so any layout will do. Its first field grows to the top, where consumers count our bits.
std::uint64_t tag_format(std::uint32_t api_version, std::uint64_t asked) {
  if (asked == 0) return 0xaaaa'aaaa'aaaa'aaaa;
  if (api_version >= FI_VERSION(2, 0) && asked <= kLastNamedTagFormat) return asked;
  return asked | ~(std::bit_floor(asked) - 1);
}

/// We need no mode bit. The two modes from before version 1.5 are demands, not offers.
int mr_mode(std::uint32_t api_version, int asked) {
  const int legacy = asked & (FI_MR_BASIC | FI_MR_SCALABLE);
  if (legacy == FI_MR_BASIC) return FI_MR_BASIC;
  const bool predates_bits = api_version != 0 && api_version < FI_VERSION(1, 5);
  return legacy == FI_MR_SCALABLE || predates_bits ? FI_MR_SCALABLE : 0;
}

/// The parts that the transmit and receive attributes share.
template <class Attr>
void negotiate_side(const Attr& asked, const fi_info& info, std::uint64_t caps, std::uint64_t op_flags, Attr& granted) {
  among("the caps of one side", asked.caps, info.caps, FI_TYPE_CAPS);
  granted.caps = info.caps & caps;
  granted.op_flags = among("op_flags", asked.op_flags, op_flags, FI_TYPE_OP_FLAGS);
  granted.comp_order = among("comp_order", asked.comp_order, FI_ORDER_NONE, FI_TYPE_MSG_ORDER);
  granted.iov_limit = at_most("iov_limit", asked.iov_limit, ses::kMaxIov);
}

void negotiate_transmit(const fi_tx_attr& asked, const fi_info& info, fi_tx_attr& granted) {
  negotiate_side(asked, info, kTransmitCaps, kTransmitOpFlags, granted);
  granted.inject_size = at_most("inject_size", asked.inject_size, ses::kMaxInjectSize);
  granted.size = queue_size("the transmit size", asked.size, core::Config{}.send_queue_size);
  granted.rma_iov_limit = at_most("rma_iov_limit", asked.rma_iov_limit, 0);
  granted.tclass = traffic_class(asked.tclass);
}

void negotiate_receive(const fi_rx_attr& asked, const fi_info& info, fi_rx_attr& granted) {
  negotiate_side(asked, info, kReceiveCaps, kReceiveOpFlags, granted);
  granted.size = queue_size("the receive size", asked.size, kDefaultReceiveQueueSize);
  // What we do not buffer waits at its sender, so any amount can be without a receive.
  granted.total_buffered_recv = asked.total_buffered_recv;
}

void negotiate_endpoint(std::uint32_t api_version, const fi_ep_attr& asked, fi_ep_attr& granted) {
  // This also keeps ofi_rxm and ofi_rxd from stacking themselves on us.
  if (asked.type != FI_EP_UNSPEC && asked.type != FI_EP_RDM) decline("the only endpoint type is FI_EP_RDM");
  if (asked.protocol != FI_PROTO_UNSPEC && asked.protocol != kProtocol) decline("another protocol was asked for");
  granted.type = FI_EP_RDM;
  granted.protocol = kProtocol;
  granted.protocol_version = at_most("protocol_version", asked.protocol_version, 1);
  granted.max_msg_size = at_most("max_msg_size", asked.max_msg_size, ses::kMaxMessageSize);
  granted.max_order_raw_size = at_most("max_order_raw_size", asked.max_order_raw_size, 0);
  granted.max_order_war_size = at_most("max_order_war_size", asked.max_order_war_size, 0);
  granted.max_order_waw_size = at_most("max_order_waw_size", asked.max_order_waw_size, 0);
  granted.mem_tag_format = tag_format(api_version, asked.mem_tag_format);
  granted.tx_ctx_cnt = at_most("tx_ctx_cnt", asked.tx_ctx_cnt, 1);
  granted.rx_ctx_cnt = at_most("rx_ctx_cnt", asked.rx_ctx_cnt, 1);
  granted.auth_key_size = at_most("auth_key_size", asked.auth_key_size, 0);
}

void negotiate_domain(std::uint32_t api_version, const fi_domain_attr& asked, fi_domain_attr& granted) {
  choose("threading", asked.threading, FI_THREAD_ENDPOINT, FI_THREAD_SAFE, granted.threading);
  choose("control_progress", asked.control_progress, kProgressControlUnified, FI_PROGRESS_AUTO,
         granted.control_progress);
  choose("data_progress", asked.data_progress, FI_PROGRESS_MANUAL, FI_PROGRESS_AUTO, granted.data_progress);
  choose("resource_mgmt", asked.resource_mgmt, FI_RM_ENABLED, FI_RM_ENABLED, granted.resource_mgmt);
  choose("av_type", asked.av_type, FI_AV_TABLE, FI_AV_TABLE, granted.av_type);
  granted.mr_mode = mr_mode(api_version, asked.mr_mode);
  granted.mr_key_size = at_most("mr_key_size", asked.mr_key_size, sizeof(std::uint64_t));
  granted.cq_data_size = at_most("cq_data_size", asked.cq_data_size, sizeof(std::uint64_t));
  granted.cq_cnt = at_most("cq_cnt", asked.cq_cnt, kMany);
  granted.ep_cnt = at_most("ep_cnt", asked.ep_cnt, kMany);
  granted.tx_ctx_cnt = at_most("the domain's tx_ctx_cnt", asked.tx_ctx_cnt, kMany);
  granted.rx_ctx_cnt = at_most("the domain's rx_ctx_cnt", asked.rx_ctx_cnt, kMany);
  granted.max_ep_tx_ctx = at_most("max_ep_tx_ctx", asked.max_ep_tx_ctx, 1);
  granted.max_ep_rx_ctx = at_most("max_ep_rx_ctx", asked.max_ep_rx_ctx, 1);
  granted.max_ep_stx_ctx = at_most("max_ep_stx_ctx", asked.max_ep_stx_ctx, 0);
  granted.max_ep_srx_ctx = at_most("max_ep_srx_ctx", asked.max_ep_srx_ctx, 0);
  granted.cntr_cnt = at_most("cntr_cnt", asked.cntr_cnt, 0);
  granted.mr_iov_limit = at_most("mr_iov_limit", asked.mr_iov_limit, ses::kMaxIov);
  among("the domain's caps", asked.caps, kDomainCaps, FI_TYPE_CAPS);
  granted.caps = kDomainCaps;
  granted.auth_key_size = at_most("the domain's auth_key_size", asked.auth_key_size, 0);
  granted.max_err_data = at_most("max_err_data", asked.max_err_data, kMaxErrorData);
  granted.mr_cnt = std::max(asked.mr_cnt, kMany);
  granted.tclass = traffic_class(asked.tclass);
}

}  // namespace

InfoPtr duplicate(const fi_info* info) {
  InfoPtr copy{fi_dupinfo(info)};
  if (!copy) throw std::bad_alloc{};
  return copy;
}

InfoPtr negotiate(std::uint32_t api_version, const fi_info* hints) {
  const fi_info& asked = or_empty(hints);
  const fi_tx_attr& transmit = or_empty(asked.tx_attr);
  const fi_rx_attr& receive = or_empty(asked.rx_attr);

  InfoPtr info = duplicate(nullptr);
  negotiate_endpoint(api_version, or_empty(asked.ep_attr), *info->ep_attr);
  info->caps = grant_caps(asked.caps ? asked.caps : transmit.caps | receive.caps);
  negotiate_transmit(transmit, *info, *info->tx_attr);
  negotiate_receive(receive, *info, *info->rx_attr);
  negotiate_domain(api_version, or_empty(asked.domain_attr), *info->domain_attr);
  // Order makes a message wait for the lost ones before it, so hints must ask for it.
  info->tx_attr->msg_order = info->rx_attr->msg_order =
      hints ? among("msg_order", transmit.msg_order | receive.msg_order, kOrders, FI_TYPE_MSG_ORDER) : kOrders;
  return info;
}

}  // namespace uet::fabric
