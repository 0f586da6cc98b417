// Reduction across a block, through shared memory that the caller supplies.
//
// Every thread of the block must make the call. Each ends with a barrier after its last read, so
// the same memory can be used again at once.
#pragma once

#include "tilewright/block/warp_reduce.hpp"
#include "tilewright/core/tile_shape.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Merges the first `count` states at `states` in each group of `lanes` lanes; `lane` is this one's
// place in its group.
template <class Reducer, class States>
TW_DEVICE typename Reducer::State gather_reduce(States states, int count, int lane, int lanes) {
  typename Reducer::State state = lane < count ? states(lane) : Reducer::identity();
  TW_ROLLED for (int i = lane + lanes; i < count; i += lanes) state =
      Reducer::merge(state, states(i));
  return warp_reduce<Reducer>(state, lanes);
}

// For threads that neighbour along N: lane exchange, then one state a warp through `shared`,
// which holds threads.m * threads.n / lanes_n states.
// Without `UsedAgain` it leaves out the closing barrier.
template <class Reducer, bool UsedAgain = true>
TW_DEVICE typename Reducer::State reduce_along_lanes(typename Reducer::State state,
                                                     const Seat& seat, int warp_n, int warps_n,
                                                     typename Reducer::State* shared) {
  // A whole wave is the usual case. With a constant lane count the exchanges need no branches, so
  // those of a state's several words can overlap.
  state = seat.lanes_n == platform::kWaveSize ? warp_reduce<Reducer>(state)
                                              : warp_reduce<Reducer>(state, seat.lanes_n);
  if (warps_n == 1) return state;
  const int lane = seat.at.n & (seat.lanes_n - 1);
  shared += seat.at.m * warps_n;
  if (lane == 0) shared[warp_n] = state;
  platform::barrier();
  // Use the smallest group of lanes that covers all warps' states. Every such group computes the
  // same result, so all threads end up with it.
  const int lanes = lesser(warps_n <= 2   ? 2
                           : warps_n <= 4 ? 4
                           : warps_n <= 8 ? 8
                                          : seat.lanes_n,
                           seat.lanes_n);
  state =
      gather_reduce<Reducer>([&](int i) { return shared[i]; }, warps_n, lane & (lanes - 1), lanes);
  if constexpr (UsedAgain) platform::barrier();
  return state;
}

// Works for any arrangement of threads. `shared` is a table of `depth` rows of `width` states,
// which the block's `threads` threads have filled. It leaves each column's result in the first row,
// and ends with a barrier.
template <class Reducer>
TW_DEVICE void reduce_table(typename Reducer::State* shared, int depth, int width, int threads) {
  platform::barrier();
  TW_ROLLED while (depth > 1) {
    const int kept = (depth + 1) / 2;
    TW_ROLLED for (int i = platform::thread_id(); i < (depth - kept) * width; i += threads) {
      shared[i] = Reducer::merge(shared[i], shared[i + kept * width]);
    }
    depth = kept;
    platform::barrier();
  }
}

// Maps from a thread's number to its place {m, k} in an M x K cluster. A user's own map is any
// type with the same function, which gives each place to one thread.
struct KFastest {
  static TW_HOST_DEVICE constexpr MN place(int thread, MN size) {
    return TileShape::place(thread, size, Order::kNFastest);
  }
};
struct MFastest {
  static TW_HOST_DEVICE constexpr MN place(int thread, MN size) {
    return TileShape::place(thread, size, Order::kMFastest);
  }
};

// A block of M x K threads reduces each of its M partitions along K. K may be any number.
// The Reducer needs only State, identity and merge, and its merge must commute.
template <class Reducer, int M, int K, class Map = KFastest>
struct BlockReduce {
  using State = typename Reducer::State;
  static constexpr int kThreads = M * K;

  struct Storage {
    State states[kThreads];
  };

  static TW_DEVICE MN place() { return Map::place(platform::thread_id(), {M, K}); }

  // Every thread gets its partition's state.
  static TW_DEVICE State reduce(State state, Storage& storage) {
    constexpr int kLanes = lesser<int>(K & -K, platform::kWaveSize);
    const MN at = place();
    if constexpr (K == 1) {
      return state;
    } else if constexpr (kSame<Map, KFastest> && kLanes > 1 && kThreads % 32 == 0) {
      const Seat seat{at, {M, K}, kLanes};
      return reduce_along_lanes<Reducer>(state, seat, at.n / kLanes, K / kLanes, storage.states);
    } else {
      storage.states[at.n * M + at.m] = state;
      reduce_table<Reducer>(storage.states, K, M, kThreads);
      state = storage.states[at.m];
      platform::barrier();
      return state;
    }
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
