// The one pipeline of the fixed instances, for every family:
//
//   load the tile
//   for each stage: reduce the thread's elements, merge with the row's other threads, finish
//   write the outputs that have one value a row
//   work out the full-shape outputs, and store them
//
// An elementwise op has no stage, and a reduction no full-shape output. A block that has one tile
// of its rows holds it in registers for all passes. One that has several loads them in each pass,
// from shared memory if they stay there.
#pragma once

#include "tilewright/kernel/fixed/partials.hpp"
#include "tilewright/kernel/fixed/rounds.hpp"
#include "tilewright/kernel/fixed/row_scan.hpp"
#include "tilewright/kernel/fixed/scopes.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Where blocks merge through the workspace, each pass over the rows is a launch of its own, and
// `Pass` is its number. Pass number kStages writes the full-shape outputs. This value stands for a
// single launch that makes all passes.
inline constexpr int kAllPasses = -1;

// The running sums of one element.
template <class Functor, bool Sums>
struct ScannedOf {
  using Type = Tuple<>;
};
template <class Functor>
struct ScannedOf<Functor, true> {
  using Type = typename Functor::Carried;
};

template <class P, class D, int Pass>
class FixedPipeline {
  using Tr = Traits<P>;
  using Tile = typename D::Tile;
  using Functor = typename P::Functor;
  using Moved = Operands<P, D>;
  using Merge = RowMerge<D::kThreads, D::kRowThreads, D::row_neighbours().gap,
                         D::row_neighbours().count, D::kRows, Tile::kCluster ? Tile::kParts : 1>;
  using Scanned = typename ScannedOf<Functor, Tr::kSums != 0>::Type;
  // A thread has N elements of each of M rows.
  static constexpr int M = D::kRows, N = D::kRowElements, kStages = Tr::kStages;
  // Whether the block loads its one tile once, and keeps it in registers for all passes.
  static constexpr bool kHolds = Pass == kAllPasses && D::kSteps == 1;
  // The most elements that a thread has widened at once, unless the tile is reduced in rounds.
  static constexpr int kMostWidened = 16;

  // Each mask has a bit for each operand.
  static constexpr u32 kKeys = ((1u << P::Keys::kSize) - 1) << Tr::kFirstKey;
  static constexpr u32 kLateGathers = Functor::kLateGathers;
  // What a block that holds its tile loads before the first pass.
  static constexpr u32 kLoadedFirst =
      Tr::template kReadBefore<kStages> | (Tr::kLastReads & (Moved::kEarly | Moved::kStaged));

  // The size of a state that threads merge through shared memory. Each round merges one number.
  static constexpr int kMergedBytes =
      Tile::kInRounds ? lesser(Tr::kStateBytes, 8) : Tr::kStateBytes;
  static constexpr int kTableStates =
      Tr::kSums != 0 ? RowScan<D, Scan<Add<f32>>>::kTableStates : Merge::kTableStates;
  static constexpr int kScratchBytes =
      round_up(greater(+Tile::kStagedBytes, kStages > 0 ? kTableStates * kMergedBytes : 0), 16);
  static constexpr int kOfferedBytes = round_up(Merge::kOfferedStates * kMergedBytes, 16);
  // The inputs that stay in shared memory for all passes lie at its end. Their start is a multiple
  // of 128 bytes, and so lies in the first bank.
  static constexpr int kStayingStart =
      round_up(kScratchBytes + 2 * kOfferedBytes, Tile::kStayingBytes != 0 ? 128 : 1);

 public:
  static constexpr int kThreads = D::kThreads;
  static constexpr int kSharedBytes = kStayingStart + D::kSteps * Tile::kStayingBytes;

  // The thread's state is kept in local variables, to which the pipeline holds references. If they
  // were members of one object that pointed into itself, the compiler would not keep them in
  // registers.
  static TW_DEVICE void run(const FixedArguments<P>& args) {
    // A separate launch that writes takes the blocks in reverse order, because the cache is
    // likeliest to hold what the previous pass read last.
    constexpr int kExtent = D::template Axis<D::kLast>::kExtent;
    const u32 last = u32(ceil_div<i64>(args.length, kExtent) * D::kBlocks - 1);
    const u32 block = Pass == kStages ? last - platform::block_id() : platform::block_id();
    typename D::Place place(block, u32(platform::thread_id()), args.length);
    Scratch scratch(kScratchBytes, kOfferedBytes, kStayingStart);
    typename Moved::Fragments fragments = {};
    Functor each_row[RowFunctors<P, D>::kRows] = {};
    Scanned scanned[Tr::kSums != 0 ? M * N : 1] = {};
    const Moved operands(args, place, scratch, fragments);
    const Merge merge(place.template rank_among<true>(), place.template rank_among<false>(),
                      scratch);
    FixedPipeline(args, place, operands, each_row, merge, scanned).run();
  }

