// A fork in mid-transfer harms neither process.
#include <fcntl.h>
#include <sys/wait.h>

#include <set>
#include <thread>

#include "test/fabric/harness.hpp"
#include "test/fabric/made_key.hpp"

namespace uet::test {
namespace {

/// Only a child sets it, which has lost the threads that own some of its memory.
bool leaks_are_expected = false;

/// Runs `body` in a child, which then exits in the usual way.
pid_t start_child(const std::function<void()>& body) {
  std::fflush(nullptr);
  const pid_t child = check_errno(fork(), "fork");
  if (child != 0) return child;
  leaks_are_expected = true;
  alarm(kHangMilliseconds / 1000);
  EXPECT_NO_THROW(body());
  std::exit(testing::Test::HasFailure() ? 1 : 0);
}

void expect_success(pid_t child) {
  int status = 0;
  check_errno(waitpid(child, &status, 0), "waitpid");
  EXPECT_EQ(status, 0);
}

std::set<int> descriptors_kept_by_exec() {
  std::set<int> kept;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
    const int fd = std::stoi(entry.path().filename());
    if (!(fcntl(fd, F_GETFD) & FD_CLOEXEC)) kept.insert(fd);
  }
  return kept;
}

/// Safe in a child of many threads, under a sanitizer too, since it allocates nothing.
int count_netlink_sockets() noexcept {
  constexpr int kDescriptorsToSearch = 256;
  int count = 0;
  for (int fd = 0; fd < kDescriptorsToSearch; ++fd) {
    int family = 0;
    socklen_t size = sizeof family;
    if (getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &size) == 0 && family == AF_NETLINK) ++count;
  }
  return count;
}

class Fork : public testing::Test {
 protected:
  static Options options() { return {.caps = kAllTransfers, .counted = FI_SEND}; }

  /// Forks while a message and a read are on their way, and a deferred send waits for its receive.
  static void in_mid_transfer(Window& window, const std::function<void()>& in_child) {
    const Buffer sent = pattern(window.memory.size());
    window.memory = sent;
    Buffer received(sent.size());
    Buffer results(sent.size());
    const Buffer waiting = pattern(100);
    const std::uint64_t deferred = window.sender.counter("sends_deferred");
    window.sender.send(window.to, waiting, 2, FI_MATCH_COMPLETE);
    window.sender.wait_for_counter("sends_deferred", deferred + 1);
    window.receiver.receive(received, 1);
    window.sender.send(window.to, sent, 1);
    window.read(results);

    expect_success(start_child(in_child));
    window.receiver.next_success();
    EXPECT_EQ(window.receiver.take(waiting.size(), 2), waiting);
    for (int i = 0; i < 3; ++i) window.sender.next_success();
    EXPECT_TRUE(received == sent && results == sent);
    EXPECT_EQ(window.sender.counter("peer_failures") + window.receiver.counter("peer_failures"), 0U);
  }
};

TEST_F(Fork, AChildThatExitsOrRunsAProgramLeavesTheParentAlone) {
  set("FI_UET_TRIMMING", "yes");
  const std::set<int> before = descriptors_kept_by_exec();
  Window window{kMiB, options()};
  EXPECT_EQ(descriptors_kept_by_exec(), before);
  in_mid_transfer(window, [] {});
  in_mid_transfer(window, [] { check_errno(execlp("true", "true", nullptr), "exec"); });
}

TEST_F(Fork, AChildCanCloseWhatItInheritsButNotUseIt) {
  Window window{kMiB, options()};
  in_mid_transfer(window, [&] {
    EXPECT_EQ(fi_inject(window.sender.ep(), nullptr, 0, window.to), -FI_EOPBADSTATE);
    EXPECT_EQ(fi_cq_sread(window.receiver.cq.get(), nullptr, 0, nullptr, -1), -FI_EOPBADSTATE);
    EXPECT_EQ(fi_cntr_read(window.sender.cntr(FI_SEND)), 0U);
    EXPECT_TRUE(Owned<fi_info>{fi_dupinfo(window.sender.info.get())});
    for (Node* node : {&window.sender, &window.receiver}) node->endpoint.reset();
    std::destroy_at(&window);
  });
}

TEST_F(Fork, AChildOpensEndpointsOfItsOwnAndReachesItsParent) {
  const MadeKey key;
  key.use();
  Window window{kMiB, options()};
  const net::Address parent = name_of(window.receiver.endpoint);
  const Buffer sent = pattern(100'000);
  in_mid_transfer(window, [&] {
    Node own;
    EXPECT_EQ(own.info->domain_attr->domain, nullptr);
    own.send(insert(own.av, parent), sent, 3, FI_DELIVERY_COMPLETE);
    own.next_success();
  });
  EXPECT_EQ(window.receiver.take(sent.size(), 3), sent);
}

/// The child would inherit libnl's locks, and wait for them in exit(). They are held too briefly to be caught, but the
/// socket is open throughout.
TEST_F(Fork, WaitsForAThreadThatIsInLibnl) {
  ASSERT_TRUE(get_info());
  const int before = count_netlink_sockets();
  const std::jthread asker{[](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(get_info());
  }};
  for (int round = 0; round < 20; ++round) {
    wait_until([&] { return count_netlink_sockets() > before; });
    const pid_t child = check_errno(fork(), "fork");
    if (child == 0) _exit(count_netlink_sockets() - before);
    expect_success(child);
  }
}

TEST_F(Fork, AChildNeitherShowsNorSumsUpItsParentsEndpoints) {
  const auto open_boards = [] {
    return std::ranges::count_if(std::filesystem::directory_iterator{"/proc/self/fd"}, [](const auto& entry) {
      return std::filesystem::read_symlink(entry).native().starts_with("/memfd:uet-stat");
    });
  };
  set("FI_UET_SUMMARY", "yes");
  std::optional<Node> parents{std::in_place};
  EXPECT_EQ(open_boards(), 1);
  testing::internal::CaptureStderr();
  expect_success(start_child([&] {
    EXPECT_EQ(open_boards(), 0);
    Node* left_open_at_exit = new Node;
    left_open_at_exit->receive(*new Buffer(8), 1);
  }));
  parents.reset();
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::MatchesRegex("uet summary: [^\n]* posted_receives=1\nuet summary: [^\n]*(udp|xdp_queues=1)\n"));
}

TEST_F(Fork, AChildDoesNotKeepItsParentsPort) {
  std::optional<Node> node{Options{.service = "5000"}};
  const net::Address name = name_of(node->endpoint);
  const pid_t child = start_child([] { raise(SIGSTOP); });
  check_errno(waitpid(child, nullptr, WUNTRACED), "waitpid");
  node.reset();
  EXPECT_NO_THROW(bind_udp(name));
  check_errno(kill(child, SIGCONT), "kill");
  expect_success(child);
}

}  // namespace
}  // namespace uet::test

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the leak sanitizer looks for this name.
extern "C" [[gnu::visibility("default")]] int __lsan_is_turned_off() { return uet::test::leaks_are_expected; }
