// The Team of passes.hpp for rows that run along memory. The threads of a row take a chunk
// together. Each warp has a contiguous stretch of it, so warps need to exchange totals only once a
// chunk.
#pragma once

#include "tilewright/block/block_reduce.hpp"
#include "tilewright/block/block_scan.hpp"
#include "tilewright/kernel/scan/walk.hpp"
#include "tilewright/kernel/stages/stages.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class Pol>
class AlongRows {
 public:
  using Sizes = KernelSizes<P, Pol, Method::kOrderedRows>;
  using Args = ArgumentsOf<P, OrderedWalk>;
  static constexpr int V = Sizes::kVector, U = Sizes::kBatch, kRows = 1;
  template <int N>
  using Where = Runs<i64, Traits<P>::kOperands, N>;

  RowGroup<P> group;
  Share share;

  TW_DEVICE explicit AlongRows(const Args& args) : args_(args) {
    const OrderedWalk& walk = args.walk;
    const Division<int> at = walk.neighbours.divide(platform::thread_id());
    const Division<i64> block = args.split.blocks.divide(args.block());
    const int rows = walk.neighbours.divide(walk.threads).quotient;
    m_ = at.quotient;
    share = {block.remainder * rows + m_, int(block.quotient), at.remainder,
             int(walk.neighbours.length)};
    const bool exists = share.row < args.split.rows;
    group.rows.at[0].locate_from(args, kInnerM, walk.outer_kept, exists ? share.row : 0);
    group.rows.count[0] = exists;
    group.leads = exists && share.n == 0 && share.part == 0;
  }

  template <class Reducer>
  TW_DEVICE void merge(typename Reducer::State (&states)[1]) const {
    if constexpr (kKeepsOrder<Reducer>) {
      states[0] = team().template scan<Reducer>(states[0], scratch<Reducer>()).total;
    } else {
      const Seat seat{{m_, share.n}, {}, team().lanes()};
      states[0] = reduce_along_lanes<Reducer>(states[0], seat, team().warp(), team().warps(),
                                              scratch<Reducer>());
    }
  }

 protected:
  TW_DEVICE RowTeam team() const { return {share.n, share.threads_n}; }

  // The number of this thread's run k in a chunk.
  TW_DEVICE i64 step_of(i64 chunk, int k) const {
    const int lanes = team().lanes();
    return chunk * (share.threads_n * U) +
           ((team().warp() * U + k) * lanes + (share.n & (lanes - 1)));
  }

  TW_DEVICE Where<U> runs_of(i64 chunk) const {
    if (!args_.walk.segments.empty()) return runs_at<U>([&](int k) { return step_of(chunk, k); });
    Where<U> found{{}, {}, kInnerN, 1, group.rows.at[0]};
    const int gap = team().lanes() * V;
    const i64 begin = step_of(chunk, 0) * V - skew_of(found.at[0]);
    const i64 rest = group.rows.count[0] == 0 ? 0 : args_.axis[kInnerN].extent.length - begin;
    const int left = int(clamped<i64>(rest, 0, U * gap)), before = int(greater<i64>(-begin, 0));
    found.at[0].move(args_, kInnerN, begin);
    found.repeat(args_, kInnerN, gap);
    found.at[0].move(args_, kInnerN, before);
    TW_UNROLL for (int k = 0; k < U; ++k) found.count[k] = clamped(left - k * gap, 0, V);
    found.count[0] = greater(found.count[0] - before, 0);
    return found;
  }

  // Finds N runs, of which the k-th is number step_at(k) of the row. A run that lies past the row's
  // end is empty.
  template <int N, class StepAt>
  TW_DEVICE Where<N> runs_at(StepAt step_at) const {
    const OrderedWalk& walk = args_.walk;
    const i64 length = args_.axis[kInnerN].extent.length;
    Where<N> found{{}, {}, kInnerN, 1, group.rows.at[0]};
    TW_UNROLL for (int k = 0; k < N; ++k) {
      const i64 step = step_at(k);
      const bool exists = step < walk.steps && group.rows.count[0] != 0;
      const i64 run = enter(found.at[k], exists ? step : 0, walk.segment_steps);
      const i64 begin = run * V - skew_of(found.at[k]), start = greater<i64>(begin, 0);
      found.at[k].move(args_, kInnerN, start);
      found.count[k] = exists ? int(clamped<i64>(length - start, 0, begin + V - start)) : 0;
    }
    return found;
  }

