// Keys, the CRC and JobIDs, through libfabric and on real sockets.
#include <sys/stat.h>
#include <sys/wait.h>

#include <atomic>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "test/fabric/harness.hpp"
#include "test/fabric/made_key.hpp"

namespace uet::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Gets a copy of each UDP packet in the test's namespace.
struct Eavesdropper {
  /// The payloads since the last call.
  std::vector<Buffer> take() const {
    std::vector<Buffer> packets;
    Buffer packet(64 * kKiB);
    for (ssize_t size = 0; (size = recv(raw.get(), packet.data(), packet.size(), MSG_DONTWAIT)) > 0;) {
      packets.emplace_back(packet.begin() + net::kIpv4AndUdpSize, packet.begin() + size);
    }
    return packets;
  }

  FileDescriptor raw{check_errno(socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_UDP), "raw socket")};
};

std::string refusal_of_key_file(const std::string& value) {
  set("FI_UET_KEY_FILE", value);
  testing::internal::CaptureStderr();
  EXPECT_FALSE(get_info()) << value;
  return testing::internal::GetCapturedStderr();
}

class Protected : public EitherFamily {
 protected:
  /// Runs `test` with a key, and then with the CRC.
  static void with_each_protection(auto test) {
    const MadeKey key;
    key.use();
    unsetenv("FI_UET_CRC");
    test();
    unsetenv("FI_UET_KEY_FILE");
    set("FI_UET_CRC", "on");
    test();
  }
};
UET_FOR_EACH_FAMILY(Protected);

