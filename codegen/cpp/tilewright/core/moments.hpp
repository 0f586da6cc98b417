// The operator for mean and variance, accurate however large the mean is beside the spread.
#pragma once

#include "tilewright/core/reducers.hpp"

namespace tilewright {
inline namespace TW_ABI {

// The mean is `pivot + offset`. The pivot is one of the elements, so differences from it are exact
// where they are small, and the offset keeps bits that a plain running mean would lose.
template <class F>
struct Moments {
  F count;
  F pivot;
  F offset;
  F squares;  // the sum of squared distances from the mean
};

template <class F>
struct MeanAndVariance {
  F mean;
  F variance;  // of the population: divided by the count
};

template <class T, class F = Either<kSame<T, f64> || kSame<T, i32> || kSame<T, i64>, f64, f32>>
struct MeanVariance : ReducerOf<F, Moments<F>> {
  using State = Moments<F>;
  static constexpr bool kTakesRuns = true;
  static constexpr bool kMergesInRounds = true;

  static TW_HOST_DEVICE State identity() { return {0, 0, 0, 0}; }

  static TW_HOST_DEVICE State take(State state, F value) {
    const F values[] = {value};
    return take_run(state, values);
  }

  template <int N>
  static TW_HOST_DEVICE State take_run(State state, const F (&values)[N]) {
    using namespace math;
    const F pivot = state.count == 0 ? values[0] : state.pivot;
    F distances[N], sum = 0;
    TW_UNROLL for (int e = 0; e < N; ++e) {
      distances[e] = sub(values[e], pivot);
      sum = e == 0 ? distances[e] : add(sum, distances[e]);
    }
    const F count = add(state.count, F(N));
    const F shift = mul(sub(sum, mul(state.offset, F(N))), reciprocal(count));
    const F offset = add(state.offset, shift);
    // Squares are taken from the new mean, so none overflows unless their true total does.
    F squares = mul(mul(shift, state.count), shift);
    TW_UNROLL for (const F distance : distances) squares =
        add_square(squares, sub(distance, offset));
    return {count, pivot, offset, add(state.squares, squares)};
  }

  static TW_HOST_DEVICE State merge(State low, State high) {
    using namespace math;
    if (high.count == 0) return low;
    if (low.count == 0) return high;
    const F count = add(low.count, high.count);
    const F gap = add(sub(high.pivot, low.pivot), sub(high.offset, low.offset));
    const F shift = mul(gap, mul(high.count, reciprocal(count)));
    const F between = mul(mul(gap, shift), low.count);
    return {count, low.pivot, add(low.offset, shift), add(add(low.squares, high.squares), between)};
  }

  template <class All>
  static TW_DEVICE State merge_in_rounds(State own, All all) {
    using namespace math;
    const bool has_any = own.count != 0;
    const F count = all(Add<F>{}, own.count);
    const F pivot = all(Max<F>{}, has_any ? own.pivot : lowest<F>());
    const F mean = has_any ? add(sub(own.pivot, pivot), own.offset) : 0;
    const F offset = all(Add<F>{}, has_any ? mul(mean, mul(own.count, reciprocal(count))) : 0);
    const F gap = has_any ? sub(mean, offset) : 0;
    return {count, pivot, offset, all(Add<F>{}, add(own.squares, mul(mul(gap, gap), own.count)))};
  }

  static TW_HOST_DEVICE MeanAndVariance<F> result(State state) {
    if (state.count == 0) return {quiet_nan<F>(), quiet_nan<F>()};
    return {math::add(state.pivot, state.offset), state.squares / state.count};
  }

 private:
  static TW_HOST_DEVICE f32 add_square(f32 sum, f32 x) { return __builtin_fmaf(x, x, sum); }
  static TW_HOST_DEVICE f64 add_square(f64 sum, f64 x) { return __builtin_fma(x, x, sum); }

  static TW_HOST_DEVICE f32 reciprocal(f32 count) { return platform::fast_reciprocal(count); }
  static TW_HOST_DEVICE f64 reciprocal(f64 count) { return 1 / count; }
};

}  // namespace TW_ABI
}  // namespace tilewright
