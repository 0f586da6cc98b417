// The few compile-time tools that kernels need, in place of the standard headers that have them.
#pragma once

#include "tilewright/platform/platform.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class A, class B>
inline constexpr bool kSame = false;
template <class A>
inline constexpr bool kSame<A, A> = true;

template <class T>
inline constexpr bool kIsFloat = kSame<T, f32> || kSame<T, f64>;

// A number carried in a type.
template <int I>
struct At {
  static constexpr int value = I;
  TW_HOST_DEVICE constexpr operator int() const { return I; }
};

template <int... I>
struct Sequence {};

template <class... T>
struct List {
  static constexpr int kSize = sizeof...(T);
};

namespace detail {

template <int N, int... I>
struct Count : Count<N - 1, N - 1, I...> {};
template <int... I>
struct Count<0, I...> {
  using Type = Sequence<I...>;
};

template <int I, class Types>
struct Select;
template <class First, class... Rest>
struct Select<0, List<First, Rest...>> {
  using Type = First;
};
template <int I, class First, class... Rest>
struct Select<I, List<First, Rest...>> : Select<I - 1, List<Rest...>> {};

template <int I, class T>
struct Slot {
  T value;
};
template <class Indices, class... T>
struct Slots;
template <int... I, class... T>
struct Slots<Sequence<I...>, T...> : Slot<I, T>... {};

template <class F, int... I>
TW_HOST_DEVICE void for_each([[maybe_unused]] F& body, Sequence<I...>) {
  (body(At<I>{}), ...);
}

template <class F, class G, int... I>
TW_HOST_DEVICE auto call_with(F& function, [[maybe_unused]] G& argument, Sequence<I...>) {
  return function(argument(At<I>{})...);
}

}  // namespace detail

template <int N>
using CountTo = typename detail::Count<N>::Type;

template <int I, class Types>
using Nth = typename detail::Select<I, Types>::Type;

template <bool Condition, class Yes, class No>
using Either = Nth<Condition ? 0 : 1, List<Yes, No>>;

// Trivially copyable when its members are, so that it can cross lanes word by word.
template <class... T>
struct Tuple : detail::Slots<CountTo<sizeof...(T)>, T...> {
  using Types = List<T...>;
};

template <class... T>
TW_HOST_DEVICE Tuple<T...> tuple(T... values) {
  return {{{values}...}};
}

template <int I, class T>
TW_HOST_DEVICE T& get(detail::Slot<I, T>& slot) {
  return slot.value;
}
template <int I, class T>
TW_HOST_DEVICE const T& get(const detail::Slot<I, T>& slot) {
  return slot.value;
}

// A function with one result need not wrap it.
template <class T>
TW_HOST_DEVICE Tuple<T> as_tuple(T value) {
  return tuple(value);
}
template <class... T>
TW_HOST_DEVICE Tuple<T...> as_tuple(Tuple<T...> values) {
  return values;
}

// body(At<0>{}), body(At<1>{}), ...
template <int N, class F>
TW_HOST_DEVICE void for_each(F body) {
  detail::for_each(body, CountTo<N>{});
}

// function(argument(At<0>{}), argument(At<1>{}), ...)
template <int N, class F, class G>
TW_HOST_DEVICE auto call_with(F function, G argument) {
  return detail::call_with(function, argument, CountTo<N>{});
}

template <class To, class From>
TW_HOST_DEVICE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

template <class T>
TW_HOST_DEVICE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
TW_HOST_DEVICE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}
template <class T>
TW_HOST_DEVICE constexpr T clamped(T value, T low, T high) {
  return lesser(greater(value, low), high);
}
template <class T>
TW_HOST_DEVICE constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}
template <class T>
TW_HOST_DEVICE constexpr T round_up(T a, T multiple) {
  return ceil_div(a, multiple) * multiple;
}
TW_HOST_DEVICE constexpr int bit_count(u32 bits) {
  return bits == 0 ? 0 : 1 + bit_count(bits & (bits - 1));
}
// The largest power of two that is at most `n`; 1 for 0.
template <class T>
TW_HOST_DEVICE constexpr T floor_pow2(T n) {
  T power = 1;
  while (power <= n / 2) power *= 2;
  return power;
}
template <class T>
TW_HOST_DEVICE constexpr T ceil_pow2(T n) {
  return floor_pow2(2 * n - 1);
}

}  // namespace TW_ABI
}  // namespace tilewright
