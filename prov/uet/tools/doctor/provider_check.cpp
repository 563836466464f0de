#include <dlfcn.h>
#include <link.h>
#include <rdma/fabric.h>
#include <strings.h>

#include <algorithm>
#include <filesystem>

#include "tools/common/environment.hpp"
#include "tools/doctor/host_checks.hpp"

namespace uet::doctor {
namespace {

using Path = std::filesystem::path;

constexpr const char* kLibrary = "libuet-fi.so";

std::optional<Path> loaded_library(std::string_view name) {
  std::vector<Path> loaded;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* list) {
        static_cast<std::vector<Path>*>(list)->emplace_back(info->dlpi_name);
        return 0;
      },
      &loaded);
  const auto found =
      std::ranges::find_if(loaded, [&](const Path& path) { return path.filename().native().starts_with(name); });
  return found != loaded.end() ? std::optional{*found} : std::nullopt;
}

std::vector<std::string> items_of(const std::string& list, char separator) {
  std::vector<std::string> items;
  std::istringstream stream{list};
  for (std::string item; std::getline(stream, item, separator);) {
    if (!item.empty()) items.push_back(item);
  }
  return items;
}

/// FI_PROVIDER lists those to use or, after a caret, those not to. An item may be layered, as "uet;ofi_rxm" is.
bool is_filtered_out(std::string filter) {
  const bool negated = filter.starts_with('^');
  std::ranges::replace(filter, ';', ',');
  const std::vector<std::string> names = items_of(filter.substr(negated ? 1 : 0), ',');
  const auto is_ours = [](const std::string& name) { return ::strcasecmp(name.c_str(), "uet") == 0; };
  return !names.empty() && std::ranges::any_of(names, is_ours) == negated;
}

Path default_directory() { return loaded_library("libfabric.so").value_or("").parent_path() / "libfabric"; }

std::vector<std::string> searched_directories() {
  std::string list = variable("FI_PROVIDER_PATH").value_or("");
  // In libfabric 2.x this mark changes which copy of a provider wins.
  if (list.starts_with('@')) list.erase(0, 1);
  if (!list.empty()) return items_of(list, ':');
  return {default_directory()};
}

bool has_library(const Path& directory) {
  std::error_code unreadable;
  return std::filesystem::exists(directory / kLibrary, unreadable);
}

std::string how_to_find_it() {
  const Path beside = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  for (const Path& directory : {beside / ".libs", beside.parent_path() / "lib/libfabric",
                                beside.parent_path() / "lib64/libfabric", default_directory()}) {
    if (has_library(directory)) return text("Set FI_PROVIDER_PATH=", directory.native(), " on every host.");
  }
  return text("Install it, and set FI_PROVIDER_PATH to the directory that has ", kLibrary, " on every host.");
}

void explain_absence(const std::string& libfabric, Findings& findings) {
  const std::vector<std::string> directories = searched_directories();
  const auto directory = std::ranges::find_if(directories, [](const std::string& each) { return has_library(each); });
  if (directory == directories.end()) {
    return findings.problem("provider", text(libfabric, " finds no ", kLibrary, " in ", comma_list(directories)),
                            how_to_find_it());
  }
  const Path library = Path{*directory} / kLibrary;
  if (::dlopen(library.c_str(), RTLD_NOW) == nullptr) {
    return findings.problem("provider", text(libfabric, " cannot load it: ", ::dlerror()),
                            "Install what it lacks, or rebuild it on this system.");
  }
  findings.problem("provider", text(libfabric, " passes over ", library.native()),
                   "Set FI_PROVIDER_PATH=" + *directory + ". `FI_LOG_LEVEL=debug fi_info -p uet` tells more.");
}

}  // namespace

bool check_provider(Findings& findings) {
  const std::string libfabric = text("libfabric ", FI_MAJOR(fi_version()), '.', FI_MINOR(fi_version()));
  const std::optional<Path> library = loaded_library(kLibrary);
  const std::string filter = variable("FI_PROVIDER").value_or("");
  if (!library) explain_absence(libfabric, findings);
  if (is_filtered_out(filter)) {
    findings.problem("provider", "FI_PROVIDER=" + filter + " rules it out", "Set FI_PROVIDER=uet.");
    return false;
  }
  if (library) {
    findings.ok("provider", text(libfabric, " loads ", library->native()),
                filter.empty() ? "Jobs need FI_PROVIDER=uet to be sure of getting it. uet-mpirun sets that." : "");
  }
  return library.has_value();
}

}  // namespace uet::doctor
