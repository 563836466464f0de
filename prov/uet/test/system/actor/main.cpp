// uet-actor ROLE ARGUMENT...: the processes of those system tests in which peers come, go and fail.
#include <cerrno>
#include <cstdlib>
#include <iostream>
#include <sstream>

#include "test/system/actor/roles.hpp"

int main(int argc, char** argv) {
  using namespace uet::bench;
  try {
    std::stringstream arguments;
    for (int index = 1; index < argc; ++index) arguments << argv[index] << ' ';
    const auto role = take<std::string>(arguments);
    for (const auto& [name, play] : {std::pair{"puppet", &play_puppet}, std::pair{"victims", &play_victims},
                                     std::pair{"visitors", &play_visitors}, std::pair{"soak", &play_soak}}) {
      if (role != name) continue;
      play(arguments);
      return EXIT_SUCCESS;
    }
    throw std::runtime_error{"there is no role '" + role + "'"};
  } catch (const std::exception& error) {
    std::cerr << program_invocation_short_name << ": " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
