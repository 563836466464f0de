#include <future>

#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

class EventQueue : public testing::Test {
 protected:
  void write(std::uint64_t data) const {
    const fi_eq_entry entry{.data = data};
    EXPECT_EQ(fi_eq_write(eq.get(), FI_NOTIFY, &entry, sizeof entry, 0), kSize);
  }
  ssize_t read(std::uint64_t flags = 0) { return fi_eq_read(eq.get(), &type, &event, kSize, flags); }

  static constexpr ssize_t kSize = sizeof(fi_eq_entry);
  Site site;
  Owned<fid_eq> eq = site.open_eq({.size = 1, .flags = FI_WRITE, .wait_obj = FI_WAIT_FD});
  std::uint32_t type = FI_SHUTDOWN;
  fi_eq_entry event{};
};

TEST_F(EventQueue, ReturnsWhatWasWrittenInOrder) {
  EXPECT_EQ(read(), -FI_EAGAIN);
  write(1);
  write(2);
  EXPECT_EQ(fi_eq_read(eq.get(), &type, &event, 1, 0), -FI_ETOOSMALL);
  for (const auto& [flags, data] : {std::pair{FI_PEEK, 1U}, {0, 1}, {0, 2}}) {
    EXPECT_EQ(read(flags), kSize);
    EXPECT_EQ(type, FI_NOTIFY);
    EXPECT_EQ(event.data, data);
  }
  fi_eq_err_entry error{};
  EXPECT_EQ(fi_eq_readerr(eq.get(), &error, 0), -FI_EAGAIN);
}

TEST_F(EventQueue, ABlockingReadWakesForAWrite) {
  const auto wait = [&](int timeout) { return fi_eq_sread(eq.get(), &type, &event, kSize, timeout, 0); };
  EXPECT_EQ(wait(10), -FI_EAGAIN);
  auto reader = std::async(std::launch::async, wait, kHangMilliseconds);
  write(1);
  EXPECT_EQ(reader.get(), kSize);
}

TEST_F(EventQueue, TheDescriptorFollowsTheQueue) {
  int fd = -1;
  fid_t queue = &eq->fid;
  check(fi_control(queue, FI_GETWAIT, &fd));
  write(1);
  EXPECT_TRUE(is_readable(fd));
  EXPECT_EQ(fi_trywait(site.fabric.get(), &queue, 1), -FI_EAGAIN);
  read();
  EXPECT_EQ(fi_trywait(site.fabric.get(), &queue, 1), 0);
  EXPECT_FALSE(is_readable(fd));
}

TEST_F(EventQueue, BindsToEndpointsAndDomains) {
  const auto endpoint = site.open_endpoint();
  EXPECT_EQ(fi_ep_bind(endpoint.get(), &eq->fid, 0), 0);
  EXPECT_EQ(fi_close(&eq->fid), -FI_EBUSY);
  const Site other;
  EXPECT_EQ(fi_domain_bind(other.domain.get(), &eq->fid, FI_REG_MR), -FI_ENOSYS);
  EXPECT_EQ(fi_domain_bind(other.domain.get(), &eq->fid, 0), 0);
}

}  // namespace
}  // namespace uet::test
