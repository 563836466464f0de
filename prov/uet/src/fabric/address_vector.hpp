#pragma once

#include <optional>
#include <span>

#include "fabric/address_table.hpp"
#include "fabric/domain.hpp"

namespace uet::fabric {

/// A map is a table too: handles are indices in both.
class AddressVector : public Object<AddressVector, fid_av> {
 public:
  AddressVector(Domain& domain, fi_av_attr& attr, void* context);

  const Domain& domain() const noexcept { return *domain_.get(); }
  /// Null if there is no such handle. Takes no lock.
  const net::Address* find(fi_addr_t handle) const noexcept { return table_.find(index_in(handle)); }
  /// What fi_rx_addr has put in the handle.
  std::uint64_t context_in(fi_addr_t handle) const noexcept { return handle >> 1U >> (63 - context_bits_); }
  AddressTable& table() noexcept { return table_; }

  int insert(const void* addresses, std::size_t count, fi_addr_t* handles, std::uint64_t flags, void* context);
  int insert_service(const char* node, const char* service, fi_addr_t* handle, std::uint64_t flags, void* context);
  int insert_symmetric(const char* node, std::size_t nodes, const char* service, std::size_t services,
                       fi_addr_t* handles, std::uint64_t flags, void* context);
  int remove(fi_addr_t* handles, std::size_t count, std::uint64_t flags);
  int lookup(fi_addr_t handle, void* address, std::size_t* size) const;
  const char* to_text(const void* address, char* buffer, std::size_t* size) const;

 private:
  using Candidate = std::optional<net::Address>;

  std::uint64_t index_in(fi_addr_t handle) const noexcept { return handle & (~std::uint64_t{0} >> context_bits_); }
  int insert_all(std::span<const Candidate> candidates, fi_addr_t* handles, std::uint64_t flags, void* context);
  Candidate resolve_in_family(const char* node, const char* service) const;
  bool is_in_family(const net::Address& address) const noexcept;
  std::size_t address_size() const noexcept;

  Ref<Domain> domain_;
  unsigned context_bits_;
  AddressTable table_;
};

}  // namespace uet::fabric
