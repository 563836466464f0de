#include "bench/endpoint.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_ext_uet.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

namespace uet::bench {
namespace {

constexpr std::uint64_t kEmptyPollsPerStall = 1U << 14U;
constexpr std::size_t kCompletionBatch = 64;
constexpr std::uint64_t kLocalAccess = FI_SEND | FI_RECV | FI_READ | FI_WRITE;

Operation& end_operation(void* context) {
  auto& operation = *static_cast<Operation*>(context);
  if (!operation.pending) throw std::runtime_error{"an operation completed twice"};
  operation.pending = false;
  return operation;
}

}  // namespace

Owned<fi_info> Endpoint::find_provider(const Settings& settings) {
  const Owned<fi_info> hints{fi_allocinfo()};
  hints->caps = FI_TAGGED | settings.extra_caps;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->msg_order = FI_ORDER_SAS;
  hints->rx_attr->msg_order = FI_ORDER_SAS;
  hints->domain_attr->threading = settings.threading;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_VIRT_ADDR;
  hints->fabric_attr->prov_name = strdup(settings.provider.c_str());

  fi_info* first = nullptr;
  const std::uint64_t flags = settings.host_is_local ? FI_SOURCE : 0;
  const char* port = settings.port.empty() ? nullptr : settings.port.c_str();
  const int result = fi_getinfo(FI_VERSION(1, 17), settings.host.c_str(), port, flags, hints.get(), &first);
  const std::string refusal = "cannot use provider '" + settings.provider + "' with " + settings.host;
  if (result == -FI_ENODATA) throw NoProvider{refusal + " (is FI_PROVIDER_PATH set?): " + fi_strerror(FI_ENODATA)};
  check_fi(result, refusal);
  const Owned<fi_info> offers{first};

  // A name also selects the layers over that provider, which may be listed ahead of it.
  const fi_info* exact = first;
  while (exact != nullptr && settings.provider != exact->fabric_attr->prov_name) exact = exact->next;
  return Owned<fi_info>{fi_dupinfo(exact != nullptr ? exact : first)};
}

Endpoint::Domain::Domain(fi_info& info) {
  open_into(fabric, "fi_fabric", [&](auto out) { return fi_fabric(info.fabric_attr, out, nullptr); });
  open_into(domain, "fi_domain", [&](auto out) { return fi_domain(fabric.get(), &info, out, nullptr); });
}

Endpoint::Endpoint(Settings settings)
    : on_failure_{std::move(settings.on_failure)},
      on_stall_{std::move(settings.on_stall)},
      own_memory_(settings.memory_size),
      memory_{settings.borrowed_memory.empty() ? own_memory_ : settings.borrowed_memory},
      info_{find_provider(settings)},
      shared_{settings.sibling != nullptr ? settings.sibling->shared_ : std::make_shared<Domain>(*info_)} {
  fi_av_attr av_attr{.type = info_->domain_attr->av_type};
  fi_cq_attr cq_attr{.size = info_->tx_attr->size + info_->rx_attr->size,
                     .format = FI_CQ_FORMAT_TAGGED,
                     .wait_obj = settings.can_sleep ? FI_WAIT_UNSPEC : FI_WAIT_NONE};
  open_into(addresses_, "fi_av_open", [&](auto out) { return fi_av_open(domain(), &av_attr, out, nullptr); });
  open_into(completions_, "fi_cq_open", [&](auto out) { return fi_cq_open(domain(), &cq_attr, out, nullptr); });
  open_into(endpoint_, "fi_endpoint", [&](auto out) { return fi_endpoint(domain(), info_.get(), out, nullptr); });
  check_fi(fi_ep_bind(endpoint_.get(), &addresses_->fid, 0), "bind the AV");
  check_fi(fi_ep_bind(endpoint_.get(), &completions_->fid, FI_TRANSMIT | FI_RECV), "bind the CQ");
  settings.before_enable();
  check_fi(fi_enable(endpoint_.get()), "fi_enable");
  if (info_->domain_attr->mr_mode & FI_MR_LOCAL) {
    register_memory(region_, memory_, kLocalAccess);
    descriptor_ = fi_mr_desc(region_.get());
  }
}

void Endpoint::register_memory(Owned<fid_mr>& region, MutableBytes bytes, std::uint64_t access) {
  open_into(region, "fi_mr_reg", [&](auto out) {
    return fi_mr_reg(domain(), bytes.data(), bytes.size(), access, 0, ++shared_->last_key, 0, out, nullptr);
  });
}

std::string Endpoint::address() const {
  std::array<char, 256> name{};
  std::size_t size = name.size();
  check_fi(fi_getname(&endpoint_->fid, name.data(), &size), "fi_getname");
  return {name.data(), size};
}

fi_addr_t Endpoint::add_peer(const std::string& address) {
  const auto [peer, is_new] = peers_.try_emplace(address);
  if (is_new) {
    const int inserted = fi_av_insert(addresses_.get(), address.data(), 1, &peer->second, 0, nullptr);
    check_fi(inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "fi_av_insert");
  }
  return peer->second;
}

std::string Endpoint::description() const {
  return std::string{info_->fabric_attr->prov_name} + " on " + info_->domain_attr->name + ", libfabric " +
         std::to_string(FI_MAJOR(fi_version())) + "." + std::to_string(FI_MINOR(fi_version()));
}

std::size_t Endpoint::queue_depth() const noexcept { return std::min(info_->tx_attr->size, info_->rx_attr->size); }

Counters Endpoint::counters() const {
  if (std::string_view{info_->fabric_attr->prov_name} != "uet") return {};
  std::array<fi_uet_counter, 256> entries{};
  std::size_t bytes = sizeof(entries);
  check_fi(fi_getopt(&endpoint_->fid, FI_OPT_ENDPOINT, FI_UET_OPT_COUNTERS, entries.data(), &bytes),
           "read the counters");
  Counters counters;
  for (const auto& entry : std::span{entries}.first(bytes / sizeof(fi_uet_counter))) counters[entry.name] = entry.value;
  return counters;
}

void Endpoint::send(Operation& operation, Bytes message, std::uint64_t tag) {
  while (!try_send(operation, message, tag, peer_)) progress();
}

bool Endpoint::try_send(Operation& operation, Bytes message, std::uint64_t tag, fi_addr_t peer) {
  if (operation.pending) return false;
  const bool inject = message.size() <= info_->tx_attr->inject_size;
  const ssize_t result =
      inject ? fi_tinject(endpoint_.get(), message.data(), message.size(), peer, tag)
             : fi_tsend(endpoint_.get(), message.data(), message.size(), descriptor_, peer, tag, &operation);
  if (result == -FI_EAGAIN) return false;
  if (result != 0) check_fi(result, inject ? "fi_tinject" : "fi_tsend");
  operation.pending = !inject;
  return true;
}

void Endpoint::receive(Operation& operation, MutableBytes buffer, std::uint64_t tag, std::uint64_t ignored_tag_bits) {
  post(operation, "fi_trecv", [&](fid_ep* endpoint) {
    return fi_trecv(endpoint, buffer.data(), buffer.size(), descriptor_, FI_ADDR_UNSPEC, tag, ignored_tag_bits,
                    &operation);
  });
}

void Endpoint::read(Operation& operation, MutableBytes buffer, const Window& window) {
  post(operation, "fi_read", [&](fid_ep* endpoint) {
    return fi_read(endpoint, buffer.data(), buffer.size(), descriptor_, peer_, window.address, window.key, &operation);
  });
}

void Endpoint::write(Operation& operation, Bytes bytes, const Window& window) {
  const iovec local{const_cast<std::byte*>(bytes.data()), bytes.size()};
  const fi_rma_iov remote{window.address, bytes.size(), window.key};
  const fi_msg_rma request{.msg_iov = &local,
                           .desc = &descriptor_,
                           .iov_count = 1,
                           .addr = peer_,
                           .rma_iov = &remote,
                           .rma_iov_count = 1,
                           .context = &operation};
  post(operation, "fi_writemsg",
       [&](fid_ep* endpoint) { return fi_writemsg(endpoint, &request, FI_COMPLETION | FI_DELIVERY_COMPLETE); });
}

Window Endpoint::expose(MutableBytes bytes) {
  register_memory(exposed_region_, bytes, FI_REMOTE_READ | FI_REMOTE_WRITE);
  const bool by_address = (info_->domain_attr->mr_mode & FI_MR_VIRT_ADDR) != 0;
  return {by_address ? reinterpret_cast<std::uintptr_t>(bytes.data()) : 0, fi_mr_key(exposed_region_.get())};
}

std::size_t Endpoint::progress(std::chrono::milliseconds patience) {
  std::array<fi_cq_tagged_entry, kCompletionBatch> entries;
  const ssize_t count = patience.count() > 0 ? fi_cq_sread(completions_.get(), entries.data(), entries.size(), nullptr,
                                                           static_cast<int>(patience.count()))
                                             : fi_cq_read(completions_.get(), entries.data(), entries.size());
  if (count == -FI_EAGAIN) {
    if (++empty_polls_ % kEmptyPollsPerStall == 0) on_stall_();
    return 0;
  }
  if (count == -FI_EAVAIL) {
    take_failure();
    return 1;
  }
  check_fi(count, "fi_cq_read");
  empty_polls_ = 0;
  for (const auto& entry : std::span{entries}.first(count)) {
    Operation& operation = end_operation(entry.op_context);
    operation.length = entry.len;
    operation.tag = entry.tag;
    operation.data = entry.data;
  }
  return count;
}

void Endpoint::take_failure() {
  fi_cq_err_entry entry{};
  check_fi(fi_cq_readerr(completions_.get(), &entry, 0), "fi_cq_readerr");
  const char* text = fi_cq_strerror(completions_.get(), entry.prov_errno, entry.err_data, nullptr, 0);
  Failure failure{entry.err, text != nullptr ? text : ""};
  if (on_failure_ && entry.op_context != nullptr)
    return on_failure_(end_operation(entry.op_context), std::move(failure));
  throw std::runtime_error{std::string{entry.flags & FI_RECV ? "a receive" : "a send, read or write"} +
                           " failed: " + fi_strerror(entry.err) + " (" + failure.cause + ")"};
}

}  // namespace uet::bench
