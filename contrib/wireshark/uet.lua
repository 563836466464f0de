-- A Wireshark dissector for the packets of the uet libfabric provider: Ultra Ethernet Transport 1.0 over UDP, with the
-- extensions of uet-protocol(7). uet-operating(7) tells how to use it.
--
-- It is one file so that it can be dropped into a plugin folder, and has four parts: the layouts, a parser that turns
-- bytes into a list of parts, the guesses about what the wire does not say, and the display.

local uet = Proto("uet", "Ultra Ethernet Transport (libfabric provider)")

local USUAL_PORT = 4793
local MAX_PACKET_SIZE = 16376
local EXTENSION_VERSION = 1
local CRC_SIZE, TAG_SIZE = 4, 16

---------------------------------------------------------------------------------------------------------------------
-- Layouts

--- Numbers the names from `first`, and adds those of `others`.
local function names(first, list, others)
  local result = others or {}
  for index, name in ipairs(list) do result[first + index - 1] = name end
  return result
end

local TSS, RUD, ROD, RUDI_REQUEST, RUDI_RESPONSE, UUD, ACK, ACK_CC, ACK_CCX, NACK, CONTROL, NACK_CCX, RUD_CC, ROD_CC =
  1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14
local pds_types = names(1, {
  "TSS", "RUD", "ROD", "RUDI", "RUDI_RESPONSE", "UUD", "ACK", "ACK_CC", "ACK_CCX", "NACK", "CONTROL", "NACK_CCX",
  "RUD_CC", "ROD_CC" })

local NO_HEADER, SMALL_REQUEST, MEDIUM_REQUEST, STANDARD_REQUEST, RESPONSE, DATA_RESPONSE, SMALL_DATA_RESPONSE =
  0, 1, 2, 3, 4, 5, 6
local next_headers = names(0, {
  "None", "Small request", "Medium request", "Standard request", "Response", "Response with data",
  "Small response with data" })

local CLEAR_REQUEST, PROBE, CREDIT, CREDIT_REQUEST, CHALLENGE, ECHO = 3, 6, 7, 8, 14, 15
local control_types = names(0, {
  "NO_OP", "ACK_REQUEST", "CLEAR", "CLEAR_REQUEST", "CLOSE", "CLOSE_REQUEST", "PROBE", "CREDIT", "CREDIT_REQUEST",
  "NEGOTIATION" }, { [CHALLENGE] = "CHALLENGE", [ECHO] = "ECHO" })

local nack_codes = names(0x0D, {
  "ROD_OOO", "INV_DPDCID", "PDC_HDR_MISMATCH", "CLOSING", "CLOSING_IN_ERR", "PKT_NOT_RCVD", "GTD_RESP_UNAVAIL",
  "ACK_WITH_DATA", "INVALID_SYN", "PDC_MODE_MISMATCH", "NEW_START_PSN", "RCVD_SES_PROCG", "UNEXP_EVENT",
  "RCVR_INFER_LOSS" }, names(1, {
  "TRIMMED", "TRIMMED_LASTHOP", "TRIMMED_ACK", "NO_PDC_AVAIL", "NO_CCC_AVAIL", "NO_BITMAP", "NO_PKT_BUFFER",
  "NO_GTD_DEL_AVAIL", "NO_SES_MSG_AVAIL", "NO_RESOURCE", "PSN_OOR_WINDOW" }))

local READ, DEFERRABLE_SEND, READY_TO_RESTART, BUNDLE = 2, 8, 12, 0x30
local opcodes = names(0, {
  "NO_OP", "WRITE", "READ", "ATOMIC", "FETCHING_ATOMIC", "SEND", "RENDEZVOUS_SEND", "DATAGRAM_SEND", "DEFERRABLE_SEND",
  "TAGGED_SEND", "RENDEZVOUS_TSEND", "DEFERRABLE_TSEND", "DEFERRABLE_RTR", "TSEND_ATOMIC", "TSEND_FETCH_ATOMIC",
  "MSG_ERROR" }, { [BUNDLE] = "BUNDLE" })
local is_atomic = { [3] = true, [4] = true, [13] = true, [14] = true }
local is_rendezvous = { [6] = true, [10] = true }
local is_deferrable = { [8] = true, [11] = true }
local is_tagged = { [9] = true, [10] = true, [11] = true, [13] = true, [14] = true }
local has_key = { WRITE = true, READ = true, ATOMIC = true, FETCHING_ATOMIC = true }
local RENDEZVOUS_INDEX = 0xFFF

local response_opcodes = names(0, { "DEFAULT_RESPONSE", "RESPONSE", "RESPONSE_W_DATA", "NO_RESPONSE" },
  { [BUNDLE] = "BUNDLE_RESPONSE" })
local OK = 1
local return_codes = names(0, {
  "NULL", "OK", "BAD_GENERATION", "DISABLED", "DISABLED_GEN", "NO_MATCH", "UNSUPPORTED_OP", "UNSUPPORTED_SIZE",
  "AT_INVALID", "AT_PERM", "AT_ATS_ERROR", "AT_NO_TRANS", "AT_OUT_OF_RANGE", "HOST_POISONED", "HOST_UNSUCCESS_CMPL",
  "AMO_UNSUPPORTED_OP", "AMO_UNSUPPORTED_DT", "AMO_UNSUPPORTED_SIZE", "AMO_UNALIGNED", "AMO_FP_NAN", "AMO_FP_UNDERFLOW",
  "AMO_FP_OVERFLOW", "AMO_FP_INEXACT", "PERM_VIOLATION", "OP_VIOLATION", "BAD_INDEX", "BAD_PID", "BAD_JOB_ID",
  "BAD_MKEY", "BAD_ADDR", "CANCELLED", "UNDELIVERABLE", "UNCOR", "UNCOR_TRNSNT", "TOO_LONG", "INITIATOR_ERR",
  "DROPPED" }, { [0x30] = "DEFERRED" })

