// The pipeline that all `auto` and named-tile kernels of the reduce and rowwise families run:
//
//   for each stage: take the row's elements, merge across threads, finish
//   write the outputs that have one value a row
//   a last pass writes the full-shape outputs
//
// A Source says where the elements come from, and which threads share a row. It has these members:
//
//   kRows                         the rows that one thread works on together
//   group                         which rows they are
//   take<S>(functors, states)     takes this thread's elements for stage S
//   merge<Reducer>(states)        gives every thread of a row the row's state
//   write(functors)               the last pass
//   kSplits, share                whether a row's parts may merge in the workspace, and the Share
//   select<S>, start_sum<S>       for the stages of scans: see scan/passes.hpp
#pragma once

#include "tilewright/block/thread_reduce.hpp"
#include "tilewright/kernel/numbers.hpp"
#include "tilewright/kernel/stages/partials.hpp"
#include "tilewright/kernel/subscripts.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A thread's rows, as one run along the innermost kept axis.
template <class P>
struct RowGroup {
  Runs<i64, Traits<P>::kOperands, 1> rows{{}, {}, kInnerM};
  bool leads = false;  // whether this is the thread that writes their results
};

// The address at which a segment of a row starts, divided by the element size, in the operand whose
// alignment decides where runs start. That is the first output if it is stored in runs, since a
// misaligned store costs more than a misaligned load. Otherwise it is the first input.
template <class P, class Args, class At>
TW_DEVICE u32 lead_element(const Args& args, const At& row, const At& segment) {
  constexpr bool kWrites =
      Traits<P>::kOutputs > 0 && Traits<P>::kStoredInRuns >> Traits<P>::kInputs & 1;
  constexpr int kLead = kWrites ? Traits<P>::kInputs : 0;
  using T = FullType<P, kLead>;
  const u32 address = u32(reinterpret_cast<uintptr_t>(args.operand[kLead].data));
  const u32 first = kIsPacked<T> ? 2 * address : address / u32(sizeof(T));
  return first + u32(row.offset[kLead]) + u32(segment.offset[kLead]);
}

// A tile with what its functor carries from pass to pass.
template <class P, int V, int U>
struct CarryingTile : InputTile<P, V, U> {
  typename P::Functor::Carried carried[U][V] = {};
};

// function(inputs...), with the functor's carried values after them if it has any.
template <class F, class Inputs, class Function>
TW_DEVICE auto at_element([[maybe_unused]] const F& functor, const Inputs& inputs, int k, int e,
                          Function function) {
  if constexpr (F::kCarriedBytes == 0) {
    return inputs.apply(k, e, function);
  } else {
    return inputs.apply(k, e, [&](auto... x) { return function(x..., functor.carry(x...)); });
  }
}

template <class F, class P, int V, int U, class Function>
TW_DEVICE auto at_element(const F&, const CarryingTile<P, V, U>& inputs, int k, int e,
                          Function function) {
  return inputs.apply(k, e, [&](auto... x) { return function(x..., inputs.carried[k][e]); });
}

// What stage S reduces for element e of run k.
template <int S, class F, class Inputs, class Index>
TW_DEVICE auto stage_value(const F& functor, const Inputs& inputs, int k, int e, Index index) {
  return at_element(functor, inputs, k, e,
                    [&](auto... x) { return functor.take(At<S>{}, index, x...); });
}

template <class F, class Inputs, class Index>
TW_DEVICE auto output_values(const F& functor, const Inputs& inputs, int k, int e, Index index) {
  return at_element(functor, inputs, k, e, [&](auto... x) { return functor(index, x...); });
}

