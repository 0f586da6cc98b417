// Operations on bits that the scalar and the vector unit share.
#pragma once

#include "emulator/opcodes.hpp"

namespace emulator {

// Each gives -1 if it finds no such bit.
inline i32 first_one(u64 bits) { return bits ? __builtin_ctzll(bits) : -1; }
template <class T>
i32 leading_zeros(T bits) {
  return bits ? __builtin_clzll(bits) - (64 - kBits<T>) : -1;
}
template <class T>
i32 leading_signs(T value) {
  return leading_zeros<std::make_unsigned_t<T>>(value < 0 ? ~value : value);
}

template <class T>
T reversed(T bits) {
  T result = 0;
  for (int bit = 0; bit < kBits<T>; ++bit) result = result << 1 | (bits >> bit & 1);
  return result;
}

// `width` bits from `start` up, extended as T is.
template <class T>
T field(T value, u32 start, u32 width) {
  const int unused = kBits<T> - std::min<int>(width, kBits<T>);
  return width ? T(u64(value >> start % kBits<T>) << unused) >> unused : 0;
}

inline Flagged<u32> with_carry(u64 sum) { return {u32(sum), sum >> 32 != 0}; }

}  // namespace emulator
