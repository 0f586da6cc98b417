// The types that instructions work on, and the narrow float formats.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace emulator {

using u8 = std::uint8_t;
using i8 = std::int8_t;
using u16 = std::uint16_t;
using i16 = std::int16_t;
using u32 = std::uint32_t;
using i32 = std::int32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;
using f32 = float;
using f64 = double;

template <class T>
inline constexpr int kBits = 8 * sizeof(T);

constexpr u64 ones(int count) { return count < 64 ? (u64{1} << count) - 1 : ~u64{0}; }

template <class T>
u64 bits_of(T value) {
  if constexpr (sizeof(T) == 1) return __builtin_bit_cast(u8, value);
  if constexpr (sizeof(T) == 2) return __builtin_bit_cast(u16, value);
  if constexpr (sizeof(T) == 4) return __builtin_bit_cast(u32, value);
  if constexpr (sizeof(T) == 8) return __builtin_bit_cast(u64, value);
}

template <class T>
T from_bits(u64 bits) {
  if constexpr (sizeof(T) == 1) return __builtin_bit_cast(T, u8(bits));
  if constexpr (sizeof(T) == 2) return __builtin_bit_cast(T, u16(bits));
  if constexpr (sizeof(T) == 4) return __builtin_bit_cast(T, u32(bits));
  if constexpr (sizeof(T) == 8) return __builtin_bit_cast(T, bits);
}

// The nearest integer of type T toward zero; 0 for NaN.
template <class T, class From>
T saturate(From value) {
  constexpr T kLeast = std::numeric_limits<T>::min(), kMost = std::numeric_limits<T>::max();
  return value != value          ? 0
         : value <= From(kLeast) ? kLeast
         : value >= From(kMost)  ? kMost
                                 : T(value);
}

// A float of 16 bits or fewer. Codes are given without their sign.
struct Format {
  int bits, mantissa, bias;
  u32 largest, overflow, nan;  // the last finite code, and what greater values and NaN become

  u32 sign() const { return 1u << (bits - 1); }

  f32 decode(u32 code) const {
    const u32 magnitude = code & (sign() - 1), negative = (code & sign()) << (32 - bits);
    if (code == nan && nan == sign()) return NAN;
    if (magnitude == overflow && overflow > largest && overflow != nan)
      return negative ? -INFINITY : INFINITY;
    if (magnitude > largest)
      return from_bits<f32>(negative | 0x7fc00000 | magnitude << (23 - mantissa));
    const f64 value = from_bits<f64>(u64(magnitude) << (52 - mantissa)) * power_of_two(1023 - bias);
    return f32(negative ? -value : value);
  }

  // Rounds to nearest, ties to even.
  u32 encode(f64 value) const {
    const u32 negative = std::signbit(value) ? sign() : 0;
    if (value != value) return negative | nan;
    const f64 magnitude = std::min(std::abs(value), 0x1p200);
    const int exponent = std::max(int(bits_of(magnitude) >> 52) - 1023, 1 - bias);
    const f64 coarse = power_of_two(exponent - mantissa + 52);  // its last bit is one step
    const u32 code =
        ((exponent + bias - 1) << mantissa) + (bits_of(coarse + magnitude) - bits_of(coarse));
    if (code == 0 && nan == sign()) return 0;  // NaN has the code of -0
    return negative | (code > largest ? overflow : code);
  }

 private:
  static f64 power_of_two(int exponent) { return from_bits<f64>(u64(exponent + 1023) << 52); }
};

inline constexpr Format kF16{16, 10, 15, 0x7bff, 0x7c00, 0x7e00};
inline constexpr Format kBf16{16, 7, 127, 0x7f7f, 0x7f80, 0x7fc0};
inline constexpr Format kFp8{8, 3, 7, 0x7e, 0x7f, 0x7f};
inline constexpr Format kBf8{8, 2, 15, 0x7b, 0x7c, 0x7e};
inline constexpr Format kFp8Fnuz{8, 3, 8, 0x7f, 0x80, 0x80};
inline constexpr Format kBf8Fnuz{8, 2, 16, 0x7f, 0x80, 0x80};
inline constexpr Format kFp4{4, 1, 1, 0x7, 0x7, 0x7};

// Arithmetic on it is done in f32, which is wide enough that rounding twice changes nothing.
template <const Format& kFormat>
struct Half {
  u16 code;
  Half() = default;
  Half(f64 value) : code(kFormat.encode(value)) {}
  operator f32() const { return kFormat.decode(code); }
};
using f16 = Half<kF16>;
using bf16 = Half<kBf16>;

template <class T>
u32 pack(T low, T high) {
  return bits_of(low) | bits_of(high) << kBits<T>;
}

// One of the values that `pack` joins.
template <class T>
T part(u64 packed, int index) {
  return from_bits<T>(packed >> index * kBits<T>);
}

}  // namespace emulator
