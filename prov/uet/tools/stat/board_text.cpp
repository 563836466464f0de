#include "tools/stat/board_text.hpp"

#include <charconv>
#include <cwchar>
#include <cwctype>
#include <map>

#include "stats/board.hpp"

namespace uet::stat {
namespace {

constexpr std::size_t kLongestWord = 64;
constexpr std::size_t kMostColumns = 512;

/// Takes what comes before the next `separator` from `rest`.
std::string_view cut(std::string_view& rest, char separator) noexcept {
  const std::string_view first = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(rest.size(), first.size() + 1));
  return first;
}

class BoardParser {
 public:
  struct Malformed {};

  std::vector<Endpoint> parse(std::string_view text, Time taken) {
    while (!text.empty()) {
      line_ = cut(text, '\n');
      const std::string_view kind = cut(line_, ' ');
      if (kind == "columns") {
        read_columns();
      } else if (kind == "endpoint") {
        endpoints_.push_back({label(), label(), label(), line_.empty() ? Values{} : values(kind), {}, taken});
      } else if (kind == "peer") {
        last(endpoints_).peers.push_back({label(), values(kind)});
      } else if (kind == "path") {
        last(last(endpoints_).peers).paths.push_back({number<std::uint16_t>(), number<std::uint16_t>(), values(kind)});
      }
    }
    return std::move(endpoints_);
  }

 private:
  static void require(bool condition) {
    if (!condition) throw Malformed{};
  }
  template <class T>
  static T& last(std::vector<T>& items) {
    require(!items.empty());
    return items.back();
  }

  std::string_view word() {
    const std::string_view next = cut(line_, ' ');
    require(!next.empty() && next.size() <= kLongestWord);
    return next;
  }
  std::string label() { return printable(word()); }

  template <class T>
  T number() {
    const std::string_view digits = word();
    T value{};
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    require(error == std::errc{} && end == digits.end());
    return value;
  }

  void read_columns() {
    const std::string_view kind = word();
    Columns columns;
    while (!line_.empty()) {
      std::string_view name = word();
      const bool is_level = name.starts_with(stats::kLevelMark);
      if (is_level) name.remove_prefix(1);
      // A name becomes part of a metric's.
      require(!name.empty() && columns.size() < kMostColumns &&
              name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos);
      columns.push_back({std::string{name}, is_level});
    }
    columns_[kind] = std::make_shared<const Columns>(std::move(columns));
  }

  Values values(std::string_view kind) {
    const std::shared_ptr<const Columns>& columns = columns_[kind];
    require(columns != nullptr);
    std::vector<std::uint64_t> totals(columns->size());
    for (std::uint64_t& total : totals) total = number<std::uint64_t>();
    require(line_.empty());
    return {columns, std::move(totals)};
  }

  std::string_view line_;
  std::map<std::string_view, std::shared_ptr<const Columns>> columns_;
  std::vector<Endpoint> endpoints_;
};

}  // namespace

std::optional<std::vector<Endpoint>> parse_board(std::string_view text, Time taken) try {
  return BoardParser{}.parse(text, taken);
} catch (const BoardParser::Malformed&) {
  return std::nullopt;
}

std::string printable(std::string_view text) {
  std::string clean;
  while (!text.empty()) {
    std::mbstate_t state{};
    wchar_t character = 0;
    const std::size_t size = std::mbrtowc(&character, text.data(), text.size(), &state);
    const bool shows = size <= text.size() && std::iswprint(character) != 0;
    clean += shows ? text.substr(0, size) : "?";
    text.remove_prefix(shows ? size : 1);
  }
  return clean;
}

}  // namespace uet::stat
