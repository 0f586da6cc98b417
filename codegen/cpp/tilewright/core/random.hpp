// Random numbers that follow from two integers alone: Philox4x32-10 (Salmon et al., 2011).
#pragma once

#include "tilewright/core/meta.hpp"

namespace tilewright {
inline namespace TW_ABI {

struct Philox {
  u32 words[4];

  TW_DEVICE Philox(u64 key, u64 counter_low, u64 counter_high = 0)
      : words{u32(counter_low), u32(counter_low >> 32), u32(counter_high),
              u32(counter_high >> 32)} {
    u32 key_low = u32(key), key_high = u32(key >> 32);
    TW_UNROLL for (int round = 0; round < 10; ++round) {
      const u64 first = u64(0xd2511f53) * words[0], second = u64(0xcd9e8d57) * words[2];
      words[0] = u32(second >> 32) ^ words[1] ^ key_low;
      words[1] = u32(second);
      words[2] = u32(first >> 32) ^ words[3] ^ key_high;
      words[3] = u32(first);
      key_low += 0x9e3779b9;
      key_high += 0xbb67ae85;
    }
  }

  // ((word >> 9) + 0.5) / 2^23, exactly.
  static TW_DEVICE f32 fraction(u32 word) {
    return platform::add(bit_cast<f32>(bit_cast<u32>(1.0f) | word >> 9), 0x1p-24f - 1);
  }
};

namespace math {

TW_DEVICE f32 random(i64 seed, i64 n) {
  const Philox four(seed, n >> 2);
  const u32* words = four.words;
  return Philox::fraction(n & 2 ? (n & 1 ? words[3] : words[2]) : (n & 1 ? words[1] : words[0]));
}

}  // namespace math
}  // namespace TW_ABI
}  // namespace tilewright
