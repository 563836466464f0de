#pragma once

#include <deque>
#include <vector>

#include "fabric/fabric.hpp"
#include "fabric/wait_object.hpp"

namespace uet::fabric {

/// Holds only what the application writes: all our control operations are synchronous.
class EventQueue final : public Object<EventQueue, fid_eq>, public EventSource {
 public:
  EventQueue(Fabric& fabric, const fi_eq_attr& attr, void* context);

  int control(int command, void* argument) const { return wait_.control(command, argument); }
  int try_wait();
  bool has_news(std::uint64_t& mark) override;

  ssize_t write(std::uint32_t type, const void* buffer, std::size_t size, std::uint64_t flags);
  ssize_t read(std::uint32_t* type, void* buffer, std::size_t size, std::uint64_t flags);
  ssize_t wait_and_read(std::uint32_t* type, void* buffer, std::size_t size, int timeout, std::uint64_t flags);

 private:
  struct Event {
    std::uint32_t type;
    std::vector<std::byte> bytes;
  };

  Ref<Fabric> fabric_;
  std::mutex mutex_;
  std::deque<Event> events_;
  WaitObject wait_;
};

}  // namespace uet::fabric
