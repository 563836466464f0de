// Each header of each sample packet is read into its fields, and built again from them.
#include <arpa/inet.h>
#include <gtest/gtest.h>

#include <boost/algorithm/hex.hpp>
#include <fstream>
#include <nlohmann/json.hpp>

#include "wire/crc.hpp"
#include "wire/pds.hpp"
#include "wire/ses.hpp"

namespace uet::wire {
namespace {

using Json = nlohmann::json;

std::string from_hex(const Json& text) { return boost::algorithm::unhex(text.get<std::string>()); }
std::string to_string(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
Bytes to_bytes(const std::string& text) { return std::as_bytes(std::span{text}); }

/// Takes one header off the packet, and checks the fields that it is told of.
template <class Layout>
class Check {
 public:
  Check(Bytes& packet, const Json& fields) : view_{View<Layout>::parse(packet).value()}, fields_{fields} {
    EXPECT_FALSE(View<Layout>::parse(packet.first(Layout::kSize - 1)));
    header_ = packet.first(Layout::kSize);
    packet = view_.rest();
  }
  Check(const Check&) = delete;
  Check& operator=(const Check&) = delete;
  ~Check() {  // NOLINT(bugprone-exception-escape): that would fail the test too.
    EXPECT_EQ(seen_, fields_.size()) << "a field of the sample has no place in the header: " << fields_;
    EXPECT_EQ(to_string(builder_.bytes()), to_string(header_));
  }

  template <class F>
  Check& operator()(const char* name, F field) {
    if (!fields_.contains(name)) return *this;
    const Json& value = fields_[name];
    ++seen_;
    return expect(name, field,
                  value.is_string() ? half(value, 0) : static_cast<std::uint64_t>(value.get<std::int64_t>()));
  }

  template <class High, class Low>
  Check& operator()(const char* name, High high, Low low) {
    if (!fields_.contains(name)) return *this;
    ++seen_;
    return expect(name, high, half(fields_[name], 1)).expect(name, low, half(fields_[name], 0));
  }

 private:
  /// The low (0) or high (1) 64 bits of "0x...".
  static std::uint64_t half(const Json& number, std::size_t which) {
    const std::string digits = std::string(32, '0') + number.get<std::string>().substr(2);
    return std::stoull(digits.substr(digits.size() - 16 * (which + 1), 16), nullptr, 16);
  }

  template <class F>
  Check& expect(const char* name, F field, std::uint64_t value) {
    EXPECT_EQ(static_cast<std::uint64_t>(view_[field]), value) << name;
    builder_.set(field, static_cast<F::Value>(value));
    return *this;
  }

  View<Layout> view_;
  const Json& fields_;
  Bytes header_;
  Builder<Layout> builder_;
  std::size_t seen_ = 0;
};

template <class L>
Check<L>& prologue(Check<L>&& check) {
  return check("type", L::kType)("next_hdr", L::kNextHeader);
}

template <class L>
Check<L>& pdc_header(Check<L>&& check, const char* psn) {
  return prologue(std::move(check))("retx", L::kRetransmitted)(psn, L::kPsn)("spdcid", L::kSourcePdc)(
      "dpdcid", L::kDestinationPdc);
}

template <class L>
Check<L>& forward_header(Check<L>&& check) {
  return pdc_header(std::move(check), "psn")("ar", L::kAckRequested)("syn", L::kSyn)("use_rsv_pdc", L::kUseReservedPdc)(
      "psn_offset", L::kPsnOffset);
}

template <class L>
Check<L>& ack(Check<L>&& check) {
  return pdc_header(std::move(check), "cack_psn")("m", L::kMarked)("p", L::kAnswersProbe)("req", L::kRequest)(
      "ack_psn_offset", L::kAckPsnOffset)("probe_opaque", L::kProbeOpaque);
}

template <class L>
Check<L>& selective_ack(Check<L>&& check) {
  return ack(std::move(check))("cc_type", L::kCcType)("mpr", L::kMaxPsnRange)("sack_psn_offset", L::kSackPsnOffset)(
      "sack_bitmap", L::kSackBitmap);
}

template <class L>
Check<L>& nack(Check<L>&& check) {
  return pdc_header(std::move(check), "nack_psn")("m", L::kMarked)("nt", L::kForRudi)("nack_code", L::kCode)(
      "vendor_code", L::kVendorCode)("payload", L::kPayload);
}

void check_pds(Bytes& packet, const Json& fields) {
  switch (fields["type"].get<PdsType>()) {
    case PdsType::kRudRequest:
    case PdsType::kRodRequest:
      forward_header(Check<Request>{packet, fields})("clear_psn_offset", Request::kClearPsnOffset);
      break;
    case PdsType::kRudCcRequest:
    case PdsType::kRodCcRequest:
      forward_header(Check<CcRequest>{packet, fields})("clear_psn_offset", Request::kClearPsnOffset)(
          "ccc_id", CcRequest::kCccId)("credit_target", CcRequest::kCreditTarget);
      break;
    case PdsType::kAck:
      ack(Check<Ack>{packet, fields});
      break;
    case PdsType::kAckCc:
      selective_ack(Check<AckCc>{packet, fields})("service_time", AckCc::kServiceTime)("rc", AckCc::kRestoreWindow)(
          "rcv_cwnd_pend", AckCc::kWindowPenalty)("rcvd_bytes", AckCc::kReceivedBytes)("credit", AckCc::kCredit)(
          "ooo_count", AckCc::kOutOfOrderCount);
      break;
    case PdsType::kAckCcx:
      selective_ack(Check<AckCcx>{packet, fields})("ccx_state", AckCcx::kStateHigh, AckCcx::kStateLow);
      break;
    case PdsType::kNack:
      nack(Check<Nack>{packet, fields});
      break;
    case PdsType::kNackCcx:
      nack(Check<NackCcx>{packet, fields})("nccx_type", NackCcx::kStateType)("nccx_state", NackCcx::kStateHigh,
                                                                             NackCcx::kStateLow);
      break;
    case PdsType::kControl:
      forward_header(Check<Control>{packet, fields})("ctl_type", Control::kControlType)("isrod", Control::kIsRod)(
          "probe_opaque", Control::kProbeOpaque)("payload", Control::kPayload);
      break;
    case PdsType::kRudiRequest:
    case PdsType::kRudiResponse:
      prologue(Check<Rudi>{packet, fields})("m", Rudi::kMarked)("retx", Rudi::kRetransmitted)("pkt_id",
                                                                                              Rudi::kPacketId);
      break;
    default:
      prologue(Check<Prologue>{packet, fields});
  }
}

template <class L>
Check<L>& ses_request(Check<L>&& check) {
  return check("opcode", L::kOpcode)("ver", L::kVersion)("dc", L::kDeliveryComplete)("ie", L::kInitiatorError)(
      "rel", L::kRelative)("hd", L::kHasHeaderData)("eom", L::kEndOfMessage)("som", L::kStartOfMessage)(
      "ri_generation", L::kGeneration)("job_id", L::kJobId)("pid_on_fep", L::kPidOnFep)(
      "resource_index", L::kResourceIndex)("buffer_offset", L::kBufferOffset);
}

template <class L>
Check<L>& matching_request(Check<L>&& check) {
  return ses_request(std::move(check))("header_data", L::kHeaderData)("initiator", L::kInitiator)("match_bits",
                                                                                                  L::kMatchBits);
}

template <class L>
Check<L>& ses_response(Check<L>&& check) {
  return check("list", L::kList)("opcode", L::kOpcode)("ver", L::kVersion)("return_code", L::kReturnCode)("job_id",
                                                                                                          L::kJobId);
}

void check_ses(Bytes& packet, NextHeader kind, const Json& fields) {
  using Standard = StandardRequest;
  switch (kind) {
    case NextHeader::kSmallRequest:
      ses_request(Check<SmallRequest>{packet, fields})("short_length", SmallRequest::kLength);
      break;
    case NextHeader::kMediumRequest:
      matching_request(Check<MediumRequest>{packet, fields})("short_length", MediumRequest::kLength);
      break;
    case NextHeader::kStandardRequest:
      matching_request(Check<Standard>{packet, fields})("message_id", Standard::kMessageId)(
          "request_length", Standard::kRequestLength)("payload_length", Standard::kPayloadLength)(
          "message_offset", Standard::kMessageOffset)("defer_sender_token", Standard::kDeferSenderToken)(
          "defer_receiver_token", Standard::kDeferReceiverToken)("rtr_sender_token", Standard::kRtrSenderToken)(
          "rtr_receiver_token", Standard::kRtrReceiverToken);
      break;
    case NextHeader::kResponse:
      ses_response(Check<Response>{packet, fields})("message_id", Response::kMessageId)(
          "ri_generation", Response::kGeneration)("modified_length", Response::kModifiedLength);
      break;
    case NextHeader::kDataResponse:
      ses_response(Check<DataResponse>{packet, fields})("message_id", DataResponse::kMessageId)(
          "read_request_message_id", DataResponse::kRequestMessageId)("payload_length", DataResponse::kPayloadLength)(
          "modified_length", DataResponse::kModifiedLength)("message_offset", DataResponse::kMessageOffset);
      break;
    default:
      ses_response(Check<SmallDataResponse>{packet, fields})("payload_length", SmallDataResponse::kPayloadLength)(
          "original_request_psn", SmallDataResponse::kRequestPsn);
  }
}

template <class L>
Check<L>& atomic(Check<L>&& check) {
  return check("atomic_opcode", L::kOp)("atomic_datatype", L::kType)("semantic_control", L::kSemanticControl);
}

void check_extension(Bytes& packet, const Json& fields) {
  if (fields.contains("eager_length")) {
    using R = RendezvousExtension;
    Check<R>{packet, fields}("eager_length", R::kEagerLength)("read_ri_generation", R::kGeneration)(
        "read_pid_on_fep", R::kPidOnFep)("read_resource_index", R::kResourceIndex)("read_offset", R::kOffset)(
        "read_memory_key", R::kMemoryKey);
  } else if (fields.contains("swap_value")) {
    using C = CompareExtension;
    atomic(Check<C>{packet, fields})("compare_value", C::kCompareHigh, C::kCompareLow)("swap_value", C::kSwapHigh,
                                                                                       C::kSwapLow);
  } else {
    atomic(Check<AtomicExtension>{packet, fields});
  }
}

std::string ip_bytes(const std::string& text) {
  const bool v6 = text.contains(':');
  std::string bytes(v6 ? 16 : 4, '\0');
  EXPECT_EQ(inet_pton(v6 ? AF_INET6 : AF_INET, text.c_str(), bytes.data()), 1);
  return bytes;
}

/// Takes the trailer off the packet.
void check_crc(Bytes& packet, const Json& network, std::uint32_t expected) {
  const std::array udp_header{htons(network["src_port"]), htons(network["dst_port"]),
                              htons(static_cast<std::uint16_t>(8 + packet.size())), std::uint16_t{0}};
  const std::uint32_t big_endian = htonl(expected);
  EXPECT_EQ(to_string(packet.last(4)), to_string(std::as_bytes(std::span{&big_endian, 1})));
  packet = packet.first(packet.size() - 4);
  EXPECT_EQ(Crc{}
                .with(to_bytes(ip_bytes(network["src"]) + ip_bytes(network["dst"])))
                .with(std::as_bytes(std::span{udp_header}))
                .with(packet)
                .value(),
            expected);
}

std::vector<Json> samples() { return Json::parse(std::ifstream{UET_VECTORS})["vectors"]; }

class Vector : public testing::TestWithParam<Json> {};

TEST_P(Vector, ReadsAndBuildsAsListed) {
  const Json& fields = GetParam()["fields"];
  const std::string whole = from_hex(GetParam()["hex"]);
  Bytes packet = to_bytes(whole);
  if (fields.contains("crc")) check_crc(packet, GetParam()["network"], fields["crc"]);
  check_pds(packet, fields["pds"]);
  if (fields.contains("ses")) check_ses(packet, fields["pds"]["next_hdr"], fields["ses"]);
  if (fields.contains("ext")) check_extension(packet, fields["ext"]);
  EXPECT_EQ(to_string(packet), from_hex(fields["payload"]));
}

INSTANTIATE_TEST_SUITE_P(Wire, Vector, testing::ValuesIn(samples()),
                         [](const auto& sample) { return sample.param["name"].template get<std::string>(); });

TEST(Psn, ComparesAcrossTheWrap) {
  const Psn last{UINT32_MAX};
  EXPECT_EQ(last + 3, Psn{2});
  EXPECT_LT(last, last + 3);
  EXPECT_EQ(last - (last + 3), -3);
}

}  // namespace
}  // namespace uet::wire
