#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "util/bytes.hpp"
#include "util/file_descriptor.hpp"

namespace uet::bench {

/// The out-of-band byte stream between two copies of one program. Every call throws once the other has gone.
class Channel {
 public:
  Channel(FileDescriptor input, FileDescriptor output) noexcept
      : input_{std::move(input)}, output_{std::move(output)} {}

  template <class Value>
  void send(const Value& value) {
    static_assert(std::is_trivially_copyable_v<Value>);
    write(std::as_bytes(std::span{&value, 1}));
  }

  template <class Value>
  Value receive() {
    static_assert(std::is_trivially_copyable_v<Value>);
    Value value{};
    read(std::as_writable_bytes(std::span{&value, 1}));
    return value;
  }

  void send_string(std::string_view text);
  std::string receive_string();

  bool has_input() const;

 private:
  void write(Bytes bytes);
  void read(MutableBytes bytes);

  FileDescriptor input_;
  FileDescriptor output_;
};

}  // namespace uet::bench
