#include "tools/common/channel.hpp"

#include <poll.h>

#include <cstdint>
#include <stdexcept>

namespace uet {
namespace {

constexpr const char* kPeerGone = "the other process has gone";
constexpr std::size_t kLongestString = 64 * kKiB;

}  // namespace

void Channel::send_string(std::string_view text) {
  send(static_cast<std::uint32_t>(text.size()));
  write(std::as_bytes(std::span{text}));
}

std::string Channel::receive_string() {
  const auto size = receive<std::uint32_t>();
  if (size > kLongestString) throw std::runtime_error{"garbled control channel: does the remote shell print anything?"};
  std::string text(size, '\0');
  read(std::as_writable_bytes(std::span{text}));
  return text;
}

bool Channel::has_input() const {
  pollfd input{.fd = input_.get(), .events = POLLIN};
  check_errno(::poll(&input, 1, 0), "poll the control channel");
  if (input.revents == POLLHUP) throw std::runtime_error{kPeerGone};
  return input.revents != 0;
}

void Channel::write(Bytes bytes) {
  while (!bytes.empty()) {
    const auto written = ::write(output_.get(), bytes.data(), bytes.size());
    bytes = bytes.subspan(check_errno(static_cast<int>(written), kPeerGone));
  }
}

void Channel::read(MutableBytes bytes) {
  while (!bytes.empty()) {
    const auto count = ::read(input_.get(), bytes.data(), bytes.size());
    if (count == 0) throw std::runtime_error{kPeerGone};
    bytes = bytes.subspan(check_errno(static_cast<int>(count), "read the control channel"));
  }
}

}  // namespace uet