local ATOMIC_READ, FIRST_COMPARISON, LAST_COMPARISON = 0x0B, 0x0D, 0x13
local atomic_opcodes = names(0, {
  "MIN", "MAX", "SUM", "DIFF", "PROD", "LOR", "LAND", "BOR", "BAND", "LXOR", "BXOR", "READ", "WRITE", "CSWAP",
  "CSWAP_NE", "CSWAP_LE", "CSWAP_LT", "CSWAP_GE", "CSWAP_GT", "MSWAP", "INVAL" })
local atomic_types = names(0, {
  "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "int128", "uint128", "float", "double",
  "float complex", "double complex", "long double", "long double complex", "bfloat16", "half" },
  { [0xE0] = "float8 e4m3", [0xE1] = "float8 e5m2" })

local HEX, SIGNED = "hex", "signed"
local proto_fields = {}

--- The field that filters call uet.NAME. `style` is HEX, SIGNED or a table of names.
local function declare(name, width, label, style)
  if not proto_fields[name] then
    local filter, shown = "uet." .. name, style == HEX and base.HEX or base.DEC
    if width > 64 then
      proto_fields[name] = ProtoField.bytes(filter, label)
    elseif width > 32 then
      proto_fields[name] = ProtoField.uint64(filter, label, shown)
    elseif style == SIGNED then
      proto_fields[name] = ProtoField.int32(filter, label)
    else
      proto_fields[name] = ProtoField.uint32(filter, label, shown, type(style) == "table" and style or nil)
    end
  end
  return proto_fields[name]
end

--- Each row is {name, first bit, width, label, style, when = CONDITION}, and bit 0 is the top of the first byte.
--- A condition sees the rows before it. A list of rows may stand in place of a row.
local function layout(prefix, title, size, rows)
  local fields = {}
  local function add(list)
    for _, row in ipairs(list) do
      if type(row[1]) == "table" then
        add(row)
      else
        local first, last = math.floor(row[2] / 8), math.floor((row[2] + row[3] - 1) / 8)
        fields[#fields + 1] = {
          name = row[1], width = row[3], signed = row[5] == SIGNED, when = row.when,
          first = first, bytes = last - first + 1, bits_after = 8 * (last + 1) - row[2] - row[3],
          proto = declare(prefix .. "." .. row[1], row[3], row[4], row[5]) }
      end
    end
  end
  add(rows)
  proto_fields[prefix] = proto_fields[prefix] or ProtoField.none("uet." .. prefix, title)
  return { node = proto_fields[prefix], title = title, size = size, fields = fields }
end

local function set(name) return function(values) return values[name] == 1 end end
local function unset(name) return function(values) return values[name] == 0 end end
local function among(name, ...)
  local wanted = {}
  for _, value in ipairs({ ... }) do wanted[value] = true end
  return function(values) return wanted[values[name]] end
end
local function unless(condition) return function(values) return not condition(values) end end

local pds_type = { "type", 0, 5, "Type", pds_types }
local prologue = { pds_type, { "next_hdr", 5, 4, "Next header", next_headers } }
local marked = { "m", 10, 1, "Arrived with an ECN mark" }
local retransmitted = { "retx", 11, 1, "Retransmitted" }
local forward_flags = { retransmitted, { "ar", 12, 1, "ACK requested" }, { "syn", 13, 1, "SYN" } }
local pdc_ids = { { "spdcid", 64, 16, "Source PDC" }, { "dpdcid", 80, 16, "Destination PDC" } }
local syn_state = {
  { "use_rsv_pdc", 83, 1, "Use a reserved PDC", when = set("syn") },
  { "psn_offset", 84, 12, "Offset from the first PSN", when = set("syn") } }

local request_rows = {
  prologue, forward_flags,
  { "clear_psn_offset", 16, 16, "Clear PSN offset", SIGNED },
  { "listening_port", 16, 16, "Sender's listening port", when = set("syn") },
  { "psn", 32, 32, "PSN" },
  { "spdcid", 64, 16, "Source PDC" },
  { "dpdcid", 80, 16, "Destination PDC", when = unset("syn") },
  syn_state }
local ack_rows = {
  prologue, marked, retransmitted,
  { "p", 12, 1, "Answers a probe" },
  { "req", 13, 2, "Request", names(0, { "None", "Clear", "Close" }) },
  { "ack_psn_offset", 16, 16, "ACK PSN offset", SIGNED, when = unset("p") },
  { "probe_opaque", 16, 16, "Probe number", when = set("p") },
  { "cack_psn", 32, 32, "Cumulative PSN" },
  pdc_ids }
local selective_rows = {
  ack_rows,
  { "cc_type", 96, 4, "Congestion control", names(0, { "NSCC", "Credit" }) },
  { "mpr", 104, 8, "PSN window, in units of 128" },
  { "sack_psn_offset", 112, 16, "SACK base offset", SIGNED },
  { "sack_bitmap", 128, 64, "SACK bitmap", HEX } }
local nack_rows = {
  prologue, marked, retransmitted,
  { "nt", 12, 1, "For RUDI" },
  { "nack_code", 16, 8, "NACK code", nack_codes },
  { "vendor_code", 24, 8, "Vendor code" },
  { "nack_psn", 32, 32, "Refused PSN" },
  pdc_ids,
  { "payload", 96, 32, "Payload" } }

local is_introduction = among("ctl_type", CHALLENGE, ECHO)
local in_pdc = unless(is_introduction)
local function pds(size, rows) return layout("pds", "Packet delivery (PDS)", size, rows) end
local plain_request = pds(12, request_rows)
local credit_request = pds(16, {
  request_rows, { "ccc_id", 96, 8, "Congestion context" }, { "credit_target", 104, 24, "Credit wanted, in 256 B" } })
