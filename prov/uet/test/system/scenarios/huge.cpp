#include <algorithm>
#include <cstring>

#include "bench/pattern.hpp"
#include "test/system/scenarios/mapping.hpp"

namespace uet::bench {
namespace {

/// The data repeats with this period. It is a whole number of pages and does not divide 4 GiB, so an offset that
/// wraps at 32 bits puts the wrong bytes in place.
constexpr std::size_t kPeriod = 64 * kKiB * 61;
constexpr std::size_t kLength = 4096 * kMiB + 2 * kPeriod + 3;
constexpr std::size_t kMappedSize = (kLength / kPeriod + 1) * kPeriod;

/// Makes all of `memory` show the same few pages.
void mirror(MutableBytes memory) {
  const FileDescriptor pages{check_errno(::memfd_create("period", MFD_CLOEXEC), "memfd_create")};
  check_errno(::ftruncate(pages.get(), kPeriod), "ftruncate");
  for (std::size_t offset = 0; offset < memory.size(); offset += kPeriod) {
    const void* start =
        ::mmap(&memory[offset], kPeriod, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, pages.get(), 0);
    require(start != MAP_FAILED, "the pages can be mapped again");
  }
}

void verify(Bytes memory, std::uint64_t message) {
  verify_pattern(memory.first(kPeriod), message);
  require(std::memcmp(memory.data(), &memory[kPeriod], kLength - kPeriod) == 0, "every period equals the first");
  require(memory[kLength] == std::byte{}, "nothing lands past the end");
}

void send_and_write(Pair& pair, Endpoint& endpoint, MutableBytes memory) {
  mirror(memory);
  const auto window = pair.channel().receive<Window>();
  Operation operation;
  fill_with_pattern(memory.first(kPeriod), 0);
  endpoint.send(operation, memory.first(kLength), 0);
  endpoint.wait(operation);
  pair.barrier(endpoint);

  fill_with_pattern(memory.first(kPeriod), 1);
  endpoint.write(operation, memory.first(kLength), window);
  endpoint.wait(operation);
  pair.barrier(endpoint);
}

void receive_and_verify(Pair& pair, Endpoint& endpoint, MutableBytes memory) {
  ::madvise(memory.data(), memory.size(), MADV_HUGEPAGE);
  Operation receive;
  endpoint.receive(receive, memory, 0);
  Time start = now();
  pair.channel().send(endpoint.expose(memory));
  endpoint.wait(receive);
  report_time("message", now() - start);
  require(receive.length == kLength, "the completion gives the whole length");
  verify(memory, 0);

  pair.barrier(endpoint);
  start = now();
  pair.barrier(endpoint);  // The write has completed.
  report_time("write", now() - start);
  verify(memory, 1);
  std::cout << "length " << kLength << '\n';
}

}  // namespace

void run_huge(Pair& pair) {
  const Mapping mapping{kMappedSize, MAP_PRIVATE};
  // NOLINTNEXTLINE(misc-const-correctness): the call below changes it.
  Endpoint endpoint = pair.connect("uet", 0, FI_RMA);
  (pair.is_leader() ? receive_and_verify : send_and_write)(pair, endpoint, mapping.bytes());
}

}  // namespace uet::bench
