#pragma once

#include "tools/stat/job.hpp"

namespace uet::stat {

/// Reads the text that stats/board.hpp describes. Any process can write one, so what breaks a rule gives nothing.
std::optional<std::vector<Endpoint>> parse_board(std::string_view text, Time taken);

/// With a question mark for each byte that is no part of a printable character.
std::string printable(std::string_view text);

}  // namespace uet::stat
