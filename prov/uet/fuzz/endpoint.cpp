#include "fuzz/endpoint.hpp"

namespace uet::fuzz {
namespace {

constexpr std::uint64_t kRegionKey = 1;
constexpr std::size_t kLongestMessage = 20 * kKiB;
constexpr std::size_t kMostOnWire = 256;

std::size_t take_size(Input& input) {
  return input.PickValueInArray<std::size_t>({0, 8, 64, 480, 1600, 4096, kLongestMessage});
}

template <class Enum>
Enum take_up_to(Input& input, Enum last) {
  return static_cast<Enum>(input.ConsumeIntegralInRange(0, static_cast<int>(last)));
}

}  // namespace

Endpoint::Endpoint(const net::Address& address, core::Config config, bool trusts_data, std::deque<Datagram>& wire)
    : address_{address}, config_{std::move(config)}, trusts_data_{trusts_data}, wire_{wire} {
  config_.security.local_ip = address.ip;
  restart();
}

void Endpoint::restart() {
  engine_ = std::make_unique<core::Engine>(
      config_, address_.port, [this] { return hash_words(address_.hash(), ++draws_); },
      static_cast<net::PacketSink&>(*this), static_cast<ses::CompletionSink&>(*this));
  lent_.clear();
  region_.reset();
  closing_ = false;
  toggle_region();
}

void Endpoint::begin_close(Time now) {
  if (!std::exchange(closing_, true)) engine_->begin_close(now);
}

void Endpoint::act(Input& input, const net::Address& peer, Time now) {
  if (closing_) return;
  const auto choice = input.ConsumeIntegralInRange(0, 15);
  if (choice < 6) return post_send(input, peer, now);
  if (choice < 11) return post_receive(input, now);
  if (choice < 15) return post_access(input, peer, now);
  toggle_region();
}

std::pair<iovec, ses::Cookie> Endpoint::lend(std::size_t size, std::uint8_t fill) {
  Buffer& buffer = lent_[++operations_] = Buffer(size, std::byte{fill});
  return {{buffer.data(), size}, {.flags = operations_}};
}

/// Every byte of a message is its tag.
void Endpoint::post_send(Input& input, const net::Address& peer, Time now) {
  const bool datagram = config_.delivery == core::Delivery::kDatagram;
  const auto tag = input.ConsumeIntegralInRange<std::uint8_t>(1, 3);
  const auto [piece, cookie] = lend(datagram ? 64 : take_size(input), tag);
  const ses::SendRequest request{.to = peer,
                                 .buffers = {&piece, 1},
                                 .tagged = !datagram,
                                 .tag = tag,
                                 .data = tag,
                                 .cookie = cookie,
                                 .completes = take_up_to(input, ses::Completes::kWhenMatched),
                                 .more = input.ConsumeBool(),
                                 .fence = input.ConsumeIntegralInRange(0, 7) == 7};
  if (!engine_->send(request, now)) lent_.erase(cookie.flags);
}

void Endpoint::post_access(Input& input, const net::Address& peer, Time now) {
  if (config_.delivery == core::Delivery::kDatagram) return;
  const auto [piece, cookie] = lend(take_size(input), 1);
  const ses::AccessRequest request{.to = peer,
                                   .access = take_up_to(input, ses::Access::kFetchingAtomic),
                                   .source = {&piece, 1},
                                   .results = {&piece, 1},
                                   .key = kRegionKey,
                                   .address = input.ConsumeIntegral<std::uint8_t>(),
                                   .length = piece.iov_len,
                                   .atomic = {wire::AtomicOp::kSum, take_up_to(input, wire::AtomicType::kDouble)},
                                   .cookie = cookie,
                                   .idempotent = input.ConsumeBool()};
  if (!engine_->send(request, now)) lent_.erase(cookie.flags);
}

void Endpoint::post_receive(Input& input, Time now) {
  const auto [piece, cookie] = lend(take_size(input), 0);
  const ses::ReceiveRequest request{.buffers = {&piece, 1},
                                    .tagged = config_.delivery != core::Delivery::kDatagram,
                                    .tag = input.ConsumeIntegralInRange<std::uint8_t>(1, 3),
                                    .ignore = input.ConsumeBool() ? UINT64_MAX : 0,
                                    .cookie = cookie};
  if (engine_->receive(0, [&](ses::Inbox& inbox) { inbox.receive(request); })) engine_->request_payloads(now);
}

void Endpoint::toggle_region() {
  if (region_) {
    engine_->regions().remove(kRegionKey);
    return region_.reset();
  }
  const iovec memory{region_.emplace(kLongestMessage + 8).data(), region_->size()};
  engine_->regions().add(
      {.key = kRegionKey, .memory = {&memory, 1}, .readable = true, .writable = true, .idempotent = true});
}

void Endpoint::send(const net::Burst& burst) noexcept {
  require(burst.size <= net::kMaxBurstBytes && static_cast<unsigned>(burst.entropy) < entropy_count());
  const net::Address source{address_.ip, static_cast<std::uint16_t>(address_.port + static_cast<int>(burst.entropy))};
  net::for_each_packet(burst, [&](std::span<const iovec> pieces) {
    std::size_t size = 0;
    for (const iovec& piece : pieces) size += piece.iov_len;
    require(size <= burst.packet_size);
    Buffer bytes(size);
    tss::gather(pieces, bytes.data());
    if (wire_.size() < kMostOnWire) wire_.push_back({source, burst.destination, std::move(bytes)});
  });
}

void Endpoint::complete(const ses::Completion& completion) noexcept {
  const auto lent = lent_.extract(completion.cookie.flags);
  require(!lent.empty() && completion.length <= lent.mapped().size());
  if (!trusts_data_ || completion.status != ses::Status::kOk || !completion.data) return;
  const Buffer expected(completion.length, static_cast<std::byte>(*completion.data));
  require(std::equal(expected.begin(), expected.end(), lent.mapped().begin()));
}

}  // namespace uet::fuzz
