// Values that are one of a few words, as people type them.
#pragma once

#include <boost/algorithm/string/predicate.hpp>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace uet {

template <class T>
using Choices = std::initializer_list<std::pair<std::string_view, T>>;

inline const Choices<bool> kYesOrNo{{"yes", true},  {"no", false},    {"on", true}, {"off", false},
                                    {"true", true}, {"false", false}, {"1", true},  {"0", false}};

/// Case does not matter.
template <class Pairs>
std::optional<typename Pairs::value_type::second_type> parse_choice(std::string_view text, const Pairs& choices) {
  for (const auto& [word, value] : choices) {
    if (boost::iequals(text, word, std::locale::classic())) return value;
  }
  return std::nullopt;
}

/// Such as "nscc, rccc or both".
std::string list_choices(const auto& choices) {
  std::string list;
  for (const auto& choice : choices) {
    if (!list.empty()) list += &choice == &*std::prev(choices.end()) ? " or " : ", ";
    list += choice.first;
  }
  return list;
}

}  // namespace uet
