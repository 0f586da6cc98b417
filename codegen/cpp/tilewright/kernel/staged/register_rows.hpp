// The source for rows that fit the registers of their threads: U runs and one edge each.
// An input is loaded by the first pass that reads it, and stays packed.
#pragma once

#include "tilewright/kernel/staged/row_slice.hpp"

namespace tilewright {

template <class P, class Pol, Method How>
class RegisterRows : public RowSlice<P, Tuning<P, Pol, How>::kVector, false> {
  static constexpr int V = Tuning<P, Pol, How>::kVector, U = Tuning<P, Pol, How>::kBatch;
  using Slice = RowSlice<P, V, false>;
  using Slice::args_;
  using Slice::seat_;
  using Functors = typename P::Functor[1];

 public:
  static constexpr int kRows = 1;
  static constexpr bool kSplits = false;

  TW_DEVICE RegisterRows(const typename Slice::Args& args, const RowSeat& seat, i64 row, int)
      : Slice(args, seat, row, 0) {}

  template <int S>
  TW_DEVICE void take(const Functors& functors, StateOf<P, S> (&states)[1]) {
    constexpr u32 kFresh = StageOf<P, S>::kReads & ~Traits<P>::template kReadBefore<S>;
    const auto where = this->template runs_from<U>(seat_.at.n);
    const auto edge = this->edge(seat_.at.n);
    edge_.template load<kFresh, false>(args_, edge);
    runs_.template load<kFresh, Pol::kStreaming>(args_, where);
    this->template take_runs<S>(functors[0], states[0], runs_, where);
    this->template take_runs<S>(functors[0], states[0], edge_, edge);

    // Unpacking again is cheaper than the registers that unpacked elements would take.
    runs_.template each<Traits<P>::kHeld & Traits<P>::template kReadBefore<S + 1>>(
        [](auto, auto& vectors) {
          TW_UNROLL for (auto& vector : vectors) {
            TW_UNROLL for (u32& word : vector.words) platform::forget(word);
          }
        });
  }

  // Inputs that only this pass reads, such as weights, are loaded a run at a time.
  TW_DEVICE void write(const Functors& functors) {
    constexpr u32 kFresh = Traits<P>::kLastReads & ~Traits<P>::kHeld;
    const auto edge = this->edge(seat_.at.n);
    edge_.template load<kFresh, false>(args_, edge);
    TW_UNROLL for (int k = 0; k < U; ++k) {
      const auto where = this->template runs_from<1>(seat_.at.n + k * seat_.threads.n);
      if (where.count[0] == 0) break;
      InputTile<P, V, 1> inputs;
      inputs.template load<kFresh, false>(args_, where);
      inputs.template each<Traits<P>::kHeld>([&](auto at, auto& vectors) {
        vectors[0] = get<decltype(at)::value>(runs_.operands).run[k];
      });
      this->template write_run<Pol::kStreaming>(functors[0], inputs, where, 0);
    }
    this->template write_run<false>(functors[0], edge_, edge, 0);
  }

 private:
  InputTile<P, V, U> runs_;
  InputTile<P, 1, 1> edge_;
};

}  // namespace tilewright
