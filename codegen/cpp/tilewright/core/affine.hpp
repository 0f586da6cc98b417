// The operator of `scan(a, b)`, the linear recurrence h = a * h + b.
#pragma once

#include "tilewright/core/reducers.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Any number of consecutive steps compose into one map h -> factor * h + offset. Composition is
// associative, so threads can do it in parallel. The recurrence starts from 0, so its result is the
// offset.
template <class T>
struct Step {
  T factor, offset;
};

template <class T>
struct Affine : ReducerOf<Tuple<T, T>, Step<T>> {
  static TW_HOST_DEVICE Step<T> identity() { return {1, 0}; }

  // A NaN factor is copied into the offset. Otherwise it would be lost where h is 0, since `times`
  // leaves a 0 unchanged.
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
  // Returns value * factor, except that a `value` of 0 stays 0. The product of many factors may
  // overflow while h is 0 throughout, and 0 * inf would then give a NaN that a sequential loop does
  // not.
  static TW_HOST_DEVICE T times(T value, T factor) {
    return kIsFloat<T> && value == 0 ? value : math::mul(value, factor);
  }
};

template <class T>
inline constexpr bool kKeepsOrder<Affine<T>> = true;

}  // namespace TW_ABI
}  // namespace tilewright
