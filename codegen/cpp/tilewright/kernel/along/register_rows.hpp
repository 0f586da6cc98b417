// The source for rows that fit in registers. Each thread holds up to U runs and one edge. The
// inputs that the stages read are loaded once, before the first pass, and are kept without widening
// them.
#pragma once

#include "tilewright/kernel/along/row_slice.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class Pol, Method How>
class RegisterRows : public SliceOf<P, Pol, How> {
  static constexpr int V = KernelSizes<P, Pol, How>::kVector, U = KernelSizes<P, Pol, How>::kBatch;
  // The inputs that only the last pass reads, such as weights.
  static constexpr u32 kLate = Traits<P>::kLastReads & ~Traits<P>::kHeld;
  static constexpr bool kCarries = P::Functor::kCarriedBytes > 0;
  template <int Runs>
  using Held = Either<kCarries, CarryingTile<P, V, Runs>, InputTile<P, V, Runs>>;
  using Slice = SliceOf<P, Pol, How>;
  using Slice::seat_;
  using Functors = typename P::Functor[1];

 public:
  static constexpr int kRows = 1;
  static constexpr bool kSplits = false;

  TW_DEVICE RegisterRows(const typename Slice::Args& args, const Seat& seat, i64 row, int)
      : Slice(args, seat, row, 0), where_(this->template runs_from<U>(seat.at.n)) {
    args.await_memory();
    runs_.template load<Traits<P>::template kReadBefore<Traits<P>::kStages>, Pol::kStreaming>(
        args, where_);
    // The inputs that only the last pass reads are loaded one run ahead of their use. The first
    // run's loads start here, so that the thread waits for them together with the others.
    ahead_.template load<kLate, false>(args, where_.only(0));
    if (has_edge()) edge_.template load<~0u, false>(args, this->edge(seat.at.n));
  }

  template <int S>
  TW_DEVICE void take(const Functors& functors, StateOf<P, S> (&states)[1]) {
    gather_for<S, StageOf<P, S>::kReads>(functors);
    if constexpr (kCarries && S == 0) {
      TW_UNROLL for (int k = 0; k < U; ++k) {
        if (where_.count[k] == 0) continue;
        TW_UNROLL for (int e = 0; e < V; ++e) runs_.carried[k][e] =
            runs_.apply(k, e, [&](auto... x) { return functors[0].carry(x...); });
      }
    }
    this->template take_runs<S>(functors[0], states[0], runs_, where_);
    if (has_edge())
      this->template take_runs<S>(functors[0], states[0], edge_, this->edge(seat_.at.n));

    // Keep the compiler from holding widened elements between passes. Widening them again costs
    // less than the registers that they would take.
    if constexpr (!kCarries)
      runs_.template each<Traits<P>::kHeld>([](auto, auto& vectors) { settle(vectors); });
  }

  TW_DEVICE void write(const Functors& functors) {
    each_last_run(functors, [&](const auto& inputs, const auto& run, int) {
      this->template write_run<Pol::kStreaming>(functors[0], inputs, run, 0);
    });
    if (has_edge()) this->template write_run<false>(functors[0], edge_, this->edge(seat_.at.n), 0);
  }

 protected:
  using Slice::args_;

  // Calls use(inputs, run, k) for each run k, with all the inputs that the last pass reads.
  template <class Use>
  TW_DEVICE void each_last_run(const Functors& functors, Use use) {
    gather_for<Traits<P>::kStages, Traits<P>::kLastReads>(functors);
    // A wide state leaves few registers, so it is cheaper to compute the runs' offsets again than
    // to keep them.
    constexpr bool kFindsAgain = Traits<P>::kStateBytes > 8;
    u32 first = seat_.at.n;
    if constexpr (kFindsAgain) platform::forget(first);
    const auto run = [&](int k) {
      return kFindsAgain ? this->template runs_from<1>(first + k * seat_.threads.n)
                         : where_.only(k);
    };
    TW_UNROLL for (int k = 0; k < U; ++k) {
      Held<1> inputs{ahead_};
      if constexpr (kCarries) {
        TW_UNROLL for (int e = 0; e < V; ++e) inputs.carried[0][e] = runs_.carried[k][e];
      }
      if (k + 1 < U) {
        ahead_.template load<kLate, false>(args_, run(k + 1));
        gather<P, kLate>(ahead_, args_, run(k + 1), functors);
      }
      inputs.template each<Traits<P>::kHeld>([&](auto at, auto& vectors) {
        vectors[0] = get<decltype(at)::value>(runs_.operands).run[k];
      });
      use(inputs, run(k), k);
    }
  }

 private:
  // Subscripts need a started functor, so the constructor cannot load these inputs. They are loaded
  // before the first pass, except those whose subscripts need a stage's result. Such an input is
  // loaded before the first pass that reads it.
  template <int S, u32 Reads>
  TW_DEVICE void gather_for([[maybe_unused]] const Functors& functors) {
    if constexpr (Traits<P>::kGathered != 0) {
      constexpr u32 kTaken = Traits<P>::template kReadBefore<Traits<P>::kStages>;
      constexpr u32 kWait = P::Functor::kLateGathers;
      constexpr u32 kDue =
          S == 0 ? (kTaken | kLate) & ~kWait : kWait & Reads & ~Traits<P>::template kReadBefore<S>;
      gather<P, kDue & kTaken>(runs_, args_, where_, functors);
      gather<P, kDue & kLate>(ahead_, args_, where_.only(0), functors);
      if (has_edge()) gather<P, kDue>(edge_, args_, this->edge(seat_.at.n), functors);
    }
  }

  TW_DEVICE bool has_edge() const { return !Pol::kDense && seat_.at.n < this->edges; }

  const typename Slice::template Where<U> where_;
  Held<U> runs_{};
  InputTile<P, V, 1> ahead_;
  InputTile<P, 1, 1> edge_;
};

}  // namespace TW_ABI
}  // namespace tilewright
