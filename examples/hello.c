/*
 * Sends a tagged message from one uet endpoint to another over loopback, and prints the sender's counters.
 * Two programs would do the same, and pass the name from fi_getname through their launcher.
 *
 *     cc hello.c -I PREFIX/include -lfabric -o hello
 *     FI_PROVIDER_PATH=PREFIX/lib/libfabric ./hello
 *
 * With the Debian or RPM package, neither -I nor FI_PROVIDER_PATH is needed.
 */
#include <inttypes.h>
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_ext_uet.h>
#include <rdma/fi_tagged.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) check((call), #call)

enum { kTag = 7, kTimeoutMs = 10000 };

static void check(ssize_t result, const char* call) {
  if (result >= 0) return;
  fprintf(stderr, "hello: %s: %s\n", call, fi_strerror((int)-result));
  exit(EXIT_FAILURE);
}

static struct fi_info* find_uet(void) {
  struct fi_info* hints = fi_allocinfo();
  CHECK(hints ? 0 : -FI_ENOMEM);
  hints->caps = FI_TAGGED;
  hints->ep_attr->type = FI_EP_RDM;
  hints->fabric_attr->prov_name = strdup("uet");
  struct fi_info* info = NULL;
  /* With a null node, uet would choose the host's best interface. */
  CHECK(fi_getinfo(FI_VERSION(1, 17), "127.0.0.1", NULL, FI_SOURCE, hints, &info));
  fi_freeinfo(hints);
  return info;
}

static struct fid_ep* open_endpoint(struct fid_domain* domain, struct fi_info* info, struct fid_av* av,
                                    struct fid_cq* cq) {
  struct fid_ep* ep = NULL;
  CHECK(fi_endpoint(domain, info, &ep, NULL));
  CHECK(fi_ep_bind(ep, &av->fid, 0));
  CHECK(fi_ep_bind(ep, &cq->fid, FI_TRANSMIT | FI_RECV));
  CHECK(fi_enable(ep));
  return ep;
}

static fi_addr_t address_of(struct fid_ep* ep, struct fid_av* av) {
  char name[FI_NAME_MAX];
  size_t size = sizeof name;
  CHECK(fi_getname(&ep->fid, name, &size));
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  CHECK(fi_av_insert(av, name, 1, &address, 0, NULL) == 1 ? 0 : -FI_EADDRNOTAVAIL);
  return address;
}

static void await_completion(struct fid_cq* cq) {
  struct fi_cq_entry entry;
  const ssize_t count = fi_cq_sread(cq, &entry, 1, NULL, kTimeoutMs);
  if (count == -FI_EAVAIL) {
    struct fi_cq_err_entry error = {0};
    CHECK(fi_cq_readerr(cq, &error, 0));
    check(-error.err, fi_cq_strerror(cq, error.prov_errno, error.err_data, NULL, 0));
  }
  check(count, "fi_cq_sread");
}

static void print_counters(struct fid_ep* ep) {
  struct fi_uet_counter first;
  size_t bytes = sizeof first;
  /* An array that is too short gets the size that is needed. */
  const int result = fi_getopt(&ep->fid, FI_OPT_ENDPOINT, FI_UET_OPT_COUNTERS, &first, &bytes);
  if (result != -FI_ETOOSMALL) check(result, "fi_getopt");
  struct fi_uet_counter* counters = malloc(bytes);
  CHECK(counters ? 0 : -FI_ENOMEM);
  CHECK(fi_getopt(&ep->fid, FI_OPT_ENDPOINT, FI_UET_OPT_COUNTERS, counters, &bytes));
  for (size_t i = 0; i < bytes / sizeof *counters; ++i) {
    if (counters[i].value > 0) printf("%s %" PRIu64 "\n", counters[i].name, counters[i].value);
  }
  free(counters);
}

int main(void) {
  struct fi_info* info = find_uet();
  struct fid_fabric* fabric = NULL;
  struct fid_domain* domain = NULL;
  struct fid_av* av = NULL;
  struct fid_cq* cq = NULL;
  struct fi_av_attr av_attr = {.type = FI_AV_TABLE};
  struct fi_cq_attr cq_attr = {.format = FI_CQ_FORMAT_CONTEXT, .wait_obj = FI_WAIT_UNSPEC};
  CHECK(fi_fabric(info->fabric_attr, &fabric, NULL));
  CHECK(fi_domain(fabric, info, &domain, NULL));
  CHECK(fi_av_open(domain, &av_attr, &av, NULL));
  CHECK(fi_cq_open(domain, &cq_attr, &cq, NULL));
  struct fid_ep* sender = open_endpoint(domain, info, av, cq);
  struct fid_ep* receiver = open_endpoint(domain, info, av, cq);

  /* Buffers need no registration, and peers no connection. */
  const char message[] = "hello over uet";
  char received[sizeof message] = "";
  CHECK(fi_trecv(receiver, received, sizeof received, NULL, FI_ADDR_UNSPEC, kTag, 0, NULL));
  CHECK(fi_tsend(sender, message, sizeof message, NULL, address_of(receiver, av), kTag, NULL));
  await_completion(cq);
  await_completion(cq);
  printf("received: %s\n", received);
  print_counters(sender);

  CHECK(fi_close(&sender->fid));
  CHECK(fi_close(&receiver->fid));
  CHECK(fi_close(&cq->fid));
  CHECK(fi_close(&av->fid));
  CHECK(fi_close(&domain->fid));
  CHECK(fi_close(&fabric->fid));
  fi_freeinfo(info);
  return EXIT_SUCCESS;
}
