#include "bench/compare/results.hpp"

#include <algorithm>
#include <cmath>
#include <format>

namespace uet::bench::compare {

double Entry::median(double Turn::* member) const {
  if (turns.empty() || !excuse.empty()) return kNoFigure;
  std::vector<double> values;
  values.reserve(turns.size());
  for (const Turn& turn : turns) {
    if (std::isnan(turn.*member)) return kNoFigure;
    values.push_back(turn.*member);
  }
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double Entry::spread() const {
  if (turns.size() < 2) return kNoFigure;
  const auto [least, most] = std::ranges::minmax(turns, {}, &Turn::figure);
  return (most.figure - least.figure) / median();
}

Entry& Row::entry_for(const std::string& contender) {
  const auto found = std::ranges::find(entries, contender, &Entry::contender);
  return found != entries.end() ? *found : entries.emplace_back(Entry{.contender = contender});
}

const Entry* Row::fastest(bool (*is_wanted)(std::string_view)) const {
  const Entry* best = nullptr;
  for (const Entry& entry : entries) {
    if (!is_wanted(entry.contender) || std::isnan(entry.median())) continue;
    if (best == nullptr || speedup(&entry, best) > 1) best = &entry;
  }
  return best;
}

double Row::speedup(const Entry* entry, const Entry* other) const {
  if (entry == nullptr || other == nullptr) return kNoFigure;
  return cell.is_stream() ? entry->median() / other->median() : other->median() / entry->median();
}

bool is_bare(std::string_view contender) { return contender.starts_with(kBareUdp); }

bool is_rival(std::string_view contender) {
  return !is_bare(contender) && contender.substr(0, contender.find(':')) != "uet";
}

std::string figure_text(double figure) {
  if (!std::isfinite(figure)) return "-";
  const int decimals = figure > 0 ? std::max(0, 2 - static_cast<int>(std::floor(std::log10(figure * 1.0005)))) : 0;
  return std::format("{:.{}f}", figure, decimals);
}

std::string percent_text(double share) {
  return std::isfinite(share) ? std::to_string(std::lround(100 * share)) + "%" : "-";
}

}  // namespace uet::bench::compare
