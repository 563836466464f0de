// Owners for libfabric's objects, and endpoints ready to use. A call that goes wrong throws, which fails the test.
#pragma once

#include <gmock/gmock.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_ext_uet.h>
#include <rdma/fi_trigger.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "test/fabric/allocations.hpp"
#include "test/fabric/host.hpp"
#include "util/bytes.hpp"

namespace uet::test {

inline constexpr std::uint32_t kApiVersion = FI_VERSION(1, 17);
/// Only there to turn a hang into a failure.
inline constexpr int kHangMilliseconds = 60'000;

struct CallFailed : std::runtime_error {
  CallFailed(const std::string& text, int number) : runtime_error{text}, fi_errno{number} {}
  int fi_errno;
};

/// Throws CallFailed.
void check(ssize_t result, const char* file = __builtin_FILE(), int line = __builtin_LINE());
/// Calls `done` until it is true.
void wait_until(const std::function<bool()>& done);
/// Calls `work(index)` on each of `count` threads, and passes on what it throws.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work);
bool is_readable(int fd, int timeout = 0);

struct Release {
  void operator()(fi_info* info) const { fi_freeinfo(info); }
  void operator()(auto* object) const {
    EXPECT_EQ(exposed([&] { return fi_close(&object->fid); }), 0);
  }
};
template <class T>
using Owned = std::unique_ptr<T, Release>;

/// Owns what `open(T**)` makes.
template <class T>
Owned<T> make(auto open) {
  T* object = nullptr;
  check(exposed([&] { return open(&object); }));
  return Owned<T>{object};
}

Owned<fi_info> empty_hints();

struct Query {
  const fi_info* hints = nullptr;
  const char* node = nullptr;
  const char* service = nullptr;
  std::uint64_t flags = 0;
  std::uint32_t version = kApiVersion;
};
/// Null for -FI_ENODATA.
Owned<fi_info> get_info(const Query& query = {});
/// "DOMAIN FABRIC" for each FI_EP_RDM entry.
std::vector<std::string> names(const Owned<fi_info>& list);
std::string text_of(const void* socket_address);

inline constexpr fi_cq_attr kTaggedFormat{.format = FI_CQ_FORMAT_TAGGED};

struct Options {
  const char* host = "127.0.0.1";
  const char* service = nullptr;
  std::uint64_t caps = FI_MSG | FI_TAGGED | FI_DIRECTED_RECV;
  std::uint64_t order = FI_ORDER_SAS;
  std::uint64_t transmit_flags = 0;
  int mr_mode = 0;
  std::uint64_t bind_flags = 0;
  fi_cq_attr cq = kTaggedFormat;
  std::uint32_t version = kApiVersion;
  fi_ep_type type = FI_EP_RDM;
  std::size_t contexts = 0;  ///< Each way.
  /// A node binds a counter for each of these bits.
  std::uint64_t counted = 0;
  bool binds_cq = true;
};

using Buffer = std::vector<std::uint8_t>;
Buffer pattern(std::size_t size, std::uint64_t seed = 0);

/// A fabric and a domain.
struct Site {
  explicit Site(const Options& options = {});

  Owned<fid_av> open_av(fi_av_attr attr = {}) const;
  Owned<fid_cq> open_cq(fi_cq_attr attr = {}) const;
  Owned<fid_eq> open_eq(fi_eq_attr attr = {}) const;
  Owned<fid_ep> open_endpoint() const;
  /// Enabled, with `cq` for both sides and `others` bound too.
  Owned<fid_ep> open_endpoint(const Owned<fid_av>& av, const Owned<fid_cq>& cq,
                              const std::vector<fid_t>& others = {}) const;
  Owned<fid_cntr> open_cntr(fi_cntr_attr attr = {}) const;
  Owned<fid_mr> open_region(Buffer& memory, std::uint64_t key, std::uint64_t access = FI_REMOTE_READ | FI_REMOTE_WRITE,
                            std::uint64_t flags = 0) const;

  /// Has the next endpoint take this site's datapath.
  void choose_datapath() const;

