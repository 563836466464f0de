// Command lines through CLI11, which is slow to compile: only one unit of a program should include this.
#pragma once

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "tools/common/bounds.hpp"
#include "tools/common/exit_status.hpp"

namespace uet {

/// An option whose text goes to `take`, which may throw std::invalid_argument.
inline CLI::Option* add_parsed(CLI::App& app, const std::string& name, const std::string& type, const std::string& help,
                               const std::function<void(const std::string&)>& take) {
  const auto take_all = [=](const CLI::results_t& texts) {
    try {
      for (const std::string& text : texts) take(boost::trim_copy(text));
    } catch (const std::invalid_argument& error) {
      throw CLI::ValidationError{name, error.what()};
    }
    return true;
  };
  return app.add_option(name, take_all, help)->type_name(type);
}

inline CLI::Option* add_time_within(CLI::App& app, const std::string& name, auto& target, const Bounds& bounds,
                                    const std::string& help) {
  return add_parsed(app, name, "TIME", help,
                    [&target, bounds](const std::string& text) { target = Duration{bounds.read(text)}; });
}

/// For `transform`: turns "64KiB" or "1.5s" into the number of bytes or nanoseconds.
inline CLI::Validator quantity_within(const Bounds& bounds) {
  const auto rewrite = [bounds](std::string& text) -> std::string {
    try {
      text = std::to_string(bounds.read(boost::trim_copy(text)));
      return {};
    } catch (const std::invalid_argument& error) {
      return error.what();
    }
  };
  return {rewrite, ""};
}

/// The `main` of a tool. `Tool` declares its options in a constructor that takes the CLI::App, and has `int run()`.
/// The constructor gets `more` as well.
template <class Tool>
int run_tool(int argc, char** argv, const auto&... more) noexcept {
  return exit_status_of([&] {
    CLI::App app{"", program_invocation_short_name};
    app.set_version_flag("--version", version_line());
    app.get_formatter()->column_width(34);
    Tool tool{app, more...};
    try {
      app.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return app.exit(request);
    } catch (const CLI::ParseError& error) {
      throw std::invalid_argument{error.what()};
    }
    return tool.run();
  });
}

}  // namespace uet
