#include "tss/greeting.hpp"

#include <openssl/crypto.h>

#include <boost/endian/buffers.hpp>

namespace uet::tss {
namespace {

using GreetingLayout = wire::Greeting;
using GreetingTag = std::array<std::byte, wire::Tss::kTagSize>;

/// It covers both addresses, so a greeting cannot be turned on a third endpoint, or back on its sender.
GreetingTag tag_of(Bytes greeting, const net::Ip& sender, const net::Address& receiver, const Key& key) {
  struct {
    std::array<std::byte, GreetingLayout::kSize> fields;
    net::Ip sender;
    net::Ip receiver;
    boost::endian::big_uint16_buf_t receiver_port;
  } covered{{}, sender, receiver.ip, boost::endian::big_uint16_buf_t{receiver.port}};
  static_assert(std::has_unique_object_representations_v<decltype(covered)>);
  std::ranges::copy(greeting.first(GreetingLayout::kSize), covered.fields.data());
  GreetingTag tag;
  key.derive("uet greeting", std::as_bytes(std::span{&covered, 1}), tag);
  return tag;
}

}  // namespace

std::optional<Greeting> Greeting::parse(Bytes packet) noexcept {
  if (packet.size() != Encoded{}.size()) return std::nullopt;
  const auto header = *wire::View<GreetingLayout>::parse(packet);
  if (header[GreetingLayout::kType] != wire::PdsType::kTss ||
      header[GreetingLayout::kSession] != wire::SessionId::kNone || header[GreetingLayout::kRekeyPackets] == 0 ||
      header[GreetingLayout::kSenderSession] == wire::SessionId::kNone) {
    return std::nullopt;
  }
  return Greeting{
      .version = header[GreetingLayout::kVersion],
      .is_answer = header[GreetingLayout::kIsAnswer],
      .key_id = header[GreetingLayout::kKeyId],
      .listening_port = header[GreetingLayout::kListeningPort],
      .rekey_packets = header[GreetingLayout::kRekeyPackets],
      .sender_session = header[GreetingLayout::kSenderSession],
      .receiver_session = header[GreetingLayout::kReceiverSession],
      .opener_salt = {header[GreetingLayout::kOpenerSaltHigh], header[GreetingLayout::kOpenerSaltLow]},
      .answerer_salt = {header[GreetingLayout::kAnswererSaltHigh], header[GreetingLayout::kAnswererSaltLow]}};
}

bool Greeting::is_authentic(const net::Packet& packet, const net::Address& receiver, const Key& key) {
  const GreetingTag tag = tag_of(packet.bytes, packet.source.ip, receiver, key);
  return CRYPTO_memcmp(tag.data(), packet.bytes.last(tag.size()).data(), tag.size()) == 0;
}

Greeting::Encoded Greeting::encode(const net::Ip& sender, const net::Address& receiver, const Key& key) const {
  Encoded packet;
  const MutableBytes room = wire::Builder<GreetingLayout>{}
                                .set(GreetingLayout::kType, wire::PdsType::kTss)
                                .set(GreetingLayout::kHasSource, true)
                                .set(GreetingLayout::kKeyId, key.id())
                                .set(GreetingLayout::kVersion, version)
                                .set(GreetingLayout::kIsAnswer, is_answer)
                                .set(GreetingLayout::kListeningPort, listening_port)
                                .set(GreetingLayout::kRekeyPackets, rekey_packets)
                                .set(GreetingLayout::kSenderSession, sender_session)
                                .set(GreetingLayout::kReceiverSession, receiver_session)
                                .set(GreetingLayout::kOpenerSaltHigh, opener_salt[0])
                                .set(GreetingLayout::kOpenerSaltLow, opener_salt[1])
                                .set(GreetingLayout::kAnswererSaltHigh, answerer_salt[0])
                                .set(GreetingLayout::kAnswererSaltLow, answerer_salt[1])
                                .write(packet);
  std::ranges::copy(tag_of(packet, sender, receiver, key), room.data());
  return packet;
}

}  // namespace uet::tss
