// A length that can be divided by with one multiplication and one shift.
#pragma once

#include "tilewright/core/meta.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class Index>
struct Division {
  Index quotient;
  Index remainder;
};

struct Extent {
  i64 length;
  u64 multiplier64;
  u32 multiplier32;
  u32 shift;

  // On the host. A length of 0 divides as 1 does.
  static Extent of(i64 length) {
    if (length <= 1) return {length, 0, 0, 0};
    const u64 divisor = u64(length);
    const u32 shift = u32(64 - __builtin_clzll(divisor - 1));
    const u64 excess = (u64(1) << shift) - divisor;
    if (excess == 0) return {length, 0, 0, shift};
    const u64 fraction = u64((__uint128_t(excess) << 64) / divisor);
    return {length, fraction + 1, u32(fraction >> 32) + 1, shift};
  }

  // `n` is not negative. With an i32, the length must fit one too.
  template <class Index>
  TW_DEVICE Division<Index> divide(Index n) const {
    using Bits = Either<sizeof(Index) == 4, u32, u64>;
    const Bits multiplier = sizeof(Index) == 4 ? Bits(multiplier32) : Bits(multiplier64);
    const Index quotient = Index((platform::multiply_high(Bits(n), multiplier) + Bits(n)) >> shift);
    return {quotient, Index(n - quotient * Index(length))};
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
