// What the BPF program and its loader agree on.
#pragma once

#include <linux/types.h>

/// Fixed before the program is loaded.
struct SteeringConfig {
  __u32 queue_count;
  /// The kernel lets a program see frames of several buffers.
  __u32 has_frags;
};

/// An endpoint's address, as the words of a packet give it. IPv4 is in its mapped form.
struct SteeringKey {
  __be32 ip[4];  // NOLINT(modernize-avoid-c-arrays)
  __u32 port;
};

struct SteeringTarget {
  /// The endpoint's socket on queue Q is at `slot * queue_count + Q`.
  __u32 slot;
  __u32 largest_frame;
  /// In generic mode a frame may be a whole segmented send, which only the kernel can take apart.
  __u32 sees_single_packets;
};
