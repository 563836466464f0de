#pragma once

#include <boost/intrusive/list.hpp>

#include "ses/buffers.hpp"
#include "ses/verdicts.hpp"
#include "util/hash.hpp"

namespace uet::ses {

/// Lets a transfer that outlasts one call see that its region has closed.
class RegionUse : public boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  RegionUse() noexcept = default;
  bool revoked() const noexcept { return started_ && !is_linked(); }
  /// For memory that was in no region, and is gone all the same.
  void revoke() noexcept { started_ = true; }

 private:
  friend class Region;
  bool started_ = false;
};

class Region {
 public:
  explicit Region(const RegionDescription& description) noexcept
      : description_{description}, memory_{description.memory} {}

  void* owner() const noexcept { return description_.owner; }
  std::optional<JobId> job() const noexcept { return description_.job; }

  Verdict check(const Envelope& access, bool idempotent) const noexcept {
    const bool writes = access.kind == Kind::kWrite || (access.is_atomic() && access.atomic.operand_count() > 0);
    if ((access.fetches() && !description_.readable) || (writes && !description_.writable) ||
        (idempotent && !description_.idempotent)) {
      return Verdict::kOperationViolation;
    }
    const std::uint64_t offset = access.address - description_.address;
    const bool inside =
        access.address >= description_.address && offset <= memory_.size() && access.length <= memory_.size() - offset;
    return inside ? Verdict::kOk : Verdict::kBadAddress;
  }

  /// For an access that has passed `check`.
  Buffers memory(const Envelope& access) const noexcept {
    return memory_.slice(access.address - description_.address, access.length);
  }

  void lend(RegionUse& use) noexcept {
    use.started_ = true;
    uses_.push_back(use);
  }

 private:
  RegionDescription description_;
  Buffers memory_;
  boost::intrusive::list<RegionUse, boost::intrusive::constant_time_size<false>> uses_;
};

/// The memory that an endpoint's peers may access. Each endpoint has a table of its own, so that none waits for
/// another's lock.
class Regions {
 public:
  struct Found {
    Verdict verdict;
    Region* region = nullptr;  ///< May be null for an access of no bytes, which always succeeds.
  };

  void add(const RegionDescription& description) {
    regions_[description.key] = std::make_unique<Region>(description);
    any_had_a_job_ = any_had_a_job_ || description.job;
  }
  /// Its memory is never touched again.
  void remove(std::uint64_t key) noexcept { regions_.erase(key); }

  /// Nothing if there is no such region, or it admits its endpoint's job.
  std::optional<JobId> job_of(std::uint64_t key) const noexcept {
    if (!any_had_a_job_) return std::nullopt;
    const auto found = regions_.find(key);
    return found == regions_.end() ? std::nullopt : found->second->job();
  }

  /// For an access whose job has been admitted.
  Found find(const Envelope& access, bool idempotent = false) const noexcept {
    const auto found = regions_.find(access.tag);
    const Verdict verdict = found == regions_.end() ? Verdict::kBadKey : found->second->check(access, idempotent);
    if (verdict == Verdict::kOk) return {verdict, found->second.get()};
    return {access.length == 0 ? Verdict::kOk : verdict};
  }

 private:
  HashMap<std::uint64_t, std::unique_ptr<Region>> regions_;
  bool any_had_a_job_ = false;  ///< Seldom, which spares each access a look-up.
};

}  // namespace uet::ses
