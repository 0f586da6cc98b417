// Operators on ranges. Rounding is monotonic, so exact arguments give one exact result.
#include "verifier/arithmetic.hpp"

#include <algorithm>
#include <utility>

#include "verifier/functions.hpp"

namespace tilewright::verifier {
namespace {

// The remainder that has the divisor's sign.
double floored_mod(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

// The floor of the true quotient, which a rounded quotient may have stepped past.
Reals floored_quotient(double a, double b, const Format& type) {
  if (b == 0) return Reals::exactly(a / b);
  const double rest = std::fmod(a, b);
  const double whole = std::rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
  if (whole == 0) return Reals::exactly(std::copysign(0.0, a / b));
  const bool countable = std::fabs(whole) * type.ulp() < 0.25;
  return countable ? Reals::exactly(whole) : near(whole, 2 * type.ulp(), type);
}

// Double has over twice the bits of f32, so rounding first to it never changes an f32 result.
Reals at_points(Kind kind, double a, double b, const Format& type) {
  const auto rounded = [&](double exact) { return Reals::exactly(type.round(exact)); };
  const auto either = [](double x) { return Reals::exactly(x).with_either_zero(); };
  switch (kind) {
    case Kind::kAdd:
      return rounded(a + b);
    case Kind::kSub:
      return rounded(a - b);
    case Kind::kMul:
      return rounded(a * b);
    case Kind::kDiv:
      return rounded(a / b);
    case Kind::kFloorDiv:
      return floored_quotient(a, b, type);
    case Kind::kMod:
      return rounded(floored_mod(a, b));
    case Kind::kPow:
      return power(a, b, type);
    case Kind::kMaximum:
      return either(std::max(a, b));
    case Kind::kMinimum:
      return either(std::min(a, b));
    case Kind::kAtan2:
      return angle(a, b, type);
    case Kind::kCopysign:
      return Reals::exactly(std::copysign(a, b));
    case Kind::kRelu:
      return either(std::max(a, 0.0));
    case Kind::kSign:
      return either((a > 0) - (a < 0));
    case Kind::kNeg:
      return Reals::exactly(-a);
    case Kind::kAbs:
      return Reals::exactly(std::fabs(a));
    case Kind::kFloor:
      return Reals::exactly(std::floor(a));
    case Kind::kCeil:
      return Reals::exactly(std::ceil(a));
    case Kind::kTrunc:
      return Reals::exactly(std::trunc(a));
    case Kind::kRound:
      return Reals::exactly(std::rint(a));
    default:
      return rounded(std::sqrt(a));
  }
}

Bits integer_power(std::int64_t base, std::int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  Bits result = 1, square = base;
  for (Bits rest = exponent; rest; rest >>= 1, square *= square) {
    if (rest & 1) result *= square;
  }
  return result;
}

// The result's low 64 bits.
Bits at_points(Kind kind, std::int64_t a, std::int64_t b) {
  const auto rounds_down = [&] { return a % b != 0 && (a < 0) != (b < 0); };
  switch (kind) {
    case Kind::kAdd:
      return Bits(a) + Bits(b);
    case Kind::kSub:
      return Bits(a) - Bits(b);
    case Kind::kMul:
      return Bits(a) * Bits(b);
    case Kind::kFloorDiv:
      return b == 0 ? 0 : b == -1 ? -Bits(a) : Bits(a / b - rounds_down());
    case Kind::kMod:
      return b == 0 || b == -1 ? 0 : a % b + (rounds_down() ? b : 0);
    case Kind::kPow:
      return integer_power(a, b);
    case Kind::kBitAnd:
      return a & b;
    case Kind::kBitOr:
      return a | b;
    case Kind::kBitXor:
      return a ^ b;
    case Kind::kShiftLeft:
      return b < 0 || b > 63 ? 0 : Bits(a) << b;
    case Kind::kShiftRight:
      return b < 0 || b > 63 ? -(a < 0) : a >> b;
    case Kind::kMaximum:
      return std::max(a, b);
    case Kind::kMinimum:
      return std::min(a, b);
    case Kind::kRelu:
      return std::max<std::int64_t>(a, 0);
    case Kind::kSign:
      return (a > 0) - (a < 0);
    case Kind::kNeg:
      return -Bits(a);
    default:
      return a < 0 ? -Bits(a) : Bits(a);
  }
}

template <class Range>
Integers compare_numbers(Kind kind, const Range& a, const Range& b) {
  const bool less = a.lo<b.hi, greater = a.hi> b.lo, equal = a.lo <= b.hi && b.lo <= a.hi;
  const auto outcome = [](bool can_hold, bool can_fail) { return Integers{!can_fail, can_hold}; };
  switch (kind) {
    case Kind::kLt:
      return outcome(less, equal || greater);
    case Kind::kLe:
      return outcome(less || equal, greater);
    case Kind::kGt:
      return outcome(greater, equal || less);
    case Kind::kGe:
      return outcome(greater || equal, less);
    case Kind::kEq:
      return outcome(equal, less || greater);
    default:
      return outcome(less || greater, equal);
  }
}

double integer_to_float(std::int64_t x, const Format& to) {
  constexpr std::int64_t kExact = std::int64_t{1} << 53, kLowBits = 0x7ff;
  // Bits that a double would round off are folded into one odd bit, so that `to` rounds once.
  if (to.width < 64 && (x > kExact || x < -kExact) && (x & kLowBits)) {
    x = (x & ~kLowBits) | (kLowBits + 1);
  }
  return static_cast<double>(x);
}

Reals rounded(Reals x, const Format& to) {
  if (to.kind == Format::kPowers && x.lo < 0)
    x = x.hi < 0 ? Reals::only_nan() : Reals{0, x.hi, true};
  if (x.has_numbers()) x = {to.round(x.lo), to.round(x.hi), x.nan};
  if (to.kind == Format::kNumbersOnly && std::exchange(x.nan, false)) x.include(Reals::exactly(0));
  return x;
}

}  // namespace

Reals apply(Kind kind, const Reals& a, const Reals& b, const Format& type) {
  if (kind == Kind::kCopysign && b.nan) return apply(kind, a, {-1, 1, false}, type);  // either sign
  const bool points = a.is_one_number() && b.is_one_number();
  if (points && !a.nan && !b.nan) return at_points(kind, a.lo, b.lo, type);

  Reals result = a.nan || b.nan ? Reals::only_nan() : Reals::none();
  const Landmarks firsts(a), seconds(kind >= Kind::kNeg ? Reals::exactly(0) : b);
  for (const double first : firsts) {
    for (const double second : seconds) result.include(at_points(kind, first, second, type));
  }
  if (kind == Kind::kPow) {
    if (std::signbit(a.lo) && b.lo < b.hi) return Reals::anything();
    // Even NaN gives 1 as the exponent of 1, or to the power of 0.
    if (a.contains(1) || (b.lo <= 0 && b.hi >= 0)) result.include(Reals::exactly(1));
  }
  if (kind == Kind::kMod && !points && result.has_numbers()) {
    const Reals quotient = apply(Kind::kFloorDiv, a, b, type);
    if (quotient.lo != quotient.hi || std::isinf(quotient.lo)) {
      result.include(Reals{std::min(b.lo, 0.0), std::max(b.hi, 0.0), false}.with_either_zero());
    }
  }
  return result;
}

Integers apply(Kind kind, const Integers& a, const Integers& b, const Format& type) {
  if (a.is_one_number() && b.is_one_number()) {
    return Integers::exactly(type.wrap(at_points(kind, a.lo, b.lo)));
  }
  if (kind >= Kind::kBitAnd && kind <= Kind::kShiftRight) return {type.lowest(), type.highest()};
  if (kind == Kind::kMod) return {std::min<std::int64_t>(b.lo, 0), std::max<std::int64_t>(b.hi, 0)};

  // A range that might wrap somewhere could give anything.
  const auto size = [](const Integers& x) { return std::max(-double(x.lo), double(x.hi)); };
  const double reach = kind == Kind::kMul ? size(a) * size(b) : size(a) + size(b);
  if (kind == Kind::kPow || reach >= 0.999 * static_cast<double>(type.highest())) {
    return {type.lowest(), type.highest()};
  }
  Integers result = Integers::none();
  for (const std::int64_t first : {a.lo, a.hi, std::int64_t{0}}) {
    for (const std::int64_t second : std::initializer_list<std::int64_t>{b.lo, b.hi, -1, 0, 1}) {
      if (!a.contains(first) || !b.contains(second)) continue;
      result.include(Integers::exactly(type.wrap(at_points(kind, first, second))));
    }
  }
  return result;
}

Integers compare(Kind kind, const Value& a, const Value& b, const Format& type) {
  if (!type.is_float()) return compare_numbers(kind, a.whole, b.whole);
  const bool numbers = a.real.has_numbers() && b.real.has_numbers();
  Integers result = numbers ? compare_numbers(kind, a.real, b.real) : Integers::none();
  if (a.real.nan || b.real.nan) result.include(Integers::exactly(kind == Kind::kNe));
  return result;
}

Value convert(const Value& value, const Format& from, const Format& to) {
  if (to.kind == Format::kTruth) {
    const Value zero = from.is_float() ? Value(Reals::exactly(0)) : Value(Integers::exactly(0));
    return compare(Kind::kNe, value, zero, from);
  }
  if (!from.is_float()) {
    const auto [lo, hi] = value.whole;
    if (to.is_float())
      return rounded({integer_to_float(lo, to), integer_to_float(hi, to), false}, to);
    return Integers{std::clamp(lo, to.lowest(), to.highest()),
                    std::clamp(hi, to.lowest(), to.highest())};
  }
  const Reals& x = value.real;
  if (to.is_float()) return rounded(x, to);
  Integers result = x.nan ? Integers::exactly(0) : Integers::none();
  if (x.has_numbers()) result.include({to.saturate(x.lo), to.saturate(x.hi)});
  return result;
}

}  // namespace tilewright::verifier
