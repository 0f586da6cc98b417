// Reduction within a warp, by lane exchange.
#pragma once

#include "tilewright/core/meta.hpp"

namespace tilewright {

// Merges the states of each aligned group of `lanes` lanes, a power of two up to the wave size.
// The whole wave must call it. Every lane of a group gets the same bits: both partners of an
// exchange merge the lower lane's state with the higher's.
template <class Reducer>
TW_DEVICE typename Reducer::State warp_reduce(typename Reducer::State state,
                                              int lanes = platform::kWaveSize) {
  using State = typename Reducer::State;
  constexpr int kWords = (sizeof(State) + 3) / 4;
  const int thread = platform::thread_id();
  TW_UNROLL for (int distance = 1; distance < platform::kWaveSize; distance *= 2) {
    if (distance >= lanes) continue;  // a `break` would keep clang from unrolling
    u32 low[kWords] = {}, high[kWords];
    __builtin_memcpy(low, &state, sizeof state);
    TW_UNROLL for (int w = 0; w < kWords; ++w) {
      const u32 own = low[w], other = platform::lane_xor(own, distance);
      low[w] = thread & distance ? other : own;
      high[w] = thread & distance ? own : other;
    }
    State lower, higher;
    __builtin_memcpy(&lower, low, sizeof state);
    __builtin_memcpy(&higher, high, sizeof state);
    state = Reducer::merge(lower, higher);
  }
  return state;
}

}  // namespace tilewright
