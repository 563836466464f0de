#include "test/system/nccl/plugin.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>

#include <bit>
#include <chrono>
#include <thread>

namespace uet::nccl {
namespace {

constexpr std::size_t kKeyBytes = 2;
constexpr int kTagBits = 33;
constexpr std::size_t kCompletionQueueSize = 12288;
constexpr std::size_t kCompletionBatch = 4;
/// FI_OPT_SHARED_MEMORY_PERMITTED, which libfabric 1.17 does not define.
constexpr int kSharedMemoryPermitted = 11;
/// Only ends a test that would otherwise hang.
constexpr std::chrono::seconds kPatience{120};

void require(bool condition, const char* claim) {
  if (!condition) throw std::runtime_error{std::string{"the plugin needs "} + claim};
}

Owned<fi_info> find_provider(std::uint32_t version, bool device_memory) {
  const Owned<fi_info> hints{fi_allocinfo()};
  hints->ep_attr->type = FI_EP_RDM;
  hints->caps = FI_MSG | FI_TAGGED | FI_LOCAL_COMM | FI_REMOTE_COMM | (device_memory ? FI_HMEM | FI_RMA | FI_READ : 0);
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
  hints->domain_attr->threading = FI_THREAD_SAFE;
  hints->domain_attr->mr_key_size = kKeyBytes;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT |
                                (device_memory ? FI_MR_HMEM : 0);
  fi_info* offers = nullptr;
  fi_getinfo(version, nullptr, nullptr, 0, hints.get(), &offers);
  return Owned<fi_info>{offers};
}

Owned<fi_info> choose_provider() {
  for (const std::uint32_t version : {FI_VERSION(1, 20), FI_VERSION(1, 18), FI_VERSION(1, 6)}) {
    require(!find_provider(version, true), "a refusal of FI_HMEM, or it passes GPU addresses");
  }
  Owned<fi_info> info = find_provider(FI_VERSION(1, 6), false);
  require(info != nullptr, "a provider that meets its hints");
  require(std::bit_width(info->ep_attr->mem_tag_format) >= kTagBits, "33 tag bits");
  require(info->domain_attr->mr_key_size >= kKeyBytes, "keys of 2 bytes");
  return info;
}

Owned<fid_cq> open_completion_queue(const Device& device) {
  fi_cq_attr attributes{.size = kCompletionQueueSize, .format = FI_CQ_FORMAT_TAGGED};
  Owned<fid_cq> queue;
  open_into(queue, "fi_cq_open", [&](auto out) { return fi_cq_open(&device.domain(), &attributes, out, nullptr); });
  return queue;
}

}  // namespace

Device::Device() : info_{choose_provider()} {
  open_into(fabric_, "fi_fabric", [&](auto out) { return fi_fabric(info_->fabric_attr, out, nullptr); });
  open_into(domain_, "fi_domain", [&](auto out) { return fi_domain(fabric_.get(), info_.get(), out, nullptr); });
  const Communicator trial{*this};
}

Owned<fid_mr> Device::register_memory(MutableBytes memory) {
  const iovec range{memory.data(), memory.size()};
  const fi_mr_attr attributes{
      .mr_iov = &range, .iov_count = 1, .access = FI_SEND | FI_RECV, .requested_key = next_key_++};
  Owned<fid_mr> region;
  open_into(region, "fi_mr_regattr", [&](auto out) { return fi_mr_regattr(domain_.get(), &attributes, 0, out); });
  return region;
}

Port::Port(const Device& device, fid_cq& completions) {
  fi_av_attr unspecified{};
  open_into(addresses_, "fi_av_open",
            [&](auto out) { return fi_av_open(&device.domain(), &unspecified, out, nullptr); });
  open_into(endpoint_, "fi_endpoint",
            [&](auto out) { return fi_endpoint(&device.domain(), &device.info(), out, nullptr); });
  check_fi(fi_ep_bind(endpoint(), &completions.fid, FI_TRANSMIT | FI_RECV), "bind the CQ");
  check_fi(fi_ep_bind(endpoint(), &addresses_->fid, 0), "bind the AV");
  const bool permitted = false;
  const int answer = fi_setopt(&endpoint_->fid, FI_OPT_ENDPOINT, kSharedMemoryPermitted, &permitted, sizeof permitted);
  if (answer != -FI_ENOPROTOOPT && answer != -FI_EOPNOTSUPP) check_fi(answer, "forbid shared memory");
  check_fi(fi_enable(endpoint()), "fi_enable");
}

Address Port::address() const {
  Address address{};
  std::size_t size = address.size();
  check_fi(fi_getname(&endpoint_->fid, address.data(), &size), "fi_getname");
  return address;
}

fi_addr_t Port::insert(const Address& address) {
  fi_addr_t handle = FI_ADDR_NOTAVAIL;
  require(fi_av_insert(addresses_.get(), address.data(), 1, &handle, 0, nullptr) == 1, "addresses to be accepted");
  return handle;
}

void Communicator::post(Request& request, const char* what, auto post_function) {
  request.pending = true;
  ssize_t result = 0;
  while ((result = post_function()) == -FI_EAGAIN) progress();
  check_fi(result, what);
}

Communicator::Communicator(Device& device)
    : setup_region_{device.register_memory(std::as_writable_bytes(std::span{greetings_}))},
      completions_{open_completion_queue(device)},
      data_port_{device, *completions_},
      setup_port_{device, *completions_} {
  for (std::size_t i = 0; i < kSetupReceives; ++i) {
    post(setup_requests_[i], "fi_recv", [&] {
      return fi_recv(setup_port_.endpoint(), &greetings_[i], sizeof(Greeting), fi_mr_desc(setup_region_.get()),
                     FI_ADDR_UNSPEC, &setup_requests_[i]);
    });
  }
}

Address Communicator::listen() {
  data_port_.insert(data_port_.address());
  return setup_port_.address();
}

void Communicator::accept() {
  const Greeting& caller = await_greeting();
  data_port_.insert(caller.data_address);
  tag_ = 1;
  greet(caller.setup_address);
}

void Communicator::connect(const Address& listener) {
  greet(listener);
  const Greeting& reply = await_greeting();
  peer_ = data_port_.insert(reply.data_address);
  tag_ = reply.tag;
}

void Communicator::greet(const Address& peer) {
  const fi_addr_t handle = setup_port_.insert(peer);
  Request& request = setup_requests_.back();
  greetings_.back() = {setup_port_.address(), data_port_.address(), tag_};
  post(request, "fi_send", [&] {
    return fi_send(setup_port_.endpoint(), &greetings_.back(), sizeof(Greeting), fi_mr_desc(setup_region_.get()),
                   handle, &request);
  });
  wait(request);
}

const Communicator::Greeting& Communicator::await_greeting() {
  wait(setup_requests_.front());
  require(setup_requests_.front().length == sizeof(Greeting), "whole set-up messages");
  return greetings_.front();
}

void Communicator::send(Request& request, Bytes message, fid_mr& region) {
  post(request, "fi_tsend", [&] {
    return fi_tsend(data_port_.endpoint(), message.data(), message.size(), fi_mr_desc(&region), peer_, tag_, &request);
  });
}

void Communicator::receive(Request& request, MutableBytes buffer, fid_mr& region) {
  post(request, "fi_trecv", [&] {
    return fi_trecv(data_port_.endpoint(), buffer.data(), buffer.size(), fi_mr_desc(&region), FI_ADDR_UNSPEC, tag_, 0,
                    &request);
  });
}

void Communicator::wait(const Request& request) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (request.pending) {
    require(std::chrono::steady_clock::now() < deadline, "every operation to complete");
    progress();
  }
}

void Communicator::progress() {
  std::array<fi_cq_tagged_entry, kCompletionBatch> entries;
  const ssize_t count = fi_cq_read(completions_.get(), entries.data(), entries.size());
  if (count == -FI_EAGAIN) return std::this_thread::yield();
  if (count == -FI_EAVAIL) {
    fi_cq_err_entry error{};
    fi_cq_readerr(completions_.get(), &error, 0);
    check_fi(-error.err, "an operation failed");
  }
  check_fi(count, "fi_cq_read");
  for (const fi_cq_tagged_entry& entry : std::span{entries}.first(count)) {
    auto* request = static_cast<Request*>(entry.op_context);
    require(request != nullptr && request->pending, "one completion for each request");
    request->pending = false;
    if (entry.flags & FI_RECV) request->length = entry.len;
  }
}

}  // namespace uet::nccl
