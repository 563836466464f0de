#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "util/bytes.hpp"
#include "util/file_descriptor.hpp"

namespace uet {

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

  template <class Value>
  void send_all(const std::vector<Value>& values) {
    static_assert(std::is_trivially_copyable_v<Value>);
    send(values.size());
    write(std::as_bytes(std::span{values}));
  }

  template <class Value>
  std::vector<Value> receive_all() {
    std::vector<Value> values(receive<std::size_t>());
    read(std::as_writable_bytes(std::span{values}));
    return values;
  }

  void send_string(std::string_view text);
  std::string receive_string();

  bool has_input() const;
  int input_fd() const noexcept { return input_.get(); }

 private:
  void write(Bytes bytes);
  void read(MutableBytes bytes);

  FileDescriptor input_;
  FileDescriptor output_;
};

}  // namespace uet
