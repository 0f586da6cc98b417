// Reduces elements that stay in registers by going over them in several rounds: first the maximum
// and then the sum of exponentials, or first the mean and then the squared distances from it. That
// takes fewer instructions than a one-pass state, which must be corrected as each element arrives.
//
// A thread has N elements of each of M rows. A Scope, from scopes.hpp, says which of them exist and
// with which other threads each round's result is merged.
#pragma once

#include "tilewright/block/thread_reduce.hpp"
#include "tilewright/core/exp_sum.hpp"
#include "tilewright/core/moments.hpp"
#include "tilewright/kernel/fixed/constants.hpp"

namespace tilewright {
inline namespace TW_ABI {

// One round: step(state, row, n) for each element that exists, and then the merge.
template <class Reducer, int M, int N, class Scope, class Step>
TW_DEVICE void round_of(typename Reducer::State (&states)[M], Scope& scope, Step step) {
  TW_UNROLL for (int m = 0; m < M; ++m) {
    states[m] = Reducer::identity();
    TW_UNROLL for (int n = 0; n < N; ++n) {
      const auto next = step(states[m], m, n);
      states[m] = scope.exists[n] ? next : states[m];
    }
  }
  scope.template merge<Reducer>(states);
}

// A sum that starts from -0. Since -0 + x is x for every x, the compiler drops the first addition.
template <class F>
struct Total : Add<F> {
  static TW_DEVICE F identity() { return F(-0.0); }
};

template <class Reducer>
struct Rounds {
  template <int M, int N, class Scope>
  static TW_DEVICE void run(typename Reducer::State (&states)[M],
                            const typename Reducer::Value (&values)[M][N], Scope& scope) {
    round_of<Reducer, M, N>(states, scope, [&](auto state, int m, int n) {
      return Reducer::take(state, values[m][n]);
    });
  }
};

// A thread adds its own small integers up in 32 bits.
template <>
struct Rounds<SmallAdd> {
  template <int M, int N, class Scope>
  static TW_DEVICE void run(i64 (&states)[M], const i64 (&values)[M][N], Scope& scope) {
    TW_UNROLL for (int m = 0; m < M; ++m) {
      i64 own[N];
      TW_UNROLL for (int n = 0; n < N; ++n) own[n] = scope.exists[n] ? values[m][n] : 0;
      states[m] = SmallAdd::take_run(0, own);
    }
    scope.template merge<SmallAdd>(states);
  }
};

template <class T>
struct Rounds<Pick<T>> {
  template <int M, int N, class Scope>
  static TW_DEVICE void run(Wide<T> (&states)[M], const Tuple<Wide<T>, i64> (&values)[M][N],
                            Scope& scope) {
    round_of<Add<T>, M, N>(states, scope, [&](auto state, int m, int n) {
      const bool wanted = scope.index[n] == math::beside(i32(0), get<1>(values[m][0]));
      return wanted ? math::add(state, get<0>(values[m][n])) : state;
    });
  }
};

// The first round finds the best value, and the second the lowest index that has it. A thread's
// elements come in the order of their indices, so it offers the first one that ties.
template <class Base>
struct Rounds<WithIndex<Base>> {
  using Value = typename Base::Value;

  template <int M, int N, class Scope>
  static TW_DEVICE void run(Indexed<Value, i64> (&states)[M], const Value (&values)[M][N],
                            Scope& scope) {
    Value best[M];
    i32 index[M];
    round_of<Base, M, N>(
        best, scope, [&](Value state, int m, int n) { return Base::take(state, values[m][n]); });
    TW_UNROLL for (int m = 0; m < M; ++m) {
      index[m] = highest<i32>();
      TW_UNROLL for (int n = N - 1; n >= 0; --n) {
        const bool ties = u32(scope.exists[n]) & !Base::beats(best[m], Base::key(values[m][n]));
        index[m] = ties ? scope.index[n] : index[m];
      }
    }
    scope.template merge<Min<i32>>(index);
    TW_UNROLL for (int m = 0; m < M; ++m)
        states[m] = {best[m], scope.count() == 0 ? highest<i64>() : i64(index[m])};
  }
};

// The mean is found as an offset from a pivot, which is one of the elements, so a large mean costs
// no accuracy. Any element will do: Max only makes the threads agree on one.
template <class T, class F>
struct Rounds<MeanVariance<T, F>> {
  template <int M, int N, class Scope>
  static TW_DEVICE void run(Moments<F> (&states)[M], const F (&values)[M][N], Scope& scope) {
    using Any = Max<F, Nan::kIgnore>;
    F pivot[M], offset[M], squares[M];
    TW_UNROLL for (int m = 0; m < M; ++m) {
      pivot[m] = Any::identity();
      TW_UNROLL for (int n = N - 1; n >= 0; --n) pivot[m] =
          scope.exists[n] ? values[m][n] : pivot[m];
    }
    scope.template merge<Any>(pivot);
    round_of<Total<F>, M, N>(offset, scope, [&](F sum, int m, int n) {
      return math::add(sum, math::sub(values[m][n], pivot[m]));
    });
    const F count = F(scope.count()), share = 1 / count;
    TW_UNROLL for (F& sum : offset) sum = math::mul(sum, share);
    const auto mean = [&](int m) { return math::add(pivot[m], offset[m]); };
    round_of<Add<F>, M, N>(squares, scope, [&](F sum, int m, int n) {
      const F gap = math::sub(values[m][n], mean(m));
      return platform::fma(gap, gap, sum);
    });
    TW_UNROLL for (int m = 0; m < M; ++m) {
      // The squares were measured from the rounded mean, which adds count * error^2 to their sum.
      // No element is nearer to the true mean than the rounded one is, so subtracting that term
      // cancels at most half of the sum.
      const F error = math::add(math::sub(pivot[m], mean(m)), offset[m]);
      const F corrected = platform::fma(math::mul(error, count), -error, squares[m]);
      states[m] = {count, pivot[m], offset[m], scope.count() == 0 ? F(0) : corrected};
    }
  }
};

namespace detail {

// value - max. If a scope is only part of a row and all its values are -inf, that would be NaN and
// spoil the sum of the other parts, so 0 is subtracted instead. A whole row needs no such care,
// since with an infinite maximum it has no meaningful sum anyway.
template <class Scope, class F>
TW_DEVICE F gap_below(F max, F value) {
  return math::sub(value, !Scope::kWhole && max == lowest<F>() ? F(0) : max);
}

template <class Scope, class F>
TW_DEVICE F exp_term(F gap) {
  if constexpr (Scope::kLaterExp == LaterExp::kExact) return math::exp(gap);
  if constexpr (Scope::kLaterExp == LaterExp::kFast && kSame<F, f32>) return math::fast_exp(gap);
  return exp_of_gap(gap);
}

}  // namespace detail

template <class F, Nan Policy>
struct Rounds<ExpSum<F, Policy>> {
  template <int M, int N, class Scope>
  static TW_DEVICE void run(MaxAndSum<F> (&states)[M], const F (&values)[M][N], Scope& scope) {
    F max[M], sum[M];
    Rounds<Max<F, Policy>>::run(max, values, scope);
    round_of<Total<F>, M, N>(sum, scope, [&](F total, int m, int n) {
      return math::add(total,
                       detail::exp_term<Scope>(detail::gap_below<Scope>(max[m], values[m][n])));
    });
    TW_UNROLL for (int m = 0; m < M; ++m) states[m] = {max[m], sum[m]};
  }
};

template <class F, bool ByGap>
struct Rounds<WeightedExpSums<F, ByGap>> {
  template <int M, int N, class Value, class Scope>
  static TW_DEVICE void run(MaxAndSums<F> (&states)[M], const Value (&values)[M][N], Scope& scope) {
    F max[M] = {}, sum[M], weighted[M];
    const auto exponent = [&](int m, int n) { return get<0>(as_tuple(values[m][n])); };
    const auto gap = [&](int m, int n) { return detail::gap_below<Scope>(max[m], exponent(m, n)); };
    const auto term = [&](int m, int n) { return detail::exp_term<Scope>(gap(m, n)); };
    round_of<Max<F>, M, N>(
        max, scope, [&](F most, int m, int n) { return math::maximum(most, exponent(m, n)); });
    round_of<Total<F>, M, N>(sum, scope,
                             [&](F total, int m, int n) { return math::add(total, term(m, n)); });
    round_of<Add<F>, M, N>(weighted, scope, [&](F total, int m, int n) {
      return platform::fma(term(m, n), ByGap ? gap(m, n) : get<!ByGap>(as_tuple(values[m][n])),
                           total);
    });
    TW_UNROLL for (int m = 0; m < M; ++m) states[m] = {max[m], sum[m], weighted[m]};
  }
};

template <class... Reducers>
struct Rounds<Fused<Reducers...>> {
  using All = Fused<Reducers...>;

  template <int M, int N, class Scope>
  static TW_DEVICE void run(typename All::State (&states)[M],
                            const typename All::Value (&values)[M][N], Scope& scope) {
    for_each<sizeof...(Reducers)>([&](auto at) {
      constexpr int i = decltype(at)::value;
      using Part = Nth<i, typename All::Parts>;
      typename Part::Value own[M][N];
      typename Part::State found[M];
      TW_UNROLL for (int e = 0; e < M * N; ++e) own[e / N][e % N] = get<i>(values[e / N][e % N]);
      Rounds<Part>::run(found, own, scope);
      TW_UNROLL for (int m = 0; m < M; ++m) get<i>(states[m]) = found[m];
    });
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
