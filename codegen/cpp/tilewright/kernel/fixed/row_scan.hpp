// Running sums along rows that a block holds. The layout has one reduced axis.
#pragma once

#include "tilewright/block/block_scan.hpp"
#include "tilewright/kernel/fixed/row_merge.hpp"

namespace tilewright {
inline namespace TW_ABI {

// The scan has three levels. A thread first scans within each of its vectors. The vectors' totals
// are then scanned across the row's threads, separately for each repeat. Last, each repeat adds the
// totals of the repeats before it.
template <class D, class Scan>
class RowScan {
  using Reducer = typename Scan::Reducer;
  using State = typename Reducer::State;
  using Axis = typename D::template Axis<0>;
  static constexpr int V = Axis::kVector, R = Axis::kOwn / V, kVectors = D::kRows * R;
  static constexpr int kGap = D::row_neighbours().gap, kAcross = D::kThreads / D::kRowThreads;
  static constexpr int kWidth = kVectors * kAcross;

 public:
  // For the table in shared memory, on a GPU of any wave size.
  static constexpr int kDepth = D::kRowThreads / row_lanes(kGap, D::kRowThreads, 32);
  static constexpr int kTableStates = kDepth > 1 ? kDepth * kWidth : 0;

  // Every thread of the block must call it. An element that the row lacks must be the identity.
  static TW_DEVICE void run(State (&values)[D::kElements], const typename D::Place& place,
                            Scratch& scratch) {
    Prefix<State> prefixes[kVectors];
    TW_UNROLL for (int k = 0; k < kVectors; ++k) {
      State* vector = values + k * V;
      TW_UNROLL for (int v = 1; v < V; ++v) vector[nth<V>(v)] =
          Reducer::merge(vector[nth<V>(v - 1)], vector[nth<V>(v)]);
      prefixes[k] = {Reducer::identity(), vector[nth<V>(V - 1)]};
    }
    across_threads(prefixes, place, scratch);
    TW_UNROLL for (int row = 0; row < D::kRows; ++row) {
      State earlier = Reducer::identity();
      TW_UNROLL for (int r = 0; r < R; ++r) {
        const int k = row * R + nth<R>(r);
        const State before = Reducer::merge(earlier, prefixes[k].before);
        State previous = before;
        TW_UNROLL for (int v = 0; v < V; ++v)
            continue_from<Scan>(before, previous, values[k * V + nth<V>(v)]);
        earlier = Reducer::merge(earlier, prefixes[k].total);
      }
    }
  }

 private:
  // The n-th of Count, in the scan's direction.
  template <int Count>
  static TW_DEVICE int nth(int n) {
    return Scan::kReverse ? Count - 1 - n : n;
  }

  static TW_DEVICE void across_threads(Prefix<State> (&prefixes)[kVectors],
                                       const typename D::Place& place, Scratch& scratch) {
    constexpr int kLanes = row_lanes(kGap, D::kRowThreads, platform::kWaveSize);
    constexpr int kGroups = D::kRowThreads / kLanes;
    const u32 along = u32(nth<D::kRowThreads>(place.template rank_among<true>()));
    TW_UNROLL for (int distance = 1; distance < kLanes; distance *= 2) {
      TW_UNROLL for (Prefix<State>& own : prefixes) {
        const State other = from_lane_xor(own.total, distance * kGap);
        if (along & distance) own.before = Reducer::merge(other, own.before);
        const bool swaps = kKeepsOrder<Reducer> && along & distance;
        own.total = Reducer::merge(swaps ? other : own.total, swaps ? own.total : other);
      }
    }
    if constexpr (kGroups > 1) {
      State* table = reinterpret_cast<State*>(scratch.claim());
      State* column = table + place.template rank_among<false>();
      const int group = int(along / kLanes);
      TW_UNROLL for (int k = 0; k < kVectors; ++k) {
        if (along % kLanes == 0) column[group * kWidth + k * kAcross] = prefixes[k].total;
      }
      scan_table<Reducer>(table, kGroups, kWidth, D::kThreads);
      TW_UNROLL for (int k = 0; k < kVectors; ++k) {
        Prefix<State>& own = prefixes[k];
        if (group > 0)
          own.before = Reducer::merge(column[(group - 1) * kWidth + k * kAcross], own.before);
        own.total = column[(kGroups - 1) * kWidth + k * kAcross];
      }
    }
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
