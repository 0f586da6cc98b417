// Reduction within one thread: takes an array of elements into a state.
#pragma once

#include "tilewright/core/reducers.hpp"

namespace tilewright {
inline namespace TW_ABI {

// The next two types describe the indices of an array's elements. The more is known about them, the
// less work an operator such as argmax has to do.

// first, first + step, ...; the step is not negative.
struct Ascending {
  i64 first;
  i64 step;
  TW_HOST_DEVICE i64 operator[](int e) const { return first + e * step; }
};

// first, first + 1, ..., all above those that the state has taken. See WithIndex::take_later.
struct Latest {
  i64 first;
  TW_HOST_DEVICE i64 operator[](int e) const { return first + e; }
};

template <class Reducer, class = void>
inline constexpr bool kIsFused = false;
template <class Reducer>
inline constexpr bool kIsFused<Reducer, decltype(void(Reducer::Parts::kSize))> = true;

// `indices` is one of the above, or any array.
template <class Reducer, int N, class Indices = Ascending>
TW_DEVICE typename Reducer::State thread_reduce(typename Reducer::State state,
                                                const typename Reducer::Value (&values)[N],
                                                [[maybe_unused]] const Indices& indices = {0, 1}) {
  if constexpr (kIsFused<Reducer>) {
    for_each<Reducer::Parts::kSize>([&](auto at) {
      constexpr int i = decltype(at)::value;
      using Part = Nth<i, typename Reducer::Parts>;
      typename Part::Value own[N];
      TW_UNROLL for (int e = 0; e < N; ++e) own[e] = get<i>(values[e]);
      get<i>(state) = thread_reduce<Part>(get<i>(state), own, indices);
    });
    return state;
  } else if constexpr (Reducer::kPicks) {
    const i64 wanted = get<1>(values[0]);
    if (__builtin_expect(u64(wanted) - u64(indices[0]) <= u64(indices[N - 1] - indices[0]), 0)) {
      TW_UNROLL for (int e = 0; e < N; ++e) {
        if (indices[e] == wanted) state = Reducer::take(state, get<0>(values[e]));
      }
    }
    return state;
  } else if constexpr (Reducer::kIndexed && kSame<Indices, Latest>) {
    TW_UNROLL for (int e = 0; e < N; ++e) state = Reducer::take_later(state, values[e], indices[e]);
    return state;
  } else if constexpr (Reducer::kIndexed && kSame<Indices, Ascending>) {
    // The winner is found by its small, constant position; only it gets a full index.
    auto best = Reducer::Compare::key(values[0]);
    int position = 0;
    TW_UNROLL for (int e = 1; e < N; ++e) {
      position = Reducer::Compare::update(best, values[e]) ? e : position;
    }
    return Reducer::merge(state, {best, decltype(state.index)(indices[position])});
  } else if constexpr (Reducer::kIndexed) {
    TW_UNROLL for (int e = 0; e < N; ++e) state = Reducer::take(state, values[e], indices[e]);
    return state;
  } else if constexpr (N == 1) {
    return Reducer::take(state, values[0]);
  } else if constexpr (Reducer::kTakesRuns) {
    return Reducer::take_run(state, values);
  } else {
    // A partial result of its own keeps the chain of roundings short.
    typename Reducer::State run = Reducer::identity();
    TW_UNROLL for (int e = 0; e < N; ++e) run = Reducer::take(run, values[e]);
    return Reducer::merge(state, run);
  }
}

}  // namespace TW_ABI
}  // namespace tilewright
