// The operator of `scan(a, b)`, the linear recurrence h = a * h + b.
#pragma once

#include "tilewright/core/reducers.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A stretch of steps is again one step h -> factor * h + offset. Composing steps is associative, so
// threads can do it in parallel. The recurrence starts from 0, so its result is the offset.
template <class T>
struct Step {
  T factor, offset;
};

template <class T>
struct Affine : ReducerOf<Tuple<T, T>, Step<T>> {
  static TW_HOST_DEVICE Step<T> identity() { return {1, 0}; }

  // A factor that is NaN goes into the offset too, since `times` would drop it beside a 0.
  static TW_HOST_DEVICE Step<T> state_of(Tuple<T, T> term) {
    const T a = get<0>(term);
    if constexpr (kIsFloat<T>) return {a, a != a ? a : get<1>(term)};
    return {a, get<1>(term)};
  }

  static TW_HOST_DEVICE Step<T> merge(Step<T> low, Step<T> high) {
    return {times(low.factor, high.factor), math::add(times(low.offset, high.factor), high.offset)};
  }

  static TW_HOST_DEVICE T result(Step<T> state) { return state.offset; }

 private:
  // The product of many factors may overflow while h stays 0 throughout. So a 0 stays 0, and does
  // not become NaN.
  static TW_HOST_DEVICE T times(T value, T factor) {
    return kIsFloat<T> && value == 0 ? value : math::mul(value, factor);
  }
};

template <class T>
inline constexpr bool kKeepsOrder<Affine<T>> = true;

}  // namespace TW_ABI
}  // namespace tilewright
