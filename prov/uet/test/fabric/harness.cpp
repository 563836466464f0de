#include "test/fabric/harness.hpp"

#include <poll.h>

#include <chrono>
#include <future>
#include <thread>

#include "test/fabric/cables.hpp"

namespace uet::test {
namespace {

void post_access(Window& window, decltype(fi_writemsg) call, const Buffer& buffer, const fi_rma_iov& remote,
                 std::uint64_t flags) {
  const iovec local{const_cast<std::uint8_t*>(buffer.data()), buffer.size()};
  const fi_msg_rma message{&local, nullptr, 1, window.to, &remote, 1, const_cast<Buffer*>(&buffer)};
  window.sender.post([&] { return call(window.sender.ep(), &message, flags); });
}

}  // namespace

void check(ssize_t result, const char* file, int line) {
  if (result >= 0) return;
  const int fi_errno = static_cast<int>(-result);
  throw CallFailed{std::string{file} + ":" + std::to_string(line) + ": " + fi_strerror(fi_errno), fi_errno};
}

void wait_until(const std::function<bool()>& done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds{kHangMilliseconds};
  while (!done()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error{"the wait never ended"};
    std::this_thread::yield();
  }
}

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
  const auto spared = [&](std::size_t index) {
    is_exposed = false;
    work(index);
  };
  std::vector<std::future<void>> threads;
  threads.reserve(count);
  for (std::size_t i = 0; i < count; ++i) threads.push_back(std::async(std::launch::async, spared, i));
  for (auto& thread : threads) thread.get();
}

bool is_readable(int fd, int timeout) {
  pollfd request{.fd = fd, .events = POLLIN};
  return check_errno(poll(&request, 1, timeout), "poll") == 1;
}

Owned<fi_info> empty_hints() { return Owned<fi_info>{fi_allocinfo()}; }

Owned<fi_info> get_info(const Query& query) {
  fi_info* list = nullptr;
  const int result = fi_getinfo(query.version, query.node, query.service, query.flags, query.hints, &list);
  if (result != -FI_ENODATA) check(result);
  return Owned<fi_info>{list};
}

std::vector<std::string> names(const Owned<fi_info>& list) {
  std::vector<std::string> result;
  for (const fi_info* info = list.get(); info; info = info->next) {
    if (info->ep_attr->type != FI_EP_RDM) continue;
    result.push_back(std::string{info->domain_attr->name} + " " + info->fabric_attr->name);
  }
  return result;
}

std::string text_of(const void* socket_address) {
  return socket_address ? net::to_string(net::from_sockaddr(socket_address).value()) : "none";
}

Site::Site(const Options& options) {
  const auto hints = empty_hints();
  hints->caps = options.caps;
  hints->tx_attr->msg_order = options.order;
  hints->tx_attr->op_flags = options.transmit_flags;
  hints->ep_attr->type = options.type;
  hints->ep_attr->tx_ctx_cnt = hints->ep_attr->rx_ctx_cnt = options.contexts;
  hints->domain_attr->mr_mode = options.mr_mode;
  std::string host = options.host != nullptr ? options.host : "";
  if (Cables& cables = Cables::instance(); cables.in_use() && (host == "127.0.0.1" || host == "::1")) {
    const Cable cable = cables.add(host != "::1");
    host = net::to_string(cable.ip);
    on_xdp = cables.gets_xdp(cable);
    choose_datapath();
  }
  info = get_info({hints.get(), host.empty() ? nullptr : host.c_str(), options.service, FI_SOURCE, options.version});
  if (!info) throw std::runtime_error{"the provider offers nothing"};
  fabric = make<fid_fabric>([&](auto** out) { return fi_fabric(info->fabric_attr, out, nullptr); });
  domain = make<fid_domain>([&](auto** out) { return fi_domain(fabric.get(), info.get(), out, nullptr); });
}

void Site::choose_datapath() const {
  if (!Cables::instance().in_use()) return;
  // Setting it needlessly would race with the threads of some tests.
  const char* current = std::getenv("FI_UET_DATAPATH");
  const std::string wanted = on_xdp ? "xdp" : "udp";
  if (current == nullptr || current != wanted) set("FI_UET_DATAPATH", wanted);
}

