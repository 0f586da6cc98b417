// A few neighbouring elements, kept packed in 32-bit words as they lie in memory.
#pragma once

#include "tilewright/core/convert.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Index it only with values that are constants after unrolling, or it leaves the registers.
template <class T, int N>
struct Vector {
  static constexpr int kSize = sizeof(T);
  static constexpr int kBits = kBitsOf<T>;
  static constexpr int kBytes = (N * kBits + 7) / 8;
  static constexpr int kWords = (kBytes + 3) / 4;
  // The bytes of one access; a longer vector takes several.
  static constexpr int kAccess = lesser<int>(kBytes, platform::kMaxAccessBytes);

  u32 words[kWords];

  TW_HOST_DEVICE T operator[](int e) const {
    if constexpr (kSize == 8) {
      return bit_cast<T>(u64(words[2 * e + 1]) << 32 | words[2 * e]);
    } else {
      const u32 from_here = words[e * kBits / 32] >> (e * kBits % 32);
      return bit_cast<T>(Unsigned<kSize>(kIsPacked<T> ? from_here & 15 : from_here));
    }
  }

  // Elements must be set in order: the first of a word clears the others.
  TW_HOST_DEVICE void set(int e, T value) {
    const auto bits = bit_cast<Unsigned<kSize>>(value);
    if constexpr (kSize == 8) {
      words[2 * e] = u32(bits);
      words[2 * e + 1] = u32(bits >> 32);
    } else {
      set_bits(e, bits);
    }
  }

  TW_HOST_DEVICE void fill(T value) { TW_UNROLL for (int e = 0; e < N; ++e) set(e, value); }

  // Sets the elements from `first` on, which need not be a constant.
  TW_HOST_DEVICE void fill_from(int first, T value) {
    Vector all;
    all.fill(value);
    TW_UNROLL for (int w = 0; w < kWords; ++w) {
      const u32 fresh = u32(~u64(0) << clamped(first * kBits - 32 * w, 0, 32));
      words[w] = (words[w] & ~fresh) | (all.words[w] & fresh);
    }
  }

  // Drops the first element and appends one. It needs no index, so a rolled loop can use it.
  TW_HOST_DEVICE void push(T value) {
    Vector old = *this;
    if constexpr (kBytes >= (kIsPacked<T> ? 4 : 8) && kSize < 4) {
      const u32 bits = bit_cast<Unsigned<kSize>>(value);
      TW_UNROLL for (int w = 0; w < kWords; ++w) {
        words[w] = old.words[w] >> kBits | (w + 1 < kWords ? old.words[w + 1] : bits)
                                               << (32 - kBits);
      }
    } else {
      TW_UNROLL for (int e = 0; e < N; ++e) set(e, e + 1 < N ? old[e + 1] : value);
    }
  }

  // Converts N values, two at a time where that is one instruction.
  template <class From>
  TW_HOST_DEVICE void convert_from(const From (&values)[N]) {
    if constexpr (kEncodesPairs<T> && !kSame<T, From> && N > 1) {
      TW_UNROLL for (int e = 0; e < N; e += 2)
          set_bits(e, encode_pair<T>(values[e], values[e + 1]));
    } else {
      TW_UNROLL for (int e = 0; e < N; ++e) set(e, convert<T>(values[e]));
    }
  }

 private:
  TW_HOST_DEVICE void set_bits(int e, u32 bits) {
    const int word = e * kBits / 32, shift = e * kBits % 32;
    words[word] = shift == 0 ? bits : words[word] | bits << shift;
  }
};

// Positions are evenly spaced, so the words hold the first and the step.
template <int N>
struct Vector<Position, N> {
  u32 words[4];

  static TW_HOST_DEVICE Vector counting(i64 first, i64 step) {
    return {{u32(first), u32(u64(first) >> 32), u32(step), u32(u64(step) >> 32)}};
  }

  TW_HOST_DEVICE i64 operator[](int e) const {
    return i64((u64(words[1]) << 32 | words[0]) + e * (u64(words[3]) << 32 | words[2]));
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
