#include "net/xdp/steering.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/if_link.h>

#include <cstring>

#include "net/xdp/errors.hpp"
#include "net/xdp/steering_abi.h"

namespace uet::net::xdp {

/// steering.bpf.c, compiled. The build generates the definition.
Bytes steering_object() noexcept;

namespace {

/// libbpf would print to standard error, which belongs to the application.
class QuietLibbpf {
 public:
  QuietLibbpf() = default;
  ~QuietLibbpf() { libbpf_set_print(previous_); }
  QuietLibbpf(const QuietLibbpf&) = delete;
  QuietLibbpf& operator=(const QuietLibbpf&) = delete;

 private:
  libbpf_print_fn_t previous_ = libbpf_set_print(nullptr);
};

SteeringKey key_of(const Address& address) noexcept {
  SteeringKey key{.port = address.port};
  std::memcpy(key.ip, address.ip.bytes.data(), sizeof key.ip);
  return key;
}

bpf_program* program_in(const bpf_object* object) noexcept { return bpf_object__next_program(object, nullptr); }

}  // namespace

Steering::Steering(unsigned queue_count) : queue_count_{queue_count}, object_{nullptr, bpf_object__close} {
  const QuietLibbpf quiet;
  const auto error_of_loading = [this](bool with_frags) {
    const int error = -load(with_frags);
    check_not_exhausted(error, "loading a BPF program");
    return error;
  };
  has_frags_ = error_of_loading(true) == 0;
  const int error = has_frags_ ? 0 : error_of_loading(false);
  if (error == EPERM || error == EACCES) {
    throw Unsupported{"CAP_BPF, CAP_PERFMON and CAP_NET_ADMIN, outside any user namespace, to load its BPF program"};
  }
  if (error != 0) {
    throw Unsupported{"Linux 5.9 or later with CONFIG_BPF_SYSCALL, but loading its BPF program gave: " +
                      std::generic_category().message(error)};
  }
  passed_.emplace(kSlots * sizeof(std::uint64_t), map("passed"));
}

int Steering::load(bool with_frags) {
  const bpf_object_open_opts options{.sz = sizeof options, .object_name = "uet"};
  object_.reset(bpf_object__open_mem(steering_object().data(), steering_object().size(), &options));
  if (!object_) return -errno;
  const auto find = [&](const char* name) { return bpf_object__find_map_by_name(object_.get(), name); };
  bpf_map__set_max_entries(find("endpoints"), kSlots);
  bpf_map__set_max_entries(find("passed"), kSlots);
  bpf_map__set_max_entries(find("sockets"), kSlots * queue_count_);
  const SteeringConfig config{.queue_count = queue_count_, .has_frags = with_frags};
  if (const int error = bpf_map__set_initial_value(find(".rodata"), &config, sizeof config)) return error;
  if (with_frags) bpf_program__set_flags(program_in(object_.get()), BPF_F_XDP_HAS_FRAGS);
  return bpf_object__load(object_.get());
}

void Steering::attach(unsigned interface_index) {
  int link = 0;
  for (const unsigned mode : {XDP_FLAGS_DRV_MODE, XDP_FLAGS_SKB_MODE}) {
    bpf_link_create_opts options;
    std::memset(&options, 0, sizeof options);  // libbpf checks the padding too.
    options.sz = sizeof options;
    options.flags = mode;
    link = bpf_link_create(bpf_program__fd(program_in(object_.get())), static_cast<int>(interface_index), BPF_XDP,
                           &options);
    if (link == -EBUSY || link == -EEXIST) throw NoQueue{"another process has an XDP program on it"};
    check_not_exhausted(-link, "attaching a BPF program");
    if (link < 0) continue;
    link_.emplace(link);
    native_ = mode == XDP_FLAGS_DRV_MODE;
    return;
  }
  throw Unsupported{"Linux 5.9 or later and CAP_NET_ADMIN, but attaching its BPF program gave: " +
                    std::generic_category().message(-link)};
}

void Steering::add_socket(unsigned slot, unsigned queue, int socket) {
  const unsigned index = slot * queue_count_ + queue;
  check_errno(bpf_map_update_elem(map("sockets"), &index, &socket, BPF_ANY), "adding an AF_XDP socket");
}

void Steering::add_endpoint(const Address& address, unsigned slot, std::size_t largest_frame) {
  const SteeringKey key = key_of(address);
  const SteeringTarget target{slot, static_cast<std::uint32_t>(largest_frame), native_};
  check_errno(bpf_map_update_elem(map("endpoints"), &key, &target, BPF_ANY), "steering a port to AF_XDP");
}

void Steering::remove_endpoint(const Address& address) noexcept {
  const SteeringKey key = key_of(address);
  bpf_map_delete_elem(map("endpoints"), &key);
}

const std::atomic<std::uint64_t>& Steering::passed(unsigned slot) const noexcept {
  return reinterpret_cast<const std::atomic<std::uint64_t>*>(passed_->bytes().data())[slot];
}

Time Steering::arrival_of(const std::byte* frame) noexcept {
  Duration::rep nanoseconds = 0;
  std::memcpy(&nanoseconds, frame, sizeof nanoseconds);
  return Time{Duration{nanoseconds}};
}

int Steering::map(const char* name) const noexcept { return bpf_object__find_map_fd_by_name(object_.get(), name); }

}  // namespace uet::net::xdp