Owned<fid_av> Site::open_av(fi_av_attr attr) const {
  return make<fid_av>([&](auto** out) { return fi_av_open(domain.get(), &attr, out, nullptr); });
}

Owned<fid_cq> Site::open_cq(fi_cq_attr attr) const {
  return make<fid_cq>([&](auto** out) { return fi_cq_open(domain.get(), &attr, out, nullptr); });
}

Owned<fid_eq> Site::open_eq(fi_eq_attr attr) const {
  return make<fid_eq>([&](auto** out) { return fi_eq_open(fabric.get(), &attr, out, nullptr); });
}

Owned<fid_ep> Site::open_endpoint() const {
  choose_datapath();
  return make<fid_ep>([&](auto** out) { return fi_endpoint(domain.get(), info.get(), out, nullptr); });
}

Owned<fid_ep> Site::open_endpoint(const Owned<fid_av>& av, const Owned<fid_cq>& cq,
                                  const std::vector<fid_t>& others) const {
  Owned<fid_ep> endpoint = open_endpoint();
  check(fi_ep_bind(endpoint.get(), &av->fid, 0));
  check(fi_ep_bind(endpoint.get(), &cq->fid, FI_TRANSMIT | FI_RECV));
  for (fid_t other : others) check(fi_ep_bind(endpoint.get(), other, 0));
  check(fi_enable(endpoint.get()));
  return endpoint;
}

Owned<fid_cntr> Site::open_cntr(fi_cntr_attr attr) const {
  return make<fid_cntr>([&](auto** out) { return fi_cntr_open(domain.get(), &attr, out, nullptr); });
}

Owned<fid_mr> Site::open_region(Buffer& memory, std::uint64_t key, std::uint64_t access, std::uint64_t flags) const {
  return make<fid_mr>([&](auto** out) {
    return fi_mr_reg(domain.get(), memory.data(), memory.size(), access, 0, key, flags, out, nullptr);
  });
}

net::Address name_of(const Owned<fid_ep>& endpoint) {
  sockaddr_storage name{};
  std::size_t size = sizeof name;
  check(fi_getname(&endpoint->fid, &name, &size));
  return net::from_sockaddr(&name).value();
}

fi_addr_t insert(const Owned<fid_av>& av, const net::Address& address) {
  fi_addr_t handle = FI_ADDR_NOTAVAIL;
  EXPECT_EQ(fi_av_insert(av.get(), net::SocketAddress{address}.get(), 1, &handle, 0, nullptr), 1);
  return handle;
}

Buffer pattern(std::size_t size, std::uint64_t seed) {
  Buffer buffer(size);
  for (std::size_t i = 0; i < size; ++i) buffer[i] = static_cast<std::uint8_t>(hash_words(seed + 1, i));
  return buffer;
}

std::optional<Entry> read_entry(fid_cq* cq) {
  Entry entry{};
  fi_cq_err_entry& fields = entry;
  const ssize_t result = exposed([&] { return fi_cq_readfrom(cq, &fields, 1, &entry.source); });
  if (result == -FI_EAGAIN) return std::nullopt;
  check(result == -FI_EAVAIL ? exposed([&] { return fi_cq_readerr(cq, &fields, 0); }) : result);
  if (entry.err != 0) entry.text = fi_cq_strerror(cq, entry.prov_errno, entry.err_data, nullptr, 0);
  return entry;
}

Entry next_entry(const Owned<fid_cq>& cq) {
  std::optional<Entry> entry;
  wait_until([&] { return (entry = read_entry(cq.get())).has_value(); });
  return *entry;
}

Node::Node(const Options& options) : Site{options}, av{open_av()}, cq{open_cq(options.cq)}, endpoint{open_endpoint()} {
  check(fi_ep_bind(ep(), &av->fid, 0));
  if (options.binds_cq) check(fi_ep_bind(ep(), &cq->fid, FI_TRANSMIT | FI_RECV | options.bind_flags));
  for (const std::uint64_t event : {FI_SEND, FI_RECV, FI_READ, FI_WRITE, FI_REMOTE_READ, FI_REMOTE_WRITE}) {
    if (!(options.counted & event)) continue;
    cntrs[event] = open_cntr({.wait_obj = FI_WAIT_FD});
    check(fi_ep_bind(ep(), &cntr(event)->fid, event));
  }
  check(fi_enable(ep()));
}

