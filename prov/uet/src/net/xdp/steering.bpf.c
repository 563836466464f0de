// Gives the UDP packets of our endpoints to their AF_XDP sockets, and everything else to the kernel.
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>
// These need the kernel's types first.
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "steering_abi.h"

enum { kFragmentBits = 0x3fff, kStride = 256, kMostStrides = 65 };

const volatile struct SteeringConfig config = {};

// The loader sets the size of each map.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __type(key, struct SteeringKey);
  __type(value, struct SteeringTarget);
} endpoints SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_XSKMAP);
  __type(key, __u32);
  __type(value, __u32);
} sockets SEC(".maps");

/// For each slot, a number that changes whenever one of its packets goes to the kernel.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, __u64);
} passed SEC(".maps");

struct Datagram {
  struct SteeringKey destination;
  __u32 offset;
  __u32 length;
  __u32 pseudo_header_sum;
  __u16 checksum;
};

static __always_inline __u16 fold(__u64 sum) {
  for (int round = 0; round < 4; ++round) sum = (sum & 0xffff) + (sum >> 16);
  return sum;
}

/// False unless the frame is a UDP packet with no IP options, extension headers or fragmentation.
static __always_inline bool parse(const struct xdp_md* frame, struct Datagram* datagram) {
  const void* end = (void*)(long)frame->data_end;
  const struct ethhdr* ethernet = (void*)(long)frame->data;
  const struct iphdr* v4 = (void*)(ethernet + 1);
  const struct ipv6hdr* v6 = (void*)(ethernet + 1);
  const struct udphdr* udp = (void*)(v4 + 1);
  __u64 sum = bpf_htons(IPPROTO_UDP);
  if ((void*)(udp + 1) > end) return false;

  if (ethernet->h_proto == bpf_htons(ETH_P_IP)) {
    if (v4->ihl != 5 || v4->protocol != IPPROTO_UDP || (v4->frag_off & bpf_htons(kFragmentBits))) return false;
    datagram->destination.ip[2] = bpf_htonl(0xffff);
    datagram->destination.ip[3] = v4->daddr;
    datagram->offset = sizeof *ethernet + sizeof *v4;
    sum += (__u64)v4->saddr + v4->daddr;
  } else {
    udp = (void*)(v6 + 1);
    if (ethernet->h_proto != bpf_htons(ETH_P_IPV6) || (void*)(udp + 1) > end || v6->nexthdr != IPPROTO_UDP)
      return false;
    for (int word = 0; word < 4; ++word) {
      datagram->destination.ip[word] = v6->daddr.in6_u.u6_addr32[word];
      sum += (__u64)v6->saddr.in6_u.u6_addr32[word] + v6->daddr.in6_u.u6_addr32[word];
    }
    datagram->offset = sizeof *ethernet + sizeof *v6;
  }
  datagram->destination.port = bpf_ntohs(udp->dest);
  datagram->length = bpf_ntohs(udp->len);
  datagram->checksum = udp->check;
  datagram->pseudo_header_sum = fold(sum + udp->len);
  return true;
}

static __always_inline bool verifies(struct xdp_md* frame, const struct Datagram* datagram) {
  __be32 words[kStride / 4] = {};
  __u32 sum = datagram->pseudo_header_sum;
  // The short stride comes first, while the rest of the buffer is zero.
  __u64 tail = datagram->length % kStride;
  __u32 left = datagram->length - tail;
  barrier_var(tail);
  if (tail > 0 && bpf_xdp_load_bytes(frame, datagram->offset + left, words, tail) != 0) return false;
  for (int strides = 0; strides < kMostStrides; ++strides) {
    sum = bpf_csum_diff(nullptr, 0, words, sizeof words, sum);
    if (left == 0) return fold(sum) == 0xffff;
    left -= kStride;
    if (bpf_xdp_load_bytes(frame, datagram->offset + left, words, sizeof words) != 0) return false;
  }
  return false;
}

/// A sender on this machine leaves only the pseudo-header's sum for a NIC to finish, and only the kernel knows whether
/// to trust that. One finished checksum in 65,536 looks the same, and its packet must keep its place among the others.
static __always_inline bool only_the_kernel_can_verify(struct xdp_md* frame, const struct Datagram* datagram,
                                                       const struct SteeringTarget* target) {
  if (datagram->checksum == 0) return true;
  if (datagram->checksum != datagram->pseudo_header_sum) return false;
  return !(config.has_frags && target->sees_single_packets && verifies(frame, datagram));
}

/// Over the Ethernet addresses, which have done their work. Not every driver or kernel has room for metadata.
static __always_inline void stamp(const struct xdp_md* frame) {
  const __u64 now = bpf_ktime_get_ns();
  __u32* start = (void*)(long)frame->data;
  if ((void*)start + sizeof now <= (void*)(long)frame->data_end) __builtin_memcpy(start, &now, sizeof now);
}

static __always_inline int redirect(struct xdp_md* frame, const struct Datagram* datagram,
                                    const struct SteeringTarget* target) {
  const __u32 size = config.has_frags ? bpf_xdp_get_buff_len(frame) : frame->data_end - frame->data;
  if (size > target->largest_frame || frame->rx_queue_index >= config.queue_count) return XDP_PASS;
  const bool trimmed = datagram->offset + datagram->length > size;
  if (!trimmed && only_the_kernel_can_verify(frame, datagram, target)) return XDP_PASS;
  return bpf_redirect_map(&sockets, target->slot * config.queue_count + frame->rx_queue_index, XDP_PASS);
}

SEC("xdp")
int uet_steering(struct xdp_md* frame) {
  struct Datagram datagram = {};
  if (!parse(frame, &datagram)) return XDP_PASS;
  const struct SteeringTarget* target = bpf_map_lookup_elem(&endpoints, &datagram.destination);
  if (!target) return XDP_PASS;
  if (redirect(frame, &datagram, target) == XDP_REDIRECT) {
    stamp(frame);
    return XDP_REDIRECT;
  }

  __u64* count = bpf_map_lookup_elem(&passed, &target->slot);
  if (count) ++*count;
  return XDP_PASS;
}

char program_license[] SEC("license") = "Dual BSD/GPL";