  bool on_xdp = false;
  Owned<fi_info> info;
  Owned<fid_fabric> fabric;
  Owned<fid_domain> domain;
};

net::Address name_of(const Owned<fid_ep>& endpoint);
fi_addr_t insert(const Owned<fid_av>& av, const net::Address& address);

/// A completion, with `err` 0 for a success.
struct Entry : fi_cq_err_entry {
  fi_addr_t source;  ///< Where the structure of libfabric 1.20 and later goes on.
  std::string text;
};

/// The next entry of a queue in the tagged format, if there is one.
std::optional<Entry> read_entry(fid_cq* cq);
/// Waits for the next entry of a queue in the tagged format, success or error.
Entry next_entry(const Owned<fid_cq>& cq);

/// An enabled endpoint with a site, an address vector and a completion queue to itself.
struct Node : Site {
  explicit Node(const Options& options = {});
  /// On cables, checks which datapath it had.
  ~Node();

  fi_addr_t insert(const Node& peer) const { return test::insert(av, name_of(peer.endpoint)); }
  fid_ep* ep() const { return endpoint.get(); }
  fid_cntr* cntr(std::uint64_t event) const { return cntrs.at(event).get(); }
  std::uint64_t counter(std::string_view name) const;

  /// Makes progress, and moves any completions to `entries`.
  void poll();
  Entry next();
  /// The next entry, which must be a success.
  Entry next_success();
  bool has_no_entry();
  void wait_for_counter(std::string_view name, std::uint64_t value);

  /// Repeats `call` while it gives -FI_EAGAIN.
  void post(const std::function<ssize_t()>& call);
  /// Tagged, with the buffer's address as the context.
  void send(fi_addr_t to, const Buffer& buffer, std::uint64_t tag, std::uint64_t flags = 0, std::uint64_t data = 0);
  void receive(Buffer& buffer, std::uint64_t tag, std::uint64_t ignore = 0, fi_addr_t from = FI_ADDR_UNSPEC,
               std::uint64_t flags = 0);
  /// Posts a receive of `size` bytes and waits for it.
  Buffer take(std::size_t size, std::uint64_t tag, std::uint64_t ignore = 0);

  Owned<fid_av> av;
  Owned<fid_cq> cq;
  std::map<std::uint64_t, Owned<fid_cntr>> cntrs;  ///< By event.
  Owned<fid_ep> endpoint;
  std::deque<Entry> entries;
};

struct Pair {
  explicit Pair(const Options& options = {}) : Pair{options, options} {}
  Pair(const Options& sender_options, const Options& receiver_options)
      : receiver{receiver_options}, sender{sender_options} {}

  /// Moves one checked message into a receive posted beforehand.
  void transfer(std::size_t size);

  Node receiver;
  Node sender;
  fi_addr_t to = sender.insert(receiver);
};

inline constexpr std::uint64_t kAllTransfers = FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC;
inline constexpr std::uint64_t kWindowKey = (1ULL << 63U) + 7;

/// A pair whose receiver lets its peers at `memory`.
struct Window : Pair {
  explicit Window(std::size_t size, const Options& options = {.caps = kAllTransfers}, std::uint64_t region_flags = 0)
      : Pair{options},
        memory(size),
        region{receiver.open_region(memory, kWindowKey, FI_REMOTE_READ | FI_REMOTE_WRITE, region_flags)} {}

  /// With the buffer's address as the context.
  void write(const Buffer& from, std::uint64_t offset = 0, std::uint64_t flags = 0, std::uint64_t key = kWindowKey);
  void read(Buffer& into, std::uint64_t offset = 0, std::uint64_t flags = 0, std::uint64_t key = kWindowKey);

  Buffer memory;
  Owned<fid_mr> region;
};

/// Runs a suite over IPv4 and over IPv6.
class EitherFamily : public testing::TestWithParam<const char*> {
 protected:
  static Options options() { return {.host = GetParam()}; }
};

class EitherFamilyPair : public EitherFamily, protected Pair {
 protected:
  EitherFamilyPair() : Pair{options()} {}
};

#define UET_FOR_EACH_FAMILY(suite)                                       \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("127.0.0.1", "::1"), \
                           [](const auto& test) { return test.index == 0 ? "IPv4" : "IPv6"; })

}  // namespace uet::test