  TW_DEVICE Where<1> element_at(i64 index) const {
    Where<1> found{{}, {1}, kInnerN, 1, group.rows.at[0]};
    found.at[0].move(args_, kInnerN, enter(found.at[0], index, args_.axis[kInnerN].extent));
    return found;
  }

  template <class Reducer>
  TW_DEVICE void reduce(typename Reducer::State (&states)[1],
                        const typename Reducer::Value (&values)[U][V],
                        const Where<U>& where) const {
    TW_UNROLL for (int k = 0; k < U; ++k) {
      const Ascending indices{where.index(k), 1};
      if (where.count[k] == V) {
        states[0] = thread_reduce<Reducer>(states[0], values[k], indices);
        continue;
      }
      TW_UNROLL for (int e = 0; e + 1 < V; ++e) {
        const typename Reducer::Value one[] = {values[k][e]};
        if (e < where.count[k])
          states[0] = thread_reduce<Reducer>(states[0], one, Ascending{indices[e], 1});
      }
    }
  }

  // Turns a chunk's terms into running totals that continue from `carry`, and updates `carry`.
  template <class Scan, class T>
  TW_DEVICE void scan(T (&values)[U][V], T (&carry)[1]) const {
    using Reducer = typename Scan::Reducer;
    constexpr bool kReverse = Scan::kReverse;
    if constexpr (kReverse) mirror(values);
    T before[U], of_warp = Reducer::identity();
    TW_UNROLL for (int k = 0; k < U; ++k) {
      TW_UNROLL for (int e = 1; e < V; ++e) values[k][e] =
          Reducer::merge(values[k][e - 1], values[k][e]);
      const Prefix<T> lanes = warp_scan<Reducer, kReverse>(values[k][V - 1], team().lanes());
      before[k] = Reducer::merge(of_warp, lanes.before);
      of_warp = Reducer::merge(of_warp, lanes.total);
    }
    const Prefix<T> warps =
        team().template scan_warps<Reducer, kReverse>(of_warp, scratch<Reducer>());
    TW_UNROLL for (int k = 0; k < U; ++k) {
      const T start = Reducer::merge(carry[0], Reducer::merge(warps.before, before[k]));
      T previous = start;
      TW_UNROLL for (T& value : values[k]) continue_from<Scan>(start, previous, value);
    }
    carry[0] = Reducer::merge(carry[0], warps.total);
    if constexpr (kReverse) mirror(values);
  }

  const Args& args_;
  int m_;  // its row's place in the block

 private:
  template <class T>
  static TW_DEVICE void mirror(T (&values)[U][V]) {
    TW_UNROLL for (int n = 0; n < U * V / 2; ++n) {
      T &front = values[n / V][n % V], &back = values[U - 1 - n / V][V - 1 - n % V];
      const T held = front;
      front = back, back = held;
    }
  }

  template <class Reducer>
  static TW_DEVICE auto* scratch() {
    return reinterpret_cast<typename Reducer::State*>(platform::shared_memory());
  }

  // Moves to the segment that holds run or element number `id` of the row, and returns its number
  // within that segment.
  template <class At>
  TW_DEVICE i64 enter(At& place, i64 id, const Extent& per_segment) const {
    if (args_.walk.segments.empty()) return id;
    const Division<i64> parts = per_segment.divide(id);
    place.locate_from(args_, kNextN, args_.walk.segments.rest(), parts.quotient);
    return parts.remainder;
  }

  template <class At>
  TW_DEVICE int skew_of(const At& segment) const {
    return int(lead_element<P>(args_, group.rows.at[0], segment) & args_.walk.peel_mask);
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