local rudi_id = { "pkt_id", 32, 32, "Packet id" }
local pds_layouts = {
  [RUD] = plain_request, [ROD] = plain_request, [RUD_CC] = credit_request, [ROD_CC] = credit_request,
  [RUDI_REQUEST] = pds(8, { prologue, retransmitted, rudi_id }),
  [RUDI_RESPONSE] = pds(8, { prologue, marked, retransmitted, rudi_id }),
  [UUD] = pds(4, prologue),
  [ACK] = pds(12, ack_rows),
  [ACK_CC] = pds(32, {
    selective_rows,
    { "service_time", 192, 16, "Service time, in 128 ns", when = unset("cc_type") },
    { "rc", 208, 1, "Restore the window", when = unset("cc_type") },
    { "rcv_cwnd_pend", 209, 7, "Window penalty, in 128ths", when = unset("cc_type") },
    { "rcvd_bytes", 216, 24, "Received, in 256 B", when = unset("cc_type") },
    { "credit", 192, 24, "Credit, in 256 B", when = set("cc_type") },
    { "ooo_count", 240, 16, "Packets out of order" } }),
  [ACK_CCX] = pds(40, { selective_rows, { "ccx_state", 192, 128, "Congestion state" } }),
  [NACK] = pds(16, nack_rows),
  [NACK_CCX] = pds(32, { nack_rows, { "nccx_type", 128, 4, "State type" }, { "nccx_state", 132, 124, "State" } }),
  [CONTROL] = pds(16, {
    pds_type,
    { "ctl_type", 5, 4, "Control type", control_types },
    { "isrod", 10, 1, "The PDC is ROD" },
    forward_flags,
    { "probe_opaque", 16, 16, "Probe number", when = in_pdc },
    { "listening_port", 16, 16, "Sender's listening port", when = among("ctl_type", CLEAR_REQUEST, CHALLENGE, ECHO) },
    { "token", 32, 64, "Token", HEX, when = is_introduction },
    { "psn", 32, 32, "PSN", when = in_pdc },
    { "spdcid", 64, 16, "Source PDC", when = in_pdc },
    { "dpdcid", 80, 16, "Destination PDC", when = function(values) return in_pdc(values) and values.syn == 0 end },
    syn_state,
    { "payload", 96, 32, "Payload" },
    { "credit", 96, 24, "Credit, in 256 B", when = among("ctl_type", CREDIT) },
    { "ccc_id", 120, 8, "Congestion context", when = among("ctl_type", CREDIT) },
    { "ccc_id", 96, 8, "Congestion context", when = among("ctl_type", CREDIT_REQUEST) },
    { "credit_target", 104, 24, "Credit wanted, in 256 B", when = among("ctl_type", CREDIT_REQUEST) } }),
}

local function ses(size, rows) return layout("ses", "Semantics (SES)", size, rows) end
local ses_version = { "ver", 8, 2, "Version" }
local job_id = { "job_id", 40, 24, "JobID" }
local generation = { "ri_generation", 32, 8, "Resource generation" }
local message_id = { "message_id", 16, 16, "Message id" }
local short_length = { "short_length", 18, 14, "Length" }
local ses_request = {
  { "opcode", 2, 6, "Opcode", opcodes }, ses_version,
  { "dc", 10, 1, "Delivery complete" },
  { "ie", 11, 1, "Initiator error" },
  { "rel", 12, 1, "Relative addressing" },
  { "hd", 13, 1, "Has header data" },
  { "eom", 14, 1, "End of message" },
  { "som", 15, 1, "Start of message" },
  generation, job_id,
  { "pid_on_fep", 68, 12, "Process" },
  { "resource_index", 84, 12, "Resource index" } }
local ses_response = {
  { "list", 0, 2, "List", names(0, { "Expected", "Overflow" }) },
  { "response_opcode", 2, 6, "Response opcode", response_opcodes }, ses_version,
  { "return_code", 10, 6, "Return code", return_codes }, job_id }
local function defers(values) return is_deferrable[values.opcode] end
local restarts = among("opcode", READY_TO_RESTART)
local ses_layouts = {
  [SMALL_REQUEST] = ses(20, { ses_request, short_length, { "buffer_offset", 96, 64, "Buffer offset", HEX } }),
  [MEDIUM_REQUEST] = ses(32, {
    ses_request, short_length,
    { "buffer_offset", 96, 64, "Buffer offset", HEX, when = unset("hd") },
    { "header_data", 96, 64, "Header data", HEX, when = set("hd") },
    { "initiator", 160, 32, "Initiator, or sequence number" },
    { "match_bits", 192, 64, "Tag or memory key", HEX } }),
  [STANDARD_REQUEST] = ses(44, {
    ses_request, message_id,
    { "match_complete", 64, 1, "Complete when matched" },
    { "barrier", 65, 1, "Barrier" },
    { "buffer_offset", 96, 64, "Buffer offset", HEX, when = unless(defers) },
    { "defer_sender_token", 96, 32, "Sender's token", when = defers },
    { "defer_receiver_token", 128, 32, "Receiver's token", when = defers },
    { "initiator", 160, 32, "Initiator, or sequence number" },
    { "match_bits", 192, 64, "Tag or memory key", HEX, when = unless(restarts) },
    { "rtr_sender_token", 192, 32, "Restarter's token", when = restarts },
    { "rtr_receiver_token", 224, 32, "Token of the deferred send", when = restarts },
    { "header_data", 256, 64, "Header data", HEX, when = set("som") },
    { "payload_length", 274, 14, "Payload length", when = unset("som") },
    { "message_offset", 288, 32, "Message offset", when = unset("som") },
    { "request_length", 320, 32, "Request length" } }),
  [RESPONSE] = ses(12, { ses_response, message_id, generation, { "modified_length", 64, 32, "Modified length" } }),
  [DATA_RESPONSE] = ses(20, {
    ses_response, message_id,
    { "read_request_message_id", 64, 16, "Request's message id" },
    { "payload_length", 82, 14, "Payload length" },
    { "modified_length", 96, 32, "Modified length" },
    { "message_offset", 128, 32, "Message offset" } }),
  [SMALL_DATA_RESPONSE] = ses(12, {
    ses_response,
    { "payload_length", 18, 14, "Payload length" },
    { "original_request_psn", 64, 32, "Request's PSN" } }),
}

