#include "sim/change.hpp"

#include <iterator>
#include <sstream>
#include <vector>

namespace uet::sim {

Change Change::parse(const std::string& text) {
  std::istringstream stream{text};
  const std::vector<std::string> words{std::istream_iterator<std::string>{stream}, {}};
  const auto time = [&](std::size_t word) { return Duration{read_quantity(words[word], kNanoseconds)}; };
  if (words.size() == 2 || words.size() == 3) {
    const bool full = words.size() == 3;
    if (words[0] == "cut") return {Kind::kCut, words[1], full ? std::optional{time(2)} : std::nullopt};
    if (words[0] == "heal" && !full) return {Kind::kHeal, words[1]};
    if (words[0] == "delay") return {Kind::kDelay, full ? words[2] : "all", time(1)};
  }
  throw std::invalid_argument{"expected 'cut LINKS [TIME]', 'heal LINKS' or 'delay TIME [LINKS]', not '" + text + "'"};
}

std::uint64_t read_quantity(const std::string& text, const Dimension& dimension) {
  const std::optional<std::uint64_t> value = parse_quantity(text, dimension);
  const bool is_time = &dimension == &kNanoseconds;
  if (!value || (is_time && *value > 0 && std::isdigit(static_cast<unsigned char>(text.back())) != 0)) {
    throw std::invalid_argument{"expected " + std::string{dimension.name} + ", not '" + text + "'"};
  }
  // Sums of times then stay far from overflow.
  if (is_time && Duration{*value} > 24h) throw std::invalid_argument{"'" + text + "' is more than a day"};
  return *value;
}

}  // namespace uet::sim
