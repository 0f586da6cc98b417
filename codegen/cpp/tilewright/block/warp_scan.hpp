// A scan within a warp, by lane exchange.
#pragma once

#include "tilewright/block/warp_reduce.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class State>
struct Prefix {
  State before;  // the states of the earlier threads, merged; the identity for the first
  State total;   // those of all
};

// For each aligned group of `lanes` lanes, a power of two up to the wave size. The whole wave must
// call it. The earlier state is always the first argument of a merge, which need not commute.
// With Reverse, the last lane is the earliest.
template <class Reducer, bool Reverse = false>
TW_DEVICE Prefix<typename Reducer::State> warp_scan(typename Reducer::State state,
                                                    int lanes = platform::kWaveSize) {
  typename Reducer::State before = Reducer::identity();
  TW_UNROLL for (int distance = 1; distance < platform::kWaveSize; distance *= 2) {
    if (distance >= lanes) continue;
    const auto other = from_lane_xor(state, distance);
    const bool is_later = bool(platform::thread_id() & distance) != Reverse;
    if (is_later) before = Reducer::merge(other, before);
    state = Reducer::merge(is_later ? other : state, is_later ? state : other);
  }
  return {before, state};
}

}  // namespace TW_ABI
}  // namespace tilewright
