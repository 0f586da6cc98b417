// The source for rows of any length: every pass loops over the block's slice.
//
// With Method::kShared, the inputs that several passes read are first copied to shared memory, and
// the blocks of a cluster share the row. Else each pass reads global memory again.
#pragma once

#include "tilewright/block/staging.hpp"
#include "tilewright/kernel/along/best_run.hpp"
#include "tilewright/kernel/along/row_slice.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class Pol, Method How>
class StreamedRows : public SliceOf<P, Pol, How> {
  static constexpr int V = KernelSizes<P, Pol, How>::kVector, U = KernelSizes<P, Pol, How>::kBatch;
  // The largest state that every warp gathers from its cluster for itself.
  static constexpr size_t kMostGatheredBytes = 24;
  static constexpr bool kOnChip = How == Method::kShared;
  static constexpr bool kRereads = How == Method::kSegments && !Pol::kNamed;
  static constexpr u32 kHeld = kOnChip ? Traits<P>::kHeld & ~Traits<P>::kGathered : 0;
  using Slice = SliceOf<P, Pol, How>;
  using Slice::args_;
  using Slice::seat_;
  using Functors = typename P::Functor[1];

 public:
  static constexpr int kRows = 1;
  static constexpr bool kSplits = !kOnChip;

  TW_DEVICE StreamedRows(const typename Slice::Args& args, const Seat& seat, i64 row, int part)
      : Slice(args, seat, row, part) {
    // Every block of a split row ends up with its results; one is enough to write them.
    this->group.leads &= Pol::kAtomic || part == 0;
    args.await_memory();
    if constexpr (kHeld != 0) hold();
  }

  template <int S>
  TW_DEVICE void take(const Functors& functors, StateOf<P, S> (&states)[1]) const {
    using Reducer = typename StageOf<P, S>::Reducer;
    const auto take_all = [&](const auto& inputs, const auto& where) {
      this->template take_runs<S>(functors[0], states[0], inputs, where);
    };
    if constexpr (Reducer::kIndexed && !kIsFused<Reducer> && How != Method::kSegments && V > 1) {
      BestRun<P, S, V> best;
      visit<StageOf<P, S>::kReads>(
          functors,
          [&](const auto& inputs, const auto& where) {
            best.offer(functors[0], inputs, where, args_.axis[kInnerN].index_stride);
          },
          take_all);
      auto where = this->template runs_from<1>(0);
      where.at[0].index = greater(best.index, 0);
      where.count[0] = best.index < 0 ? 0 : V;
      take_all(best.inputs, where);
    } else {
      visit<StageOf<P, S>::kReads>(functors, take_all, take_all);
    }
  }

  template <class Reducer>
  TW_DEVICE void merge(typename Reducer::State (&states)[1]) {
    Slice::template merge<Reducer>(states);
    if (!in_cluster()) return;
    char* slot =
        platform::shared_memory() + (kMaxWarps + merged_) * round_up(+Traits<P>::kStateBytes, 8);
    auto* own = reinterpret_cast<typename Reducer::State*>(slot);
    if (seat_.at.n == 0) *own = states[0];
    platform::cluster_barrier();
    const int blocks = args_.split.parts;
    // Reading another block's shared memory is slow. So only the first warp gathers a large state,
    // and passes the total on through the slot of its own warp.
    constexpr bool kByOneWarp = sizeof *own > kMostGatheredBytes;
    if (!kByOneWarp || seat_.at.n < platform::kWaveSize) {
      states[0] =
          gather_reduce<Reducer>([&](int rank) { return *platform::cluster_peer(own, rank); },
                                 blocks, seat_.at.n & (blocks - 1), blocks);
    }
    if constexpr (kByOneWarp) {
      auto* total = reinterpret_cast<typename Reducer::State*>(platform::shared_memory());
      if (seat_.at.n == 0) *total = states[0];
      platform::barrier();
      states[0] = *total;
      platform::barrier();
    }
    if (++merged_ == Traits<P>::kPasses) platform::cluster_release();
  }

  // A block must not exit while others of its cluster may still read its shared memory.
  TW_DEVICE void close() const {
    if (in_cluster() && merged_ != 0) platform::await_cluster_release();
  }

  TW_DEVICE void write(const Functors& functors) const {
    const auto write_all = [&](const auto& inputs, const auto& where) {
      TW_UNROLL for (int k = 0; k < int(sizeof where.count / sizeof(int)); ++k) {
        this->template write_run<Pol::kStreaming || kRereads>(functors[0], inputs, where, k);
      }
    };
    visit<Traits<P>::kLastReads, kRereads>(functors, write_all, write_all);
  }

