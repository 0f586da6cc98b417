// Conversion between any two dtypes: to nearest with ties to even, rounded once, saturating.
#pragma once

#include "tilewright/core/dtypes.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace detail {

inline constexpr u32 kF32Sign = 0x80000000, kF32Infinity = 0x7f800000;
inline constexpr int kF32Mantissa = 23, kF32Bias = 127;

// The codes of a narrow float, without their sign.
template <class T>
struct Codes {
  static constexpr u32 kSign = 1u << (8 * sizeof(T) - 1);
  static constexpr u32 kInfinity = kSign - (1u << T::kMantissa);
  static constexpr u32 kNan = T::kSpecials == Specials::kNanForMinusZero ? kSign : kSign - 1;
  static constexpr u32 kLargest = (T::kSpecials == Specials::kIeee ? kInfinity : kNan) - 1;
  static constexpr int kDropped = kF32Mantissa - T::kMantissa;
  static constexpr u32 kRebias = u32(kF32Bias - T::kBias) << kF32Mantissa;
  // An f32 whose last bit is worth one subnormal step of T.
  static constexpr u32 kSubnormalGrid = kRebias + (u32(kDropped + 1) << kF32Mantissa);
};

template <class T>
TW_HOST_DEVICE f32 decode(u32 bits) {
  using C = Codes<T>;
  if constexpr (C::kRebias == 0) {
    return bit_cast<f32>(bits << C::kDropped);
  } else {
    const u32 code = bits & (C::kSign - 1);
    f32 size = bit_cast<f32>((code << C::kDropped) + C::kRebias);
    if (code < 1u << T::kMantissa) {
      size = bit_cast<f32>(C::kSubnormalGrid + code) - bit_cast<f32>(u32(C::kSubnormalGrid));
    }
    if (code > C::kLargest || bits == C::kNan) size = quiet_nan<f32>();
    if (T::kSpecials == Specials::kIeee && code == C::kInfinity) size = highest<f32>();
    return bits & C::kSign ? -size : size;
  }
}

template <class T>
TW_HOST_DEVICE u32 encode(f32 value) {
  using C = Codes<T>;
  const u32 bits = bit_cast<u32>(value), size = bits & ~kF32Sign;
  const u32 to_even = (1u << (C::kDropped - 1)) - 1 + (size >> C::kDropped & 1);
  if constexpr (C::kRebias == 0) {
    return value != value ? C::kNan : (bits + to_even) >> C::kDropped;
  } else {
    u32 code = (size - C::kRebias + to_even) >> C::kDropped;
    if (size < C::kRebias + (1u << kF32Mantissa)) {  // subnormal: the adder does the rounding
      const f32 grid = bit_cast<f32>(u32(C::kSubnormalGrid));
      code = bit_cast<u32>(platform::add(bit_cast<f32>(size), grid)) - C::kSubnormalGrid;
    }
    const bool overflows =
        T::kSpecials == Specials::kIeee && (sizeof(T) > 1 || size == kF32Infinity);
    code = lesser<u32>(code, overflows ? C::kInfinity : C::kLargest);
    if (size > kF32Infinity) return C::kNan;
    if (T::kSpecials == Specials::kNanForMinusZero && code == 0) return 0;
    return bits & kF32Sign ? code | C::kSign : code;
  }
}

// To f32, rounding to odd: a later rounding to fewer bits then acts as if it were the only one.
TW_HOST_DEVICE f32 sticky_f32(f32 value) { return value; }

TW_HOST_DEVICE f32 sticky_f32(f64 value) {
  const f32 nearest = f32(value);
  if (f64(nearest) == value || value != value) return nearest;
  const bool went_outward = (f64(nearest) > value) == (value > 0);
  return bit_cast<f32>((bit_cast<u32>(nearest) - went_outward) | 1);
}

TW_HOST_DEVICE f32 sticky_f32(i32 value) { return sticky_f32(f64(value)); }

TW_HOST_DEVICE f32 sticky_f32(i64 value) {
  constexpr i64 kExact = i64(1) << 53, kLowBits = 0x7ff;
  const bool loses_bits = (value > kExact || value < -kExact) && (value & kLowBits);
  return sticky_f32(f64(loses_bits ? (value & ~kLowBits) | (kLowBits + 1) : value));
}

TW_HOST_DEVICE f32 nearest_whole(f32 value) { return __builtin_rintf(value); }
TW_HOST_DEVICE f64 nearest_whole(f64 value) { return __builtin_rint(value); }

}  // namespace detail

// A value as the narrowest of f32, f64, i32 and i64 that holds all of its type's.
template <class T>
TW_HOST_DEVICE auto widen(T value) {
  if constexpr (platform::Conversion<T>::kNative) {
    return platform::Conversion<T>::decode(value.bits);
  } else if constexpr (kIsNarrowFloat<T>) {
    return detail::decode<T>(value.bits);
  } else if constexpr (kSame<T, i8> || kSame<T, u8>) {
    return i32(value);
  } else {
    return value;
  }
}

// The codes of two values in the narrow float T, the first in the low bits.
template <class T, class From>
TW_HOST_DEVICE u32 encode_pair(From low, From high) {
  const f32 a = detail::sticky_f32(low), b = detail::sticky_f32(high);
  if constexpr (platform::Conversion<T>::kNative) {
    return platform::Conversion<T>::encode(a, b);
  } else {
    return detail::encode<T>(a) | detail::encode<T>(b) << 8 * sizeof(T);
  }
}

template <class To, class From>
TW_HOST_DEVICE To convert(From from) {
  [[maybe_unused]] const auto value = widen(from);
  using Wide = decltype(widen(from));
  if constexpr (kSame<To, From>) {
    return from;
  } else if constexpr (kIsNarrowFloat<To>) {
    return bit_cast<To>(Unsigned<sizeof(To)>(encode_pair<To>(value, Wide(0))));
  } else if constexpr (kIsFloat<To> || (!kIsFloat<Wide> && sizeof(To) >= sizeof(Wide))) {
    return To(value);
  } else if constexpr (!kIsFloat<Wide>) {
    return To(clamped<Wide>(value, lowest<To>(), highest<To>()));
  } else {
    if (value >= Wide(highest<To>())) return highest<To>();
    if (value <= Wide(lowest<To>())) return lowest<To>();
    return value != value ? To(0) : To(detail::nearest_whole(value));
  }
}

// A cast inside an expression: rounds to T, and goes on in an arithmetic type.
template <class T, class From>
TW_HOST_DEVICE auto round_to(From value) {
  return widen(convert<T>(value));
}

}  // namespace TW_ABI
}  // namespace tilewright
