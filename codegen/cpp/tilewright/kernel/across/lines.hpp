// The source for short rows, such as the windows of a pool. A thread has a run of rows to itself,
// and merges with no other. In `lines` they are neighbours along an aligned line. In `planes` they
// are the same window in consecutive planes, and the next thread has the next window.
#pragma once

#include "tilewright/kernel/map/line_tile.hpp"
#include "tilewright/kernel/map/plane_tile.hpp"
#include "tilewright/kernel/map/walks.hpp"
#include "tilewright/kernel/stages/stages.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class Pol>
class ReducedLines {
 public:
  using Sizes = KernelSizes<P, Pol, Pol::kMethod>;
  using Args = ArgumentsOf<P, LineWalk>;
  static constexpr int kRows = Sizes::kVector;
  static constexpr bool kSplits = false;

  RowGroup<P> group;

  static TW_DEVICE void run(const Args& args) {
    const i32 thread = i32(args.block()) * args.walk.block_threads + platform::thread_id();
    if (thread >= args.walk.threads) return;
    ReducedLines source(args, args.walk.lanes.divide(thread));
    args.await_memory();
    run_stages<P, Pol>(args, source);
  }

  template <int S>
  TW_DEVICE void take(const typename P::Functor (&functors)[kRows],
                      StateOf<P, S> (&states)[kRows]) const {
    using Reducer = typename StageOf<P, S>::Reducer;
    constexpr u32 kReads = StageOf<P, S>::kReads;
    const i32 steps = i32(args_.axis[kInnerN].extent.length);
    TW_ROLLED for (i32 segment = 0; segment < args_.walk.segment_count; ++segment) {
      typename Inputs::Where where{{first_}, {}, kInnerM};
      if (segment != 0) where.at[0].locate_from(args_, kNextN, args_.walk.segments.rest(), segment);
      TW_ROLLED for (i32 left = steps; left > 0; left -= U, where.at[0].move(args_, kInnerN, U)) {
        TW_UNROLL for (int k = 1; k < U; ++k) {
          where.at[k] = where.at[k - 1];
          where.at[k].move(args_, kInnerN, !kLean || k < left);
        }
        TW_UNROLL for (int k = 0; k < U; ++k) where.count[k] =
            k == 0 || k < left ? group.rows.count[0] : 0;
        Inputs tile;
        tile.template load<kReads, V>(args_, where, functors);
        TW_UNROLL for (int k = 0; k < U; ++k) {
          if (where.count[k] == 0) continue;
          const auto& inputs = tile.template widened<kReads>(args_, where, k);
          TW_UNROLL for (int r = 0; r < V; ++r) {
            const typename Reducer::Value value[] = {
                stage_value<S>(functors[r], inputs, 0, r, where.at[k].index)};
            states[r] = thread_reduce<Reducer>(states[r], value, Ascending{where.at[k].index, 1});
          }
        }
      }
    }
  }

  template <class Reducer>
  TW_DEVICE void merge(typename Reducer::State (&)[kRows]) const {}

 private:
  static constexpr int V = kRows, U = Sizes::kBatch;
  // Subscripts are computed anew at each step, and in their general form could cost more than the
  // elements do. See Lean in tile.hpp.
  static constexpr bool kLean = P::kSubscripted != 0;
  static constexpr bool kPlanes = Pol::kMethod == Method::kPlanes;
  using Inputs = Either<kPlanes, PlaneTile<P, V>, LineTile<P, V, U, kLean>>;

  TW_DEVICE ReducedLines(const Args& args, Division<i32> split) : args_(args) {
    const i32 row = (kPlanes ? split.quotient : split.remainder) * V;
    first_.locate(args, args.walk.outer, kPlanes ? split.remainder : split.quotient);
    first_.move(args, kInnerM, row);
    TW_UNROLL for (int i = 0; i < Traits<P>::kOperands; ++i) group.rows.at[0].offset[i] =
        first_.offset[i];
    group.rows.count[0] = kPlanes ? lesser(i32(args.axis[kInnerM].extent.length) - row, +V) : V;
    group.leads = true;
  }

  const Args& args_;
  Place<i32, Traits<P>::kOperands> first_{};
};

}  // namespace TW_ABI
}  // namespace tilewright
