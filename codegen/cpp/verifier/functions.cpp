// The one table of functions and their error bounds.
#include "verifier/functions.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

namespace tilewright::verifier {

// A function is worked out in double for f32, and in long double for f64.
struct Function {
  // `value` takes either type.
  template <class Generic>
  constexpr Function(const char* name, Generic value, double ulps,
                     double (*inner_ulps)(double) = nullptr, double turning_point = 0)
      : name(name),
        in_double(value),
        in_long_double(value),
        ulps(ulps),
        inner_ulps(inner_ulps),
        turning_point(turning_point) {}

  const char* name;
  double (*in_double)(double);
  long double (*in_long_double)(long double);
  double ulps;
  double (*inner_ulps)(double x);  // what rounding the argument of an inner function adds at x
  double turning_point;            // the minimum of x times a gate; 0 for any other function
};

namespace {

constexpr long double kPi = 3.14159265358979323846264338327950288L;
constexpr double kPowerUlps = 4, kAngleUlps = 6;

template <class Real>
Real sigmoid(Real x) {
  const Real small = std::exp(-std::fabs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

// x times a gate that vanishes faster than x falls.
template <class Real>
Real gated(Real x, Real gate) {
  return gate == 0 ? -Real(0) : x * gate;
}

template <class Real>
Real gelu_tanh_argument(Real x) {
  return std::sqrt(Real(8 / kPi)) * (x + Real(0.044715L) * x * x * x);
}

// In the left tail these functions fall like exp(-t), which magnifies an error in t by t.
double sigmoid_tail(double x) { return std::max(-x, 0.0); }
double gelu_tail(double x) { return x < 0 ? 2 * x * x : 0; }
double gelu_tanh_tail(double x) { return 4 * sigmoid_tail(gelu_tanh_argument(x)); }

#define TW_LIBM(name) #name, [](auto x) { return std::name(x); }

constexpr Function kFunctions[] = {
    {"rsqrt", [](auto x) { return 1 / std::sqrt(x); }, 2},
    {TW_LIBM(exp), 2},
    {TW_LIBM(exp2), 2},
    {TW_LIBM(expm1), 2},
    {TW_LIBM(log), 2},
    {TW_LIBM(log2), 2},
    {TW_LIBM(log1p), 2},
    {TW_LIBM(sin), 2},
    {TW_LIBM(cos), 2},
    {TW_LIBM(tan), 4},
    {TW_LIBM(asin), 4},
    {TW_LIBM(acos), 4},
    {TW_LIBM(atan), 4},
    {TW_LIBM(sinh), 4},
    {TW_LIBM(cosh), 4},
    {TW_LIBM(tanh), 4},
    {TW_LIBM(asinh), 4},
    {TW_LIBM(acosh), 4},
    {TW_LIBM(atanh), 4},
    {TW_LIBM(erf), 4},
    {"sigmoid", [](auto x) { return sigmoid(x); }, 4},
    {"softplus", [](auto x) { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::fabs(x))); }, 4},
    {"silu", [](auto x) { return gated(x, sigmoid(x)); }, 4, nullptr, -1.2784645427610738},
    {"gelu", [](auto x) { return gated(x, std::erfc(-x / std::sqrt(decltype(x)(2))) / 2); }, 6,
     gelu_tail, -0.7517915246935645},
    {"gelu_tanh", [](auto x) { return gated(x, sigmoid(gelu_tanh_argument(x))); }, 6,
     gelu_tanh_tail, -0.7524614220710163},
};

#undef TW_LIBM

Reals at_point(const Function& function, double x, const Format& type, bool fast) {
  const long double exact = type.width == 64 ? function.in_long_double(x) : function.in_double(x);
  const double inner = function.inner_ulps && exact ? function.inner_ulps(x) * type.ulp() : 0;
  Reals result = near(exact, inner + (fast ? kFastError : function.ulps * type.ulp()), type);
  // A gate is a function's result too: once subnormal, it has few bits or none.
  if (function.turning_point != 0 && x < 0 && std::isfinite(x) &&
      exact / x < type.smallest_normal()) {
    result.include({type.round(x * type.smallest_normal()), 0.0, false});
  }
  return result;
}

}  // namespace

const Function& function_named(std::string_view name) {
  for (const Function& function : kFunctions) {
    if (name == function.name) return function;
  }
  throw std::runtime_error("the reference has no row for function " + std::string(name));
}

Reals near(long double exact, double error, const Format& type) {
  if (std::isnan(exact)) return Reals::only_nan();
  if (exact == 0) return {-0.0, 0.0, false};
  const long double size = std::fabs(exact);
  Reals sizes{type.round(static_cast<double>(size * (1 - error))),
              type.round(static_cast<double>(size * (1 + error))), false};
  if (const double normal = type.smallest_normal(); sizes.lo < normal) {
    sizes = {0.0, type.round(static_cast<double>(size + error * normal)), false};
  }
  return exact > 0 ? sizes : Reals{-sizes.hi, -sizes.lo, false};
}

Reals evaluate(const Function& function, const Reals& x, const Format& type, bool fast) {
  Reals result = x.nan ? Reals::only_nan() : Reals::none();
  Landmarks points(x);
  points.add(function.turning_point);
  if (x.lo < x.hi) {
    const std::string_view name = function.name;
    if (name == "sin" || name == "cos" || name == "tan") {
      // They turn round, or jump, at multiples of a quarter turn.
      constexpr double kQuarter = kPi / 2, kTooFarToTell = 0x1p30;
      const double first = std::ceil(x.lo / kQuarter), last = std::floor(x.hi / kQuarter);
      const bool blurred = last - first >= 4 || std::max(-x.lo, x.hi) > kTooFarToTell;
      const bool pole = first < last || (first == last && std::fmod(first, 2) != 0);
      if (name == "tan" && (blurred || pole)) result.include({-HUGE_VAL, HUGE_VAL, false});
      if (blurred) result.include({-1, 1, false});
      for (double turn = first; !blurred && turn <= last; ++turn) points.add(turn * kQuarter);
    }
  }
  for (const double point : points) result.include(at_point(function, point, type, fast));
  return result;
}

Reals draw(const Integers& seed, const Integers& n) {
  if (!seed.is_one_number() || !n.is_one_number()) return {0x1p-24, 1 - 0x1p-24, false};
  constexpr Bits kLow = 0xffffffff, kFactors[] = {3528531795, 3449720151};
  constexpr Bits kKeySteps[] = {2654435769, 3144134277};
  const Bits place = Bits(n.lo) % 4, block = (n.lo - std::int64_t(place)) / 4;
  std::array<Bits, 4> words{block & kLow, block >> 32, 0, 0};
  for (Bits round = 0; round < 10; ++round) {
    const std::array<Bits, 4> old = words;
    for (const int half : {0, 1}) {
      const Bits key = (Bits(seed.lo) >> 32 * half) + round * kKeySteps[half];
      const Bits product = kFactors[1 - half] * old[2 - 2 * half];
      words[2 * half] = (product >> 32 ^ old[2 * half + 1] ^ key) & kLow;
      words[2 * half + 1] = product & kLow;
    }
  }
  return Reals::exactly(((words[place] >> 9) + 0.5) / 0x1p23);
}

Reals angle(double y, double x, const Format& type) {
  return near(std::atan2(static_cast<long double>(y), x), kAngleUlps * type.ulp(), type);
}

Reals power(double base, double exponent, const Format& type) {
  const long double exact = type.width == 64 ? std::pow(static_cast<long double>(base), exponent)
                                             : std::pow(base, exponent);
  return near(exact, kPowerUlps * type.ulp(), type);
}

}  // namespace tilewright::verifier
