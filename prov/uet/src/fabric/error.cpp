#include "fabric/error.hpp"

#include <array>
#include <atomic>
#include <cstdio>
#include <system_error>

#include "fabric/provider.hpp"
#include "util/terminal.hpp"

namespace uet::fabric {
namespace {

/// An MPI asks many times before it gives up. There is no lock, which a forked child might find taken.
bool is_first_mention(const std::string& message) {
  static std::array<std::atomic<std::size_t>, 256> mentioned;
  const std::size_t hash = std::hash<std::string>{}(message);
  for (std::atomic<std::size_t>& slot : mentioned) {
    std::size_t found = 0;
    if (slot.compare_exchange_strong(found, hash)) return true;
    if (found == hash) return false;
  }
  return true;
}

}  // namespace

void log(fi_log_level level, fi_log_subsys subsystem, const char* message, Origin origin) noexcept {
  if (!fi_log_enabled(&provider, level, subsystem)) return;
  fi_log(&provider, level, subsystem, origin.function, origin.line, "%s\n", message);
}

void fail(int fi_errno, const std::string& reason, Origin origin) {
  log(FI_LOG_WARN, FI_LOG_CORE, reason.c_str(), origin);
  throw Error{fi_errno};
}

void decline(const std::string& reason, Origin origin) {
  log(FI_LOG_INFO, FI_LOG_CORE, reason.c_str(), origin);
  throw Error{FI_ENODATA};
}

void tell_user(const std::string& message) {
  if (!is_first_mention(message)) return;
  // A launcher merges the output of many hosts.
  // NOLINTNEXTLINE(modernize-use-std-print): that would throw if stderr is closed.
  std::fprintf(stderr, "uet on %s: %s\n", host_name().c_str(), without_control_characters(message).c_str());
}

void refuse_setting(const std::string& reason) {
  tell_user(reason);
  throw Error{FI_EINVAL};
}

void refuse_inherited() { fail(FI_EOPBADSTATE, "a forked child can only close the objects of its parent"); }

int current_fi_errno() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return error.fi_errno();
  } catch (const std::bad_alloc&) {
    return FI_ENOMEM;
  } catch (const std::system_error& error) {
    log(FI_LOG_WARN, FI_LOG_CORE, error.what());
    return error.code().value();
  } catch (const std::exception& error) {
    log(FI_LOG_WARN, FI_LOG_CORE, error.what());
  } catch (...) {
    log(FI_LOG_WARN, FI_LOG_CORE, "unknown exception");
  }
  return FI_EOTHER;
}

}  // namespace uet::fabric