local rendezvous_layout = layout("ext", "Rendezvous extension", 24, {
  { "eager_length", 0, 32, "Eager length" },
  { "read_ri_generation", 32, 8, "Generation to read at" },
  { "read_pid_on_fep", 40, 12, "Process to read at" },
  { "read_resource_index", 52, 12, "Resource index to read at" },
  { "read_offset", 64, 64, "Offset to read at", HEX },
  { "read_memory_key", 128, 64, "Key to read with", HEX } })
local atomic_layout = layout("ext", "Atomic extension", 4, {
  { "atomic_opcode", 0, 8, "Operation", atomic_opcodes },
  { "atomic_datatype", 8, 8, "Datatype", atomic_types },
  { "semantic_control", 16, 8, "Semantic control" } })
local comparison_layout = layout("ext", "Comparison operands", 32, {
  { "compare_value", 0, 128, "Compare value" }, { "swap_value", 128, 128, "Swap value" } })

local bundle_layout = layout("bundle", "Bundle", 20, {
  { "opcode", 2, 6, "Opcode", opcodes },
  { "length", 18, 14, "Length of the records" },
  { "version", 96, 8, "Version" },
  { "has_ack", 111, 1, "Has an ACK" } })
local verdict_layout = layout("verdict", "Verdict on a record", 1, { { "code", 0, 8, "Return code", return_codes } })
local opening_layout = layout("opening", "Opening trailer", 24, {
  { "version", 0, 8, "Version" },
  { "ordered", 15, 1, "Ordered" },
  { "listening_port", 16, 16, "Sender's listening port" },
  { "flow", 32, 32, "Flow" },
  { "incarnation", 64, 64, "Incarnation", HEX },
  { "oldest_sequence", 128, 64, "Oldest open sequence number" } })

local TSS_FIRST_BYTE = 0x0C
local tss_start = { pds_type, { "sp", 5, 1, "Has a source id" }, { "key_id", 8, 24, "Key id", HEX },
  { "session", 32, 32, "Receiver's session" } }
local sealed_layout = layout("tss", "Transport security (TSS)", 16, {
  tss_start, { "epoch", 64, 16, "Seconds since the session began" }, { "counter", 80, 48, "Counter" } })
local greeting_layout = layout("tss", "Greeting (TSS)", 56, {
  tss_start,
  { "version", 64, 8, "Version" },
  { "is_answer", 79, 1, "Is an answer" },
  { "listening_port", 80, 16, "Sender's listening port" },
  { "rekey_packets", 96, 32, "Packets under one key" },
  { "sender_session", 128, 32, "Sender's session" },
  { "receiver_session", 160, 32, "Receiver's session" },
  { "opener_salt", 192, 128, "Opener's salt" },
  { "answerer_salt", 320, 128, "Answerer's salt" } })

local function span(name, label) return declare(name, math.huge, label) end
local spans = {
  payload = span("payload", "Payload"), padding = span("padding", "Padding"),
  ciphertext = span("tss.ciphertext", "Ciphertext"), tag = span("tss.tag", "Tag") }
local crc_field = declare("crc", 32, "CRC-32C", HEX)
-- These are worked out from other fields.
local derived = {
  length = declare("ses.length", 64, "Length of the message"),
  offset = declare("ses.offset", 64, "Offset in the message"),
  kind = ProtoField.string("uet.kind", "Kind"),
  records = declare("bundle.records", 32, "Records"),
  packets = declare("packets", 32, "Packets in this frame"),
  size = declare("size", 32, "Size of the packet") }
proto_fields.kind = derived.kind

