// Conversion between any two dtypes: to nearest with ties to even, rounded once, saturating.
#pragma once

#include "tilewright/core/codecs.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A value as the narrowest of f32, f64, i32 and i64 that holds all of its type's.
template <class T>
TW_HOST_DEVICE auto widen(T value) {
  if constexpr (platform::Conversion<T>::kNative) {
    return platform::Conversion<T>::decode(value.bits);
  } else if constexpr (kIsNarrowFloat<T>) {
    return detail::decode<T>(value.bits);
  } else if constexpr (__is_base_of(Coded, T)) {
    return Codec<T>::decode(value.bits);
  } else if constexpr (kSame<T, i8> || kSame<T, u8> || kSame<T, i16> || kSame<T, u16>) {
    return i32(value);
  } else if constexpr (kSame<T, u32>) {
    return i64(value);
  } else {
    return value;
  }
}

template <class T>
inline constexpr bool kEncodesPairs = kIsNarrowFloat<T> || platform::Conversion<T>::kNative;

// The codes of two values in such a T, the first in the low bits.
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
  } else if constexpr (kEncodesPairs<To>) {
    return bit_cast<To>(Unsigned<sizeof(To)>(encode_pair<To>(value, Wide(0))));
  } else if constexpr (__is_base_of(Coded, To)) {
    return {{u8(Codec<To>::encode(value))}};
  } else if constexpr (kIsFloat<To> || kSame<To, Wide> || (kSame<To, i64> && kSame<Wide, i32>)) {
    return To(value);
  } else {
    return detail::saturated(value, lowest<To>(), highest<To>());
  }
}

// A cast inside an expression: rounds to T, and goes on in an arithmetic type.
template <class T, class From>
TW_HOST_DEVICE auto round_to(From value) {
  return widen(convert<T>(value));
}

}  // namespace TW_ABI
}  // namespace tilewright
