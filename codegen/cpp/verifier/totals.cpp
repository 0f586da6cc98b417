// Running bounds on sums, products, recurrences and extremes.
#include "verifier/totals.hpp"

#include <algorithm>

#include "verifier/arithmetic.hpp"
#include "verifier/functions.hpp"

namespace tilewright::verifier {
namespace {

bool is_whole(const Reals& x) { return x.lo == x.hi && x.lo == std::rint(x.lo); }

}  // namespace

// At worst a term passes through count - 1 roundings. The bound stops growing at kLongestChain: in
// a longer chain the errors must partly cancel, or the kernel counts as too inexact.
double summation_error(std::size_t count, const Format& type) {
  constexpr double kLongestChain = 8192;
  const double own_roundings = type.width == 64 ? 2 : 1.001;  // the reference rounds too
  return std::clamp(count - 1.0, 0.0, kLongestChain) * type.ulp() / 2 * own_roundings;
}

void Sum::add(const Reals& x) {
  ++count;
  only_nan |= !x.has_numbers();
  if (only_nan) return;
  lo += x.lo;
  hi += x.hi;
  rises += std::max(x.hi, 0.0);
  falls += std::max(-x.lo, 0.0);
  some_nan |= x.nan;
  whole = whole && is_whole(x);
  meets_plus_infinity |= x.lo == HUGE_VAL;
  meets_minus_infinity |= x.hi == -HUGE_VAL;
}

Reals Sum::bounds(const Format& type, double extra_error) const {
  if (only_nan) return Reals::only_nan();
  const bool exact = whole && std::max(rises, falls) * type.ulp() < 2;
  const double error = (exact ? 0 : summation_error(count, type)) + extra_error;

  // The furthest that a partial sum can stray, in some order.
  const double top = type.round(rises * (1 + error)), bottom = -type.round(falls * (1 + error));
  const bool nan = some_nan || (std::isinf(top) && std::isinf(bottom));
  if (meets_plus_infinity && meets_minus_infinity) return Reals::only_nan();
  if (meets_plus_infinity) return {HUGE_VAL, HUGE_VAL, nan};
  if (meets_minus_infinity) return {-HUGE_VAL, -HUGE_VAL, nan};
  if (std::isinf(top) || std::isinf(bottom)) return Reals{bottom, top, nan}.with_either_zero();
  const double slack = error * rises + error * falls;
  return Reals{std::max(type.round(lo - slack), bottom), std::min(type.round(hi + slack), top), nan}
      .with_either_zero();
}

void Product::add(const Reals& x) {
  only_nan |= !x.has_numbers();
  if (only_nan) return;
  static const Format& f64 = Format::named("f64");
  total = apply(Kind::kMul, total, x, f64);
  const double most = std::max(-x.lo, x.hi), least = std::max({x.lo, -x.hi, 0.0});
  if (most > 1 && !std::isinf(least)) growth *= most;
  if (least < 1 && most > 0) shrinkage *= least;
  int exponent;
  roundings += x.lo != x.hi || std::frexp(most, &exponent) != 0.5;
}

Reals Product::bounds(const Format& type) const {
  if (only_nan) return Reals::only_nan();
  if (growth > type.largest() / 2 || shrinkage < 2 * type.smallest_normal()) {
    return Reals::anything();
  }
  static const Format& f64 = Format::named("f64");
  Reals rounded = total;
  if (roundings > 1 && total.has_numbers()) {
    rounded.include(near(total.lo, roundings * type.ulp(), type));
    rounded.include(near(total.hi, roundings * type.ulp(), type));
  }
  return convert(rounded, f64, type).real;
}

void Recurrence::add(const Reals& a, const Reals& b) {
  ++count;
  only_nan |= !a.has_numbers() || !b.has_numbers();
  some_nan |= a.nan || b.nan;
  // Nothing is known after an overflow, and arithmetic on infinities is slow.
  if (only_nan || !(largest_size + largest_growth <= DBL_MAX)) return;
  const Total factor = std::max(-a.lo, a.hi);
  const auto [least, most] = std::minmax({a.lo * lo, a.lo * hi, a.hi * lo, a.hi * hi});
  lo = least + b.lo, hi = most + b.hi;
  aged = factor * (aged + size);
  size = factor * size + std::max(-b.lo, b.hi);
  growth = factor * std::max<Total>(growth, 1);
  largest_size = std::max(largest_size, size);
  largest_growth = std::max(largest_growth, growth);
  whole = whole && is_whole(a) && is_whole(b);
}

Reals Recurrence::bounds(const Format& type) const {
  if (only_nan) return Reals::only_nan();
  const Total reach = std::max(largest_size, largest_growth);
  if (!(reach < type.largest() / 2)) return Reals::anything();
  const Total underflow = type.smallest_normal() * count * (1 + largest_size) * largest_growth;
  const Total slack = whole && reach * type.ulp() < 2
                          ? 0
                          : summation_error(count, type) * size + type.ulp() * aged + underflow;
  return Reals{type.round(lo - slack), type.round(hi + slack), some_nan}.with_either_zero();
}

Reals extreme_of(Kind pairwise, const Reals& best, const Reals& x, const Format& type,
                 bool ignore_nan) {
  Reals next = apply(pairwise, best, x, type);
  if (ignore_nan) {
    if (best.nan) next.include(x);
    if (x.nan) next.include(best);
    next.nan = best.nan && x.nan;
  }
  // Which zero it is stays open anyway, and one number is quicker to work with than two.
  return next.lo == 0 && next.hi == 0 ? Reals{0.0, 0.0, next.nan} : next;
}

}  // namespace tilewright::verifier
