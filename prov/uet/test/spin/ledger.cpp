#include "test/spin/ledger.hpp"

#include <algorithm>

namespace uet::test::spin {
namespace {

using Kind = Operation::Kind;

std::string_view name_of_kind(Kind kind) {
  constexpr std::array kNames{"sends", "writes", "reads", "atomics", "receives", "multi-receives", "peeks", "claims"};
  return kNames.at(static_cast<std::size_t>(kind));
}

void insist(bool condition, const char* otherwise) {
  if (!condition) throw std::runtime_error{otherwise};
}

/// The others would mean that an operation was mangled, or an entry lost.
bool is_possible_error(int fi_errno) {
  constexpr std::array<int, 9> kPossible{FI_ETRUNC, FI_ECANCELED,    FI_ENOMSG, FI_ETIMEDOUT,   FI_ECONNRESET,
                                         FI_ENOKEY, FI_ECONNREFUSED, FI_ENOMEM, FI_EHOSTUNREACH};
  return std::ranges::contains(kPossible, fi_errno);
}

}  // namespace

bool is_accepted(ssize_t result) {
  if (result != -FI_EAGAIN && result != -FI_ENOMEM) check(result);
  return result == 0;
}

Target::Target(std::shared_ptr<Host> host, std::uint64_t key, Buffer before, Buffer after, bool idempotent)
    : host_{std::move(host)},
      after_{std::move(after)},
      memory_{std::move(before)},
      region_{
          host_->open_region(*memory_, key, FI_REMOTE_READ | FI_REMOTE_WRITE, idempotent ? FI_UET_MR_IDEMPOTENT : 0)} {}

bool Target::close() {
  const std::scoped_lock lock{mutex_};
  if (region_) {
    region_.reset();
    was_as_expected_ = *memory_ == after_;
    memory_.reset();
  }
  return was_as_expected_;
}

bool Ledger::post(std::unique_ptr<Operation> operation, const std::function<ssize_t(Operation&)>& call) {
  Operation& posted = *operation;
  {
    const std::scoped_lock lock{mutex_};
    open_.emplace(&posted, std::move(operation));
  }
  if (is_accepted(exposed([&] { return call(posted); }))) return true;
  take(&posted);
  world_.tally.add("refused posts");
  return false;
}

std::unique_ptr<Operation> Ledger::account_for(const Entry& entry) {
  if (entry.err != 0) {
    if (!is_possible_error(entry.err)) throw std::runtime_error{"an operation failed with: " + entry.text};
    world_.tally.add(fi_strerror(entry.err));
  }
  if (entry.flags & FI_REMOTE_WRITE) {
    check_delivered_once(std::bit_cast<MessageName>(entry.data));
    return nullptr;
  }
  // A send that had completed, or an inject, has turned out to be lost.
  if (!entry.op_context && entry.err != 0 && entry.flags & FI_SEND) return nullptr;

  const Operation& operation = find(entry.op_context);
  const bool is_receive = operation.kind == Kind::kReceive || operation.kind == Kind::kMultiReceive;
  if (is_receive && entry.flags & FI_RECV && (entry.err == 0 || entry.err == FI_ETRUNC))
    check_message(entry, operation);
  if (entry.err == 0) {
    world_.tally.add(name_of_kind(operation.kind));
    insist(!operation.target || operation.target->close(), "an access succeeded, but left the wrong bytes");
    insist(operation.fetched.empty() || operation.buffer == operation.fetched, "an access fetched the wrong bytes");
  }
  if (operation.kind == Kind::kMultiReceive && !(entry.flags & FI_MULTI_RECV)) return nullptr;
  std::unique_ptr<Operation> ended = take(entry.op_context);
  return ended->kind == Kind::kClaim && entry.err == 0 ? std::move(ended) : nullptr;
}

void Ledger::check_message(const Entry& entry, const Operation& receive) {
  const std::size_t offset =
      receive.kind == Kind::kMultiReceive ? static_cast<const std::uint8_t*>(entry.buf) - receive.buffer.data() : 0;
  insist(offset <= receive.buffer.size() && entry.len <= receive.buffer.size() - offset, "a message is out of bounds");
  insist(entry.len >= sizeof(MessageName), "a message is too short");
  const auto bytes = std::span{receive.buffer}.subspan(offset, entry.len);
  const MessageName name = MessageName::of(bytes);
  insist(entry.len + entry.olen == name.size, "a message has the wrong length");
  insist(std::memcmp(bytes.data(), name.payload(entry.len).data(), entry.len) == 0, "a message has the wrong bytes");
  insist(!(entry.flags & FI_TAGGED) || entry.tag == name.tag(), "a message has the wrong tag");
  insist(!(entry.flags & FI_REMOTE_CQ_DATA) || entry.data == name.word(), "a message has the wrong data");
  insist(entry.err != 0 || entry.source == name.sender, "a message has the wrong source");
  check_delivered_once(name);
}

void Ledger::check_delivered_once(MessageName name) {
  insist(world_.note_delivery(name.serial), "a message was delivered twice");
}

void Ledger::drop(std::uint64_t direction) {
  for (void* context : contexts(direction)) take(context);
}

std::vector<void*> Ledger::contexts(std::uint64_t direction) {
  const std::scoped_lock lock{mutex_};
  std::vector<void*> found;
  for (const auto& [context, operation] : open_) {
    if (operation->direction() == direction) found.push_back(context);
  }
  return found;
}

std::string Ledger::describe() {
  const std::scoped_lock lock{mutex_};
  std::string text;
  for (const auto& [context, operation] : open_) {
    text.append(" ").append(name_of_kind(operation->kind)).append(":").append(std::to_string(operation->buffer.size()));
  }
  return text;
}

Operation& Ledger::find(void* context) {
  const std::scoped_lock lock{mutex_};
  const auto found = open_.find(context);
  insist(found != open_.end(), "an operation ended twice, or though it was refused, or after its context closed");
  return *found->second;
}

std::unique_ptr<Operation> Ledger::take(void* context) {
  const std::scoped_lock lock{mutex_};
  auto node = open_.extract(context);
  insist(!node.empty(), "an operation ended though it was refused");
  return std::move(node.mapped());
}

}  // namespace uet::test::spin
