// Reduction within a warp, by lane exchange.
#pragma once

#include "tilewright/core/meta.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class Reducer, class = void>
inline constexpr bool kMergesInRounds = false;
template <class Reducer>
inline constexpr bool kMergesInRounds<Reducer, decltype(void(Reducer::kMergesInRounds))> =
    Reducer::kMergesInRounds;

// The state of the lane whose number is this one's xor `mask`. The whole wave must call it.
template <class State>
TW_DEVICE State from_lane_xor(State state, int mask) {
  u32 words[(sizeof state + 3) / 4] = {};
  __builtin_memcpy(words, &state, sizeof state);
  platform::lane_xor(words, mask);
  __builtin_memcpy(&state, words, sizeof state);
  return state;
}

// Merges the states of each aligned group of `lanes` lanes, a power of two up to the wave size.
// The whole wave must call it, and every lane of a group gets the result: the merge must commute.
// With a `gap`, also a power of two, only lanes that lie a multiple of it apart are merged.
template <class Reducer>
TW_DEVICE typename Reducer::State warp_reduce(typename Reducer::State state,
                                              int lanes = platform::kWaveSize, int gap = 1) {
  if constexpr (kMergesInRounds<Reducer>) {
    return Reducer::merge_in_rounds(state, [&](auto part, auto value) {
      return warp_reduce<decltype(part)>(value, lanes, gap);
    });
  } else {
    TW_UNROLL for (int distance = 1; distance < platform::kWaveSize; distance *= 2) {
      if (distance >= lanes || distance < gap)
        continue;  // a `break` would keep clang from unrolling
      state = Reducer::merge(state, from_lane_xor(state, distance));
    }
    return state;
  }
}

}  // namespace TW_ABI
}  // namespace tilewright
