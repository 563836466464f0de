#include "fabric/receipts.hpp"

#include "fabric/counter.hpp"

namespace uet::fabric {

void Receipts::Withdraw::operator()(Receipt* receipt) const noexcept {
  const std::scoped_lock lock{receipts->mutex_};
  receipts->receipts_.erase(key_of(*receipt));
}

Receipts::Receipts() = default;
Receipts::~Receipts() = default;

Receipts::Pending Receipts::issue(Side& side, const Receiver& holder, Counter& counter) {
  auto receipt = std::make_unique<Receipt>(Receipt{&side, &holder, Ref{counter}});
  Receipt& issued = *receipt;
  const std::scoped_lock lock{mutex_};
  receipts_.emplace(key_of(issued), std::move(receipt));
  return Pending{&issued, {this}};
}

void Receipts::redeem(const Receipt& receipt, ses::Status status) noexcept {
  const std::scoped_lock lock{mutex_};
  receipt.counter->count(status);
  receipts_.erase(key_of(receipt));
}

void Receipts::forget(const Receiver* holder) noexcept {
  const std::scoped_lock lock{mutex_};
  for (auto each = receipts_.begin(); each != receipts_.end();) {
    each = each->second->holder == holder ? receipts_.erase(each) : std::next(each);
  }
}

}  // namespace uet::fabric
