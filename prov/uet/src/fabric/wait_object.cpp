#include "fabric/wait_object.hpp"

#include "fabric/wait_set.hpp"

namespace uet::fabric {

WaitObject::WaitObject(fi_wait_obj kind, fid_wait* set, EventSource* owner)
    : kind_{kind == FI_WAIT_UNSPEC ? FI_WAIT_FD : kind}, owner_{owner} {
  if (kind_ == FI_WAIT_FD) {
    descriptor_.emplace();
    armed_ = true;
  } else if (kind_ == FI_WAIT_SET && owner) {
    set_ = Ref{WaitSet::from(set)};
    set_->add(*owner);
  } else if (kind_ != FI_WAIT_NONE && kind_ != FI_WAIT_YIELD) {
    fail(FI_ENOSYS, "the wait object must be FI_WAIT_NONE, FI_WAIT_UNSPEC, FI_WAIT_FD, FI_WAIT_YIELD or a set");
  }
}

WaitObject::~WaitObject() {
  if (set_) set_->remove(*owner_);
}

WaitObject::Deadline WaitObject::deadline_after(int milliseconds) noexcept {
  if (milliseconds < 0) return std::nullopt;
  return std::chrono::steady_clock::now() + std::chrono::milliseconds{milliseconds};
}

int WaitObject::control(int command, void* argument) const {
  switch (command) {
    case FI_GETWAITOBJ:
      required(static_cast<fi_wait_obj*>(argument)) = kind_;
      return 0;
    case FI_GETWAIT:
      if (set_) return set_->control(command, argument);
      if (!descriptor_) return -FI_ENODATA;
      required(static_cast<int*>(argument)) = descriptor_->get();
      return 0;
    default:
      return -FI_ENOSYS;
  }
}

void WaitObject::interrupt() noexcept {
  interrupted_ = true;
  ++interruptions_;
  wake();
}

int WaitObject::arm(bool queue_is_empty) noexcept {
  if (!descriptor_) return -FI_EINVAL;
  if (!queue_is_empty || std::exchange(interrupted_, false)) return -FI_EAGAIN;
  if (!std::exchange(armed_, true)) descriptor_->clear();
  return 0;
}

void WaitObject::wake() noexcept {
  changed_.notify_all();
  if (std::exchange(armed_, false)) descriptor_->signal();
  if (set_) set_->notify();
}

}  // namespace uet::fabric