local all_fields = {}
for _, field in pairs(proto_fields) do all_fields[#all_fields + 1] = field end
uet.fields = all_fields

local notes = {
  malformed = ProtoExpert.new("uet.malformed", "Malformed", expert.group.MALFORMED, expert.severity.ERROR),
  bad_crc = ProtoExpert.new("uet.bad_crc", "Wrong CRC", expert.group.CHECKSUM, expert.severity.ERROR),
  trimmed = ProtoExpert.new("uet.trimmed", "Trimmed by a switch", expert.group.SEQUENCE, expert.severity.WARN),
  truncated = ProtoExpert.new("uet.truncated", "Not all captured", expert.group.UNDECODED, expert.severity.NOTE) }
uet.experts = { notes.malformed, notes.bad_crc, notes.trimmed, notes.truncated }

---------------------------------------------------------------------------------------------------------------------
-- Parsing. Offsets count from 0, and an end is the offset after the last byte.

local powers = { [0] = 1 }
for bits = 1, 48 do powers[bits] = 2 * powers[bits - 1] end

local function number_at(data, offset, count)
  local value = 0
  for index = offset + 1, offset + count do value = value * 256 + data:byte(index) end
  return value
end

--- Fields above 48 bits do not fit a Lua number, and stay bytes.
local function read_field(data, offset, field)
  local start = offset + field.first
  if field.width > 48 then
    local top = data:byte(start + 1) % powers[(field.width - 1) % 8 + 1]
    return string.char(top) .. data:sub(start + 2, start + field.bytes)
  end
  local value = math.floor(number_at(data, start, field.bytes) / powers[field.bits_after]) % powers[field.width]
  if field.signed and value >= powers[field.width - 1] then return value - powers[field.width] end
  return value
end

local function is_zeros(data, from, to) return not data:sub(from + 1, to):find("[^\0]") end

--- One packet, from `start` to `finish` of a frame's UDP payload. `data` has what was captured of that payload.
---   parts    the headers and spans that were read
---   words    for the Info column
---   fault    why it is malformed
---   cut      whether a header reaches beyond `data`
---   sized    whether its headers give its length, and `content_end` where that ends
---   is_ours  whether what was read has the marks of this provider, which random bytes lack
---   may_be_ours  the same, of a request that was cut before the header that would tell
local Packet = {}
Packet.__index = Packet

local STOP = {}

function Packet:fail(fault)
  self.fault = fault
  error(STOP)
end

function Packet:need(size, what)
  if self.offset + size > self.limit then self:fail(what .. " reaches beyond the packet") end
end

--- Reads the next header. Of one that is cut off it keeps the fields that are there.
function Packet:header(format)
  local values, fields = {}, {}
  local available = math.min(#self.data, self.limit) - self.offset
  for _, field in ipairs(format.fields) do
    if field.first + field.bytes <= available and (not field.when or field.when(values)) then
      values[field.name] = read_field(self.data, self.offset, field)
      fields[#fields + 1] = field
    end
  end
  self.last = { format = format, offset = self.offset, size = format.size, values = values, fields = fields }
  self.parts[#self.parts + 1] = self.last
  self:need(format.size, format.title)
  if available < format.size then
    self.cut = true
    error(STOP)
  end
  self.offset = self.offset + format.size
  return values
end

function Packet:span(field, size)
  self:need(size, "The payload")
  if size > 0 then self.parts[#self.parts + 1] = { field = field, offset = self.offset, size = size } end
  self.offset = self.offset + size
end

function Packet:say(format, ...) self.words[#self.words + 1] = format:format(...) end

--- Notes something that holds for all that the provider sends.
function Packet:expect(condition) self.is_ours = self.is_ours and condition and true or false end

function Packet:byte(index) return self.data:byte(self.start + index + 1) end

local function hex64(bytes)
  local high, low = number_at(bytes, 0, 4), number_at(bytes, 4, 4)
  return high == 0 and ("0x%x"):format(low) or ("0x%x%08x"):format(high, low)
end

local function name_of(list, value) return list[value] or ("0x%02x"):format(value) end

--- What the request means to libfabric.
local function kind_of(request)
  local opcode = request.opcode
  if opcode == DEFERRABLE_SEND and (request.defer_receiver_token or 0) ~= 0 then return "REPLY" end
  if opcode == READY_TO_RESTART or (opcode == READ and request.resource_index == RENDEZVOUS_INDEX) then
    return "RESTART"
  end
  if is_deferrable[opcode] then return is_tagged[opcode] and "TAGGED_SEND" or "SEND" end
  return name_of(opcodes, opcode)
end

local function describe_request(request, extension, part)
  local words = { part.derived.kind }
  local function add(format, ...) words[#words + 1] = format:format(...) end
  if extension.atomic_opcode then
    add("%s %s", name_of(atomic_opcodes, extension.atomic_opcode), name_of(atomic_types, extension.atomic_datatype))
  end
  if request.initiator then add("seq=%d", request.initiator) end
  if is_tagged[request.opcode] and request.match_bits then
    add("tag=%s", hex64(request.match_bits))
  elseif has_key[part.derived.kind] and request.match_bits then
    add("key=%s", hex64(request.match_bits))
  end
  add("len=%d", part.derived.length)
  if part.derived.offset then add("off=%d", part.derived.offset) end
  return table.concat(words, " ")
end

--- The bytes that a whole message carries.
function Packet:message_size(request, extension, length, in_bundle)
  if request.opcode == READ or request.opcode == READY_TO_RESTART then return 0 end
  if extension.eager_length then return extension.eager_length end
  local operation = extension.atomic_opcode
  if operation == ATOMIC_READ then return 0 end
  if not operation or operation < FIRST_COMPARISON or operation > LAST_COMPARISON then return length end
  -- UET has one pair of 16-byte operands. We send all the operands, and then as many values to compare.
  if not in_bundle and request.eom == 1 and length == comparison_layout.size and request.rel == 1 then
    self:header(comparison_layout)
    return 0
  end
  return 2 * length
end

function Packet:request(next_header, in_bundle)
  local request = self:header(ses_layouts[next_header])
  local part = self.last
  local standard = next_header == STANDARD_REQUEST
  -- Our long messages keep their high bits where UET has the process and the generation.
  local ours = standard and request.rel == 0 and request.pid_on_fep < 256 and
    request.message_id == request.initiator % 65536
  self:expect(ours and request.dc == 0 and (request.som == 0 or request.ri_generation == 0))
  self.checked = true
  if not opcodes[request.opcode] or request.opcode == BUNDLE then self:fail("The opcode is unknown") end
  if request.ver ~= 0 then self:fail("The version of SES is unknown") end

  local function widened(low, high) return low and low + (ours and high * powers[32] or 0) end
  local length = widened(request.request_length, request.pid_on_fep) or request.short_length
  part.derived = { kind = kind_of(request), length = length,
    offset = widened(request.message_offset, request.ri_generation) }
  if in_bundle and request.eom == 0 then part.derived.kind = "ANNOUNCEMENT" end
  part.summary = describe_request(request, {}, part)
  self.requests[#self.requests + 1] = part

  local extension = {}
  if is_atomic[request.opcode] then extension = self:header(atomic_layout) end
  if is_rendezvous[request.opcode] then extension = self:header(rendezvous_layout) end
  part.summary = describe_request(request, extension, part)

  if request.som == 0 and standard then
    self:span(spans.payload, request.opcode == READ and 0 or request.payload_length)
  elseif request.eom == 1 or not standard then
    self:span(spans.payload, self:message_size(request, extension, length, in_bundle))
  elseif not in_bundle then
    self.sized = false
  end
end

function Packet:bundle()
  local bundle = self:header(bundle_layout)
  local part = self.last
  self.is_bundle = true
  if bundle.version ~= EXTENSION_VERSION then self:fail("The version of the bundle is unknown") end
  self.checked = true
  if bundle.has_ack == 1 then
    local ack = self:header(pds_layouts[ACK_CC])
    self.last.summary = ("ACK cack=%d"):format(ack.cack_psn)
    self:say("+%s", self.last.summary)
    if ack.type ~= ACK_CC then self:fail("The bundle's ACK is not an ACK_CC") end
  end
  self:need(bundle.length, "The bundle")
  local outer_limit = self.limit
  self.limit = self.offset + bundle.length
  while self.offset < self.limit do self:request(STANDARD_REQUEST, true) end
  self.limit = outer_limit
  part.derived = { records = #self.requests }
end

function Packet:response(next_header)
  local response = self:header(ses_layouts[next_header])
  local opcode, code = response.response_opcode, response.return_code
  if not response_opcodes[opcode] then self:fail("The response's opcode is unknown") end
  self:expect(response.ver == 0 and return_codes[code])
  self.checked = true
  local deferred = code == OK and response.list == 1 and response.modified_length == 0
  self.last.summary = response_opcodes[opcode] .. " " .. (deferred and "DEFERRED" or name_of(return_codes, code))
  self:say("| %s", self.last.summary)
  self:span(spans.payload, response.payload_length or 0)
  if opcode ~= BUNDLE then return end
  self.sized = false
  self.has_verdicts = true
  while self.offset < self.limit do
    local verdict = self:header(verdict_layout).code
    self.last.summary = name_of(return_codes, verdict)
  end
end

function Packet:semantics(next_header)
  if next_header == NO_HEADER then return end
  if not ses_layouts[next_header] then self:fail("The next header is unknown") end
  if next_header >= RESPONSE then return self:response(next_header) end
  if next_header == SMALL_REQUEST and self.data:byte(self.offset + 1) == BUNDLE then return self:bundle() end
  self:request(next_header)
end

--- The first packet of a longer message has all that is left. A SYN request ends with the opening trailer, which other
--- implementations lack.
function Packet:tail(has_syn)
  self.content_end = self.offset
  local trailer = self.limit - opening_layout.size
  local opens = has_syn and trailer >= self.offset and
    (trailer >= #self.data or self.data:byte(trailer + 1) == EXTENSION_VERSION)
  self.lacks_opening = has_syn and not opens
  local rest_end = opens and trailer or self.limit
  if self.sized and not is_zeros(self.data, self.offset, rest_end) then self:fail("Unknown bytes follow") end
  self:span(self.sized and spans.padding or spans.payload, rest_end - self.offset)
  if opens then self:header(opening_layout) end
end

local function flags_of(header)
  local flags = {}
  for _, flag in ipairs({ { "syn", "SYN" }, { "ar", "AR" }, { "retx", "RETX" }, { "m", "ECN" }, { "p", "PROBE" } }) do
    if header[flag[1]] == 1 then flags[#flags + 1] = flag[2] end
  end
  return #flags > 0 and " [" .. table.concat(flags, ",") .. "]" or ""
end

local function describe_delivery(header)
  local name = control_types[header.ctl_type] or pds_types[header.type]
  local words = { name }
  local function add(format, value) words[#words + 1] = value and format:format(value) or nil end
  add("%s", header.nack_code and name_of(nack_codes, header.nack_code))
  add("pdc=%d", header.spdcid)
  if header.dpdcid then words[#words] = words[#words] .. ">" .. ("%d"):format(header.dpdcid) end
  add("psn=%d", header.psn or header.nack_psn)
  add("cack=%d", header.cack_psn)
  add("sack=%s", header.sack_bitmap and not is_zeros(header.sack_bitmap, 0, 8) and hex64(header.sack_bitmap))
  add("id=%d", header.pkt_id)
  add("credit=%d", header.credit)
  add("token=%s", header.token and hex64(header.token))
  return table.concat(words, " ") .. flags_of(header)
end

--- The flags of the second byte that the provider ever sets, by PDS type.
local flags_in_use = {
  [RUD] = 0x1C, [ROD] = 0x1C, [RUD_CC] = 0x1C, [ROD_CC] = 0x1C, [RUDI_REQUEST] = 0x10, [RUDI_RESPONSE] = 0x30,
  [UUD] = 0, [ACK] = 0, [ACK_CC] = 0x3A, [NACK] = 0x30, [CONTROL] = 0x18 }

function Packet:expect_of_delivery(header)
  local in_use = flags_in_use[header.type]
  self:expect(in_use and bit.band(self:byte(1), 0x7F - in_use) == 0)
  local third_and_fourth = self:byte(2) * 256 + self:byte(3)
  if header.type == CONTROL then
    self:expect(header.token and header.payload == 0 or header.spdcid ~= 0 and header.dpdcid ~= 0 and not header.token)
    self:expect(third_and_fourth == 0 or header.listening_port or header.ctl_type == PROBE)
  elseif header.type == NACK then
    self:expect(header.next_hdr == NO_HEADER and nack_codes[header.nack_code] and header.vendor_code == 0)
  elseif header.spdcid then
    self:expect(header.spdcid ~= 0 and header.dpdcid ~= 0)
  end
  if header.type == ACK_CC then
    self:expect(self:byte(12) == 0 and header.mpr > 0 and (header.next_hdr == NO_HEADER or header.next_hdr == RESPONSE))
  elseif header.type >= RUDI_REQUEST and header.type <= ACK then
    self:expect(third_and_fourth == 0)
  end
  if header.clear_psn_offset then
    self:expect(header.syn == 1 or header.clear_psn_offset <= 0)
    self:expect(header.next_hdr == SMALL_REQUEST or header.next_hdr == STANDARD_REQUEST)
  end
  -- A request is told from random bytes by the header that follows.
  self.checked = header.type >= ACK and header.type <= CONTROL
end

function Packet:security()
  if self:byte(0) ~= TSS_FIRST_BYTE then self:fail("TSS without a source id is not decoded") end
  if #self.data >= self.start + 8 and is_zeros(self.data, self.start + 4, self.start + 8) then
    local greeting = self:header(greeting_layout)
    self:expect(greeting.version == EXTENSION_VERSION and greeting.sender_session ~= 0 and self:byte(9) <= 1)
    self.checked = true
    self:say("TSS GREETING %s key=0x%x session=%d", greeting.is_answer == 1 and "answer" or "question",
      greeting.key_id, greeting.sender_session)
    self:span(spans.tag, TAG_SIZE)
    return self:tail(false)
  end
  local sealed = self:header(sealed_layout)
  -- A session lasts two hours at most.
  self:expect(sealed.key_id ~= 0 and sealed.epoch <= 7200 and sealed.counter < powers[36])
  self.checked, self.sized, self.is_sealed, self.content_end = true, false, true, self.offset
  self:say("TSS key=0x%x session=%d counter=%d", sealed.key_id, sealed.session, sealed.counter)
  self:need(TAG_SIZE, "The tag")
  self:span(spans.ciphertext, self.limit - self.offset - TAG_SIZE)
  self:span(spans.tag, TAG_SIZE)
end

function Packet:delivery()
  self:need(1, "The header")
  if self.start >= #self.data then
    self.cut = true
    return
  end
  local type = math.floor(self:byte(0) / 8)
  if type == TSS then return self:security() end
  if not pds_layouts[type] then self:fail("The PDS type is unknown") end
  local header = self:header(pds_layouts[type])
  self.last.summary = describe_delivery(header)
  self:say("%s", self.last.summary)
  self:expect_of_delivery(header)
  if type == CONTROL and not control_types[header.ctl_type] then self:fail("The control type is unknown") end
  self:semantics(header.next_hdr or NO_HEADER)
  self:tail(header.syn == 1 and type ~= CONTROL)
end

local function parse(data, start, finish)
  local packet = setmetatable({
    data = data, start = start, finish = finish, offset = start, limit = finish,
    parts = {}, words = {}, requests = {}, sized = true, is_ours = true }, Packet)
  local finished, problem = pcall(packet.delivery, packet)
  if not finished and problem ~= STOP then error(problem, 0) end
  packet.may_be_ours = packet.is_ours and #packet.words > 0
  packet.is_ours = packet.is_ours and packet.checked
  return packet
end

---------------------------------------------------------------------------------------------------------------------
-- What the wire does not say: whether a packet ends with a CRC, and where offloads have joined several in one frame.

local crc_table = {}
for byte = 0, 255 do
  local crc = byte
  for _ = 1, 8 do crc = bit.bxor(bit.rshift(crc, 1), bit.band(crc, 1) == 1 and 0x82F63B78 or 0) end
  crc_table[byte] = crc
end

local function crc32c(bytes)
  local bxor, band, rshift, byte = bit.bxor, bit.band, bit.rshift, string.byte
  local crc = -1
  for index = 1, #bytes do crc = bxor(rshift(crc, 8), crc_table[band(bxor(crc, byte(bytes, index)), 255)]) end
  return bit.bnot(crc) % powers[32]
end

local function big_endian16(value) return string.char(math.floor(value / 256) % 256, value % 256) end

--- We take the source port as 0, and UET does not.
local function has_right_crc(frame, start, finish, source_port)
  if finish > #frame.data or finish - start <= CRC_SIZE then return false end
  local udp = big_endian16(source_port) .. big_endian16(frame.destination_port) .. big_endian16(8 + finish - start)
  return crc32c(frame.addresses .. udp .. "\0\0" .. frame.data:sub(start + 1, finish - CRC_SIZE)) ==
    number_at(frame.data, finish - CRC_SIZE, CRC_SIZE)
end

local function is_sound(packet)
  return packet.is_ours and not (packet.fault or packet.lacks_opening or packet.bad_crc)
end

--- Without a CRC, a packet that gives its length has only zeros after that.
local function parse_with_any_crc(frame, start, finish)
  local plain = parse(frame.data, start, finish)
  if plain.is_sealed or plain.cut or (plain.sized and not plain.fault) then return plain end
  local shorter = parse(frame.data, start, finish - CRC_SIZE)
  if shorter.fault then return plain end
  local right = has_right_crc(frame, start, finish, 0) or
    (not is_sound(plain) and has_right_crc(frame, start, finish, frame.source_port))
  local only_with_crc = plain.fault or (plain.lacks_opening and not shorter.lacks_opening)
  if not right and not only_with_crc then return plain end
  shorter.finish, shorter.has_crc, shorter.bad_crc = finish, true, not right and finish <= #frame.data
  return shorter
end

--- The frame as packets of `size`, of which the last may be shorter; nothing unless all are sound.
local function split_at(frame, size)
  local second = parse(frame.data, size, math.min(2 * size, frame.size))
  if not second.is_ours then return nil end
  local packets = {}
  for start = 0, math.min(frame.size, #frame.data) - 1, size do
    local packet = parse_with_any_crc(frame, start, math.min(start + size, frame.size))
    if not is_sound(packet) and not packet.cut then return nil end
    packets[#packets + 1] = packet
  end
  return packets
end

-- The first two bytes of a RUD or ROD request that has a small or a standard header.
local REQUEST_START = "[\16\17\24\25\104\105\112\113][\128\132\136\140\144\148\152\156]"

--- Where a second packet may start, from `from` on.
local function next_candidate(frame, first, from)
  local found
  if first.is_sealed then
    found = frame.data:find(frame.data:sub(1, 8), from + 1, true)
  elseif first.has_verdicts then
    found = frame.data:find(frame.data:sub(9, 12), from + 9, true)
    found = found and found - 8
  else
    found = frame.data:find(first.sized and "[^\0]" or REQUEST_START, from + 1)
  end
  return found and found - 1
end

local function parse_frame(frame)
  if frame.is_trimmed then return { parse(frame.data, 0, frame.size) } end
  local first = parse(frame.data, 0, frame.size)
  if first.sized and not first.fault and frame.size <= MAX_PACKET_SIZE then return { first } end
  if first.is_sealed or first.content_end then
    -- After a packet that gives its length come only zeros, an opening trailer and a CRC.
    local tries = first.sized and opening_layout.size + CRC_SIZE + 1 or math.huge
    local size = next_candidate(frame, first, first.has_verdicts and first.parts[1].size or first.content_end)
    while size and size <= MAX_PACKET_SIZE and tries > 0 do
      local packets = split_at(frame, size)
      if packets then return packets end
      size, tries = next_candidate(frame, first, size + 1), tries - 1
    end
  end
  return { parse_with_any_crc(frame, 0, frame.size) }
end

local udp_length = Field.new("udp.length")
local ip_addresses = {
  [4] = { Field.new("ip.src"), Field.new("ip.dst") }, [6] = { Field.new("ipv6.src"), Field.new("ipv6.dst") } }

--- In a tunnel or an ICMP error, the last of several.
local function innermost(field)
  local found = { field() }
  return found[#found]
end

local function frame_of(tvb, pinfo)
  local addresses = ""
  for _, field in ipairs(ip_addresses[tostring(pinfo.net_src):find(":") and 6 or 4]) do
    local address = innermost(field)
    addresses = addresses .. (address and address.range:raw() or "")
  end
  -- A switch that trims leaves the UDP length as it was.
  local length = innermost(udp_length)
  local size = math.max(tvb:reported_len(), length and length.value - 8 or 0)
  return {
    data = tvb:len() > 0 and tvb:raw() or "", size = size, is_trimmed = size > tvb:reported_len(),
    addresses = addresses, source_port = pinfo.src_port, destination_port = pinfo.dst_port }
end

---------------------------------------------------------------------------------------------------------------------
-- Display

local function uint64(value) return UInt64.new(value % powers[32], math.floor(value / powers[32])) end

local function add_derived(tree, range, values)
  for _, name in ipairs({ "kind", "length", "offset", "records", "packets", "size" }) do
    local value = values[name]
    if value and (name == "length" or name == "offset") then value = uint64(value) end
    if value then tree:add(derived[name], range, value):set_generated() end
  end
end

local function show_part(tree, tvb, part)
  local size = math.min(part.size, tvb:len() - part.offset)
  if size <= 0 then return end
  local range = tvb(part.offset, size)
  if part.field then return tree:add(part.field, range) end
  local node = tree:add(part.format.node, range)
  node:set_text(part.format.title .. (part.summary and ": " .. part.summary or ""))
  for _, field in ipairs(part.fields) do
    local bytes = tvb(part.offset + field.first, field.bytes)
    if field.width > 32 and field.width <= 64 then
      node:add(field.proto, bytes)
    else
      node:add(field.proto, bytes, part.values[field.name])
    end
  end
  add_derived(node, range, part.derived or {})
end

local function summary_of(packet, is_trimmed)
  local words = { table.concat(packet.words, " ") }
  local requests = packet.requests
  if packet.is_bundle then
    words[#words + 1] = ("| BUNDLE of %d%s"):format(#requests, packet.cut and " or more" or "")
  end
  if requests[1] then words[#words + 1] = "| " .. requests[1].summary .. (#requests > 1 and ", ..." or "") end
  if packet.fault then words[#words + 1] = "[Malformed]" end
  if packet.bad_crc then words[#words + 1] = "[Wrong CRC]" end
  if is_trimmed then words[#words + 1] = "[Trimmed]" end
  return table.concat(words, " ")
end

local function show_packet(tree, tvb, frame, packet)
  local range = tvb(packet.start, math.min(packet.finish, tvb:len()) - packet.start)
  local root = tree:add(uet, range)
  root:append_text(", " .. summary_of(packet, frame.is_trimmed))
  add_derived(root, range, { size = packet.finish - packet.start })
  for _, part in ipairs(packet.parts) do show_part(root, tvb, part) end
  local is_whole = packet.finish <= tvb:len()
  if packet.has_crc and is_whole then root:add(crc_field, tvb(packet.finish - CRC_SIZE, CRC_SIZE)) end
  if packet.fault then root:add_proto_expert_info(notes.malformed, packet.fault) end
  if packet.bad_crc then root:add_proto_expert_info(notes.bad_crc) end
  if not is_whole then root:add_proto_expert_info(frame.is_trimmed and notes.trimmed or notes.truncated) end
  return root, range
end

local function show(tvb, pinfo, tree, frame, packets)
  local info = summary_of(packets[1], frame.is_trimmed)
  for index, packet in ipairs(packets) do
    local root, range = show_packet(tree, tvb, frame, packet)
    if index == 1 and #packets > 1 then
      local count = math.ceil(frame.size / packet.finish)
      add_derived(root, range, { packets = count })
      info = ("%d packets: %s"):format(count, info)
    end
  end
  pinfo.cols.protocol = "UET"
  pinfo.cols.info = info
end

function uet.dissector(tvb, pinfo, tree)
  if tvb:len() == 0 then return 0 end
  local frame = frame_of(tvb, pinfo)
  show(tvb, pinfo, tree, frame, parse_frame(frame))
  return tvb:len()
end

--- A message's header is proof enough, whatever follows it. Shorter headers must also fill their packet.
local function is_recognised(packet, frame)
  if frame.is_trimmed then return packet.may_be_ours end
  if #packet.requests > 0 then return packet.is_ours end
  local is_padded = packet.content_end and packet.sized and packet.content_end < packet.limit
  return is_sound(packet) and (not is_padded or packet.parts[1].values.type == RUDI_RESPONSE)
end

local function dissect_if_ours(tvb, pinfo, tree)
  if tvb:len() < pds_layouts[ACK].size then return false end
  local type = math.floor(tvb(0, 1):uint() / 8)
  if type ~= TSS and not flags_in_use[type] then return false end
  local frame = frame_of(tvb, pinfo)
  local packets = parse_frame(frame)
  if not is_recognised(packets[1], frame) then return false end
  show(tvb, pinfo, tree, frame, packets)
  return true
end

uet:register_heuristic("udp", dissect_if_ours)
DissectorTable.get("udp.port"):add(USUAL_PORT, uet)