Node::~Node() try {
  if (!Cables::instance().in_use() || !endpoint) return;
  EXPECT_EQ(counter("xdp_queues"), on_xdp ? 1U : 0U);
  EXPECT_EQ(counter("rx_bad_checksums"), 0U);
  if (on_xdp) Cables::instance().count({counter("tx_packets"), counter("tx_xdp_packets")});
} catch (const std::exception& error) {
  ADD_FAILURE() << error.what();
  return;
}

std::uint64_t Node::counter(std::string_view name) const {
  std::array<fi_uet_counter, 128> counters{};
  std::size_t size = sizeof counters;
  check(fi_getopt(&endpoint->fid, FI_OPT_ENDPOINT, FI_UET_OPT_COUNTERS, counters.data(), &size));
  for (const fi_uet_counter& each : std::span{counters}.first(size / sizeof(fi_uet_counter))) {
    if (each.name == name) return each.value;
  }
  throw std::runtime_error{std::string{name} + " is not a counter"};
}

void Node::poll() {
  while (const auto entry = read_entry(cq.get())) entries.push_back(*entry);
}

Entry Node::next() {
  wait_until([this] { return !entries.empty() || !has_no_entry(); });
  Entry entry = entries.front();
  entries.pop_front();
  return entry;
}

Entry Node::next_success() {
  Entry entry = next();
  if (entry.err != 0) throw std::runtime_error{"an operation failed: " + entry.text};
  return entry;
}

bool Node::has_no_entry() {
  poll();
  return entries.empty();
}

void Node::wait_for_counter(std::string_view name, std::uint64_t value) {
  wait_until([&] {
    poll();
    return counter(name) == value;
  });
}

void Node::post(const std::function<ssize_t()>& call) {
  wait_until([&] {
    const ssize_t result = call();
    if (result == -FI_EAGAIN) {
      poll();
      return false;
    }
    check(result);
    return true;
  });
}

void Node::send(fi_addr_t to, const Buffer& buffer, std::uint64_t tag, std::uint64_t flags, std::uint64_t data) {
  const iovec whole{const_cast<std::uint8_t*>(buffer.data()), buffer.size()};
  const fi_msg_tagged message{&whole, nullptr, 1, to, tag, 0, const_cast<Buffer*>(&buffer), data};
  post([&] { return fi_tsendmsg(ep(), &message, flags); });
}

void Node::receive(Buffer& buffer, std::uint64_t tag, std::uint64_t ignore, fi_addr_t from, std::uint64_t flags) {
  const iovec whole{buffer.data(), buffer.size()};
  const fi_msg_tagged message{&whole, nullptr, 1, from, tag, ignore, &buffer};
  post([&] { return fi_trecvmsg(ep(), &message, flags); });
}

Buffer Node::take(std::size_t size, std::uint64_t tag, std::uint64_t ignore) {
  Buffer buffer(size);
  receive(buffer, tag, ignore, FI_ADDR_UNSPEC, FI_COMPLETION);
  const Entry entry = next_success();
  EXPECT_EQ(entry.op_context, &buffer);
  buffer.resize(entry.len);
  return buffer;
}

void Pair::transfer(std::size_t size) {
  const Buffer sent = pattern(size, size);
  Buffer received(size);
  receiver.receive(received, size, 0, FI_ADDR_UNSPEC, FI_COMPLETION);
  sender.send(to, sent, size, FI_COMPLETION | FI_DELIVERY_COMPLETE);
  EXPECT_EQ(receiver.next_success().len, size);
  EXPECT_EQ(sender.next_success().op_context, &sent);
  EXPECT_EQ(received, sent);
}

void Window::write(const Buffer& from, std::uint64_t offset, std::uint64_t flags, std::uint64_t key) {
  post_access(*this, fi_writemsg, from, {offset, from.size(), key}, flags);
}

void Window::read(Buffer& into, std::uint64_t offset, std::uint64_t flags, std::uint64_t key) {
  post_access(*this, fi_readmsg, into, {offset, into.size(), key}, flags);
}

}  // namespace uet::test
