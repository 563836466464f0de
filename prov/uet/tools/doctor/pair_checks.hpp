// The checks that take two hosts.
#pragma once

#include "tools/doctor/report.hpp"
#include "tools/doctor/station.hpp"

namespace uet::doctor {

struct End {
  std::string name;
  Station& station;
  Profile profile;
  Ports ports;
};

/// Compares what must agree. False if the addresses rule out any probe.
bool check_agreement(const End& one, const End& other, Findings& findings);

/// One direction, between stations that are open.
void check_path(const End& from, const End& to, Findings& findings);

}  // namespace uet::doctor
