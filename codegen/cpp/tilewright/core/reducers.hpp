// The reduce operators, for host and device. Each has:
//
//   Value, State           what it takes, and what it carries
//   identity()             the state of no elements
//   take(state, value)     adds an element; an indexed operator also takes the element's index
//   merge(low, high)       joins two partial states
//   result(state)          the answer
//   kAtomic                the atomic operation that merges a state into memory, if there is one
//
// T is any dtype; a narrow one is widened, so Add<f16> carries an f32.
#pragma once

#include "tilewright/core/arithmetic.hpp"
#include "tilewright/core/convert.hpp"

namespace tilewright {
inline namespace TW_ABI {

enum class Nan { kPropagate, kIgnore };
enum class Atomic { kNone, kAdd, kMax, kMin };

template <class T>
using Wide = decltype(widen(T{}));

// The defaults of an operator; a user's own may start from them.
template <class V, class S = V>
struct ReducerOf {
  using Value = V;
  using State = S;
  static constexpr Atomic kAtomic = Atomic::kNone;
  static constexpr bool kIndexed = false;
  // Whether it has take_run(state, values), which takes several elements for less than take does.
  static constexpr bool kTakesRuns = false;
  // Whether it has merge_in_rounds(state, all), which merges many threads' states for less than
  // merge does. all(Operator{}, value) gives that operator's result over the threads.
  static constexpr bool kMergesInRounds = false;
  // Whether it takes only one element of a row: see Pick.
  static constexpr bool kPicks = false;
  static TW_HOST_DEVICE State result(State state) { return state; }
};

// Whether the operator is not commutative, so that merge(low, high) needs the earlier elements in
// `low`. Only a scan may have such an operator. It has no `take`: `state_of` turns each element
// into a state, and those are merged.
template <class Reducer>
inline constexpr bool kKeepsOrder = false;

template <class T>
struct Add : ReducerOf<Wide<T>> {
  using State = Wide<T>;
  static constexpr Atomic kAtomic = Atomic::kAdd;
  static TW_HOST_DEVICE State identity() { return 0; }
  static TW_HOST_DEVICE State take(State state, State value) { return math::add(state, value); }
  static TW_HOST_DEVICE State merge(State low, State high) { return math::add(low, high); }
};

// For integers of size 2^20 or less. A run of them is added up in 32 bits, which takes half the
// instructions, and only then widened.
struct SmallAdd : Add<i64> {
  static constexpr bool kTakesRuns = true;

  template <int N>
  static TW_HOST_DEVICE i64 take_run(i64 state, const i64 (&values)[N]) {
    static_assert(N < 1 << 11);
    i32 run = 0;
    TW_UNROLL for (int e = 0; e < N; ++e) run = math::add(run, i32(values[e]));
    return merge(state, run);
  }
};

// Elements are squared; partial results are only added.
template <class T>
struct SquareAdd : Add<T> {
  using State = Wide<T>;
  static TW_HOST_DEVICE State take(State state, State value) {
    return math::add(state, math::mul(value, value));
  }
};

// sum(where(index == wanted, value, 0)). An element is {value, wanted}, with one `wanted` for the
// whole row, so that one test rules out a whole run.
template <class T>
struct Pick : Add<T> {
  using Value = Tuple<Wide<T>, i64>;
  static constexpr bool kPicks = true;
};

template <class T>
struct Mul : ReducerOf<Wide<T>> {
  using State = Wide<T>;
  static TW_HOST_DEVICE State identity() { return 1; }
  static TW_HOST_DEVICE State take(State state, State value) { return math::mul(state, value); }
  static TW_HOST_DEVICE State merge(State low, State high) { return math::mul(low, high); }
};

// The largest or smallest element, or size of an element.
template <class T, Nan Policy, bool Largest, bool BySize = false>
struct Extreme : ReducerOf<Wide<T>> {
  using State = Wide<T>;
  static constexpr Atomic kAtomic = Largest ? Atomic::kMax : Atomic::kMin;
  static constexpr bool kSkipsNan = kIsFloat<State> && Policy == Nan::kIgnore;

  // What every element equals or beats. When NaN is skipped, that is NaN.
  static TW_HOST_DEVICE State identity() {
    using Range = Either<__is_class(T), State, T>;
    if constexpr (kSkipsNan) {
      return quiet_nan<State>();
    } else {
      return BySize ? State(0) : State(Largest ? lowest<Range>() : highest<Range>());
    }
  }

  // What an element is compared by.
  static TW_HOST_DEVICE State key(State value) { return BySize ? math::abs(value) : value; }

  // Whether `rival` is strictly better. Two NaNs tie.
  static TW_HOST_DEVICE bool beats(State rival, State best) {
    const bool no_better = Largest ? rival <= best : rival >= best;
    const State decides = kSkipsNan ? rival : best;
    return !no_better & (decides == decides);
  }

  // Takes an element, and says whether that changed the running value.
  static TW_HOST_DEVICE bool update(State& best, State value) {
    const bool changed = beats(key(value), best);
    best = changed ? key(value) : best;
    return changed;
  }

  static TW_HOST_DEVICE State take(State state, State value) { return merge(state, key(value)); }

  static TW_HOST_DEVICE State merge(State low, State high) {
    if constexpr (kSkipsNan) {
      return Largest ? platform::max_number(low, high) : platform::min_number(low, high);
    } else {
      return Largest ? math::maximum(low, high) : math::minimum(low, high);
    }
  }
};

template <class T, Nan Policy = Nan::kPropagate>
using Max = Extreme<T, Policy, true>;
template <class T, Nan Policy = Nan::kPropagate>
using Min = Extreme<T, Policy, false>;
template <class T, Nan Policy = Nan::kPropagate>
using AbsMax = Extreme<T, Policy, true, true>;

template <class T, class Index>
struct Indexed {
  T value;
  Index index;
};

// Max, Min or AbsMax, and where it was found. The lowest index wins a tie.
template <class Base, class Index = i64>
struct WithIndex : ReducerOf<typename Base::Value> {
  using Value = typename Base::Value;
  using State = Indexed<Value, Index>;
  using Compare = Base;
  static constexpr bool kIndexed = true;
  static constexpr bool kMergesInRounds = true;

  struct Lowest : ReducerOf<Index> {
    static TW_HOST_DEVICE Index merge(Index a, Index b) { return lesser(a, b); }
  };

  static TW_HOST_DEVICE State identity() { return {Base::identity(), highest<Index>()}; }

  static TW_HOST_DEVICE State take(State state, Value value, Index index) {
    return merge(state, {Base::key(value), index});
  }

  static TW_HOST_DEVICE State merge(State a, State b) {
    const bool better = Base::beats(b.value, a.value), worse = Base::beats(a.value, b.value);
    const bool b_wins = better | (!worse & (b.index < a.index));
    return {b_wins ? b.value : a.value, b_wins ? b.index : a.index};
  }

  template <class All>
  static TW_DEVICE State merge_in_rounds(State own, All all) {
    const Value best = all(Base{}, own.value);
    return {best, all(Lowest{}, Base::beats(best, own.value) ? highest<Index>() : own.index)};
  }

  // A cheaper take, for indices that count from 0 and only grow. An element that equals the
  // identity leaves no trace; if all do, the first of them is the answer.
  static TW_HOST_DEVICE State take_later(State state, Value value, Index index) {
    state.index = Base::update(state.value, value) ? index : state.index;
    return state;
  }

  static TW_HOST_DEVICE State result(State state) {
    return {state.value, state.index == highest<Index>() ? Index(0) : state.index};
  }
};

// Several operators that share a pass over the elements.
template <class... Reducers>
struct Fused : ReducerOf<Tuple<typename Reducers::Value...>> {
  using Parts = List<Reducers...>;
  using State = Tuple<typename Reducers::State...>;
  static constexpr bool kIndexed = (Reducers::kIndexed || ...);

  static TW_HOST_DEVICE State identity() { return tuple(Reducers::identity()...); }

  static TW_HOST_DEVICE State merge(State low, const State& high) {
    for_each<Parts::kSize>([&](auto at) {
      constexpr int i = decltype(at)::value;
      get<i>(low) = Nth<i, Parts>::merge(get<i>(low), get<i>(high));
    });
    return low;
  }

  static constexpr bool kMergesInRounds = true;

  template <class All>
  static TW_DEVICE State merge_in_rounds(State state, All all) {
    for_each<Parts::kSize>([&](auto at) {
      constexpr int i = decltype(at)::value;
      get<i>(state) = all(Nth<i, Parts>{}, get<i>(state));
    });
    return state;
  }

  static TW_HOST_DEVICE auto result(const State& state) {
    return results(state, CountTo<Parts::kSize>{});
  }

 private:
  template <int... I>
  static TW_HOST_DEVICE auto results(const State& state, Sequence<I...>) {
    return tuple(Reducers::result(get<I>(state))...);
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
