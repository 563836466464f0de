#include "fabric/error.hpp"

#include <atomic>
#include <system_error>

#include "fabric/provider.hpp"

namespace uet::fabric {
namespace {

void print(fi_log_level level, fi_log_subsys subsystem, const char* message, Origin origin) noexcept {
  fi_log(&provider, level, subsystem, origin.function, origin.line, "%s\n", message);
}

}  // namespace

void log(fi_log_level level, fi_log_subsys subsystem, const char* message, Origin origin) noexcept {
  if (fi_log_enabled(&provider, level, subsystem)) print(level, subsystem, message, origin);
}

void fail(int fi_errno, const std::string& reason, Origin origin) {
  log(FI_LOG_WARN, FI_LOG_CORE, reason.c_str(), origin);
  throw Error{fi_errno};
}

void decline(const std::string& reason, Origin origin) {
  log(FI_LOG_INFO, FI_LOG_CORE, reason.c_str(), origin);
  throw Error{FI_ENODATA};
}

void refuse_setting(const std::string& reason, Origin origin) {
  // An MPI asks several times before it gives up.
  static std::atomic<std::size_t> last_printed;
  const std::size_t hash = std::hash<std::string>{}(reason);
  if (last_printed.exchange(hash) != hash) print(FI_LOG_WARN, FI_LOG_CORE, reason.c_str(), origin);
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