TEST_P(Protected, MessagesAndAccessesSurviveLoss) {
  set("FI_UET_REKEY_PACKETS", "64");
  drop_every(7);
  const auto exchange = [] {
    Window window{kMiB, {.host = GetParam(), .caps = kAllTransfers}};
    for (const std::size_t size : {0, 8, 1400, 100'000, 2'000'000}) window.transfer(size);
    const Buffer written = pattern(kMiB);
    Buffer results(kMiB);
    window.write(written);
    window.sender.next_success();
    window.read(results);
    window.sender.next_success();
    EXPECT_EQ(results, written);
    EXPECT_GT(window.sender.counter("retransmits"), 0U);
    EXPECT_EQ(window.sender.counter("tss_rekeys") > 0, getenv("FI_UET_KEY_FILE") != nullptr);
    EXPECT_EQ(window.receiver.counter("rx_unauthentic") + window.receiver.counter("rx_bad_crcs"), 0U);
  };
  for (const std::string mtu : {"1500", "9000"}) {
    ip("link set lo mtu " + mtu);
    with_each_protection(exchange);
  }
}

TEST_P(Protected, MemoryThatKeepsChangingCanBeRead) {
  with_each_protection([] {
    Window window{256 * kKiB, {.host = GetParam(), .caps = kAllTransfers}};
    std::atomic<unsigned> passes = 0;
    const std::jthread changer{[&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++passes) {
        for (std::size_t at = 0; at < window.memory.size(); at += kKiB) {
          std::atomic_ref{window.memory[at]}.store(static_cast<std::uint8_t>(passes.load()), std::memory_order_relaxed);
        }
      }
    }};
    wait_until([&] { return passes > 0; });
    Buffer results(window.memory.size());
    for (int read = 0; read < 50; ++read) {
      window.read(results);
      window.sender.next_success();
    }
    EXPECT_EQ(window.sender.counter("rx_unauthentic") + window.sender.counter("rx_bad_crcs"), 0U);
  });
}

TEST_P(Protected, TheLongestDatagramStillFitsAPacket) {
  ip("link set lo mtu 1500");
  const Options datagrams{.host = GetParam(), .caps = FI_MSG, .order = 0, .type = FI_EP_DGRAM};
  const std::size_t unprotected = Site{datagrams}.info->ep_attr->max_msg_size;
  with_each_protection([&] {
    Pair pair{datagrams};
    const Buffer sent = pattern(pair.sender.info->ep_attr->max_msg_size);
    EXPECT_EQ(unprotected - sent.size(), getenv("FI_UET_KEY_FILE") ? 32U : 4U);
    Buffer received(sent.size());
    check(fi_recv(pair.receiver.ep(), received.data(), received.size(), nullptr, FI_ADDR_UNSPEC, nullptr));
    check(fi_send(pair.sender.ep(), sent.data(), sent.size(), nullptr, pair.to, nullptr));
    pair.receiver.next_success();
    EXPECT_EQ(received, sent);
  });
}

TEST_P(Protected, APeerWithoutTheProtectionFailsAndIsCounted) {
  set("FI_UET_PEER_TIMEOUT", "200ms");
  Node plain{options()};
  with_each_protection([&] {
    Node guarded{options()};
    for (const auto& [from, to] : {std::pair{&plain, &guarded}, std::pair{&guarded, &plain}}) {
      const std::uint64_t before = to->counter("rx_other_protection");
      const std::uint64_t opened = to->counter("pdcs_opened");
      const Buffer sent = pattern(8);
      from->send(from->insert(*to), sent, 0, FI_COMPLETION | FI_DELIVERY_COMPLETE);
      EXPECT_THAT(from->next().text, HasSubstr("its key or CRC setting differs"));
      wait_until([&, refuser = to] { return refuser->counter("rx_other_protection") > before; });
      EXPECT_EQ(to->counter("pdcs_opened"), opened);
    }
  });
}

TEST(KeyFile, ThatIsMissingMalformedOrOpenToOthersIsRefusedWithoutShowingTheKey) {
  const MadeKey key;
  const std::string digits = key.digits();
  const auto refusal = [&](const std::string& value) {
    std::string text = refusal_of_key_file(value);
    EXPECT_THAT(text, testing::AllOf(HasSubstr("FI_UET_KEY_FILE"), Not(HasSubstr(digits.substr(8, 8)))));
    return text;
  };
  EXPECT_THAT(refusal(""), HasSubstr("is empty"));
  EXPECT_THAT(refusal(key.directory), HasSubstr("not a regular file"));
  EXPECT_THAT(refusal(digits), testing::AllOf(HasSubstr("No such file"), HasSubstr("not the key itself")));
  check_errno(mkfifo((key.path + "3").c_str(), 0600), "mkfifo");
  EXPECT_THAT(refusal(key.path + "3"), HasSubstr("not a regular file"));
  check_errno(chmod(key.path.c_str(), 0604), "chmod");
  EXPECT_THAT(refusal(key.path), HasSubstr("everyone can read it"));
  check_errno(chmod(key.path.c_str(), 0640), "chmod");
  key.use();
  EXPECT_TRUE(get_info());
  std::ofstream{key.path} << digits << "0\n";
  EXPECT_THAT(refusal(key.path), HasSubstr("line 1 is not a key"));
  std::ofstream{key.path} << digits << std::string(5000, '\n');
  EXPECT_THAT(refusal(key.path), HasSubstr("too long"));
}

TEST(KeyFile, TheToolKeepsItPrivateAndTakesItsStepsOnlyInOrder) {
  const MadeKey key;
  const std::string first = key.digits();
  EXPECT_NE(first, MadeKey{}.digits());
  for (const char* step : {"", "--promote", "--retire", "--other"}) EXPECT_ANY_THROW(key.keygen(step)) << step;
  EXPECT_EQ(key.digits(), first);
  key.keygen("--add");
  const std::string second = key.digits();
  EXPECT_ANY_THROW(key.keygen("--add"));
  EXPECT_THAT(key.refusal_of("--retire"), HasSubstr("--promote is next"));
  key.keygen("--promote");
  EXPECT_THAT(key.refusal_of("--promote"), HasSubstr("--retire is next"));
  EXPECT_EQ(key.digits(), first);
  key.keygen("--retire");
  EXPECT_EQ(key.digits(), second);
  EXPECT_EQ(run("stat -c %a '" + key.directory + "'/*"), "600\n");
}

TEST(KeyFile, TheToolRefusesTheModesThatTheProviderDoes) {
  const MadeKey key;
  const std::string digits = key.digits();
  for (const mode_t mode : {0604U, 0602U, 0620U}) {
    check_errno(chmod(key.path.c_str(), mode), "chmod");
    refusal_of_key_file(key.path);
    EXPECT_THAT(key.refusal_of("--add"), HasSubstr("others can change it"));
    EXPECT_EQ(key.digits(), digits);
  }
  check_errno(chmod(key.path.c_str(), 0640), "chmod");
  key.keygen("--add");
  EXPECT_EQ(run("stat -c %a '" + key.path + "'"), "640\n");
}

TEST(KeyFile, TheToolTakesAnyPossibleStepWithBareKeys) {
  const MadeKey key;
  const std::string first = key.digits();
  const std::string second = MadeKey{}.digits();
  for (const char* step : {"--promote", "--retire"}) {
    std::ofstream{key.path} << first << '\n' << second << '\n';
    key.keygen(step);
    EXPECT_EQ(key.digits(), first) << step;
  }
  std::ofstream{key.path} << first << '\n';
  key.keygen("--add");
  EXPECT_NE(key.digits(), first);
}

TEST(KeyFile, ARunningJobFollowsARotationAndOutlastsTheFilesLoss) {
  const MadeKey key;
  key.use();
  Pair pair;
  pair.transfer(8);
  key.keygen("--add");
  // A peer whose key comes second here shows when the receiver has read the file.
  const MadeKey successor;
  std::ofstream{successor.path} << key.digits();
  successor.use();
  Node newcomer;
  const Buffer sent = pattern(8);
  newcomer.send(newcomer.insert(pair.receiver), sent, 1);
  EXPECT_EQ(pair.receiver.take(8, 1), sent);

  key.keygen("--promote");
  const auto transfer_until = [&](auto done) {
    wait_until([&] {
      pair.transfer(8);
      return done();
    });
  };
  transfer_until([&] { return pair.sender.counter("tss_sessions") > 1; });
  key.keygen("--retire");
  transfer_until([&] { return pair.sender.counter("tss_sessions") < pair.sender.counter("tss_sessions_opened"); });
  std::filesystem::remove(key.path);
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds{1200};
  transfer_until([&] { return std::chrono::steady_clock::now() > end; });
  EXPECT_EQ(pair.sender.counter("peer_failures"), 0U);
}

/// Without the handlers of fork, a child can use its parent's objects. It waits for ever for a lock that the helper
/// thread held, and then another one tries.
bool succeeds_in_child(auto test) {
  int status = 0;
  wait_until([&] {
    const pid_t child = check_errno(_Fork(), "_Fork");
    if (child == 0) {
      alarm(1);
      _exit(test() ? 0 : 1);
    }
    check_errno(waitpid(child, &status, 0), "waitpid");
    return !WIFSIGNALED(status) || WTERMSIG(status) != SIGALRM;
  });
  return status == 0;
}

/// Zeros encrypt to the key stream, which comes twice only if a key and a nonce do.
TEST(Nonces, DoNotRepeatAcrossRestartsOnOnePortOrInAChildThatUsesItsParentsEndpoint) {
  const MadeKey key;
  key.use();
  const Buffer zeros(400);
  const Eavesdropper eavesdropper;
  std::multiset<Buffer> streams;
  for (int life = 0; life < 3; ++life) {
    Pair pair{{.service = "5000", .caps = FI_MSG, .order = 0, .type = FI_EP_DGRAM},
              {.service = "5001", .caps = FI_MSG, .order = 0, .type = FI_EP_DGRAM}};
    const auto send = [&] { check(fi_inject(pair.sender.ep(), zeros.data(), zeros.size(), pair.to)); };
    send();
    pair.receiver.wait_for_counter("unexpected_messages", 1);
    const auto opens_a_session_of_its_own = [&] {
      const std::uint64_t before = pair.sender.counter("tss_greetings_sent");
      send();
      return pair.sender.counter("tss_greetings_sent") > before && pair.sender.counter("tss_sessions") == 0;
    };
    EXPECT_TRUE(succeeds_in_child(opens_a_session_of_its_own));
    send();
    pair.receiver.wait_for_counter("unexpected_messages", 2);
    for (const Buffer& packet : eavesdropper.take()) {
      if (packet.size() > zeros.size()) streams.emplace(packet.begin() + 200, packet.begin() + 216);
    }
  }
  EXPECT_EQ(streams.size(), 6U);
  EXPECT_EQ(streams.count(Buffer(16)), 0U);
  for (const Buffer& stream : streams) EXPECT_EQ(streams.count(stream), 1U);
}

using AuthKey = std::array<std::uint8_t, FI_UET_AUTH_KEY_SIZE>;

/// fi_freeinfo frees the copy.
void set_auth_key(auto& attr, const AuthKey& key) {
  attr.auth_key = static_cast<std::uint8_t*>(std::memcpy(std::malloc(key.size()), key.data(), key.size()));
  attr.auth_key_size = key.size();
}

TEST(JobId, FromTheEnvironmentKeepsOtherJobsOut) {
  set("FI_UET_JOB_ID", "7");
  Window window{8, {.caps = kAllTransfers}};
  window.transfer(8);
  set("FI_UET_JOB_ID", "8");
  Node stranger;
  const Buffer sent = pattern(8);
  stranger.send(stranger.insert(window.receiver), sent, 0, FI_COMPLETION | FI_DELIVERY_COMPLETE);
  const Entry refusal = stranger.next();
  EXPECT_EQ(refusal.err, FI_EACCES);
  EXPECT_THAT(refusal.text, HasSubstr("JobID"));
  EXPECT_EQ(window.receiver.counter("rx_wrong_job"), 1U);
  set("FI_UET_JOB_ID", "16777216");
  EXPECT_FALSE(get_info());
}

TEST(JobId, OfAnEndpointComesBeforeItsDomainsAndThatBeforeTheEnvironments) {
  set("FI_UET_JOB_ID", std::to_string(0x01'0203));
  Node receiver;
  set("FI_UET_JOB_ID", "9");
  const auto error_with = [&](const std::optional<AuthKey>& domains, const std::optional<AuthKey>& endpoints) {
    Site site;
    if (domains) set_auth_key(*site.info->domain_attr, *domains);
    if (endpoints) set_auth_key(*site.info->ep_attr, *endpoints);
    site.info = get_info({site.info.get()});
    site.domain =
        make<fid_domain>([&](auto** out) { return fi_domain(site.fabric.get(), site.info.get(), out, nullptr); });
    const auto av = site.open_av();
    const auto cq = site.open_cq(kTaggedFormat);
    const auto endpoint = site.open_endpoint(av, cq);
    const fi_msg message{.addr = insert(av, name_of(receiver.endpoint))};
    check(fi_sendmsg(endpoint.get(), &message, FI_COMPLETION | FI_DELIVERY_COMPLETE));
    return next_entry(cq).err;
  };
  EXPECT_EQ(error_with({}, {}), FI_EACCES);
  EXPECT_EQ(error_with(AuthKey{1, 2, 3}, {}), 0);
  EXPECT_EQ(error_with(AuthKey{3, 2, 1}, AuthKey{1, 2, 3}), 0);
  EXPECT_EQ(error_with(AuthKey{1, 2, 3}, AuthKey{3, 2, 1}), FI_EACCES);
}

TEST(JobId, OfARegionIsTheOnlyOneThatItAdmits) {
  set("FI_UET_JOB_ID", "7");
  Window window{8};
  const iovec memory{window.memory.data(), window.memory.size()};
  const auto open = [&](AuthKey key, std::size_t size, fid_mr** out) {
    const fi_mr_attr attr{&memory, 1, FI_REMOTE_WRITE, 0, key[2], nullptr, size, key.data()};
    return fi_mr_regattr(window.receiver.domain.get(), &attr, 0, out);
  };
  const Buffer written = pattern(8);
  for (const std::uint8_t job : std::array<std::uint8_t, 2>{8, 7}) {
    const auto region = make<fid_mr>([&](auto** out) { return open({0, 0, job}, 3, out); });
    window.write(written, 0, 0, job);
    EXPECT_EQ(window.sender.next().err, job == 7 ? 0 : FI_EACCES);
    EXPECT_EQ(window.memory == written, job == 7);
  }
  fid_mr* refused = nullptr;
  EXPECT_EQ(open({}, 2, &refused), -FI_EINVAL);
}

}  // namespace
}  // namespace uet::test
