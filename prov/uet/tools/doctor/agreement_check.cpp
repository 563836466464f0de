#include <algorithm>

#include "net/netlink/subnet.hpp"
#include "net/socket_address.hpp"
#include "tools/doctor/pair_checks.hpp"

namespace uet::doctor {
namespace {

bool check_addresses(const End& one, const End& other, Findings& findings) {
  const net::Ip& a = one.profile.ip;
  const net::Ip& b = other.profile.ip;
  const std::string fact =
      text(one.name, " would use ", net::to_string(a), " and ", other.name, ' ', net::to_string(b));
  const bool can_meet = a != b && a.is_v4() == b.is_v4() && !net::is_loopback(a) && !net::is_loopback(b);
  if (can_meet) {
    findings.ok("addresses", fact);
  } else {
    findings.problem("addresses", fact + ", which cannot join two hosts",
                     "Name two different hosts, and set FI_UET_IFACE to a subnet that they share.");
  }
  return can_meet;
}

void compare_keys(const End& one, const End& other, Findings& findings) {
  const auto accepts = [](const End& receiver, const End& sender) {
    return std::ranges::count(receiver.profile.key_ids, sender.profile.key_ids[0]) > 0;
  };
  const auto key_of = [](const End& end) {
    const std::uint32_t id = end.profile.key_ids[0];
    return id == 0 ? end.name + " has no key" : text(end.name, " uses key ", std::hex, std::showbase, id);
  };
  if (accepts(one, other) && accepts(other, one)) return;
  findings.problem("agreement", key_of(one) + ", but " + key_of(other),
                   "Copy one key file to both hosts, and name it in FI_UET_KEY_FILE on each.");
}

}  // namespace

bool check_agreement(const End& one, const End& other, Findings& findings) {
  const bool can_meet = check_addresses(one, other, findings);
  const std::size_t before = findings.all().size();
  const auto compare = [&](Severity severity, const char* setting, auto field) {
    const unsigned a = one.profile.*field;
    const unsigned b = other.profile.*field;
    if (a == b) return;
    findings.add({severity, "agreement", text(setting, " is ", a, " on ", one.name, " but ", b, " on ", other.name),
                  "Give it one value on every host."});
  };
  compare_keys(one, other, findings);
  // A key takes the place of the CRC.
  if (one.profile.key_ids[0] == 0 && other.profile.key_ids[0] == 0) {
    compare(Severity::kProblem, "FI_UET_CRC", &Profile::crc);
  }
  compare(Severity::kProblem, "FI_UET_JOB_ID", &Profile::job);
  compare(Severity::kWarning, "FI_UET_TRIMMING", &Profile::trimming);
  compare(Severity::kWarning, "FI_UET_DSCP_DATA", &Profile::dscp_data);
  compare(Severity::kWarning, "FI_UET_DSCP_CONTROL", &Profile::dscp_control);
  if (one.profile.trimming != 0 && other.profile.trimming != 0) {
    compare(Severity::kProblem, "FI_UET_DSCP_TRIMMED", &Profile::dscp_trimmed);
    compare(Severity::kProblem, "FI_UET_DSCP_TRIMMED_LAST_HOP", &Profile::dscp_trimmed_last_hop);
  }
  if (findings.all().size() == before) findings.ok("agreement", "the key, CRC, JobID, trimming and DSCPs match");
  return can_meet;
}

}  // namespace uet::doctor
