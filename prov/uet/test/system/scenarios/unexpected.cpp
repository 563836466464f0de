#include <cstring>
#include <vector>

#include "bench/counter_report.hpp"
#include "bench/pattern.hpp"
#include "test/system/scenarios/scenario.hpp"
#include "test/system/usage.hpp"

namespace uet::bench {
namespace {

constexpr std::size_t kWindowSize = kMiB;
/// Room for the receives that are pending at once.
constexpr std::size_t kSlotBytes = 32 * kMiB;
constexpr std::uint64_t kAnyTag = ~std::uint64_t{};

class Backlog {
 public:
  Backlog(Pair& pair, std::size_t messages, std::size_t size)
      : pair_{pair},
        messages_{messages},
        size_{size},
        slot_count_{kSlotBytes / size},
        endpoint_{pair.connect("uet", kWindowSize + messages + size + kSlotBytes, FI_RMA)},
        window_{endpoint_.memory().first(kWindowSize)},
        text_{endpoint_.memory().subspan(kWindowSize, messages + size)},
        slots_{endpoint_.memory().last(kSlotBytes)} {
    fill_with_pattern(text_, 0);
  }

  void send() {
    const auto window = pair_.channel().receive<Window>();
    std::vector<Operation> sends(messages_);
    for (std::size_t index = 0; index < messages_; ++index) endpoint_.send(sends[index], contents(index), index);
    pair_.barrier(endpoint_);
    write_and_read_back(window);
    pair_.barrier(endpoint_);
    for (const Operation& send : sends) endpoint_.wait(send);
    finish();
  }

  void receive() {
    const std::size_t resident_before = memory_kib("VmRSS:");
    const Time start = now();
    pair_.channel().send(endpoint_.expose(window_));
    await_every_message();
    report_time("fill", now() - start);
    // Before any receive is posted, since thousands of those take memory of their own.
    std::cout << "peak_growth_kib " << memory_kib("VmHWM:") - resident_before << '\n';
    std::cout << "kept_payload_bytes " << endpoint_.counters().at("unexpected_bytes") << '\n';
    pair_.barrier(endpoint_);
    pair_.barrier(endpoint_);  // The sender has done its RMA.
    verify_pattern(window_, 1);

    const Time drain_start = now();
    receive_last();
    report_time("last_tag", now() - drain_start);
    receive_in_order(messages_ - 1);
    report_time("drain", now() - drain_start);
    finish();
  }

 private:
  /// Each message starts one byte further into one text, so all differ and yet they take little memory.
  Bytes contents(std::size_t message) const { return text_.subspan(message, size_); }
  MutableBytes slot(std::size_t message) const { return slots_.subspan(message % slot_count_ * size_, size_); }

  void write_and_read_back(const Window& window) {
    Operation access;
    fill_with_pattern(window_, 1);
    endpoint_.write(access, window_, window);
    endpoint_.wait(access);
    fill_with_pattern(window_, 2);
    endpoint_.read(access, window_, window);
    endpoint_.wait(access);
    verify_pattern(window_, 1);
  }

  void await_every_message() {
    const auto unexpected = [&] { return endpoint_.counters().at("unexpected_messages"); };
    for (std::size_t seen = 0; seen < messages_; seen = unexpected()) {
      await(endpoint_, "messages keep coming with no receive", [&] { return unexpected() > seen; });
    }
  }

  void check(const Operation& receive, std::size_t message) {
    endpoint_.wait(receive);
    require(receive.tag == message, "the messages match in order");
    require(receive.length == size_ && std::memcmp(slot(message).data(), contents(message).data(), size_) == 0,
            "each message is intact");
  }

  void receive_last() {
    Operation receive;
    endpoint_.receive(receive, slot(messages_ - 1), messages_ - 1);
    check(receive, messages_ - 1);
  }

  void receive_in_order(std::size_t count) {
    std::vector<Operation> receives(slot_count_);
    for (std::size_t index = 0; index < count + slot_count_; ++index) {
      Operation& receive = receives[index % slot_count_];
      if (index >= slot_count_) check(receive, index - slot_count_);
      if (index < count) endpoint_.receive(receive, slot(index), 0, kAnyTag);
    }
  }

  void finish() {
    pair_.barrier(endpoint_);
    report_counters(pair_, endpoint_, pair_.is_leader() ? "receiver" : "sender");
  }

  Pair& pair_;
  std::size_t messages_;
  std::size_t size_;
  std::size_t slot_count_;
  Endpoint endpoint_;
  MutableBytes window_;
  MutableBytes text_;
  MutableBytes slots_;
};

}  // namespace

void run_unexpected(Pair& pair, std::size_t messages, std::size_t size) {
  Backlog backlog{pair, messages, size};
  pair.is_leader() ? backlog.receive() : backlog.send();
}

}  // namespace uet::bench
