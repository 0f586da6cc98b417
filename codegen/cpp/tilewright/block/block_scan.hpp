// A scan across a block, through shared memory that the caller supplies.
//
// Every thread of the block must make the call. It ends with a barrier after its last read, so the
// same memory can be used again at once. A merge need not commute.
#pragma once

#include "tilewright/block/warp_scan.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Scans one state from each of `count` neighbouring groups of threads, of which this thread's is
// number `own`. All threads of a group pass the same state, and exactly one of them has `leads`
// set. `shared` has room for a state for each group.
template <class Reducer>
TW_DEVICE Prefix<typename Reducer::State> scan_groups(typename Reducer::State state, bool leads,
                                                      int own, int count,
                                                      typename Reducer::State* shared) {
  Prefix<typename Reducer::State> found{Reducer::identity(), state};
  if (count == 1) return found;
  if (leads) shared[own] = state;
  platform::barrier();
  found.total = shared[0];
  constexpr int kTogether = 4;
  TW_ROLLED for (int next = 1; next < count; next += kTogether) {
    typename Reducer::State states[kTogether];
    TW_UNROLL for (int n = 0; n < kTogether; ++n) states[n] = shared[lesser(next + n, count - 1)];
    TW_UNROLL for (int n = 0; n < kTogether; ++n) {
      if (next + n == own) found.before = found.total;
      if (next + n < count) found.total = Reducer::merge(found.total, states[n]);
    }
  }
  platform::barrier();
  return found;
}

// `shared` is a table of `depth` rows of `width` states, which the block's `threads` threads have
// filled. It replaces each column with its running totals, and ends with a barrier. With Reverse
// the totals start from the last row.
template <class Reducer, bool Reverse = false>
TW_DEVICE void scan_table(typename Reducer::State* shared, int depth, int width, int threads) {
  constexpr int kTogether = 8;
  const int pitch = Reverse ? -width : width;
  if (Reverse) shared += (depth - 1) * width;
  platform::barrier();
  TW_ROLLED for (int column = platform::thread_id(); column < width; column += threads) {
    typename Reducer::State total = Reducer::identity(), states[kTogether];
    TW_ROLLED for (int next = 0; next < depth; next += kTogether) {
      TW_UNROLL for (int n = 0; n < kTogether; ++n) states[n] =
          shared[lesser(next + n, depth - 1) * pitch + column];
      TW_UNROLL for (int n = 0; n < kTogether; ++n) {
        total = Reducer::merge(total, states[n]);
        if (next + n < depth) shared[(next + n) * pitch + column] = total;
      }
    }
  }
  platform::barrier();
}

// The threads that share a row: a power of two of lanes, or whole waves. All teams of a block are
// alike, and make each call together.
struct RowTeam {
  int n;  // this thread's place in it
  int threads;

  TW_DEVICE int lanes() const { return lesser(threads, +platform::kWaveSize); }
  TW_DEVICE int warp() const { return int(u32(n) / platform::kWaveSize); }
  TW_DEVICE int warps() const { return int(ceil_div<u32>(threads, platform::kWaveSize)); }

  // Scans one state from each of the team's warps. `shared` has room for one from each of the
  // block's.
  template <class Reducer, bool Reverse = false>
  TW_DEVICE auto scan_warps(typename Reducer::State state, typename Reducer::State* shared) const {
    shared += u32(platform::thread_id()) / platform::kWaveSize - warp();
    const int own = Reverse ? warps() - 1 - warp() : warp();
    return scan_groups<Reducer>(state, u32(n) % platform::kWaveSize == 0, own, warps(), shared);
  }

  template <class Reducer>
  TW_DEVICE auto scan(typename Reducer::State state, typename Reducer::State* shared) const {
    const auto in_warp = warp_scan<Reducer>(state, lanes());
    auto found = scan_warps<Reducer>(in_warp.total, shared);
    found.before = Reducer::merge(found.before, in_warp.before);
    return found;
  }
};

// A block of whole waves scans a state from each thread, in the order of their numbers.
template <class Reducer, int Threads>
struct BlockScan {
  static_assert(Threads % 64 == 0, "whole waves on every GPU");
  using State = typename Reducer::State;

  struct Storage {
    State states[Threads / 32];
  };

  static TW_DEVICE Prefix<State> scan(State state, Storage& storage) {
    return RowTeam{platform::thread_id(), Threads}.scan<Reducer>(state, storage.states);
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
