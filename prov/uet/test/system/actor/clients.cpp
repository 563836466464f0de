// Short-lived clients, each a process of its own.
#include <sys/wait.h>

#include <csignal>
#include <random>

#include "test/system/actor/node.hpp"
#include "test/system/actor/roles.hpp"
#include "util/file_descriptor.hpp"

namespace uet::bench {
namespace {

constexpr std::size_t kGreetingSize = kKiB;
constexpr std::size_t kAbandonedSize = kMiB;
/// The server has no receive for it.
constexpr std::uint64_t kUnwantedTag = ~std::uint64_t{};

class Clients {
 public:
  explicit Clients(std::istream& arguments)
      : name_{take<std::string>(arguments)}, server_{take<std::string>(arguments)} {
    // libfabric takes longer to start than a client lives, so it starts once, before the forks.
    const Node first{name_};
  }

  /// Runs `life(node, server)` in a new process, and returns whether that was killed.
  bool live(auto life) const {
    const pid_t child = check_errno(::fork(), "fork");
    if (child == 0) {
      {
        Node node{name_};
        life(node, node.peer(server_));
      }
      ::_exit(EXIT_SUCCESS);
    }
    int status = 0;
    check_errno(::waitpid(child, &status, 0), "waitpid");
    require(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL), "no client fails");
    return status != 0;
  }

 private:
  std::string name_;
  std::string server_;
};

/// Returns only if the access ended before we saw it pass `fatal_bytes`.
void die_in_access(Node& node, fi_addr_t server, bool writes, std::size_t size, std::size_t fatal_bytes) {
  Transfer access;
  access.bytes.resize(size);
  writes ? node.write(access, server, 0) : node.read(access, server, 0);
  for (node.progress(); access.pending; node.progress()) {
    if (node.counter(writes ? "tx_bytes" : "rx_bytes") >= fatal_bytes) std::raise(SIGKILL);
  }
  node.finish(access);
}

void visit(Node& node, fi_addr_t server, std::size_t number) {
  Transfer transfer;
  transfer.bytes = contents(number, kGreetingSize);
  node.send(transfer, server, number);
  node.finish(transfer);
  if (number % 2 == 0) return;

  transfer.bytes.resize(kAbandonedSize);
  switch (number / 2 % 4) {
    case 0:
      node.read(transfer, server, 0);
      break;
    case 1:
      node.write(transfer, server, 0);
      break;
    case 2:
      node.send(transfer, server, kUnwantedTag);
      node.await("the send is deferred", [&] { return node.counter("sends_deferred") > 0; });
      break;
    default:
      break;  // It dies idle, with its connection open.
  }
  node.progress();
  std::raise(SIGKILL);
}

}  // namespace

void play_victims(std::istream& arguments) {
  const Clients clients{arguments};
  const auto count = take(arguments);
  const auto size = take(arguments);
  std::mt19937_64 random{take(arguments)};
  for (std::size_t killed = 0, lives = 0; killed < count; ++lives) {
    require(lives < 2 * count, "most clients die in mid-transfer");
    // Every fourth pair dies within its first few packets, while the connection opens.
    const std::size_t fatal_bytes = random() % (killed / 2 % 4 == 0 ? 64 * kKiB : size);
    const auto life = [&](Node& node, fi_addr_t server) {
      die_in_access(node, server, killed % 2 == 0, size, fatal_bytes);
    };
    if (clients.live(life)) ++killed;
  }
}

void play_visitors(std::istream& arguments) {
  const Clients clients{arguments};
  const auto count = take(arguments);
  for (std::size_t number = 0; number < count; ++number) {
    const bool killed = clients.live([&](Node& node, fi_addr_t server) { visit(node, server, number); });
    require(killed == (number % 2 == 1), "every other client is killed");
  }
}

}  // namespace uet::bench
