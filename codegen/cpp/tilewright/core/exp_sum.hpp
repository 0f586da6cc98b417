// The operator for m = max(x) and sum(exp(x - m)) in one pass: the sum is rescaled as m grows.
#pragma once

#include "tilewright/core/functions.hpp"
#include "tilewright/core/reducers.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class F>
struct MaxAndSum {
  F max;
  F sum;
};

template <class F, Nan Policy, bool Fast>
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
    F sum = exp(math::sub(values[0], shift));
    TW_UNROLL for (int e = 1; e < N; ++e) sum = math::add(sum, exp(math::sub(values[e], shift)));
    if (is_empty(state)) return {max, sum};
    return {max, math::add(math::mul(state.sum, exp(math::sub(state.max, shift))), sum)};
  }

  static TW_DEVICE State merge(State low, State high) {
    return is_empty(high) ? low : join(low, high);
  }

  template <class All>
  static TW_DEVICE State merge_in_rounds(State own, All all) {
    const F max = all(Peak{}, own.max);
    const F scale = is_empty(own) || own.max == max ? F(1) : exp(math::sub(own.max, max));
    return {max, all(Add<F>{}, math::mul(own.sum, scale))};
  }

  // As written, the sum holds exp(inf - inf) when the maximum is infinite.
  static TW_HOST_DEVICE State result(State state) {
    return {state.max, math::abs(state.max) < highest<F>() ? state.sum : quiet_nan<F>()};
  }

 private:
  static TW_DEVICE F exp(F x) {
    if constexpr (Fast) {
      constexpr f32 kLog2E = 1.44269504088896340736f;
      return platform::fast_exp2(math::mul(x, kLog2E));  // what it flushes is lost beside the 1
    } else {
      return math::exp(x);
    }
  }

  // An identity of -inf scales itself away; one of NaN must be stepped around.
  static TW_DEVICE bool is_empty(State state) {
    return Peak::kSkipsNan && state.max != state.max && state.sum == 0;
  }

  // Only the side with the smaller maximum is scaled, so one exponential is enough.
  static TW_DEVICE State join(State low, State high) {
    const F rival = high.max;
    if (is_empty(low)) return {rival, rival == rival ? high.sum : rival};
    const F scale = exp(rival == low.max ? F(0) : -math::abs(math::sub(rival, low.max)));
    const bool rises = rival > low.max;
    const F scaled = math::mul(rises ? low.sum : high.sum, scale);
    return {Peak::merge(low.max, rival), math::add(rises ? high.sum : low.sum, scaled)};
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
