// The Team of passes.hpp for rows that lie side by side in memory. A thread has V neighbouring
// rows, and takes U steps along them in each chunk.
#pragma once

#include "tilewright/block/block_reduce.hpp"
#include "tilewright/block/block_scan.hpp"
#include "tilewright/kernel/scan/walk.hpp"
#include "tilewright/kernel/stages/stages.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class Pol>
class AcrossRows {
 public:
  using Sizes = KernelSizes<P, Pol, Method::kOrderedColumns>;
  using Args = ArgumentsOf<P, OrderedWalk>;
  static constexpr int V = Sizes::kVector, U = Sizes::kBatch, kRows = V;
  template <int N>
  using Where = Runs<i64, Traits<P>::kOperands, N>;

  RowGroup<P> group;
  Share share;

  TW_DEVICE explicit AcrossRows(const Args& args) : args_(args) {
    const OrderedWalk& walk = args.walk;
    const Division<int> at = walk.neighbours.divide(platform::thread_id());
    const Division<i64> block = args.split.blocks.divide(args.block());
    m_ = at.remainder;
    share = {0, int(block.quotient), at.quotient, walk.neighbours.divide(walk.threads).quotient};
    const i64 run = block.remainder * walk.neighbours.length + m_;
    if (run >= walk.runs) return;
    const Division<i64> line = walk.line_runs.divide(run);
    const i64 column = line.remainder * V, length = args.axis[kInnerM].extent.length;
    group.rows.at[0].locate(args, walk.outer_kept, line.quotient);
    group.rows.at[0].move(args, kInnerM, column);
    group.rows.count[0] = int(lesser<i64>(length - column, V));
    group.leads = share.n == 0 && share.part == 0;
    share.row = line.quotient * length + column;
  }

  template <class Reducer>
  TW_DEVICE void merge(typename Reducer::State (&states)[V]) const {
    if (share.threads_n == 1) return;
    auto* table = publish(states);
    if constexpr (kKeepsOrder<Reducer>) {
      scan_table<Reducer>(table, share.threads_n, width(), args_.walk.threads);
      table += (share.threads_n - 1) * width();
    } else {
      reduce_table<Reducer>(table, share.threads_n, width(), args_.walk.threads);
    }
    TW_UNROLL for (int r = 0; r < V; ++r) states[r] = table[m_ * V + r];
    platform::barrier();
  }

 protected:
  TW_DEVICE Where<U> runs_of(i64 chunk) const {
    const OrderedWalk& walk = args_.walk;
    Where<U> found{{}, {}, kInnerM, 1, group.rows.at[0]};
    const i64 first = (chunk * share.threads_n + share.n) * U;
    const int left = int(clamped<i64>(walk.steps - first, 0, U));
    TW_UNROLL for (int k = 0; k < U; ++k) found.count[k] = k < left ? group.rows.count[0] : 0;
    if (walk.segments.empty()) {
      found.at[0].move(args_, kInnerN, first);
      found.repeat(args_, kInnerN, 1);
    } else {
      TW_UNROLL for (int k = 0; k < U; ++k) found.at[k].locate_from(args_, kInnerN, walk.segments,
                                                                    k < left ? first + k : 0);
    }
    return found;
  }

  template <class Reducer>
  TW_DEVICE void reduce(typename Reducer::State (&states)[V],
                        const typename Reducer::Value (&values)[U][V],
                        const Where<U>& where) const {
    TW_UNROLL for (int k = 0; k < U; ++k) {
      if (where.count[k] == 0) continue;
      TW_UNROLL for (int r = 0; r < V; ++r) {
        const typename Reducer::Value one[] = {values[k][r]};
        states[r] = thread_reduce<Reducer>(states[r], one, Ascending{where.index(k), 1});
      }
    }
  }

  // Does what AlongRows::scan does, for each of the thread's V rows.
  template <class Scan, class T>
  TW_DEVICE void scan(T (&values)[U][V], T (&carry)[V]) const {
    using Reducer = typename Scan::Reducer;
    constexpr bool kReverse = Scan::kReverse;
    constexpr int kFirst = kReverse ? U - 1 : 0, kLast = U - 1 - kFirst, kStep = kReverse ? -1 : 1;
    TW_UNROLL for (int turn = 1; turn < U; ++turn) {
      const int k = kFirst + turn * kStep;
      TW_UNROLL for (int r = 0; r < V; ++r) values[k][r] =
          Reducer::merge(values[k - kStep][r], values[k][r]);
    }
    T before[V], total[V];
    TW_UNROLL for (int r = 0; r < V; ++r) before[r] = Reducer::identity(),
                                          total[r] = values[kLast][r];
    if (share.threads_n > 1) {
      T* table = publish(total);
      scan_table<Reducer, kReverse>(table, share.threads_n, width(), args_.walk.threads);
      const int first = kReverse ? share.threads_n - 1 : 0, last = share.threads_n - 1 - first;
      const int previous = kReverse ? (share.n + 1) * width() : (share.n - 1) * width();
      TW_UNROLL for (int r = 0; r < V; ++r) {
        if (share.n != first) before[r] = table[previous + m_ * V + r];
        total[r] = table[last * width() + m_ * V + r];
      }
      platform::barrier();
    }
    TW_UNROLL for (int r = 0; r < V; ++r) {
      const T start = Reducer::merge(carry[r], before[r]);
      T previous = start;
      TW_UNROLL for (int turn = 0; turn < U; ++turn)
          continue_from<Scan>(start, previous, values[kFirst + turn * kStep][r]);
      carry[r] = Reducer::merge(carry[r], total[r]);
    }
  }

  const Args& args_;
  int m_;  // its place among the threads side by side

 private:
  TW_DEVICE int width() const { return int(args_.walk.neighbours.length) * V; }

  // Puts this thread's states in a table with a column for each row.
  template <class State>
  TW_DEVICE State* publish(const State (&states)[V]) const {
    auto* table = reinterpret_cast<State*>(platform::shared_memory());
    TW_UNROLL for (int r = 0; r < V; ++r) table[platform::thread_id() * V + r] = states[r];
    return table;
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
