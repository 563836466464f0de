// uet-figures: remakes the tables of a page, and the plots, from the turns that contrib/remake-figures feeds it.
#include <filesystem>
#include <fstream>
#include <iostream>

#include "bench/figures/plots.hpp"
#include "bench/figures/tables.hpp"

namespace uet::bench::figures {
namespace {

void write_file(const std::filesystem::path& path, const std::string& text) {
  if (!(std::ofstream{path} << text << std::flush)) throw std::runtime_error{"cannot write " + path.string()};
}

void remake(const std::filesystem::path& page_path, const std::filesystem::path& plot_directory) {
  const Measurements measurements = read_measurements(std::cin);
  std::ifstream page{page_path};
  if (!page) throw std::runtime_error{"cannot read " + page_path.string()};
  write_file(page_path, with_fresh_tables(page, measurements));
  if (plot_directory.empty()) return;
  std::filesystem::create_directories(plot_directory);
  for (const auto& [name, svg] : draw_plots(measurements)) write_file(plot_directory / name, svg);
}

}  // namespace
}  // namespace uet::bench::figures

int main(int argc, char** argv) try {
  if (argc != 2 && argc != 3) {
    std::cerr << "Usage: uet-figures PAGE [PLOT_DIRECTORY] <TURNS\n";
    return 2;
  }
  uet::bench::figures::remake(argv[1], argc == 3 ? argv[2] : "");
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << "uet-figures: " << error.what() << '\n';
  return EXIT_FAILURE;
}
