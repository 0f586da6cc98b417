// What a pass keeps of its scans: their values at a chunk's elements, and their states between
// chunks.
#pragma once

#include "tilewright/block/top_list.hpp"
#include "tilewright/kernel/problem.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Runs, and the scans' values at their elements, which a subscript may need.
template <class Where, class Carried, int V>
struct ScannedRuns : Where {
  const Carried (*values)[V];

  TW_DEVICE auto only(int k) const {
    return ScannedRuns<decltype(Where::only(k)), Carried, V>{Where::only(k), values + k};
  }

  // `e` need not be a constant.
  TW_DEVICE Carried carried_at(int e) const {
    Carried found = values[0][0];
    TW_UNROLL for (int other = 1; other < V; ++other) {
      for_each<Carried::Types::kSize>([&](auto at) {
        constexpr int i = decltype(at)::value;
        get<i>(found) = e == other ? get<i>(values[0][other]) : get<i>(found);
      });
    }
    return found;
  }
};

namespace detail {

template <class Reducer, int R>
struct RunningSums {
  typename Reducer::State rows[R];
};

// What a pass needs to work out the scan of each stage.
template <int R, class... S>
Tuple<Either<S::kRanks, TopList<typename S::Reducer>, RunningSums<typename S::Reducer, R>>...>
    scan_states(List<S...>);

template <class... S>
TW_HOST_DEVICE constexpr u32 read_by_some(List<S...>, u32 stages) {
  u32 reads = 0;
  ((reads |= stages & 1 ? S::kReads : 0, stages /= 2), ...);
  return reads;
}

}  // namespace detail

}  // namespace TW_ABI
}  // namespace tilewright
