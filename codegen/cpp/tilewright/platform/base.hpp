// What the three platform files build on, and how a kernel is described to a launch.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace tilewright {
inline namespace TW_ABI {

using f64 = double;
using f32 = float;
using i8 = int8_t;
using u8 = uint8_t;
using i16 = int16_t;
using u16 = uint16_t;
using i32 = int32_t;
using u32 = uint32_t;
using i64 = int64_t;
using u64 = uint64_t;

// Defined in core/dtypes.hpp. A platform names those that its hardware converts.
struct f16;
struct bf16;
struct f8e4m3;
struct f8e5m2;
struct f8e4m3fnuz;
struct f8e5m2fnuz;
struct f4e2m1;

namespace platform {

// The widest access of one thread.
inline constexpr int kMaxAccessBytes = 16;

// Calls X(name) for each one-argument function that the vendor's math library supplies.
// clang-format off
#define TW_FOR_EACH_MATH_FUNCTION(X)                                                       \
  X(sqrt) X(exp) X(exp2) X(expm1) X(log) X(log2) X(log1p) X(sin) X(cos) X(tan) X(asin)     \
  X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(erfc)        \
  X(floor) X(ceil) X(rint) X(trunc)
#define TW_FOR_EACH_BINARY_MATH_FUNCTION(X) X(pow) X(fmod) X(atan2) X(copysign)
// clang-format on

// A specialisation has decode(bits) and encode(low, high), which packs two rounded values.
template <class T>
struct Conversion {
  static constexpr bool kNative = false;
};

// A kernel is a type with Args, kMaxThreads, kMinBlocks and a static run(const Args&).
// handle<Kernel>() gives this, for platform::launch.
using KernelHandle = void (*)();

}  // namespace platform
}  // namespace TW_ABI
}  // namespace tilewright
