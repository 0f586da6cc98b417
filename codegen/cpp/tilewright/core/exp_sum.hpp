// The operators for m = max(x) and sums of exp(x - m) in one pass: they are rescaled as m grows.
#pragma once

#include "tilewright/core/fast_functions.hpp"
#include "tilewright/core/reducers.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class F>
struct MaxAndSum {
  F max;
  F sum;
};

// For an argument that is not positive. The hardware's form errs by about |x| ulps, as rounding
// x - m does; but the terms that count in a sum have a small |x|, and those that it flushes do not.
TW_DEVICE f32 exp_of_gap(f32 x) { return platform::fast_exp2(math::mul(x, math::detail::kLog2E)); }
TW_DEVICE f64 exp_of_gap(f64 x) { return math::exp(x); }

template <class F, Nan Policy = Nan::kPropagate>
struct ExpSum : ReducerOf<F, MaxAndSum<F>> {
  using State = MaxAndSum<F>;
  using Peak = Max<F, Policy>;
  static constexpr bool kTakesRuns = true;
  static constexpr bool kMergesInRounds = true;

  static TW_DEVICE State identity() { return {Peak::identity(), 0}; }

  static TW_DEVICE State take(State state, F value) { return join(state, {value, 1}); }

  template <int N>
  static TW_DEVICE State take_run(State state, const F (&values)[N]) {
    F max = state.max;
    TW_UNROLL for (int e = 0; e < N; ++e) max = Peak::take(max, values[e]);
    const F shift = max == lowest<F>() ? 0 : max;  // -inf less -inf must not poison a later sum
    F sum = exp_of_gap(math::sub(values[0], shift));
    TW_UNROLL for (int e = 1; e < N; ++e) sum =
        math::add(sum, exp_of_gap(math::sub(values[e], shift)));
    if (is_empty(state)) return {max, sum};
    return {max, math::add(math::mul(state.sum, exp_of_gap(math::sub(state.max, shift))), sum)};
  }

  static TW_DEVICE State merge(State low, State high) {
    return is_empty(high) ? low : join(low, high);
  }

  template <class All>
  static TW_DEVICE State merge_in_rounds(State own, All all) {
    const F max = all(Peak{}, own.max);
    const F scale = is_empty(own) || own.max == max ? F(1) : exp_of_gap(math::sub(own.max, max));
    return {max, all(Add<F>{}, math::mul(own.sum, scale))};
  }

  // As written, the sum holds exp(inf - inf) when the maximum is infinite.
  static TW_HOST_DEVICE State result(State state) {
    return {state.max, math::abs(state.max) < highest<F>() ? state.sum : quiet_nan<F>()};
  }

 private:
  // An identity of -inf scales itself away; one of NaN must be stepped around.
  static TW_DEVICE bool is_empty(State state) {
    return Peak::kSkipsNan && state.max != state.max && state.sum == 0;
  }

  // Only the side with the smaller maximum is scaled, so one exponential is enough.
  static TW_DEVICE State join(State low, State high) {
    const F rival = high.max;
    if (is_empty(low)) return {rival, rival == rival ? high.sum : rival};
    const F scale = exp_of_gap(rival == low.max ? F(0) : -math::abs(math::sub(rival, low.max)));
    const bool rises = rival > low.max;
    const F scaled = math::mul(rises ? low.sum : high.sum, scale);
    return {Peak::merge(low.max, rival), math::add(rises ? high.sum : low.sum, scaled)};
  }
};

template <class F>
struct MaxAndSums {
  F max;
  F sum;
  F weighted;
};

// Also sum(exp(x - m) * w). An element is {x, w}; or with `ByGap` x alone, and w is x - m.
template <class F, bool ByGap>
struct WeightedExpSums : ReducerOf<Either<ByGap, F, Tuple<F, F>>, MaxAndSums<F>> {
  using Value = Either<ByGap, F, Tuple<F, F>>;
  using State = MaxAndSums<F>;
  static constexpr bool kTakesRuns = true;
  static constexpr bool kMergesInRounds = true;

  static TW_DEVICE State identity() { return {lowest<F>(), 0, 0}; }

  static TW_DEVICE State take(State state, Value value) {
    const Value values[] = {value};
    return take_run(state, values);
  }

  template <int N>
  static TW_DEVICE State take_run(State state, const Value (&values)[N]) {
    F max = state.max;
    TW_UNROLL for (const Value& value : values) max = math::maximum(max, get<0>(as_tuple(value)));
    State run{max, 0, 0};
    TW_UNROLL for (const Value& value : values) {
      const F gap = math::sub(get<0>(as_tuple(value)), shift_of(max)), term = exp_of_gap(gap);
      run.sum = math::add(run.sum, term);
      run.weighted = platform::fma(term, ByGap ? gap : get<!ByGap>(as_tuple(value)), run.weighted);
    }
    return joined(raised(state, max), run);
  }

  static TW_DEVICE State merge(State low, State high) {
    const F max = math::maximum(low.max, high.max);
    return joined(raised(low, max), raised(high, max));
  }

  template <class All>
  static TW_DEVICE State merge_in_rounds(State own, All all) {
    own = raised(own, all(Max<F>{}, own.max));
    return {own.max, all(Add<F>{}, own.sum), all(Add<F>{}, own.weighted)};
  }

  static TW_HOST_DEVICE State result(State state) {
    return math::abs(state.max) < highest<F>() ? state
                                               : State{state.max, quiet_nan<F>(), quiet_nan<F>()};
  }

 private:
  static TW_DEVICE F shift_of(F max) { return max == lowest<F>() ? 0 : max; }

  // The same sums, measured from a maximum that is no smaller.
  static TW_DEVICE State raised(State state, F max) {
    constexpr F kVanishes =
        -1e4;  // finite, so that the sum of an empty state can be multiplied by it
    const F gap = math::maximum(math::sub(state.max, shift_of(max)), kVanishes),
            scale = exp_of_gap(gap);
    const F weighted = ByGap ? platform::fma(state.sum, gap, state.weighted) : state.weighted;
    return {max, math::mul(state.sum, scale), math::mul(weighted, scale)};
  }

  static TW_DEVICE State joined(State a, State b) {
    return {a.max, math::add(a.sum, b.sum), math::add(a.weighted, b.weighted)};
  }
};

template <class F>
using WeightedExpSum = WeightedExpSums<F, false>;
template <class F>
using GapExpSum = WeightedExpSums<F, true>;

}  // namespace TW_ABI
}  // namespace tilewright
