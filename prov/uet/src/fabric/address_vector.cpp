#include "fabric/address_vector.hpp"

#include <limits>

#include "fabric/copy_out.hpp"
#include "fabric/names.hpp"
#include "net/socket_address.hpp"

namespace uet::fabric {
namespace {

constinit fi_ops_av vector_ops = [] {
  auto ops = stub_table<fi_ops_av>();
  ops.insert = thunk<&AddressVector::insert>;
  ops.insertsvc = thunk<&AddressVector::insert_service>;
  ops.insertsym = thunk<&AddressVector::insert_symmetric>;
  ops.remove = thunk<&AddressVector::remove>;
  ops.lookup = thunk<&AddressVector::lookup>;
  ops.straddr = thunk<&AddressVector::to_text>;
  return ops;
}();

}  // namespace

AddressVector::AddressVector(Domain& domain, fi_av_attr& attr, void* context)
    : Object{FI_CLASS_AV, context, {.ops = &vector_ops}},
      domain_{domain},
      context_bits_{static_cast<unsigned>(attr.rx_ctx_bits)} {
  if (context_bits_ > 32) fail(FI_EINVAL, "rx_ctx_bits must be from 0 to 32");
  if (attr.name) fail(FI_ENOSYS, "address vectors cannot be shared by name");
  if (attr.flags & FI_EVENT) fail(FI_ENOSYS, "address insertion is synchronous");
  check_flags(attr.flags, FI_SYMMETRIC);
  if (attr.type == FI_AV_UNSPEC) attr.type = FI_AV_TABLE;
  if (attr.type != FI_AV_TABLE && attr.type != FI_AV_MAP) fail(FI_EINVAL, "unknown address vector type");
}

int AddressVector::insert(const void* addresses, std::size_t count, fi_addr_t* handles, std::uint64_t flags,
                          void* context) {
  std::vector<Candidate> candidates(count);
  for (std::size_t i = 0; i < count; ++i) {
    candidates[i] = read_address(&required(static_cast<const char*>(addresses)) + i * address_size(), address_size());
  }
  return insert_all(candidates, handles, flags, context);
}

int AddressVector::insert_service(const char* node, const char* service, fi_addr_t* handle, std::uint64_t flags,
                                  void* context) {
  return insert_symmetric(node, 1, service, 1, handle, flags, context);
}

int AddressVector::insert_symmetric(const char* node, std::size_t nodes, const char* service, std::size_t services,
                                    fi_addr_t* handles, std::uint64_t flags, void* context) {
  std::vector<Candidate> candidates;
  for (std::size_t n = 0; n < nodes; ++n) {
    const Candidate first = resolve_in_family(nth_node(&required(node), n).c_str(), service);
    for (std::size_t s = 0; s < services; ++s) {
      Candidate& candidate = candidates.emplace_back();
      if (!first || first->port + s > std::numeric_limits<std::uint16_t>::max()) continue;
      candidate = {first->ip, static_cast<std::uint16_t>(first->port + s)};
    }
  }
  return insert_all(candidates, handles, flags, context);
}

int AddressVector::insert_all(std::span<const Candidate> candidates, fi_addr_t* handles, std::uint64_t flags,
                              void* context) {
  check_flags(flags, FI_MORE | FI_SYNC_ERR);
  int* errors = flags & FI_SYNC_ERR ? &required(static_cast<int*>(context)) : nullptr;
  int inserted = 0;
  for (const Candidate& candidate : candidates) {
    const bool valid = candidate && is_in_family(*candidate) && !net::is_wildcard(candidate->ip);
    if (!valid) log(FI_LOG_WARN, FI_LOG_AV, "an address is unknown, a wildcard, or not of the domain's IP version");
    fi_addr_t handle = FI_ADDR_NOTAVAIL;
    // Failing the whole call would leave the caller unaware of those that are in already.
    const int error = valid ? -guard<int>([&] { handle = table_.insert(*candidate); }) : FI_EADDRNOTAVAIL;
    if (handles) *handles++ = handle;
    if (errors) *errors++ = error;
    inserted += error == 0;
  }
  return inserted;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is libfabric's.
int AddressVector::remove(fi_addr_t* handles, std::size_t count, std::uint64_t flags) {
  check_flags(flags, 0);
  int result = 0;
  for (const fi_addr_t handle : std::span{handles, count}) {
    if (!table_.remove(index_in(handle))) result = -FI_EINVAL;
  }
  return result;
}

int AddressVector::lookup(fi_addr_t handle, void* address, std::size_t* size) const {
  const net::Address* found = find(handle);
  if (!found) return -FI_EINVAL;
  const net::SocketAddress socket_address{*found};
  copy_out(socket_address.get(), socket_address.size(), address, required(size));
  return 0;
}

const char* AddressVector::to_text(const void* address, char* buffer, std::size_t* size) const {
  const auto parsed = read_address(address, address_size());
  const std::string text = parsed ? to_string_form(*parsed) : "(not an address of this domain)";
  copy_text(text, buffer, required(size));
  *size = text.size() + 1;
  return buffer;
}

AddressVector::Candidate AddressVector::resolve_in_family(const char* node, const char* service) const {
  for (const net::Address& address : resolve(node, service)) {
    if (is_in_family(address)) return address;
  }
  return std::nullopt;
}

bool AddressVector::is_in_family(const net::Address& address) const noexcept {
  return address.ip.is_v4() == domain_->ip().is_v4();
}

std::size_t AddressVector::address_size() const noexcept { return net::SocketAddress{{domain_->ip()}}.size(); }

}  // namespace uet::fabric
