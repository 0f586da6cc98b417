// The source for rows that lie side by side in memory: a thread owns V neighbouring rows, loads one
// element of each as a vector, and steps along N. It also finishes split reductions.
#pragma once

#include "tilewright/block/block_reduce.hpp"
#include "tilewright/kernel/staged/stages.hpp"

namespace tilewright {

template <class P, class Pol>
class Columns {
 public:
  using Sizes = Tuning<P, Pol, Method::kColumns>;
  using Args = typename Traits<P>::Args;
  static constexpr int kRows = Sizes::kVector;
  static constexpr bool kSplits = true;

  RowGroup<P> group;
  Share share;

  static TW_DEVICE void run(const Args& args) {
    const ColumnWalk& walk = args.columns;
    const Division<i64> block = args.split.blocks.divide(args.block());
    Seat seat;
    int runs;  // of the block, along M
    if constexpr (Pol::kNamed) {
      constexpr TileShape kShape = Pol::kShape;
      seat = kShape.seat(platform::thread_id(), platform::kWaveSize, Order::kMFastest);
      runs = kShape.block_tile.m / V;
    } else {
      const Division<int> at = walk.threads_m.divide(platform::thread_id());
      runs = int(walk.threads_m.length);
      seat = {{at.remainder, at.quotient}, {runs, walk.threads_n}, 1};
    }
    i64 run = block.remainder * runs;
    const i64 end = lesser(run + runs, walk.runs);
    do {
      Columns source(args, seat, run + seat.at.m, int(block.quotient));
      run_stages<P, Pol>(args, source);
    } while (Pol::kNamed && (run += seat.threads.m) < end);
  }

  template <int S>
  TW_DEVICE void take(const typename P::Functor (&functors)[kRows],
                      StateOf<P, S> (&states)[kRows]) const {
    using Reducer = typename StageOf<P, S>::Reducer;
    i64 step = first_ + seat_.at.n;
    // Only the last step can be short of columns, so whole batches stop before it.
    const i64 whole_end = lesser(end_, args_.columns.steps - (args_.columns.folded_from != 0));
    TW_ROLLED for (; step + (U - 1) * seat_.threads.n < whole_end; step += U * seat_.threads.n) {
      const auto where = runs_from<false>(step);
      InputTile<P, V, U> inputs;
      inputs.template load<StageOf<P, S>::kReads, Pol::kStreaming>(args_, where);
      i64 indices[U];
      TW_UNROLL for (int k = 0; k < U; ++k) indices[k] = where.at[k].index;
      TW_UNROLL for (int r = 0; r < V; ++r) {
        typename Reducer::Value values[U];
        TW_UNROLL for (int k = 0; k < U; ++k) values[k] =
            stage_value<S>(functors[r], inputs, k, r, indices[k]);
        states[r] = thread_reduce<Reducer>(states[r], values, indices);
      }
    }
    if (step >= end_) return;

    // At most one batch is left. Its loads start together; its runs are then taken in a rolled
    // loop.
    auto where = runs_from<true>(step);
    InputTile<P, V, U> inputs;
    inputs.template load<StageOf<P, S>::kReads, Pol::kStreaming>(args_, where);
    TW_ROLLED while (where.count[0] != 0) {
      TW_UNROLL for (int r = 0; r < V; ++r) {
        const i64 index[] = {where.at[0].index};
        const typename Reducer::Value value[] = {
            stage_value<S>(functors[r], inputs, 0, r, index[0])};
        if (r < where.count[0]) states[r] = thread_reduce<Reducer>(states[r], value, index);
      }
      TW_UNROLL for (int k = 1; k < U; ++k) {
        where.count[k - 1] = where.count[k];
        where.at[k - 1].index = where.at[k].index;
        inputs.template each<~0u>([&](auto, auto& vectors) { vectors[k - 1] = vectors[k]; });
      }
      where.count[U - 1] = 0;
    }
  }

