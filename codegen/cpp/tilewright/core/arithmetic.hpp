// The op language's operators on f32, f64, i32 and i64. Floats round once and are never fused;
// integers wrap, and nothing is undefined.
#pragma once

#include "tilewright/core/dtypes.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace math {

template <class T>
TW_HOST_DEVICE T neg(T x) {
  if constexpr (kIsFloat<T>) {
    return -x;
  } else {
    return T(0 - Unsigned<sizeof(T)>(x));
  }
}

template <class T>
TW_HOST_DEVICE T add(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return platform::add(a, b);
  } else {
    return T(Unsigned<sizeof(T)>(a) + Unsigned<sizeof(T)>(b));
  }
}

template <class T>
TW_HOST_DEVICE T sub(T a, T b) {
  return add(a, neg(b));
}

template <class T>
TW_HOST_DEVICE T mul(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return platform::mul(a, b);
  } else {
    return T(Unsigned<sizeof(T)>(a) * Unsigned<sizeof(T)>(b));
  }
}

template <class F>
TW_HOST_DEVICE F div(F a, F b) {
  return a / b;
}

template <class T>
TW_HOST_DEVICE T abs(T x) {
  if constexpr (kSame<T, f32>) {
    return __builtin_fabsf(x);
  } else if constexpr (kSame<T, f64>) {
    return __builtin_fabs(x);
  } else {
    return x < T(1) ? neg(x) : x;
  }
}

// NaN if either argument is.
template <class T>
TW_HOST_DEVICE T maximum(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return platform::max_nan(a, b);
  } else {
    return greater(a, b);
  }
}

template <class T>
TW_HOST_DEVICE T minimum(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return platform::min_nan(a, b);
  } else {
    return lesser(a, b);
  }
}

template <class T>
TW_HOST_DEVICE T sign(T x) {
  return x > 0 ? T(1) : x < 0 ? T(-1) : x;
}

// Integer division takes tens of instructions, and pages, heads and groups mostly need none.
template <class T>
TW_DEVICE bool is_power_of_two(T n) {
  return n > 0 && (n & (n - 1)) == 0;
}

// The remainder has the divisor's sign, as in Python.
template <class T>
TW_DEVICE T mod(T a, T b) {
  T rest;
  if constexpr (kIsFloat<T>) {
    rest = platform::fmod(a, b);
    if (rest == 0) return b < 0 ? T(-0.0) : T(0);
  } else {
    if (is_power_of_two(b)) return a & (b - 1);
    rest = b == 0 || b == -1 ? 0 : a % b;
  }
  return rest != 0 && (rest < 0) != (b < 0) ? add(rest, b) : rest;
}

template <class T>
TW_DEVICE T floordiv(T a, T b) {
  if constexpr (kIsFloat<T>) {
    if (b == 0) return a / b;
    // a / b may round up to a whole number; what is left after the exact remainder cannot.
    const T rest = platform::fmod(a, b);
    const T nearly = sub(sub(a, rest) / b, T(rest != 0 && (rest < 0) != (b < 0)));
    if (nearly == 0) return mul(T(0), a / b);
    const T below = platform::floor(nearly);
    return sub(nearly, below) > T(0.5) ? add(below, T(1)) : below;
  } else {
    if (is_power_of_two(b)) return a >> platform::count_bits(u64(b - 1));
    if (b == 0 || b == -1) return mul(a, b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
  }
}

// An integer to a negative power is 0, unless it is 1 or -1.
template <class T>
TW_DEVICE T pow(T base, T exponent) {
  if constexpr (kIsFloat<T>) {
    return platform::pow(base, exponent);
  } else {
    if (exponent < 0) return base == 1 || base == -1 ? (exponent & 1 ? base : 1) : 0;
    T power = 1;
    for (; exponent != 0; exponent >>= 1, base = mul(base, base)) {
      if (exponent & 1) power = mul(power, base);
    }
    return power;
  }
}

// A count that is negative, or the width or more, shifts everything out.
template <class T>
TW_DEVICE T shift_left(T value, T count) {
  using Bits = Unsigned<sizeof(T)>;
  return Bits(count) < 8 * sizeof(T) ? T(Bits(value) << count) : 0;
}

template <class T>
TW_DEVICE T shift_right(T value, T count) {
  return value >> lesser<Unsigned<sizeof(T)>>(count, 8 * sizeof(T) - 1);
}

// A value to compare an index with, in the index's own type. An index is never negative, and a
// kernel counts in 32 bits only where it stays below the largest i32.
TW_DEVICE i64 beside(i64, i64 value) { return value; }
TW_DEVICE i32 beside(i32, i64 value) { return i32(clamped<i64>(value, -1, highest<i32>())); }

// A divisor that serves many elements. Its reciprocal is taken once, so no inner loop divides.
class SharedDivisor {
 public:
  SharedDivisor() = default;

  TW_DEVICE explicit SharedDivisor(f32 divisor) {
    // Scaled into the range where the reciprocal neither overflows nor loses bits.
    constexpr f32 kFar = 0x1p64f;
    scale_ = abs(divisor) > kFar ? 1 / kFar : abs(divisor) < 1 / kFar ? kFar : 1;
    divisor_ = mul(divisor, scale_);
    const f32 estimate = platform::fast_reciprocal(divisor_);
    const f32 better = platform::fma(platform::fma(-estimate, divisor_, 1.0f), estimate, estimate);
    reciprocal_ = better == better ? better : estimate;
  }

  // Within 2 ulp, and exact for a power of two.
  TW_DEVICE f32 fast_quotient(f32 x) const { return mul(mul(x, scale_), reciprocal_); }

  // Within 1 ulp, and exact whenever the true quotient is an f32.
  TW_DEVICE f32 quotient(f32 x) const {
    const f32 estimate = fast_quotient(x);
    const f32 rest = platform::fma(-estimate, divisor_, mul(x, scale_));
    const f32 better = platform::fma(rest, reciprocal_, estimate);
    return abs(better) > 0 ? better : estimate;  // zeros and infinities were right already
  }

 private:
  f32 scale_, divisor_, reciprocal_;
};

}  // namespace math
}  // namespace TW_ABI
}  // namespace tilewright