namespace detail {

// A subnormal that is added to a value of at least this size is lost to rounding anyway.
inline constexpr f32 kHidesSubnormals = 0x1p-100f;

template <class Reducer>
TW_DEVICE void merge_atomically(typename Reducer::State* to, typename Reducer::State value) {
  using T = typename Reducer::State;
  if constexpr (Reducer::kAtomic == Atomic::kAdd) {
    // The hardware's atomic f32 addition may flush subnormals to zero. That matters only if `value`
    // is tiny, so a tiny value takes the compare-and-swap loop below.
    if (!kSame<T, f32> || !(math::abs(f32(value)) < kHidesSubnormals))
      return platform::atomic_add(to, value);
  }
  using Word = Unsigned<sizeof(T)>;
  Word expected, found = bit_cast<Word>(Reducer::identity());
  do {
    expected = found;
    const Word merged = bit_cast<Word>(Reducer::merge(bit_cast<T>(expected), value));
    if (merged == expected) return;
    found = platform::atomic_compare_swap(reinterpret_cast<Word*>(to), expected, merged);
  } while (found != expected);
}

template <class P, class Pol, class Args, int R>
TW_DEVICE void write_row_outputs(const Args& args, const RowGroup<P>& group,
                                 const typename P::Functor (&functors)[R]) {
  using Outputs = typename P::RowOutputs;
  constexpr int kFirst = Traits<P>::kFirstRowOutput;
  const auto& rows = group.rows;
  const auto result = [&](int r) { return functors[r].row_outputs(); };

  if constexpr (Pol::kAtomic) {
    using T = Nth<0, Outputs>;
    T* out = reinterpret_cast<T*>(args.operand[kFirst].data) + rows.at[0].offset[kFirst];
    TW_UNROLL for (int r = 0; r < R; ++r) {
      const T value = args.blend.active ? math::mul(T(args.blend.alpha), result(r)) : result(r);
      if (r < rows.count[0]) {
        merge_atomically<typename StageOf<P, 0>::Reducer>(out + r * rows.step(args, kFirst), value);
      }
    }
    return;
  } else if constexpr (P::Functor::kBlends) {
    if (args.blend.active) {
      using F = Either<kSame<decltype(result(0)), f32>, f32, f64>;
      using T = Nth<0, Outputs>;
      auto out = first_element<T>(args.operand[kFirst]) + rows.at[0].offset[kFirst];
      TW_UNROLL for (int r = 0; r < R; ++r, out = out + rows.step(args, kFirst)) {
        if (r >= rows.count[0]) continue;
        F value = math::mul(F(args.blend.alpha), F(result(r)));
        if (args.blend.beta != 0) {
          value = math::add(value, math::mul(F(args.blend.beta), convert<F>(load_element(out))));
        }
        store_element(out, convert<T>(value));
      }
      return;
    }
  }
  if constexpr (!Pol::kAtomic)
    store_results<P, Outputs, kFirst, R, false, R>(args, rows, 0, functors, result);
}

// If `resumed`, merges this thread's share of the first `parts` partial states that a pass has
// left. If the operator is not commutative, each thread takes consecutive parts, so that merging
// the threads in order keeps the parts in order.
template <class P, int S, class Source, int R>
TW_DEVICE void take_partials(const Split& split, int pass, bool resumed, int parts,
                             const Source& source, StateOf<P, S> (&states)[R]) {
  using Reducer = typename StageOf<P, S>::Reducer;
  const Share& share = source.share;
  int part = share.n, end = parts, step = share.threads_n;
  if constexpr (kKeepsOrder<Reducer>) {
    const int each = ceil_div(parts, share.threads_n);
    part = share.n * each, end = lesser(part + each, parts), step = 1;
  }
  TW_ROLLED for (; resumed && part < end; part += step) {
    const StateOf<P, S>* left = partials<P, S>(split, pass, share.row, part);
    TW_UNROLL for (int r = 0; r < R; ++r) {
      if (r < source.group.rows.count[0])
        states[r] = Reducer::merge(states[r], left[r * share.row_step]);
    }
  }
}

// Makes one pass of stage S, and leaves each row's state in `states`. Returns false if they went to
// the workspace instead.
template <class P, class Pol, int S, class Args, class Source, int R>
TW_DEVICE bool reduce_stage([[maybe_unused]] const Args& args, Source& source,
                            const typename P::Functor (&functors)[R], StateOf<P, S> (&states)[R],
                            [[maybe_unused]] int pass = Traits<P>::template kPassesBefore<S>) {
  using Reducer = typename StageOf<P, S>::Reducer;
  [[maybe_unused]] const int rows = source.group.rows.count[0];
  TW_UNROLL for (int r = 0; r < R; ++r) states[r] = Reducer::identity();

  bool resumed = false;
  if constexpr (Source::kSplits && kResumes<P>) {
    // If an earlier launch has left this stage's partial states, they are merged and the elements
    // are not read again. A part of a scan merges only the parts before it, whose total it starts
    // from.
    const Share& share = source.share;
    const int parts = StageOf<P, S>::kSums ? share.part : args.split.merged ? 1 : args.split.parts;
    resumed = pass < args.split.stage;
    take_partials<P, S>(args.split, pass, resumed, parts, source, states);
  }
  if (!resumed) source.template take<S>(functors, states);
  source.template merge<Reducer>(states);

  if constexpr (Source::kSplits && !Pol::kAtomic) {
    if (pass == args.split.stage) {
      StateOf<P, S>* mine = partials<P, S>(args.split, pass, source.share.row, source.share.part);
      TW_UNROLL for (int r = 0; r < R; ++r) {
        if (source.share.n == 0 && r < rows) mine[r * source.share.row_step] = states[r];
      }
      return false;
    }
  }
  return true;
}

// Gives the source what it needs to work out the scan of stage S. Returns as reduce_stage does.
template <class P, class Pol, int S, class Args, class Source, int R>
TW_DEVICE bool prepare_scan(const Args& args, Source& source, typename P::Functor (&functors)[R]) {
  if constexpr (StageOf<P, S>::kRanks) {
    source.template select<S>(functors);
    return true;
  } else {
    StateOf<P, S> starts[R];
    TW_UNROLL for (auto& start : starts) start = StageOf<P, S>::Reducer::identity();
    const bool complete =
        args.split.stage < 0 || reduce_stage<P, Pol, S>(args, source, functors, starts);
    source.template start_sum<S>(starts);
    return complete;
  }
}

// Calls use(reader) with a Reader at row r if a row input is subscripted, and use() otherwise. This
// and run_stage are functions because nvcc before 12.4 checks the discarded branch of an `if
// constexpr` in a generic lambda.
template <class P, class Args, class Use>
TW_DEVICE void with_reader([[maybe_unused]] const Args& args,
                           [[maybe_unused]] const RowGroup<P>& group, [[maybe_unused]] int r,
                           Use use) {
  constexpr u32 kRowInputs = ((1u << P::RowInputs::kSize) - 1) << Traits<P>::kFirstRowInput;
  if constexpr ((P::kSubscripted & kRowInputs) != 0) {
    use(reader_at<P>(args, group.rows, 0, r));
  } else {
    use();
  }
}

// Returns as reduce_stage does.
template <class P, class Pol, int S, class Args, class Source, int R>
TW_DEVICE bool run_pass(const Args& args, Source& source, typename P::Functor (&functors)[R],
                        int pass) {
  StateOf<P, S> states[R];
  // The functors are finished even if the states went to the workspace. Otherwise clang merges the
  // two branches' stores, and must then keep the functors in scratch memory.
  const bool complete = reduce_stage<P, Pol, S>(args, source, functors, states, pass);
  TW_UNROLL for (int r = 0; r < R; ++r) {
    const auto found = StageOf<P, S>::Reducer::result(states[r]);
    with_reader<P>(args, source.group, r,
                   [&](const auto&... reader) { functors[r].finish(At<S>{}, found, reader...); });
  }
  return complete;
}

// Returns as reduce_stage does.
template <class P, class Pol, int S, class Args, class Source, int R>
TW_DEVICE bool run_stage(const Args& args, Source& source, typename P::Functor (&functors)[R]) {
  using Own = StageOf<P, S>;
  [[maybe_unused]] constexpr int kFirst = Traits<P>::template kPassesBefore<S>;
  if constexpr (Own::kRanks || Own::kSums) {
    return prepare_scan<P, Pol, S>(args, source, functors);
  } else if constexpr (Own::kPasses == 1) {
    return run_pass<P, Pol, S>(args, source, functors, kFirst);
  } else {
    bool complete = true;
    TW_ROLLED for (int pass = kFirst; complete && pass < kFirst + Own::kPasses; ++pass) complete =
        run_pass<P, Pol, S>(args, source, functors, pass);
    return complete;
  }
}

}  // namespace detail