 private:
  TW_DEVICE bool in_cluster() const {
    return kOnChip && platform::kHasClusters && args_.split.parts > 1;
  }

  // Calls on_runs(inputs, where) for each batch of runs, and then on_edge for each edge. With Last
  // it goes backwards, since what the previous pass read last is still in the cache, and its loads
  // are non-temporal so that they do not evict it.
  template <u32 Reads, bool Last = false, class OnRuns, class OnEdge>
  TW_DEVICE void visit(const Functors& functors, OnRuns on_runs,
                       [[maybe_unused]] OnEdge on_edge) const {
    // The first edge's load starts now, so that its latency hides behind the runs'.
    InputTile<P, 1, 1> single;
    if constexpr (!Pol::kDense) single.template load<Reads, false>(args_, this->edge(seat_.at.n));

    const int batch = U * seat_.threads.n;
    TW_ROLLED for (int next = seat_.at.n + (Last ? this->runs / batch * batch : 0);
                   Last ? next >= 0 : next < this->runs; next += Last ? -batch : batch) {
      const auto where = this->template runs_from<U>(next);
      InputTile<P, V, U> inputs;
      inputs.template load<Reads & ~kHeld, Pol::kStreaming || Last>(args_, where);
      if (!platform::kHasClusters || next < args_.walk.held_runs) {
        inputs.template each<Reads & kHeld>([&](auto at, auto& vectors) {
          TW_UNROLL for (int k = 0; k < U; ++k) {
            load_vector(vectors[k],
                        slot(at, next + (where.count[k] != 0 ? k * seat_.threads.n : 0)));
          }
        });
      } else {
        inputs.template load<Reads & kHeld, Pol::kStreaming>(args_, where);
      }
      gather<P, Reads>(inputs, args_, where, functors);
      on_runs(inputs, where);
    }

    if constexpr (!Pol::kDense) {
      TW_ROLLED for (int edge = seat_.at.n; edge < this->edges; edge += seat_.threads.n) {
        const auto edge_place = this->edge(edge);
        if (edge != seat_.at.n) single.template load<Reads, false>(args_, edge_place);
        gather<P, Reads>(single, args_, edge_place, functors);
        on_edge(single, edge_place);
      }
    }
  }

  // Where a run of held input I lies in shared memory. Only the thread that put it there reads it,
  // so no barrier is needed.
  template <int I>
  TW_DEVICE char* slot(At<I>, int run) const {
    constexpr int kBefore = V * Traits<P>::template kInputBytes<kHeld & ((1u << I) - 1)>;
    return platform::shared_memory() + held_offset(Traits<P>::kStateBytes, Traits<P>::kPasses) +
           kBefore * args_.walk.held_runs + run * (V * int(sizeof(Nth<I, typename P::Inputs>)));
  }

  TW_DEVICE void hold() const {
    const int held = lesser(this->runs, args_.walk.held_runs);
    InputTile<P, V, U> inputs;
    inputs.template each<kHeld>([&](auto at, auto& vectors) {
      constexpr int i = decltype(at)::value;
      using T = Nth<i, typename P::Inputs>;
      const auto& input = args_.operand[i];
      const auto address = [&](int run) {
        return this->template runs_from<1>(run).template address<T>(args_, i, 0);
      };
      const T* first = address(0);
      if (platform::kAsyncCopies && V * sizeof(T) % kUnitBytes == 0 && input.stride[kInnerN] == 1 &&
          misalignment<kUnitBytes>(first) == 0) {
        for (int run = seat_.at.n; run < held; run += seat_.threads.n) {
          const T* from = Pol::kDense ? address(run) : first + run * V;
          TW_UNROLL for (int byte = 0; byte < V * int(sizeof(T)); byte += kUnitBytes) {
            platform::copy_async(slot(at, run) + byte, reinterpret_cast<const char*>(from) + byte);
          }
        }
        return;
      }
      TW_ROLLED for (int next = seat_.at.n; next < held; next += U * seat_.threads.n) {
        const auto where = this->template runs_from<U>(next);
        inputs.template load_operand<Pol::kStreaming>(vectors, args_, i, where, where.count);
        TW_UNROLL for (int k = 0; k < U; ++k) {
          if (where.count[k] != 0) store_vector(slot(at, next + k * seat_.threads.n), vectors[k]);
        }
      }
    });
    platform::await_copies();
  }

  int merged_ = 0;  // the passes that the cluster has merged so far
};

}  // namespace TW_ABI
}  // namespace tilewright