 private:
  TW_DEVICE FixedPipeline(const FixedArguments<P>& args, typename D::Place& place, Moved operands,
                          Functor* each_row, Merge merge, Scanned* scanned)
      : args_(args),
        place_(place),
        operands_(operands),
        functors_(args, place, operands, each_row),
        merge_(merge),
        scanned_(scanned) {}

  TW_DEVICE void run() {
    platform::warm(args_);
    platform::await_previous();
    operands_.template load<RowFunctors<P, D>::kInputMask | (kHolds ? kLoadedFirst | kKeys : 0)>();
    if constexpr (Tile::kStayingBytes != 0) stage_all_steps();
    functors_.start();
    if constexpr (kHolds) operands_.template gather<kLoadedFirst & ~kLateGathers>(functors_.all());
    run_stages(CountTo<(Pass == kAllPasses ? kStages : lesser(Pass + 1, +kStages))>{});
    if constexpr (Tile::kCluster) platform::cluster_release();

    if constexpr (Pass == kAllPasses && P::RowOutputs::kSize > 0) {
      // A row output may overwrite a row input, so all threads of the row must have read that
      // first. If the op has a stage, its merge has already made them wait.
      if constexpr (kStages == 0 && P::RowInputs::kSize > 0) platform::barrier();
      if (merge_.leads() && place_.part == 0) functors_.write_outputs();
    }
    if constexpr ((Pass == kAllPasses || Pass == kStages) && Tr::kOutputs > 0) write();
    if constexpr (Tile::kCluster) platform::await_cluster_release();
  }

  TW_DEVICE void stage_all_steps() {
    TW_ROLLED for (int step = 0; step < place_.steps(); ++step) {
      place_.go_to_step(step);
      operands_.template stage<Moved::kStaged & Tr::kAllInputs>();
    }
    Moved::await_staged();
  }

  template <int... S>
  TW_DEVICE void run_stages(Sequence<S...>) {
    (run_stage<S>(At<StageOf<P, S>::kSums>{}), ...);
  }

  // A stage that is a running sum. The functor later gets each element's sum as a Carried value.
  template <int S>
  TW_DEVICE void run_stage(At</*Sums=*/true>) {
    using Reducer = typename StageOf<P, S>::Reducer;
    StateOf<P, S> values[M * N];
    gather_for<S>();
    TW_UNROLL for (int e = 0; e < M * N; ++e) values[e] =
        place_.row_has(e) ? as_state<Reducer>(taken<S>(e)) : Reducer::identity();
    RowScan<D, StageOf<P, S>>::run(values, place_, merge_.scratch());
    constexpr int kNumber = bit_count(Tr::kSums & ((1u << S) - 1));
    TW_UNROLL for (int e = 0; e < M * N; ++e) get<kNumber>(scanned_[e]) =
        Reducer::result(values[e]);
  }

  // Loads the inputs whose subscripts need an earlier stage, if stage S is the first to read them.
  template <int S>
  TW_DEVICE void gather_for() {
    constexpr u32 kNew = StageOf<P, S>::kReads & ~Tr::template kReadBefore<S>;
    operands_.template gather<kNew & kLateGathers>(functors_.all());
  }

  // A stage that is a reduction. Where each pass is a launch, the stages before `Pass` read their
  // merged states from the workspace, and stage `Pass` writes this block's partial states there.
  template <int S>
  TW_DEVICE void run_stage(At</*Sums=*/false>) {
    using Reducer = typename StageOf<P, S>::Reducer;
    StateOf<P, S> states[M];
    if constexpr (S < Pass) {
      TW_UNROLL for (int m = 0; m < M; ++m) states[m] =
          place_.has_row(m) ? partial<S>(0, m) : Reducer::identity();
    } else {
      reduce<S>(states);
    }
    if constexpr (S == Pass) {
      TW_UNROLL for (int m = 0; m < M; ++m) {
        if (merge_.leads() && !place_.is_spare && place_.has_row(m))
          partial<S>(place_.part, m) = states[m];
      }
    } else {
      functors_.template finish<S>(states);
    }
  }

  template <int S>
  TW_DEVICE StateOf<P, S>& partial(int part, int row) const {
    return Partials<P, D>::template at<S>(args_, part, place_.row_number(row));
  }

  // Leaves every thread with the states of its rows, or of this block's part of them.
  template <int S>
  TW_DEVICE void reduce(StateOf<P, S> (&states)[M]) {
    using Reducer = typename StageOf<P, S>::Reducer;
    if constexpr (kHolds) gather_for<S>();
    if constexpr (Tile::kInRounds) {
      BlockScope<D, Merge> scope{{place_, 0}, merge_};
      typename Reducer::Value values[M][N];
      TW_UNROLL for (int e = 0; e < M * N; ++e) values[e / N][e % N] = taken<S>(e);
      Rounds<Reducer>::run(states, values, scope);
    } else if constexpr (kHolds) {
      take_tile<S, /*First=*/true>(states);
      operands_.template keep_packed<StageOf<P, S>::kReads & Tr::kHeld>();
    } else {
      TW_UNROLL for (auto& state : states) state = Reducer::identity();
      TW_ROLLED for (int step = 0; step < place_.steps(); ++step) {
        place_.go_to_step(step);
        if (D::kSomeTilesShort && place_.tile_is_whole()) {
          place_.is_inside = true;
          take_step<S>(states);
          place_.is_inside = false;
        } else {
          take_step<S>(states);
        }
      }
    }
    if constexpr (!Tile::kInRounds) merge_.template merge<Reducer>(states);
  }

