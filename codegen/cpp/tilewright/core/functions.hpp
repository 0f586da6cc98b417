// The op language's functions. docs/numerics.md gives the error bound of each.
#pragma once

#include "tilewright/core/arithmetic.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace math {

#define TW_IMPORT(name) using platform::name;
TW_FOR_EACH_MATH_FUNCTION(TW_IMPORT)
TW_IMPORT(rsqrt)
TW_IMPORT(atan2)
TW_IMPORT(copysign)
#undef TW_IMPORT

template <class F>
TW_DEVICE F round(F x) {
  return rint(x);
}

template <class T>
TW_DEVICE T relu(T x) {
  return maximum(x, T(0));
}

namespace detail {

// For an argument from 1 to 2. In f32 it is within 1 ulp.
TW_DEVICE f32 near_reciprocal(f32 x) { return platform::fast_reciprocal(x); }
TW_DEVICE f64 near_reciprocal(f64 x) { return 1 / x; }

}  // namespace detail

// The exponential never overflows, and both tails keep their relative accuracy.
template <class F>
TW_DEVICE F sigmoid(F x) {
  const F small = exp(-abs(x)), upper = detail::near_reciprocal(add(F(1), small));
  return x < 0 ? mul(small, upper) : upper;
}

namespace detail {

// x times a gate that falls to zero faster than x grows: at -inf the limit is 0, not NaN.
template <class F>
TW_DEVICE F gated(F x, F gate) {
  constexpr F kGateIsZeroBelow = -1e4;
  return mul(maximum(x, kGateIsZeroBelow), gate);
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which has no cancellation. This is 2u.
template <class F>
TW_DEVICE F gelu_argument(F x) {
  constexpr f64 kLinear = 1.5957691216057307118, kCubic = kLinear * 0.044715;  // sqrt(8 / pi)
  return mul(x, add(F(kLinear), mul(F(kCubic), mul(x, x))));
}

}  // namespace detail

template <class F>
TW_DEVICE F silu(F x) {
  return detail::gated(x, sigmoid(x));
}

template <class F>
TW_DEVICE F gelu_tanh(F x) {
  return detail::gated(x, sigmoid(detail::gelu_argument(x)));
}

template <class F>
TW_DEVICE F gelu(F x) {
  constexpr F kMinusRootHalf = F(-0.70710678118654752440);
  return detail::gated(x, mul(F(0.5), erfc(mul(x, kMinusRootHalf))));
}

template <class F>
TW_DEVICE F softplus(F x) {
  return add(relu(x), log1p(exp(-abs(x))));
}

}  // namespace math
}  // namespace TW_ABI
}  // namespace tilewright
