// Filling the caller's buffers.
#pragma once

#include <algorithm>
#include <cstring>
#include <string_view>

namespace uet::fabric {

/// Copies what fits into the `room` bytes at `buffer`, and sets `room` to the full size. False if it was cut short.
inline bool copy_out(const void* value, std::size_t size, void* buffer, std::size_t& room) noexcept {
  const std::size_t copied = buffer ? std::min(size, room) : 0;
  if (copied > 0) std::memcpy(buffer, value, copied);
  room = size;
  return copied == size;
}

/// Copies what fits and terminates it. Returns the bytes written.
inline std::size_t copy_text(std::string_view text, char* buffer, std::size_t room) noexcept {
  if (!buffer || room == 0) return 0;
  const std::size_t length = text.copy(buffer, room - 1);
  buffer[length] = '\0';
  return length + 1;
}

/// The result of a strerror call: `buffer` if there is one, and otherwise `text` itself.
inline const char* text_result(const char* text, char* buffer, std::size_t room) noexcept {
  return text != buffer && copy_text(text, buffer, room) > 0 ? buffer : text;
}

}  // namespace uet::fabric
