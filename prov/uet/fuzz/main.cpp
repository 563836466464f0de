// All targets share one program, so that the core is compiled once. The option --target=NAME picks one.
#include <algorithm>
#include <array>
#include <print>
#include <string_view>

#include "fuzz/targets.hpp"

namespace uet::fuzz {
namespace {

struct NamedTarget {
  std::string_view option;
  void (*run)(Input&);
};

constexpr std::array kTargets{
    NamedTarget{"--target=packet", parse_packet}, NamedTarget{"--target=core", run_plain_cores},
    NamedTarget{"--target=keyed-core", run_keyed_cores}, NamedTarget{"--target=address", parse_address},
    NamedTarget{"--target=settings", parse_settings}};

const NamedTarget* chosen_target = nullptr;

}  // namespace
}  // namespace uet::fuzz

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer declares these.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  using namespace uet::fuzz;
  const std::span options{*arguments, static_cast<std::size_t>(*count)};
  for (const NamedTarget& target : kTargets) {
    if (std::ranges::contains(options, target.option)) chosen_target = &target;
  }
  if (chosen_target != nullptr) return 0;
  std::fputs("Give one of these:\n", stderr);
  for (const NamedTarget& target : kTargets) std::println(stderr, "  {}", target.option);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  uet::fuzz::Input input{data, size};
  uet::fuzz::chosen_target->run(input);
  return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