  // The states form a table with a column for each row of the problem.
  template <class Reducer>
  TW_DEVICE void merge(typename Reducer::State (&states)[kRows]) const {
    const int folded_from = Pol::kNamed ? 0 : args_.columns.folded_from;
    if (seat_.threads.n == 1 && folded_from == 0) return;
    auto* table = reinterpret_cast<typename Reducer::State*>(platform::shared_memory());
    const int threads = seat_.threads.m * seat_.threads.n;
    TW_UNROLL for (int r = 0; r < V; ++r)
        table[(seat_.at.n * seat_.threads.m + seat_.at.m) * V + r] = states[r];
    const int width = folded_from != 0 ? folded_from : seat_.threads.m * V;
    reduce_table<Reducer>(table, Pol::kNamed ? seat_.threads.n : args_.columns.depth, width,
                          threads);
    TW_UNROLL for (int r = 0; r < V; ++r) states[r] = table[seat_.at.m * V + r];
    platform::barrier();
  }

  TW_DEVICE void write(const typename P::Functor (&functors)[kRows]) const {
    TW_ROLLED for (i64 step = first_ + seat_.at.n; step < end_; step += U * seat_.threads.n) {
      const auto where = runs_from<true>(step);
      InputTile<P, V, U> inputs;
      inputs.template load<Traits<P>::kLastReads, Pol::kStreaming>(args_, where);
      TW_UNROLL for (int k = 0; k < U; ++k) {
        if (where.count[k] == 0) break;
        store_outputs<P, V, Pol::kStreaming>(args_, where, k, [&](int r) {
          return output_values(functors[r], inputs, k, r, where.at[k].index);
        });
      }
    }
  }

 private:
  static constexpr int V = kRows, U = Sizes::kBatch;

  TW_DEVICE Columns(const Args& args, const Seat& seat, i64 run, int part)
      : args_(args), seat_(seat) {
    const ColumnWalk& walk = args.columns;
    const bool exists = run < walk.runs;
    const Division<i64> line = walk.line_runs.divide(exists ? run : 0);
    const i64 column = line.remainder * V, length = args.axis[kInnerM].extent.length;
    group.rows.at[0].locate(args, walk.lines, line.quotient);
    group.rows.at[0].move(args, kInnerM, column);
    group.rows.count[0] = exists ? int(clamped<i64>(length - column, 0, V)) : 0;
    group.leads = group.rows.count[0] != 0 && seat.at.n == 0 && (Pol::kAtomic || part == 0);
    share = {line.quotient * length + column, part, seat.at.n, seat.threads.n};

    count_ = int(lesser<i64>(walk.columns - column, V));
    last_count_ = int(clamped<i64>(walk.last_columns - column, 0, V));
    first_ = part * walk.steps_per_split;
    end_ = exists ? lesser(first_ + walk.steps_per_split, walk.steps) : 0;
  }

  template <bool MayEnd>
  TW_DEVICE Runs<i64, Traits<P>::kOperands, U> runs_from(i64 step) const {
    const ColumnWalk& walk = args_.columns;
    Runs<i64, Traits<P>::kOperands, U> found{{}, {}, kInnerM};
    TW_UNROLL for (int k = 0; k < U; ++k) {
      const i64 own = step + k * seat_.threads.n;
      found.at[k] = group.rows.at[0];
      found.count[k] = !MayEnd                 ? count_
                       : own >= end_           ? 0
                       : own == walk.steps - 1 ? last_count_
                                               : count_;
    }
    if (walk.reduced.rest().empty()) {
      TW_UNROLL for (int k = 0; k < U; ++k) found.at[k].move(args_, kInnerN,
                                                             step + k * seat_.threads.n);
    } else {
      TW_UNROLL for (int k = 0; k < U; ++k) found.at[k].locate(args_, walk.reduced,
                                                               step + k * seat_.threads.n);
    }
    return found;
  }

  const Args& args_;
  const Seat seat_;
  int count_, last_count_;  // the columns that this thread loads
  i64 first_, end_;         // the block's steps along N
};

}  // namespace tilewright
