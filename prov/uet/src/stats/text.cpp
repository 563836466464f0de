#include "stats/text.hpp"

#include "net/socket_address.hpp"
#include "stats/board.hpp"
#include "util/terminal.hpp"

namespace uet::stats {
namespace {

std::string column_line(const char* kind, const auto& names) {
  std::string line = std::string{"columns "} + kind;
  for (const auto& named : names) {
    line += ' ';
    if (named.is_level) line += kLevelMark;
    line += named.name;
  }
  return line + '\n';
}

void append_row(const auto& names, const auto& counters, std::string& text) {
  for (const auto& named : names) text.append(" ").append(std::to_string(counters.*named.value));
}

}  // namespace

std::string column_lines() {
  return column_line("endpoint", kNamedCounters) + column_line("peer", kNamedPeerCounters) +
         column_line("path", kNamedPathCounters);
}

std::string endpoint_line(const Label& label) {
  return "endpoint " + net::to_string(label.address) + ' ' + label.interface + ' ' + label.datapath;
}

void append_values(const core::Inspection& inspection, std::string& text) {
  append_row(kNamedCounters, inspection.counters, text);
  for (const core::PeerReport& peer : inspection.peers) {
    text += "\npeer " + net::to_string(peer.address);
    append_row(kNamedPeerCounters, peer.counters, text);
    for (const core::PathReport& path : peer.paths) {
      text += "\npath " + std::to_string(static_cast<unsigned>(path.entropy)) + ' ' + std::to_string(path.source_port);
      append_row(kNamedPathCounters, path.counters, text);
    }
  }
}

std::string summary_line(const Label& label, const Counters& counters) {
  std::string line = "uet summary: host=" + host_name() + " pid=" + std::to_string(getpid()) +
                     " address=" + net::to_string(label.address) + " interface=" + label.interface +
                     " datapath=" + label.datapath;
  for (const NamedCounter& named : kNamedCounters) {
    if (counters.*named.value != 0) line += std::string{" "} + named.name + '=' + std::to_string(counters.*named.value);
  }
  return line + '\n';
}

}  // namespace uet::stats
