// The bits of each narrow type, from an arithmetic value and back.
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

template <class To, class Wide>
TW_HOST_DEVICE To saturated(Wide value, To low, To high) {
  if constexpr (kIsFloat<Wide>) {
    // The conversion stands outside every condition, or nvcc would branch around it.
    const bool above = value >= Wide(high), below = value <= Wide(low);
    const bool between = (value < Wide(high)) & (value > Wide(low));
    const To whole = To(nearest_whole(between ? value : 0));
    return above ? high : below ? low : whole;
  } else {
    using Both = Either<kSame<To, u32>, i64, Wide>;
    return To(clamped<Both>(value, low, high));
  }
}

}  // namespace detail

// decode(bits) and encode(value) of a Coded type.
template <class T>
struct Codec;

template <>
struct Codec<boolean> {
  static TW_HOST_DEVICE i32 decode(u32 bits) { return bits != 0; }
  template <class Wide>
  static TW_HOST_DEVICE u32 encode(Wide value) {
    return value != 0;
  }
};

template <int Lowest>
struct NibbleCodec {
  static TW_HOST_DEVICE i32 decode(u32 bits) { return i32(bits ^ -Lowest) + Lowest; }
  template <class Wide>
  static TW_HOST_DEVICE u32 encode(Wide value) {
    return u32(detail::saturated<i32>(value, Lowest, Lowest + 15)) & 15;
  }
};
template <>
struct Codec<i4> : NibbleCodec<-8> {};
template <>
struct Codec<u4> : NibbleCodec<0> {};

// The exponent field of an f32, but that its lowest code is 2^-127, which f32 has as a subnormal.
template <>
struct Codec<e8m0> {
  static constexpr u32 kNan = 255, kHalfStep = 1u << (detail::kF32Mantissa - 1);

  static TW_HOST_DEVICE f32 decode(u32 bits) {
    return bit_cast<f32>(bits << detail::kF32Mantissa | (bits % kNan == 0 ? kHalfStep : 0));
  }
  template <class Wide>
  static TW_HOST_DEVICE u32 encode(Wide value) {
    const f32 near = detail::sticky_f32(value);
    const u32 size = bit_cast<u32>(near) & ~detail::kF32Sign;
    const u32 code = size < kHalfStep * 3 / 2 ? 0 : (size + kHalfStep) >> detail::kF32Mantissa;
    return near >= 0 ? lesser(code, kNan - 1) : kNan;
  }
};

// Times 2^-126, its three low bits are those of an f32 from the top of the mantissa on.
template <>
struct Codec<f4e2m1> {
  static TW_HOST_DEVICE f32 decode(u32 bits) {
    constexpr u32 kSignAndThreeBits = 0x81c00000;
    return platform::mul(bit_cast<f32>(u32(i32(bits << 28) >> 6) & kSignAndThreeBits), 0x1p126f);
  }

  // As a function of the size, the code is the lowest of four straight lines. With 2^23 added, each
  // is rounded to a whole number, which stands in the low bits.
  template <class Wide>
  static TW_HOST_DEVICE u32 encode(Wide value) {
    const f32 near = detail::sticky_f32(value), number = near == near ? near : 0;
    const auto line = [&](f32 slope, f32 start) {
      return bit_cast<u32>(__builtin_fmaf(__builtin_fabsf(number), slope, 0x1p23f + start));
    };
    const u32 code =
        lesser(lesser(lesser(line(2, 0), line(1, 2)), line(0.5f, 4)), bit_cast<u32>(0x1p23f + 7));
    return (code & 7) | (bit_cast<u32>(number) >> 28 & 8);
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
