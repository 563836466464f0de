#include "test/fabric/cables.hpp"

#include <fstream>
#include <sstream>

#include "test/fabric/harness.hpp"

namespace uet::test {
namespace {

void run_batch(bool v4, const std::string& commands) {
  run(std::string{"ip "} + (v4 ? "-4" : "-6") + " -batch - <<'END'\n" + commands + "END");
}

void set_up_bridge() {
  // Packets arrive from addresses that are ours, and only the cable that has an address may answer for it.
  for (const char* setting : {"accept_local", "arp_ignore"}) {
    std::ofstream{std::string{"/proc/sys/net/ipv4/conf/all/"} + setting} << 1;
  }
  ip("link add cables up type bridge mcast_snooping 0");
  for (const bool v4 : {true, false}) run_batch(v4, "rule add pref 100 lookup local\nrule delete pref 0\n");
}

unsigned loopback_mtu() {
  const std::string link = run("ip link show lo");
  return std::stoi(link.substr(link.find(" mtu ") + 5));
}

}  // namespace

Cables& Cables::instance() {
  static Cables cables;
  return cables;
}

Cable Cables::add(bool v4, unsigned queues) {
  if (cables_.empty()) set_up_bridge();
  const auto number = static_cast<unsigned>(cables_.size() + 1);
  const std::string digits = std::to_string(number);
  const std::string host = (v4 ? "10.9.0." : "fd09::") + digits;
  const std::string subnet = v4 ? "10.9.0.0/24" : "fd09::/64";
  Cable cable{number, address(host, 0).ip, "cable" + digits, "port" + digits,
              "02:00:00:00:00:" + std::string{number < 10 ? "0" : ""} + digits};
  const std::string each_end = " mtu " + std::to_string(std::min(loopback_mtu(), 9000U)) + " numtxqueues " +
                               std::to_string(queues) + " numrxqueues " + std::to_string(queues);

  std::ostringstream batch;
  batch << "link add " << cable.device << each_end << " address " << cable.mac << " up type veth peer name "
        << cable.port << each_end << '\n'
        << "link set " << cable.port << " master cables up\n"
        << "address add " << host << (v4 ? "/24" : "/64 nodad") << " dev " << cable.device << '\n'
        << "route add " << subnet << " dev " << cable.device << " table " << number << '\n'
        << "rule add pref 10 from " << host << " to " << host << " lookup local\n"
        << "rule add pref 20 from " << host << " to " << subnet << " iif lo lookup " << number << '\n';
  for (const Cable& other : cables_) {
    if (other.ip.is_v4() != v4) continue;
    batch << "neighbour add " << host << " lladdr " << cable.mac << " dev " << other.device << '\n'
          << "neighbour add " << net::to_string(other.ip) << " lladdr " << other.mac << " dev " << cable.device << '\n';
  }
  run_batch(v4, batch.str());
  wait_until([&] { return run("ip -details link show " + cable.port).contains("state forwarding"); });
  cables_.push_back(cable);
  return cable;
}

bool Cables::gets_xdp(const Cable& cable) const {
  return datapaths_ == Datapaths::kXdp || (cable.number % 2 == 1) == cable.ip.is_v4();
}

void Cables::on_bridge(const std::string& rule) {
  run("nft 'add table bridge cables; add chain bridge cables across { type filter hook forward priority filter; };"
      " add rule bridge cables across " +
      rule + "'");
}

void Cables::count(const Tally& more) {
  tally_.sent += more.sent;
  tally_.sent_by_xdp += more.sent_by_xdp;
}

}  // namespace uet::test