  // Reduces the thread's elements of the current tile into its own states, at most kMostWidened at
  // a time. With `First`, the states start empty and are overwritten.
  template <int S, bool First>
  TW_DEVICE void take_tile(StateOf<P, S> (&states)[M]) {
    using Reducer = typename StageOf<P, S>::Reducer;
    constexpr int kPiece = ceil_div(N, ceil_div(N, +kMostWidened));
    TW_UNROLL for (int first = 0; first < N; first += kPiece) {
      ThreadScope<D, kPiece> scope{{place_, first}};
      TW_UNROLL for (int m = 0; m < M; ++m) {
        typename Reducer::Value values[1][kPiece];
        StateOf<P, S> piece[1];
        TW_UNROLL for (int n = 0; n < kPiece; ++n) values[0][n] =
            taken<S>(m * N + lesser(first + n, N - 1));
        Rounds<Reducer>::run(piece, values, scope);
        states[m] = First && first == 0 ? piece[0] : Reducer::merge(states[m], piece[0]);
      }
    }
  }

  template <int S>
  TW_DEVICE void take_step(StateOf<P, S> (&states)[M]) {
    load_step<StageOf<P, S>::kReads & Tr::kAllInputs>();
    take_tile<S, /*First=*/false>(states);
  }

  template <u32 Mask>
  TW_DEVICE void load_step() {
    operands_.template load<Mask | kKeys>();
    operands_.template gather<Mask>(functors_.all());
  }

  TW_DEVICE void write() {
    constexpr u32 kReads = Tr::kLastReads;
    if constexpr (kHolds) {
      constexpr u32 kGathered = (kLoadedFirst & ~kLateGathers) | Tr::template kReadBefore<kStages>;
      operands_.template gather<kReads & ~kGathered>(functors_.all());
      write_tile<kReads & ~kLoadedFirst & ~Tr::kGathered>();
    } else {
      // Backwards, since the cache is likeliest to hold what the last pass read last.
      TW_ROLLED for (int step = place_.steps() - 1; step >= 0; --step) {
        place_.go_to_step(step);
        load_step<kReads>();
        write_tile<0>();
      }
    }
  }

  // `Unloaded` has the inputs that are still to be loaded. All results are computed before the
  // first store, because the compiler cannot move a load ahead of a store that may alias it.
  template <u32 Unloaded>
  TW_DEVICE void write_tile() {
    decltype(as_tuple(outputs(0))) results[M * N];
    TW_UNROLL for (int e = 0; e < M * N; ++e) {
      operands_.template load_for<Unloaded>(e);
      results[e] = as_tuple(outputs(e));
    }
    operands_.template store<Tr::kInputs, Tr::kOutputs>(functors_.all(),
                                                        [&](int e) { return results[e]; });
  }

  // Calls `function` with the row's functor, the inputs at element e, and any Carried values.
  template <class Function>
  TW_DEVICE auto at_element(int e, Function function) const {
    const Functor& functor = functors_.of(e);
    return operands_.template apply<0, Tr::kInputs>(
        e, [&](auto... x) { return with_carried(function, e, functor, x...); });
  }

  template <class Function, class... T>
  TW_DEVICE auto with_carried(Function function, [[maybe_unused]] int e, const Functor& functor,
                              T... x) const {
    if constexpr (Functor::kCarriedBytes == 0) {
      return function(functor, x...);
    } else if constexpr (Tr::kSums != 0) {
      return function(functor, x..., scanned_[e]);
    } else {
      return function(functor, x..., functor.carry(x...));
    }
  }

  // The value that stage S reduces for element e.
  template <int S>
  TW_DEVICE auto taken(int e) const {
    const i32 index = place_.index(e);
    return at_element(e, [&](const auto& f, auto... x) { return f.take(At<S>{}, index, x...); });
  }

  TW_DEVICE auto outputs(int e) const {
    if constexpr (D::Layout::kElementwise) {
      return at_element(e, [&](const auto& f, auto... x) { return f(x...); });
    } else {
      const i32 index = place_.index(e);
      return at_element(e, [&](const auto& f, auto... x) { return f(index, x...); });
    }
  }

  const FixedArguments<P>& args_;
  typename D::Place& place_;
  Moved operands_;
  RowFunctors<P, D> functors_;
  Merge merge_;
  Scanned* scanned_;
};

}  // namespace TW_ABI
}  // namespace tilewright
