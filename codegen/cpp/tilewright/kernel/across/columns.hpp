// The source for rows that lie side by side in memory: a thread owns V neighbouring rows, loads one
// element of each as a vector, and steps along N.
#pragma once

#include "tilewright/block/block_reduce.hpp"
#include "tilewright/kernel/stages/stages.hpp"
#include "tilewright/kernel/stages/walks.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class Pol>
class Columns {
 public:
  using Sizes = KernelSizes<P, Pol, Method::kColumns>;
  using Args = ArgumentsOf<P, ColumnWalk>;
  static constexpr int kRows = Sizes::kVector;
  static constexpr bool kSplits = true;

  RowGroup<P> group;
  Share share;

  static TW_DEVICE void run(const Args& args) {
    const ColumnWalk& walk = args.walk;
    const Division<i64> block = args.split.blocks.divide(args.block());
    Seat seat;
    int runs;  // the block's runs along M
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
      args.await_memory();
      run_stages<P, Pol>(args, source);
    } while (Pol::kNamed && (run += seat.threads.m) < end);
  }

  template <int S>
  TW_DEVICE void take(const typename P::Functor (&functors)[kRows],
                      StateOf<P, S> (&states)[kRows]) const {
    using Reducer = typename StageOf<P, S>::Reducer;
    TW_ROLLED for (int next = seat_.at.n; next < batches_; next += seat_.threads.n) {
      Where<U> where = batch<U>(next, 0);
      InputTile<P, V, U> inputs;
      inputs.template load<StageOf<P, S>::kReads, Pol::kStreaming>(args_, where);
      gather<P, StageOf<P, S>::kReads, V>(inputs, args_, where, functors);
      Ascending indices{where.at[0].index, args_.axis[kInnerN].index_stride};
      if (where.count[U - 1] != 0 && where.count[0] == count_) {
        TW_UNROLL for (int r = 0; r < V; ++r) {
          typename Reducer::Value values[U];
          TW_UNROLL for (int k = 0; k < U; ++k) values[k] =
              stage_value<S>(functors[r], inputs, k, r, indices[k]);
          states[r] = thread_reduce<Reducer>(states[r], values, indices);
        }
        continue;
      }
      // A short batch is rare, so it gets a small rolled loop. That always takes run 0 and then
      // shifts the others down, since registers cannot be indexed at run time.
      TW_ROLLED for (; where.count[0] != 0; indices.first += indices.step) {
        TW_UNROLL for (int r = 0; r < V; ++r) {
          const typename Reducer::Value value[] = {
              stage_value<S>(functors[r], inputs, 0, r, indices.first)};
          if (r < where.count[0]) states[r] = thread_reduce<Reducer>(states[r], value, indices);
        }
        TW_UNROLL for (int k = 1; k < U; ++k) {
          where.count[k - 1] = where.count[k];
          inputs.template each<~0u>([&](auto, auto& vectors) { vectors[k - 1] = vectors[k]; });
        }
        where.count[U - 1] = 0;
      }
    }
  }

  // Merges through a table in shared memory, which has a column for each of the rows that the block
  // reduces.
  template <class Reducer>
  TW_DEVICE void merge(typename Reducer::State (&states)[kRows]) const {
    const int folded_from = Pol::kNamed ? 0 : args_.walk.folded_from;
    if (seat_.threads.n == 1 && folded_from == 0) return;
    auto* table = reinterpret_cast<typename Reducer::State*>(platform::shared_memory());
    const int threads = seat_.threads.m * seat_.threads.n;
    // A thread's V states are normally adjacent, so that they move as vectors. A state with an
    // index is stored one field at a time, and lanes that are V states apart would cause bank
    // conflicts. So state r of thread m then goes in column r * threads.m + m. Folded lines need
    // the normal order, but the planner never folds them for an op that uses an index.
    const int first = Reducer::kIndexed ? seat_.at.m : seat_.at.m * V;
    const int step = Reducer::kIndexed ? seat_.threads.m : 1;
    TW_UNROLL for (int r = 0; r < V; ++r)
        table[seat_.at.n * seat_.threads.m * V + first + r * step] = states[r];
    const int width = folded_from != 0 ? folded_from : seat_.threads.m * V;
    reduce_table<Reducer>(table, Pol::kNamed ? seat_.threads.n : args_.walk.depth, width, threads);
    TW_UNROLL for (int r = 0; r < V; ++r) states[r] = table[first + r * step];
    platform::barrier();
  }

  // The last pass goes backwards, since what the previous pass read last is still in the cache.
  // Under `auto` its accesses are non-temporal: what it touches is not needed again, and should not
  // evict what is yet to be read.
  TW_DEVICE void write(const typename P::Functor (&functors)[kRows]) const {
    constexpr int N = Sizes::kLastBatch;
    constexpr bool kStreams = Pol::kStreaming || !Pol::kNamed;
    TW_ROLLED for (int next = batches_ - 1 - seat_.at.n; next >= 0; next -= seat_.threads.n) {
      TW_ROLLED for (int skip = 0; skip < U; skip += N) {
        const Where<N> where = batch<N>(next, skip);
        if (where.count[0] == 0) break;
        InputTile<P, V, N> inputs;
        inputs.template load<Traits<P>::kLastReads, kStreams>(args_, where);
        gather<P, Traits<P>::kLastReads, V>(inputs, args_, where, functors);
        TW_UNROLL for (int k = 0; k < N; ++k) {
          if (where.count[k] == 0) continue;
          store_outputs<P, V, kStreams, V>(args_, where, k, functors, [&](int r) {
            return output_values(functors[r], inputs, k, r, where.at[k].index);
          });
        }
      }
    }
  }

 private:
  static constexpr int V = kRows, U = Sizes::kBatch;
  template <int N>
  using Where = Runs<i64, Traits<P>::kOperands, N, Pattern::kEven>;

  TW_DEVICE Columns(const Args& args, const Seat& seat, i64 run, int part)
      : share{0, part, seat.at.n, seat.threads.n}, args_(args), seat_(seat) {
    const ColumnWalk& walk = args.walk;
    if (run >= walk.runs) return;
    const Division<i64> line = walk.line_runs.divide(run);
    const i64 column = line.remainder * V, length = args.axis[kInnerM].extent.length;
    group.rows.at[0].locate(args, walk.lines, line.quotient);
    group.rows.at[0].move(args, kInnerM, column);
    group.rows.count[0] = int(clamped<i64>(length - column, 0, V));
    group.leads = group.rows.count[0] != 0 && seat.at.n == 0 && (Pol::kAtomic || part == 0);
    share.row = line.quotient * length + column;

    count_ = int(lesser<i64>(walk.columns - column, V));
    last_count_ = int(clamped<i64>(walk.last_columns - column, 0, V));
    first_ = i64(part) * walk.batches_per_split;
    batches_ = int(lesser<i64>(walk.batches - first_, walk.batches_per_split));
  }

  // A batch is U steps along the innermost reduced axis. This finds N steps of the block's batch
  // number `next`, starting at step `skip`.
  template <int N>
  TW_DEVICE Where<N> batch(int next, int skip) const {
    const ColumnWalk& walk = args_.walk;
    Where<N> found{{group.rows.at[0]}, {}, kInnerM};
    i64 number = first_ + next;
    if (!walk.segments.empty()) {
      const Division<i64> parts = walk.segment_batches.divide(number);
      found.at[0].locate_from(args_, kNextN, walk.segments.rest(), parts.quotient);
      number = parts.remainder;
    }
    i64 step = number * U + skip;
    int steps = int(lesser<i64>(walk.steps - step, N)), count = count_;
    if (steps <= 0) step = walk.steps, steps = 1, count = last_count_;  // the short last line
    found.at[0].move(args_, kInnerN, step);
    found.repeat(args_, kInnerN, 1);
    TW_UNROLL for (int k = 0; k < N; ++k) found.count[k] = k < steps ? count : 0;
    return found;
  }

  const Args& args_;
  const Seat seat_;
  int count_ = 0, last_count_ = 0;  // the columns that this thread loads
  i64 first_ = 0;                   // the number of the block's first batch
  int batches_ = 0;
};

}  // namespace TW_ABI
}  // namespace tilewright
