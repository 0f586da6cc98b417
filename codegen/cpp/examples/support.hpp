// What the examples share: their command line, test data, checking and timing.
//
// The library's name is a global namespace and the prefix of its C names. So that no name of a
// library clashes with them, the examples keep to `tilewright::example` and `tile_example_`.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "device.h"
#include "library_names.hpp"
#include "tilewright/core/convert.hpp"
#include "tilewright/platform/tool_device.hpp"
#include TW_LIBRARY_TYPES

namespace tilewright::example {

using Status = TW_LIBRARY_NAMESPACE::Status;

enum Exit { kPassed = 0, kFailed = 1, kBadInput = 2, kNoGpu = 77 };

[[noreturn]] void stop(Exit status, const std::string& message);

struct Arguments {
  // Reads -name=value pairs. `-?` lists them.
  Arguments(int argc, char** argv);

  // body(a value of the type that -prec names)
  template <class Body>
  bool with_precision(Body body) const {
    return prec == "fp16" ? body(f16{}) : prec == "bf16" ? body(bf16{}) : body(f32{});
  }

  i64 m, n, stride;
  i64 verify, warmup, repeat;
  std::string prec;
};

// An array on the device, with a copy on the host.
template <class T>
class Buffer {
 public:
  // Multiples of 1/8 within [-1, 1], which differ from seed to seed. f32 adds them exactly.
  Buffer(i64 size, unsigned seed) : data(static_cast<T*>(tile_example_allocate(size * sizeof(T)))) {
    host_.reserve(size);
    for (i64 i = 0; i < size; ++i) {
      seed = seed * 1664525 + 1013904223;
      host_.push_back(convert<T>(f32(int(seed >> 16) % 17 - 8) / 8));
    }
    tile_example_upload(data, host_.data(), size * sizeof(T));
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() { tile_example_release(data); }

  void download() { tile_example_download(host_.data(), data, host_.size() * sizeof(T)); }
  f32 operator[](i64 i) const { return convert<f32>(host_[i]); }
  // Whether element i is `exact`, rounded to T.
  bool holds(i64 i, double exact) const { return (*this)[i] == round_to<T>(exact); }

  T* const data;

 private:
  std::vector<T> host_;
};

// Runs `launch` once, asks `is_right` unless -v=0, then times it and prints a line.
bool report(const char* name, const Arguments& arguments, double bytes,
            const std::function<Status()>& launch, const std::function<bool()>& is_right);

}  // namespace tilewright::example
