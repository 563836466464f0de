/* Extensions of the uet libfabric provider. See fi_uet(7). */
#ifndef FI_EXT_UET_H
#define FI_EXT_UET_H

#include <netinet/in.h>
#include <rdma/fabric.h>
#include <stdint.h>

/*
 * fi_getopt(&ep->fid, FI_OPT_ENDPOINT, FI_UET_OPT_COUNTERS, array, &bytes) fills an array of
 * struct fi_uet_counter and sets `bytes` to the size used. If the array is too short, it sets
 * `bytes` to the size needed and returns -FI_ETOOSMALL.
 */
#define FI_UET_OPT_COUNTERS (-0x75657401)

struct fi_uet_counter {
  const char* name; /* Valid while the provider is loaded. */
  uint64_t value;
};

/*
 * The same with an array of struct fi_uet_peer_counter, for each active peer, or for each path that
 * has carried a request to one. The entries of one peer, or path, are adjacent. Peers come and go,
 * so the size needed may have grown by the next call.
 *
 * These structures never change. Later versions add names, in any position: look a counter up by its name.
 */
#define FI_UET_OPT_PEER_COUNTERS (-0x75657402)
#define FI_UET_OPT_PATH_COUNTERS (-0x75657403)

struct fi_uet_peer_counter {
  const char* name; /* Valid while the provider is loaded. */
  uint64_t value;
  fi_addr_t peer; /* FI_ADDR_NOTAVAIL if it is not in the address vector. */
  union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
  } address;
  /* For a path, in host byte order; otherwise 0. */
  uint16_t source_port;
  uint16_t entropy;
};

/*
 * A flag of fi_mr_reg: peers may access the region with FI_UET_IDEMPOTENT. It cannot have a counter.
 */
#define FI_UET_MR_IDEMPOTENT (1ULL << 62)

/*
 * A flag of fi_readmsg and fi_writemsg, also allowed in op_flags: the operation needs no state at its
 * target, but may take effect more than once, in any order, and even after its completion.
 */
#define FI_UET_IDEMPOTENT (1ULL << 61)

/*
 * The auth_key of a domain, an endpoint or a memory region is a JobID of this many bytes, the most
 * significant first. See uet-security(7).
 */
#define FI_UET_AUTH_KEY_SIZE 3

#endif /* FI_EXT_UET_H */
