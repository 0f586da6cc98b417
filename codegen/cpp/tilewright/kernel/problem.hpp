// A problem says what a kernel computes: a functor, and the types of its operands.
#pragma once

#include "tilewright/core/reducers.hpp"
#include "tilewright/kernel/arguments.hpp"

namespace tilewright {
inline namespace TW_ABI {

struct Draw;

// Derive from it, name a Functor, and replace the lists that are not empty.
struct Problem {
  using Inputs = List<>;
  using Outputs = List<>;
  using Keys = List<>;        // the full-shape inputs that subscripts are worked out from
  using RowInputs = List<>;   // one value a row
  using RowOutputs = List<>;  // likewise
  // These masks have a bit for each operand, in the order of the lists above. They mark the
  // operands that have subscripts (see subscripts.hpp), and the outputs that are written with `+=`.
  static constexpr u32 kSubscripted = 0;
  static constexpr u32 kAccumulates = 0;
};

// One pass over a row, with its reducer R. Reads has a bit for each input that it reads. Scans has
// a bit for each earlier stage that is a scan whose values it needs.
template <class R, u32 Reads = ~0u, u32 Scans = 0>
struct Stage {
  using Reducer = R;
  static constexpr u32 kReads = Reads, kScans = Scans;
  static constexpr bool kSums = false, kRanks = false, kReverse = false, kExclusive = false;
  static constexpr int kPasses = 1;
};

// The stage Once, run Passes times, with a call of the functor's `finish` after each pass. The
// search of core/threshold.hpp uses it.
template <int Passes, class Once>
struct Repeated : Once {
  static constexpr int kPasses = Passes;
};

// There are two kinds of scan, and a functor gets their values for each element as its Carried. A
// Scan gives the running total of any associative operator; the kernels call that a running sum,
// whether it is `cumsum`, `cummax` or `scan`. Its stage makes a pass of its own only if the row is
// split, to find the total at which each part starts. The stage of a `rank` finds the row's k
// largest elements, where k is the functor's limit(At<s>).
template <class R, u32 Reads = ~0u, u32 Scans = 0>
struct Scan : Stage<R, Reads, Scans> {
  static constexpr bool kSums = true;
};
template <class R, u32 Reads = ~0u, u32 Scans = 0>
struct ReverseScan : Scan<R, Reads, Scans> {
  static constexpr bool kReverse = true;  // it starts from the row's far end
};
template <class Inclusive>
struct Exclusive : Inclusive {
  static constexpr bool kExclusive = true;  // an element gets the total of those before it
};
template <class R, u32 Reads = ~0u, u32 Scans = 0>
struct Ranking : Stage<R, Reads, Scans> {
  static constexpr bool kRanks = true;
};

// Converts one element of a Scan to a state of its operator.
template <class Reducer>
TW_DEVICE typename Reducer::State as_state(typename Reducer::Value value) {
  if constexpr (kKeepsOrder<Reducer>) {
    return Reducer::state_of(value);
  } else {
    return value;
  }
}

// `total` is an element's inclusive total within some stretch of the row, and `start` the total of
// all elements before that stretch. Replaces `total` with the element's result, inclusive or
// exclusive. Call it for the stretch's elements in order, with `previous` first equal to `start`.
template <class Scan, class State>
TW_DEVICE void continue_from(State start, State& previous, State& total) {
  const State inclusive = Scan::Reducer::merge(start, total);
  total = Scan::kExclusive ? previous : inclusive;
  previous = inclusive;
}

template <class Stages, int S>
using ResultOf = decltype(Nth<S, Stages>::Reducer::result({}));

// One element's subscripts. The template arguments say what they depend on: Keys has a bit for each
// key, Index stands for `index`, and Row for any value that is the same along a row.
//
// Slides has a bit for each subscript that is a slide: a linear function of the element's
// coordinates, such as `step * J + B - pad` in a pool. The operand's strides and offset already
// include a slide, so the kernel only tests its bounds. Its value comes from a key that has strides
// and no memory. If an access has a slide, its other subscripts depend on no key without memory.
//
// Filled says that the input has a `fill`, so a subscript that is too large loads the same value as
// a negative one.
template <u32 Keys, bool Index, bool Row, u32 Slides, bool Filled, int N>
struct Subscripts {
  static constexpr int kCount = N;
  static constexpr u32 kKeys = Keys, kSlides = Slides;
  static constexpr bool kFollowsIndex = Index, kFollowsRow = Row, kFilled = Filled;
  i64 at[N];
};

template <u32 Keys, bool Index, bool Row, u32 Slides = 0, bool Filled = false, class... T>
TW_DEVICE Subscripts<Keys, Index, Row, Slides, Filled, sizeof...(T)> subscripts(T... at) {
  return {{at...}};
}

// The defaults of a functor. One object serves one row, and its members are the values that do not
// change along it. Elements arrive widened, and a function with several results returns a Tuple.
//
//   start(constants, row inputs...)
//   take(At<s>, index, inputs...)   what stage s reduces
//   finish(At<s>, result)           what the stage found
//   row_outputs()
//   operator()(index, inputs...)    the full-shape outputs; an elementwise functor has no index
//
// An index is an i64, or an i32 where the kernel's rows are short enough. With kCarriedBytes,
// carry(inputs...) gives the costly values that several passes need; take and operator() get them
// as a last argument, and a kernel that has room works them out only once.
struct Functor {
  using Stages = List<>;
  static constexpr u32 kLastReads = ~0u;  // the inputs of operator()
  static constexpr bool kBlends = false;  // whether alpha and beta apply
  static constexpr bool kHeavy = false;   // its code is long, so unroll little
  static constexpr int kCarriedBytes = 0;
  static constexpr u32 kLateGathers = 0;  // the inputs whose subscripts need a stage's result
  static constexpr u32 kLastScans = 0;    // the scans that operator() needs, as in Stage::kScans
  // The stage of the Ranking whose rank is the first subscript of every output, or -1.
  static constexpr int kWinners = -1;

  template <class... T>
  TW_DEVICE void start(const Constants&, T...) {}
  template <class... T>
  TW_DEVICE void finish(T...) {}
};

// The functor that is one reducer over one input.
template <class Reducer>
struct Reduction : Functor {
  using Stages = List<Stage<Reducer>>;
  typename Reducer::State value;

  TW_DEVICE auto take(At<0>, i64, typename Reducer::Value x) const { return x; }
  TW_DEVICE void finish(At<0>, typename Reducer::State result) { value = result; }
  TW_DEVICE auto row_outputs() const { return value; }
};

namespace detail {

template <class... T>
constexpr int widest(List<T...>, [[maybe_unused]] u32 mask = ~0u) {
  int size = 1;
  ((size = greater<int>(size, mask & 1 ? sizeof(T) : 1), mask /= 2), ...);
  return size;
}

template <class... T>
TW_HOST_DEVICE constexpr int total_size(List<T...>, [[maybe_unused]] u32 mask) {
  [[maybe_unused]] int size = 0, i = 0;
  ((size += mask >> i++ & 1 ? sizeof(T) : 0), ...);
  return size;
}

template <class... T>
TW_HOST_DEVICE constexpr int widened_size(List<T...>, u32 mask) {
  return total_size(List<Wide<T>...>{}, mask);
}

template <class Wanted, class... T>
constexpr u32 places_of(List<T...>) {
  [[maybe_unused]] u32 mask = 0, bit = 1;
  ((mask |= kSame<T, Wanted> ? bit : 0, bit *= 2), ...);
  return mask;
}

template <class First, class... Rest>
constexpr int first_size(List<First, Rest...>) {
  return sizeof(First);
}
constexpr int first_size(List<>) { return platform::kMaxAccessBytes; }

// The inputs that the first `count` stages read at least once, or at least twice.
template <class... S>
TW_HOST_DEVICE constexpr u32 read_by(List<S...>, int count, bool twice) {
  const u32 reads[] = {S::kReads..., 0};
  u32 once = 0, again = 0;
  for (int s = 0; s < count; ++s) {
    again |= once & reads[s];
    once |= reads[s];
  }
  return twice ? again : once;
}

template <class... S>
TW_HOST_DEVICE constexpr u32 read_repeatedly(List<S...>) {
  return (0u | ... | (S::kPasses > 1 ? S::kReads : 0));
}

// The passes that the first `count` stages make.
template <class... S>
TW_HOST_DEVICE constexpr int passes_of(List<S...>, [[maybe_unused]] int count) {
  [[maybe_unused]] int passes = 0;
  ((passes += count-- > 0 ? S::kPasses : 0), ...);
  return passes;
}

// How many values the scans keep for each element: two for `scan(a, b)`, and one for any other.
template <class... S>
constexpr int scanned_numbers(List<S...>) {
  return (0 + ... + (S::kSums || S::kRanks ? 1 + kKeepsOrder<typename S::Reducer> : 0));
}

template <class... S>
TW_HOST_DEVICE constexpr u32 scan_stages(List<S...>, [[maybe_unused]] bool ranks) {
  [[maybe_unused]] u32 mask = 0, bit = 1;
  ((mask |= (ranks ? S::kRanks : S::kSums) ? bit : 0, bit *= 2), ...);
  return mask;
}

template <class... S>
constexpr u32 reversed_stages(List<S...>) {
  [[maybe_unused]] u32 mask = 0, bit = 1;
  ((mask |= S::kReverse ? bit : 0, bit *= 2), ...);
  return mask;
}

template <class... S>
constexpr int largest_state(List<S...>, u32 mask = ~0u) {
  return widest(List<typename S::Reducer::State...>{}, mask);
}

}  // namespace detail

// The constants that are derived from a problem.
template <class P>
struct Traits {
  using Stages = typename P::Functor::Stages;
  static constexpr int kStages = Stages::kSize;
  template <int S>
  static constexpr int kPassesBefore = detail::passes_of(Stages{}, S);
  static constexpr int kPasses = kPassesBefore<kStages>;

  static constexpr int kInputs = P::Inputs::kSize;
  static constexpr int kOutputs = P::Outputs::kSize;
  static constexpr int kFirstKey = kInputs + kOutputs;
  static constexpr int kFirstRowInput = kFirstKey + P::Keys::kSize;
  static constexpr int kFirstRowOutput = kFirstRowInput + P::RowInputs::kSize;
  static constexpr int kOperands = kFirstRowOutput + P::RowOutputs::kSize;

  static constexpr u32 kAllInputs = (1u << kInputs) - 1;
  static constexpr u32 kGathered = P::kSubscripted & kAllInputs;
  // A bit for each full-shape output that has subscripts, counted from the first of them.
  static constexpr u32 kScattered = P::kSubscripted >> kInputs & ((1u << kOutputs) - 1);
  static constexpr u32 kDrawn = detail::places_of<Draw>(typename P::Inputs{});
  static constexpr u32 kLastReads = kOutputs == 0 ? 0 : P::Functor::kLastReads & kAllInputs;
  template <int S>
  static constexpr u32 kReadBefore = detail::read_by(Stages{}, S, false) & kAllInputs;
  // The inputs that more than one pass reads.
  static constexpr u32 kHeld =
      ((detail::read_by(Stages{}, kStages, true) | detail::read_repeatedly(Stages{})) &
       kAllInputs) |
      (kReadBefore<kStages> & kLastReads);
  template <u32 Mask>
  static constexpr int kInputBytes = detail::total_size(typename P::Inputs{}, Mask);
  template <u32 Mask>
  static constexpr int kWideInputBytes = detail::widened_size(typename P::Inputs{}, Mask);
  static constexpr int kStateBytes = detail::largest_state(Stages{});
  static constexpr u32 kSums = detail::scan_stages(Stages{}, false);
  static constexpr u32 kRanks = detail::scan_stages(Stages{}, true);
  static constexpr u32 kReversed = detail::reversed_stages(Stages{});
  static constexpr int kScannedNumbers = detail::scanned_numbers(Stages{});
  // The bytes of one row's mark (see scan/marks.hpp), which hold the state of any of the running
  // sums.
  static constexpr int kMarkBytes = greater(detail::largest_state(Stages{}, kSums), 8);

  // A reduction has one stage and no full-shape output. If its rows are split, the second pass
  // writes its results.
  static constexpr bool kIsReduction = kStages == 1 && kOutputs == 0;

  // The most elements in a run, such that the first input and each output in the mask Stored take
  // one access, and every other input at most two.
  template <u32 Stored>
  static constexpr int kVectorFor =
      platform::kMaxAccessBytes /
      greater(greater(detail::first_size(typename P::Inputs{}),
                      detail::widest(typename P::Outputs{}, Stored >> kInputs)),
              detail::widest(typename P::Inputs{}) / 2);
  // An output that is subscripted by a rank is stored one element at a time, so it does not limit
  // the length of a run.
  static constexpr u32 kStoredInRuns = kRanks != 0 ? ~P::kSubscripted : ~0u;
  static constexpr int kVector = kVectorFor<kStoredInRuns>;
};

template <class P, int S>
using StageOf = Nth<S, typename Traits<P>::Stages>;
template <class P, int S>
using StateOf = typename StageOf<P, S>::Reducer::State;

// The type of full-shape operand I, counting the inputs and then the outputs.
template <class P, int I, int Inputs = P::Inputs::kSize>
using FullType = Nth<(I < Inputs ? I : I - Inputs),
                     Either<(I < Inputs), typename P::Inputs, typename P::Outputs>>;

template <class P, class Walk>
using ArgumentsOf = Either<P::kSubscripted == 0, Arguments<Walk, Traits<P>::kOperands>,
                           TabledArguments<Walk, Traits<P>::kOperands, P::kSubscripted>>;

}  // namespace TW_ABI
}  // namespace tilewright
