// The float operations that take more than a line.
#pragma once

#include "emulator/opcodes.hpp"

namespace emulator {

template <class T>
inline constexpr int kMantissa = sizeof(T) == 2   ? 10
                                 : sizeof(T) == 4 ? 23
                                                  : 52;
template <class T>
inline constexpr int kTopExponent = ones(kBits<T> - 1 - kMantissa<T>);
template <class T>
inline constexpr u64 kQuietBit = u64{1} << (kMantissa<T> - 1);

// As it is stored, with its bias.
template <class T>
int exponent_of(T x) {
  return bits_of(x) >> kMantissa<T> & kTopExponent<T>;
}
template <class T>
bool sign_of(T x) {
  return bits_of(x) >> (kBits<T> - 1);
}
template <class T>
bool signals(T x) {
  return x != x && !(bits_of(x) & kQuietBit<T>);
}
template <class T>
T quieted(T x) {
  return from_bits<T>(bits_of(x) | kQuietBit<T>);
}

// The approximate f32 instructions take and give zero for a subnormal, whatever the mode.
template <class T>
T flushed(T x) {
  return sizeof(T) == 4 && exponent_of(x) == 0 ? T(std::copysign(0.f, x)) : x;
}

template <class T>
T fused(T a, T b, T c) {
  if constexpr (sizeof(T) == 2)
    return f64(a) * f64(b) + f64(c);
  else
    return std::fma(a, b, c);
}

// Its bit in the mask of v_cmp_class.
template <class T>
int class_of(T x) {
  if (x != x) return signals(x) ? 0 : 1;
  const int size = x == 0 ? 0 : exponent_of(x) == 0 ? 1 : exponent_of(x) < kTopExponent<T> ? 2 : 3;
  return sign_of(x) ? 5 - size : 6 + size;
}

// Which NaNs win over a number, in a minimum or maximum.
enum Nans { kSignallingNans, kNoNans, kAllNans };

template <Nans kWinners, class T>
T extreme(T a, T b, bool greatest) {
  for (const T x : {a, b}) {
    if (kWinners == kAllNans ? x != x : kWinners == kSignallingNans && signals(x))
      return quieted(x);
  }
  if (a != a || b != b) return a == a ? a : b == b ? b : quieted(a);
  return (a == b ? sign_of(b) : a > b) == greatest ? a : b;
}

template <class T>
T fraction(T x) {
  const T rest = x - std::floor(x);
  return rest == 1 ? from_bits<T>(bits_of(rest) - 1) : rest;
}

// A division scales its operands away from the ends of the range, refines a reciprocal, undoes the
// scaling in its last multiply-add, and then mends the special cases. AMD's pseudocode has slips
// here (one case scales the wrong way, and 2^32 undoes 2^64), so these follow its intent.
template <class T>
inline constexpr int kDivisionScale = sizeof(T) == 4 ? 64 : 128;

// `x` is one of the other two. The flag says that only one of them is scaled.
template <class T>
Flagged<T> division_scale(T x, T divisor, T dividend) {
  constexpr long double kLeastNormal = std::numeric_limits<T>::min();
  const T up = std::ldexp(x, kDivisionScale<T>), down = std::ldexp(x, -kDivisionScale<T>);
  if (dividend == 0 || divisor == 0) return {NAN, false};
  if (exponent_of(dividend) - exponent_of(divisor) >= (sizeof(T) == 4 ? 96 : 768)) {
    return {x == divisor ? up : x, true};
  }
  if (exponent_of(divisor) == 0) return {up, false};
  const bool tiny_reciprocal = std::abs(divisor) * kLeastNormal > 1;
  const bool tiny_quotient = std::abs(divisor) * kLeastNormal > std::abs(dividend);
  if (tiny_reciprocal) return {tiny_quotient && x != divisor ? x : down, tiny_quotient};
  if (tiny_quotient) return {x == dividend ? up : x, true};
  return {exponent_of(dividend) <= (sizeof(T) == 4 ? 23 : 53) ? up : x, false};
}

template <class T>
T division_fma(T a, T b, T c, bool scaled) {
  const T sum = std::fma(a, b, c);
  if (!scaled) return sum;
  if (std::abs(c) >= 1) return std::ldexp(sum, kDivisionScale<T>);
  // A subnormal result is rounded only once, so what the sum lost must break a tie.
  const T lost = std::fma(a, b, c - sum);
  return T(
      std::ldexp(sum + ((lost > 0) - (lost < 0)) * std::abs(sum) * 0x1p-60L, -kDivisionScale<T>));
}

template <class T>
T division_fixup(T quotient, T divisor, T dividend) {
  if (dividend != dividend) return quieted(dividend);
  if (divisor != divisor) return quieted(divisor);
  if (dividend == 0 || divisor == 0 || std::isinf(dividend) || std::isinf(divisor))
    return dividend / divisor;
  const bool underflows =
      exponent_of(dividend) - exponent_of(divisor) < -(kTopExponent<T> / 2 + kMantissa<T>);
  const T size = underflows                                 ? T(0)
                 : exponent_of(quotient) == kTopExponent<T> ? T(INFINITY)
                                                            : T(std::abs(quotient));
  return sign_of(dividend) == sign_of(divisor) ? size : T(-size);
}

// 53 bits of 2 / pi, from the place that reducing the argument `x` of a sine needs.
inline f64 two_over_pi(f64 x, u32 segment) {
  static constexpr u64 kFraction[] = {
      0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
      0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
      0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
      0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
      0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000};
  const int shift = segment % 32 * 53 + std::max(exponent_of(x) - 1077, 0);
  u64 bits = 0;
  for (int bit = shift; bit < shift + 53; ++bit) {
    bits =
        bits << 1 | (bit < int(8 * sizeof kFraction) && kFraction[bit / 64] >> (63 - bit % 64) & 1);
  }
  return std::ldexp(f64(bits), -53 - shift + (exponent_of(x) >= 1968 ? 128 : 0));
}

}  // namespace emulator
