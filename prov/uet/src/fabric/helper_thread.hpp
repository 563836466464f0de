#pragma once

namespace uet::fabric {

/// Makes progress for the drivers whose application has stopped polling. The thread runs only while it has drivers.
class HelperThread {
 public:
  HelperThread();
  ~HelperThread();

  /// Ends the thread for good, though drivers remain: the library is being unloaded.
  void stop() noexcept;
};

}  // namespace uet::fabric
