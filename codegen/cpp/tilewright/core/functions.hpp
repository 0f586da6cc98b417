// The op language's functions. docs/numerics.md gives the error bound of each.
#pragma once

#include "tilewright/core/arithmetic.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace math {

#define TW_IMPORT(name) using platform::name;
TW_FOR_EACH_MATH_FUNCTION(TW_IMPORT)
TW_IMPORT(rsqrt)
#undef TW_IMPORT

template <class F>
TW_DEVICE F round(F x) {
  return rint(x);
}

template <class T>
TW_DEVICE T relu(T x) {
  return maximum(x, T(0));
}

// The fast forms are within 2^-16, and are used where no output can show that.
// Squaring the root keeps the subnormal results that the hardware would flush.
TW_DEVICE f32 fast_exp2(f32 x) {
  const f32 root = platform::fast_exp2(mul(x, 0.5f));
  return mul(root, root);
}

TW_DEVICE f32 fast_exp(f32 x) {
  constexpr f32 kHalfLog2E = 0.72134752044448170368f;
  const f32 root = platform::fast_exp2(mul(x, kHalfLog2E));
  return mul(root, root);
}

TW_DEVICE f32 fast_div(f32 a, f32 b) { return platform::fast_divide(a, b); }

// The exponential never overflows, and both tails keep their relative accuracy.
template <class F>
TW_DEVICE F sigmoid(F x) {
  const F small = exp(-abs(x));
  return (x < 0 ? small : F(1)) / add(F(1), small);
}

TW_DEVICE f32 fast_sigmoid(f32 x) {
  const f32 small = fast_exp(-abs(x));
  const f32 upper = platform::fast_reciprocal(add(1.0f, small));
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
TW_DEVICE f32 fast_silu(f32 x) { return detail::gated(x, fast_sigmoid(x)); }

template <class F>
TW_DEVICE F gelu_tanh(F x) {
  return detail::gated(x, sigmoid(detail::gelu_argument(x)));
}
TW_DEVICE f32 fast_gelu_tanh(f32 x) {
  return detail::gated(x, fast_sigmoid(detail::gelu_argument(x)));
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
