// A few neighbouring elements, kept packed in 32-bit words as they lie in memory.
#pragma once

#include "tilewright/core/convert.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Index it only with values that are constants after unrolling, or it leaves the registers.
template <class T, int N>
struct Vector {
  static constexpr int kSize = sizeof(T);
  static constexpr int kBytes = N * kSize;
  static constexpr int kWords = (kBytes + 3) / 4;
  // The bytes of one access; a longer vector takes several.
  static constexpr int kAccess = lesser<int>(kBytes, platform::kMaxAccessBytes);

  u32 words[kWords];

  TW_HOST_DEVICE T operator[](int e) const {
    if constexpr (kSize == 8) {
      return bit_cast<T>(u64(words[2 * e + 1]) << 32 | words[2 * e]);
    } else {
      return bit_cast<T>(Unsigned<kSize>(words[e * kSize / 4] >> (e * kSize % 4 * 8)));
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
      const u32 fresh = u32(~u64(0) << 8 * clamped(first * kSize - 4 * w, 0, 4));
      words[w] = (words[w] & ~fresh) | (all.words[w] & fresh);
    }
  }

  // Drops the first element and appends one. It needs no index, so a rolled loop can use it.
  TW_HOST_DEVICE void push(T value) {
    Vector old = *this;
    if constexpr (kBytes > 4 && kSize < 4) {
      const u32 bits = bit_cast<Unsigned<kSize>>(value);
      TW_UNROLL for (int w = 0; w < kWords; ++w) {
        words[w] = old.words[w] >> 8 * kSize | (w + 1 < kWords ? old.words[w + 1] : bits)
                                                   << (32 - 8 * kSize);
      }
    } else {
      TW_UNROLL for (int e = 0; e < N; ++e) set(e, e + 1 < N ? old[e + 1] : value);
    }
  }

  // Converts N values, two at a time where that is one instruction.
  template <class From>
  TW_HOST_DEVICE void convert_from(const From (&values)[N]) {
    if constexpr (kIsNarrowFloat<T> && !kSame<T, From> && N > 1) {
      TW_UNROLL for (int e = 0; e < N; e += 2)
          set_bits(e, encode_pair<T>(values[e], values[e + 1]));
    } else {
      TW_UNROLL for (int e = 0; e < N; ++e) set(e, convert<T>(values[e]));
    }
  }

 private:
  TW_HOST_DEVICE void set_bits(int e, u32 bits) {
    const int word = e * kSize / 4, shift = e * kSize % 4 * 8;
    words[word] = shift == 0 ? bits : words[word] | bits << shift;
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