template <class P, class Pol, class Args, class Source>
TW_DEVICE void run_stages(const Args& args, Source& source) {
  constexpr int R = Source::kRows;
  typename P::Functor functors[R] = {};
  Tile<typename P::RowInputs, Traits<P>::kFirstRowInput, R, 1> row_inputs;
  row_inputs.template load<~0u, false>(args, source.group.rows);
  TW_UNROLL for (int r = 0; r < R; ++r) {
    read_numbers(functors[r], args);
    detail::with_reader<P>(args, source.group, r, [&](const auto&... reader) {
      row_inputs.apply(0, r,
                       [&](auto... x) { functors[r].start(args.constants, x..., reader...); });
    });
  }
  // A row output may overwrite a row input, so all threads of the row must have read that first.
  // Any stage other than a running sum makes them wait for each other, and without one a barrier
  // must.
  constexpr bool kMayBeInPlace =
      P::RowInputs::kSize > 0 && P::RowOutputs::kSize > 0 && Traits<P>::kOutputs > 0;
  if constexpr (kMayBeInPlace && Traits<P>::kStages == bit_count(Traits<P>::kSums))
    platform::barrier();

  bool complete = true;
  for_each<Traits<P>::kStages>([&](auto stage) {
    if (complete)
      complete = detail::run_stage<P, Pol, decltype(stage)::value>(args, source, functors);
  });
  if (!complete) return;

  if constexpr (P::RowOutputs::kSize > 0) {
    if (source.group.leads && !(kMayBeInPlace && args.writes == Writes::kFull))
      detail::write_row_outputs<P, Pol>(args, source.group, functors);
  }
  if constexpr (Traits<P>::kOutputs > 0) {
    if (!(kMayBeInPlace && args.writes == Writes::kRows)) source.write(functors);
  }
}

}  // namespace TW_ABI
}  // namespace tilewright
