// The second pass: it merges the partial states that a first launch has left in the workspace.
//
// The states form a table with a column for each result, which holds an entry for each part. A
// block takes a few columns, and the threads that share a column are called its lanes. What is done
// with a merged column depends on the problem:
//
//   a reduction       the row's outputs are computed from it and written
//   a rowwise op      it replaces part 0, where the next pass over the rows finds it
//   `y[0] +=` outputs it is added to one element of the output
#pragma once

#include "tilewright/kernel/stages/stages.hpp"
#include "tilewright/kernel/stages/walks.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class Pol>
class SecondPass {
 public:
  using Sizes = KernelSizes<P, Pol, Method::kSecondPass>;
  using Args = ArgumentsOf<P, MergeWalk>;

  static TW_DEVICE void run(const Args& args) {
    SecondPass pass(args, args.walk.across.divide(platform::thread_id()));
    args.await_memory();
    if constexpr (Pol::kSumsRows) {
      pass.add_to_outputs();
    } else if constexpr (Traits<P>::kIsReduction) {
      run_stages<P, Pol>(args, pass);
    } else {
      for_each<Traits<P>::kStages>([&](auto stage) { pass.replace_first_part(stage); });
    }
  }

  // For a reduction it is a Source of stages.hpp, whose elements are the partial states.
  static constexpr int kRows = 1;
  static constexpr bool kSplits = false;
  RowGroup<P> group;

  template <int S>
  TW_DEVICE void take(const typename P::Functor (&)[1], StateOf<P, S> (&states)[1]) const {
    states[0] = own_share<typename StageOf<P, S>::Reducer>(args_.split.parts, [&](int part) {
      return *partials<P, S>(args_.split, S, column_, part);
    });
  }

  // Gives each lane the merged state of its column.
  template <class Reducer>
  TW_DEVICE void merge(typename Reducer::State (&states)[1]) const {
    const int across = int(walk_.across.length);
    if (walk_.lanes == 1) return;
    auto* table = reinterpret_cast<typename Reducer::State*>(platform::shared_memory());
    table[platform::thread_id()] = states[0];
    reduce_table<Reducer>(table, walk_.lanes, across, walk_.lanes * across);
    states[0] = table[platform::thread_id() - lane_ * across];
  }

 private:
  TW_DEVICE SecondPass(const Args& args, Division<int> seat)
      : args_(args),
        walk_(args.walk),
        lane_(seat.quotient),
        column_(args.block() * args.walk.across.length + seat.remainder),
        exists_(column_ < args.walk.columns) {
    if constexpr (Traits<P>::kIsReduction && !Pol::kSumsRows)
      group.rows.at[0].locate_from(args, kInnerM, walk_.outer_kept, exists_ ? column_ : 0);
    group.rows.count[0] = exists_;
    group.leads = exists_ && lane_ == 0;
  }

  // Merges this lane's share of state_at(0) ... state_at(count - 1). The launch's time is all
  // latency, so several loads are in flight together.
  template <class Reducer, class StateAt>
  TW_DEVICE auto own_share(int count, StateAt state_at) const {
    using State = typename Reducer::State;
    constexpr int kRegisterBytes = 160;
    constexpr int kBatch = clamped<int>(kRegisterBytes / sizeof(State), 1, kPartsPerLane);
    State state = Reducer::identity();
    TW_ROLLED for (int next = lane_; exists_ && next < count; next += kBatch * walk_.lanes) {
      State found[kBatch];
      TW_UNROLL for (int k = 0; k < kBatch; ++k) {
        const int number = next + k * walk_.lanes;
        found[k] = Reducer::identity();
        if (number < count) found[k] = state_at(number);
      }
      TW_UNROLL for (const State& other : found) state = Reducer::merge(state, other);
    }
    return state;
  }

  // Merges a row's parts into part 0. If the first launch reduced each channel of the row as a row
  // of its own, the channels are merged too, and each of them gets the result.
  template <int S>
  TW_DEVICE void replace_first_part(At<S>) const {
    using Reducer = typename StageOf<P, S>::Reducer;
    const Split& split = args_.split;
    constexpr int kFirst = Traits<P>::template kPassesBefore<S>, kPasses = StageOf<P, S>::kPasses;
    const int pass = kPasses == 1 ? kFirst : clamped(split.stage, kFirst, kFirst + kPasses - 1);
    if (pass != split.stage) return;
    const int channels = int(walk_.channels.length);
    const i64 first = column_ * channels;
    StateOf<P, S> states[] = {own_share<Reducer>(split.parts * channels, [&](int number) {
      const Division<int> at = walk_.channels.divide(number);
      return partials<P, S>(split, pass, first, at.quotient)[at.remainder];
    })};
    merge<Reducer>(states);
    TW_ROLLED for (int channel = lane_; exists_ && channel < channels; channel += walk_.lanes)
        partials<P, S>(split, pass, first, 0)[channel] = states[0];
  }

  TW_DEVICE void add_to_outputs() const {
    Runs<i64, Traits<P>::kOperands, 1> where{{}, {1}, kInnerN};
    where.at[0].move(args_, kInnerN, column_);
    Tile<typename P::Outputs, Traits<P>::kInputs, 1, 1> totals;
    totals.template each<kSummedOutputs<P>>([&](auto at, auto& total) {
      constexpr int i = decltype(at)::value;
      using T = Nth<i, typename P::Outputs>;
      T sums[] = {own_share<Add<T>>(args_.split.parts, [&](int block) {
        return block_sums<P, i>(args_.split, walk_.columns, block)[column_];
      })};
      merge<Add<T>>(sums);
      platform::barrier();  // the next output takes the same table
      if (!group.leads) return;
      total[0].set(0, sums[0]);
      const typename P::Functor functor{};
      using Finder = Locator<P, Traits<P>::kInputs + i, 1, Args, decltype(where)>;
      detail::scatter<false>(total[0], Finder{args_, where, &functor}, 0);
    });
  }

  const Args& args_;
  const MergeWalk& walk_;
  const int lane_;
  const i64 column_;
  const bool exists_;
};

}  // namespace TW_ABI
}  // namespace tilewright
