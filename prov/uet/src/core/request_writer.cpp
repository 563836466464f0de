#include "core/request_writer.hpp"

namespace uet::core {

using wire::BundleHeader;

static_assert(wire::CcRequest::kSize + BundleHeader::kSize + wire::AckCc::kSize <= pds::Transmitter::kMaxHeaderSize);
static_assert(ses::kMaxIov <= pds::Transmitter::kMaxBodyPieces);

RequestWriter::RequestWriter(ses::Lane lane, pds::Load load, bool asks_credit, Bytes opening, pds::Target* ack_for,
                             std::size_t max_size) noexcept
    : lane_{lane}, load_{load}, asks_credit_{asks_credit}, opening_{opening} {
  if (lane == ses::Lane::kBulk) {
    header_size_ += send().envelope.header_size();
    return;
  }
  if (size() + BundleHeader::kSize + wire::AckCc::kSize <= max_size) ack_for_ = ack_for;
  // A message that is alone is a standard request as it stands.
  bundled_ = ack_for_ != nullptr || bundle().record_count > 1 || bundle().announcement_count > 0;
  if (bundled_) header_size_ += BundleHeader::kSize;
  if (ack_for_ != nullptr) header_size_ += wire::AckCc::kSize;
}

bool RequestWriter::awaited() const noexcept {
  return lane_ == ses::Lane::kSmall ? !bundle().watched.empty() && bundle().watched.back().cookie
                                    : load_.last() && (send().cookie || send().served);
}

void RequestWriter::write(wire::Builder<wire::CcRequest> header, pds::Transmitter& out, Time now) const noexcept {
  const bool first_of_many = load_.offset() == 0 && !load_.last();
  MutableBytes room = out.add_packet(size(), header_size_, opening_.empty() && !first_of_many);
  header.set(wire::Request::kNextHeader,
             bundled_ ? wire::NextHeader::kSmallRequest : wire::NextHeader::kStandardRequest);
  room = asks_credit_ ? header.write(room) : header.narrowed<wire::Request>().write(room);

  if (lane_ == ses::Lane::kSmall) {
    if (bundled_) write_bundle_header(room, out.counters(), now);
    out.add_piece(bundle().records());
  } else {
    const bool spoiled = send().region.revoked();
    ses::write_header(send().envelope, {load_.offset(), load_.length(), load_.offset() == 0, load_.last(), spoiled},
                      room);
    if (!spoiled) {
      send().payload.for_each(load_.offset(), load_.length(), [&](Bytes piece) { out.add_piece(piece); });
    } else if (load_.length() > 0) {
      out.add_zeros(load_.length());
    }
  }
  if (!opening_.empty()) out.add_piece(opening_);
}

[[gnu::flatten]] void RequestWriter::write_followers(std::size_t count, pds::Transmitter& out) const noexcept {
  using wire::Request;
  const auto leader = *wire::View<Request>::parse(out.last_header());
  wire::Psn psn = leader[Request::kPsn];
  std::int16_t clear_offset = leader[Request::kClearPsnOffset];
  std::uint64_t offset = load_.offset();
  const std::size_t length = load_.length();
  out.repeat_packet(count, send().payload.piece_from(offset + length).first(count * length), [&](MutableBytes header) {
    wire::overwrite(header, Request::kPsn, ++psn);
    wire::overwrite(header, Request::kClearPsnOffset, --clear_offset);
    ses::rewrite_offset(header.subspan(Request::kSize), offset += length);
  });
}

void RequestWriter::write_bundle_header(MutableBytes room, Counters& counters, Time now) const noexcept {
  ++counters.tx_bundles;
  room = wire::Builder<BundleHeader>{}
             .set(BundleHeader::kOpcode, wire::Opcode::kBundle)
             .set(BundleHeader::kStartOfMessage, true)
             .set(BundleHeader::kEndOfMessage, true)
             .set(BundleHeader::kLength, load_.length())
             .set(BundleHeader::kBundleVersion, wire::kExtensionVersion)
             .set(BundleHeader::kHasAck, ack_for_ != nullptr)
             .write(room);
  if (ack_for_ == nullptr) return;
  ++counters.acks_bundled;
  ack_for_->take_ack(now).write(room);
}

}  // namespace uet::core
