// The element types. A narrow float is its bits and a description of its format.
#pragma once

#include "tilewright/core/meta.hpp"

namespace tilewright {
inline namespace TW_ABI {

// What a format does with its highest codes.
enum class Specials {
  kIeee,            // the top exponent holds infinity and NaN
  kNanOnly,         // all ones is NaN; there is no infinity
  kNanForMinusZero  // the code of -0 is NaN; there is no infinity
};

template <class Bits, int Mantissa, int Bias, Specials Top>
struct NarrowFloat {
  static constexpr int kMantissa = Mantissa;
  static constexpr int kBias = Bias;
  static constexpr Specials kSpecials = Top;
  Bits bits;
};

struct f16 : NarrowFloat<u16, 10, 15, Specials::kIeee> {};
struct bf16 : NarrowFloat<u16, 7, 127, Specials::kIeee> {};
struct f8e4m3 : NarrowFloat<u8, 3, 7, Specials::kNanOnly> {};
struct f8e5m2 : NarrowFloat<u8, 2, 15, Specials::kIeee> {};
struct f8e4m3fnuz : NarrowFloat<u8, 3, 8, Specials::kNanForMinusZero> {};
struct f8e5m2fnuz : NarrowFloat<u8, 2, 16, Specials::kNanForMinusZero> {};

template <class T, class = const int>
inline constexpr bool kIsNarrowFloat = false;
template <class T>
inline constexpr bool kIsNarrowFloat<T, decltype(T::kMantissa)> = true;

// The types that codecs.hpp has a Codec for. Two of the 4-bit ones share a byte in memory.
struct Coded {
  u8 bits;
};
struct boolean : Coded {};
struct e8m0 : Coded {};
struct f4e2m1 : Coded {};
struct i4 : Coded {};
struct u4 : Coded {};

template <class T>
inline constexpr bool kIsPacked = kSame<T, f4e2m1> || kSame<T, i4> || kSame<T, u4>;
template <class T>
inline constexpr int kBitsOf = kIsPacked<T> ? 4 : 8 * int(sizeof(T));

// The type of an input with no memory, whose elements are their own offsets.
struct Position {};

// The unsigned integer of a size.
template <int Bytes>
using Unsigned = Nth<(Bytes > 1) + (Bytes > 2) + (Bytes > 4), List<u8, u16, u32, u64>>;

// Elements that are only moved: every dtype of one size shares their kernels.
template <int Bytes>
struct Raw {
  Unsigned<Bytes> bits;
};
using b8 = Raw<1>;
using b16 = Raw<2>;
using b32 = Raw<4>;
using b64 = Raw<8>;

// The range of an integer or of f32 or f64, infinities included.
template <class T>
TW_HOST_DEVICE constexpr T highest() {
  if constexpr (kIsFloat<T>) {
    return T(__builtin_huge_valf());
  } else {
    return T(Unsigned<sizeof(T)>(~0ull) >> (T(-1) < T(1)));
  }
}

template <class T>
TW_HOST_DEVICE constexpr T lowest() {
  if constexpr (kIsFloat<T>) {
    return -highest<T>();
  } else {
    return T(~highest<T>());
  }
}

template <class F>
TW_HOST_DEVICE constexpr F quiet_nan() {
  return F(__builtin_nanf(""));
}

}  // namespace TW_ABI
}  // namespace tilewright
