// uet-nccl-test: uses a provider as NCCL does through aws-ofi-nccl, with a thread for each connection.
#include <algorithm>
#include <cstring>
#include <deque>
#include <future>
#include <utility>

#include "bench/pattern.hpp"
#include "bench/program.hpp"
#include "test/system/nccl/plugin.hpp"

namespace uet::nccl {
namespace {

constexpr std::size_t kThreads = 4;
constexpr std::size_t kSmallest = 8;
constexpr std::size_t kLargest = 1024 * kMiB;
/// Up to this size, every thread sends a full window of messages. The threads take turns with the larger sizes.
constexpr std::size_t kLargestPipelined = 2 * kMiB;
constexpr std::size_t kWindow = 8;
/// NCCL's receive buffers are often larger than their messages.
constexpr std::size_t kSlack = 64;

/// Messages repeat a pattern, so that a gigabyte is checked by memcmp. Its length is a prime, which no packet size
/// divides.
class Contents {
 public:
  Contents() : tile_(kPeriod + kMaxShift) { bench::fill_with_pattern(tile_, 0); }

  void fill(MutableBytes message, std::size_t number) const {
    for (std::size_t at = 0; at < message.size(); at += kPeriod) {
      std::memcpy(&message[at], start(number), std::min(kPeriod, message.size() - at));
    }
  }

  bool matches(Bytes message, std::size_t number) const {
    for (std::size_t at = 0; at < message.size(); at += kPeriod) {
      if (std::memcmp(&message[at], start(number), std::min(kPeriod, message.size() - at)) != 0) return false;
    }
    return true;
  }

 private:
  static constexpr std::size_t kPeriod = 1'000'003;
  static constexpr std::size_t kMaxShift = 4096;

  const std::byte* start(std::size_t number) const { return &tile_[number % kMaxShift]; }

  std::vector<std::byte> tile_;
};

/// One thread's connection. Alternate ones run in opposite directions.
class Lane {
 public:
  Lane(bench::Pair& pair, Device& device, std::size_t index)
      : device_{device}, communicator_{device}, index_{index}, is_sender_{pair.is_leader() == (index % 2 == 0)} {
    if (is_sender_) {
      communicator_.connect(pair.channel().receive<Address>());
    } else {
      pair.channel().send(communicator_.listen());
      communicator_.accept();
    }
  }

  /// Returns the bytes that it sent or checked.
  std::size_t run() {
    std::size_t total = 0;
    for (std::size_t size = kSmallest, turn = 0; size <= kLargest; size *= 2, ++turn) {
      if (size > kLargestPipelined && turn % kThreads != index_) continue;
      const std::size_t messages = size > kLargestPipelined ? 1 : kWindow;
      transfer(size, messages, (turn * kThreads + index_) * kWindow);
      total += size * messages;
    }
    return total;
  }

 private:
  void transfer(std::size_t size, std::size_t messages, std::size_t first_number) {
    const std::size_t stride = size + kSlack;
    const std::unique_ptr<void, decltype(&std::free)> zeros{std::calloc(messages, stride), std::free};
    if (!zeros) throw std::bad_alloc{};
    const MutableBytes memory{static_cast<std::byte*>(zeros.get()), messages * stride};
    const Owned<fid_mr> region = device_.register_memory(memory);
    for (std::size_t i = 0; i < messages; ++i) {
      if (is_sender_) {
        contents_.fill(memory.subspan(i * stride, size), first_number + i);
        communicator_.send(requests_[i], memory.subspan(i * stride, size), *region);
      } else {
        communicator_.receive(requests_[i], memory.subspan(i * stride, stride), *region);
      }
    }
    for (std::size_t i = 0; i < messages; ++i) {
      communicator_.wait(requests_[i]);
      if (!is_sender_) verify(memory.subspan(i * stride, stride), requests_[i].length, first_number + i);
    }
  }

  void verify(Bytes buffer, std::size_t length, std::size_t number) const {
    const Bytes message = buffer.first(buffer.size() - kSlack);
    const bool slack_untouched = std::cmp_equal(std::ranges::count(buffer.last(kSlack), std::byte{}), kSlack);
    if (length != message.size() || !contents_.matches(message, number) || !slack_untouched) {
      throw std::runtime_error{"a message of " + std::to_string(message.size()) + " bytes arrived damaged"};
    }
  }

  Device& device_;
  Contents contents_;
  std::array<Request, kWindow> requests_;
  Communicator communicator_;
  std::size_t index_;
  bool is_sender_;
};

struct NcclTest {
  explicit NcclTest(CLI::App& app) { app.description("Makes the calls of aws-ofi-nccl's SENDRECV protocol."); }

  static void run(bench::Pair& pair) {
    Device device;
    // As in NCCL, one thread makes the connections and others use them.
    std::deque<Lane> lanes;
    for (std::size_t index = 0; index < kThreads; ++index) lanes.emplace_back(pair, device, index);

    std::vector<std::future<std::size_t>> totals;
    totals.reserve(lanes.size());
    for (Lane& lane : lanes) totals.push_back(std::async(std::launch::async, &Lane::run, &lane));
    std::size_t bytes = 0;
    for (auto& total : totals) bytes += total.get();

    if (!pair.is_leader()) return;
    std::cout << "provider " << device.info().fabric_attr->prov_name << "\nlibfabric " << FI_MAJOR(fi_version()) << '.'
              << FI_MINOR(fi_version()) << "\nbytes " << bytes << '\n';
  }
};

}  // namespace
}  // namespace uet::nccl

int main(int argc, char** argv) { return uet::bench::run_as_pair<uet::nccl::NcclTest>(argc, argv); }
