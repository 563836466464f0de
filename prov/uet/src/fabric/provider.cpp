#include "fabric/provider.hpp"

#include "fabric/domain.hpp"
#include "fabric/fork.hpp"
#include "fabric/getinfo.hpp"
#include "fabric/settings.hpp"

namespace uet::fabric {
namespace {

int getinfo_entry(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
                  const fi_info* hints, fi_info** info) noexcept {
  return guard<int>([&] { *info = getinfo(version, node, service, flags, hints).release(); });
}

int fabric_entry(fi_fabric_attr* attr, fid_fabric** fabric, void* context) noexcept {
  return guard<int>([&] { open<Fabric>(fabric, required(attr), context); });
}

/// Runs at exit, when the application may have left anything open.
void cleanup_entry() noexcept {
  Registration<Domain>::for_each([](Domain& domain) { domain.stop_threads(); });
}

}  // namespace

constinit fi_provider provider{
    .version = FI_VERSION(0, 1),
    .name = "uet",
    .getinfo = getinfo_entry,
    .fabric = fabric_entry,
    .cleanup = cleanup_entry,
};

}  // namespace uet::fabric

extern "C" [[gnu::visibility("default")]] fi_provider* fi_prov_ini() {
  if (!uet::fabric::watch_forks()) return nullptr;
  // With the version of our headers here, a newer libfabric would hide us from the applications built for it.
  uet::fabric::provider.fi_version = fi_version();
  uet::fabric::define_settings();
  return &uet::fabric::provider;
}
