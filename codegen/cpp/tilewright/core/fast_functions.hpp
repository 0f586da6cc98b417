// The functions' fast f32 forms. Each is within 2^-16 of the true value, relatively, and is used
// only where no output can show that.
#pragma once

#include "tilewright/core/functions.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace math {
namespace detail {

inline constexpr f32 kLog2E = 1.44269504088896340736f, kLn2 = 0.69314718055994530942f;
// The hardware flushes subnormals, so a result that may be one is worked out 2^32 times larger.
inline constexpr f32 kLift = 32, kDrop = 0x1p-32f;
// Below this, a function that passes through 0 comes from its series.
inline constexpr f32 kNearZero = 0.0625f;

// c0 + c1 x + c2 x^2 + ...
template <class... Higher>
TW_DEVICE f32 polynomial([[maybe_unused]] f32 x, f32 c0, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return c0;
  } else {
    return platform::fma(polynomial(x, higher...), x, c0);
  }
}

// log(x), where x is 1 + `excess` but for rounding.
TW_DEVICE f32 log_of(f32 x, f32 excess) {
  const f32 series = mul(excess, polynomial(excess, 1, -1.0f / 2, 1.0f / 3, -1.0f / 4));
  return abs(excess) < kNearZero ? series : mul(platform::fast_log2(x), kLn2);
}

}  // namespace detail

TW_DEVICE f32 fast_div(f32 a, f32 b) { return platform::fast_divide(a, b); }

// Squaring the root keeps subnormal results.
TW_DEVICE f32 fast_exp2(f32 x) {
  const f32 root = platform::fast_exp2(mul(x, 0.5f));
  return mul(root, root);
}

TW_DEVICE f32 fast_exp(f32 x) {
  const f32 root = platform::fast_exp2(mul(x, detail::kLog2E / 2));
  return mul(root, root);
}

TW_DEVICE f32 fast_expm1(f32 x) {
  const f32 series = mul(x, detail::polynomial(x, 1, 1.0f / 2, 1.0f / 6, 1.0f / 24));
  return abs(x) < detail::kNearZero ? series
                                    : sub(platform::fast_exp2(mul(x, detail::kLog2E)), 1.0f);
}

TW_DEVICE f32 fast_log(f32 x) { return detail::log_of(x, sub(x, 1.0f)); }
TW_DEVICE f32 fast_log2(f32 x) { return mul(fast_log(x), detail::kLog2E); }
TW_DEVICE f32 fast_log1p(f32 x) { return detail::log_of(add(x, 1.0f), x); }
TW_DEVICE f32 fast_softplus(f32 x) { return add(relu(x), fast_log1p(fast_exp(-abs(x)))); }

TW_DEVICE f32 fast_tanh(f32 x) {
  const f32 series = mul(x, detail::polynomial(mul(x, x), 1, -1.0f / 3, 2.0f / 15));
  const f32 rest =
      platform::fast_reciprocal(add(platform::fast_exp2(mul(x, 2 * detail::kLog2E)), 1.0f));
  return abs(x) < 2 * detail::kNearZero ? series : platform::fma(rest, -2.0f, 1.0f);
}

TW_DEVICE f32 fast_sigmoid(f32 x) {
  const f32 dropped = platform::fast_exp2(platform::fma(x, -detail::kLog2E, -detail::kLift));
  return mul(platform::fast_reciprocal(add(dropped, detail::kDrop)), detail::kDrop);
}

TW_DEVICE f32 fast_silu(f32 x) { return detail::gated(x, fast_sigmoid(x)); }
TW_DEVICE f32 fast_gelu_tanh(f32 x) {
  return detail::gated(x, fast_sigmoid(detail::gelu_argument(x)));
}

// The normal distribution's tail beyond |x| is exp(-x^2 / 2) times a slow factor. The polynomial is
// a minimax fit to that factor's relative error, which is under 5e-6 for |x| up to 15.
TW_DEVICE f32 fast_gelu(f32 x) {
  using detail::kDrop;
  const f32 t = platform::fast_reciprocal(platform::fma(abs(x), 0.31f, 1.0f));
  const f32 slow = mul(
      t, detail::polynomial(t, 0.12386058f * kDrop, 0.12044259f * kDrop, 0.133424405f * kDrop,
                            0.0157552079f * kDrop, 0.180440582f * kDrop, -0.0739256693f * kDrop));
  const f32 tail =
      mul(slow, platform::fast_exp2(platform::fma(mul(x, -detail::kLog2E / 2), x, detail::kLift)));
  return detail::gated(x, x < 0 ? tail : sub(1.0f, tail));
}

}  // namespace math
}  // namespace TW_ABI
}  // namespace tilewright
