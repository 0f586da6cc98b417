// Reducers on ranges.
#include "verifier/reducers.hpp"

#include <algorithm>

#include "verifier/arithmetic.hpp"
#include "verifier/functions.hpp"

namespace tilewright::verifier {
namespace {

using Terms = std::vector<Value>;
// Added one by one in double, a long row would be less exact than an f64 kernel must be.
using Total = long double;

// The relative error of adding up `count` terms. The worst case has each term meet count - 1
// roundings. Those of a longer chain than this cancel in part, or the kernel is too inexact.
double summation_error(std::size_t count, const Format& type) {
  constexpr double kLongestChain = 8192;
  const double own_roundings = type.width == 64 ? 2 : 1.001;  // the reference rounds too
  return std::clamp(count - 1.0, 0.0, kLongestChain) * type.ulp() / 2 * own_roundings;
}

bool is_whole(const Reals& x) { return x.lo == x.hi && x.lo == std::rint(x.lo); }

// Takes terms one by one, and bounds their sum so far.
class Sum {
 public:
  void add(const Reals& x) {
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

  Reals bounds(const Format& type, double extra_error) const;

 private:
  std::size_t count = 0;
  Total lo = 0, hi = 0, rises = 0, falls = 0;
  bool only_nan = false, some_nan = false, whole = true;
  bool meets_plus_infinity = false, meets_minus_infinity = false;
};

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

Reals sum(const Terms& terms, const Format& type, double extra_error) {
  Sum total;
  for (const Value& term : terms) total.add(term.real);
  return total.bounds(type, extra_error);
}

Reals product(const Terms& terms, const Format& type) {
  const Format& f64 = Format::named("f64");
  Reals total = Reals::exactly(1);
  double growth = 1, shrinkage = 1;  // the furthest that a partial product can stray
  double roundings = 0;
  for (const Value& term : terms) {
    const Reals& x = term.real;
    if (!x.has_numbers()) return Reals::only_nan();
    total = apply(Kind::kMul, total, x, f64);
    const double most = std::max(-x.lo, x.hi), least = std::max({x.lo, -x.hi, 0.0});
    if (most > 1 && !std::isinf(least)) growth *= most;
    if (least < 1 && most > 0) shrinkage *= least;
    int exponent;
    roundings += x.lo != x.hi || std::frexp(most, &exponent) != 0.5;
  }
  if (growth > type.largest() / 2 || shrinkage < 2 * type.smallest_normal()) {
    return Reals::anything();
  }
  if (roundings <= 1 || !total.has_numbers()) return convert(total, f64, type).real;
  const double error = roundings * type.ulp();
  total.include(near(total.lo, error, type));
  total.include(near(total.hi, error, type));
  return convert(total, f64, type).real;
}

// The bound is that of Welford's and Chan's updates, whose error grows with mean / deviation. That
// of E[x^2] - E[x]^2 grows with its square, and falls outside.
Reals variance(const Terms& terms, const Format& type) {
  if (terms.empty()) return Reals::only_nan();
  const auto middle = [](const Reals& x) { return x.lo / 2 + x.hi / 2; };
  const double count = static_cast<double>(terms.size()), pivot = middle(terms[0].real);
  Total shift = 0;
  double largest = 0, blur = 0;
  bool nan = false;
  for (const Value& term : terms) {
    const Reals& x = term.real;
    if (x.lo == HUGE_VAL || x.hi == -HUGE_VAL) return Reals::only_nan();
    nan |= x.nan;
    shift += (Total(middle(x)) - pivot) / count;
    largest = std::max({largest, -x.lo, x.hi});
    blur += (x.hi - x.lo) * (x.hi - x.lo) / 4 / count;
  }
  if (std::isinf(largest)) return Reals::anything();
  Total spread = 0;
  for (const Value& term : terms) {
    const Total distance = Total(middle(term.real)) - pivot - shift;
    spread += distance * distance / count;
  }
  // Moving the terms moves their deviation by no more than the moves' root mean square.
  const double least = std::max<double>(std::sqrt(spread) - std::sqrt(blur), 0);
  const double most = std::sqrt(spread) + std::sqrt(blur);
  const double drift = (2 + std::sqrt(count)) * type.ulp() * std::fabs(pivot + shift);
  const double slack = (2 * summation_error(terms.size(), type) + 8 * type.ulp()) * most * most +
                       drift * (most + drift) + (largest > 0 ? type.smallest_normal() : 0);
  // It may overflow only where the squared distances add up to more than the type holds.
  if (!((most * most + slack) * count < type.largest())) return Reals::anything();
  return Reals{type.round(std::max(least * least - slack, 0.0)), type.round(most * most + slack),
               nan}
      .with_either_zero();
}

// The mean that a variance measures from. Its error follows the terms' spread, not their size.
Reals centre(const Terms& terms, const Format& type) {
  Reals all = Reals::none();
  for (const Value& term : terms) all.include(term.real);
  const double count = static_cast<double>(terms.size()), width = all.hi - all.lo;
  if (all.nan || terms.empty() || !(width * count < type.largest())) return Reals::anything();
  Total lo = 0, hi = 0;
  for (const Value& term : terms) {
    lo += Total(term.real.lo) - all.lo;
    hi += Total(term.real.hi) - all.lo;
  }
  const double least = type.smallest_normal() * type.ulp() * count;
  const double slack =
      (summation_error(terms.size(), type) + 8 * type.ulp()) * width + (width > 0 ? least : 0);
  return Reals{type.round(all.lo + (lo / count - slack)), type.round(all.lo + (hi / count + slack)),
               false}
      .with_either_zero();
}

Reals extreme(Kind pairwise, const Terms& terms, const Format& type, bool ignore_nan) {
  Reals best = terms[0].real;
  for (const Value& term : terms) {
    const Reals& x = term.real;
    Reals next = apply(pairwise, best, x, type);
    if (ignore_nan) {
      if (best.nan) next.include(x);
      if (x.nan) next.include(best);
      next.nan = best.nan && x.nan;
    }
    // Which zero it is stays open anyway, and one number is quicker to work with than two.
    best = next.lo == 0 && next.hi == 0 ? Reals{0.0, 0.0, next.nan} : next;
  }
  return best.with_either_zero();
}

// The places that can hold the first extreme.
template <class Range>
Integers first_extreme(const Terms& terms, Range Value::* member, bool wants_max, bool ignore_nan) {
  using Number = decltype(Range::lo);
  const auto beats = [&](Number a, Number b) { return wants_max ? a > b : a < b; };
  Integers winners = Integers::none(), nans = Integers::none();
  Number bar{};  // what some term is sure to reach, once `has_bar`
  bool has_bar = false;
  std::vector<std::int64_t> records;  // places that may beat everything before them
  for (std::int64_t place = 0; place < static_cast<std::int64_t>(terms.size()); ++place) {
    const Range& x = terms[place].*member;
    bool nan = false;
    if constexpr (std::is_same_v<Range, Reals>) {
      nan = x.nan;
      if (nan && !ignore_nan) nans.include(Integers::exactly(place));
      if (!x.has_numbers() && !ignore_nan) return nans;
      if (!x.has_numbers()) continue;
    }
    const Number at_best = wants_max ? x.hi : x.lo, at_worst = wants_max ? x.lo : x.hi;
    if (!has_bar || beats(at_best, bar)) records.push_back(place);
    if (!nan && (!has_bar || beats(at_worst, bar))) {
      bar = at_worst;
      has_bar = true;
    }
  }
  for (const std::int64_t place : records) {
    const Range& x = terms[place].*member;
    if (!has_bar || !beats(bar, wants_max ? x.hi : x.lo)) winners.include({place, place});
  }
  if (!has_bar) winners.include(Integers::exactly(0));
  winners.include(nans);
  return winners;
}

Integers fold(Kind pairwise, std::int64_t identity, const Terms& terms, const Format& type) {
  Integers total = Integers::exactly(identity);
  for (const Value& term : terms) total = apply(pairwise, total, term.whole, type);
  return total;
}

// Minus a term's size, and its index: the first in a row has the least.
using Standing = std::pair<long double, std::size_t>;

// A term's least and greatest, as numbers among which NaN lies beyond the infinities.
std::pair<long double, long double> sizes_of(const Value& term, const Format& type,
                                             bool ignore_nan) {
  if (!type.is_float()) return {term.whole.lo, term.whole.hi};
  const Reals& x = term.real;
  const long double nan = ignore_nan ? -HUGE_VALL : HUGE_VALL;
  if (!x.has_numbers()) return {nan, nan};
  const long double lo = std::clamp<long double>(x.lo, -LDBL_MAX, LDBL_MAX),
                    hi = std::clamp<long double>(x.hi, -LDBL_MAX, LDBL_MAX);
  return {x.nan ? std::min(lo, nan) : lo, x.nan ? std::max(hi, nan) : hi};
}

}  // namespace

Value reduce(const Reduction& reduction, const Terms& terms) {
  const auto& [kind, type, ignore_nan, extra_error] = reduction;
  if (terms.empty() && kind == Kind::kMax) {  // one that shifts exponentials
    return type.is_float() ? Value(Reals::exactly(-HUGE_VAL)) : Integers::exactly(type.lowest());
  }
  if (kind == Kind::kArgMax || kind == Kind::kArgMin) {
    const bool wants_max = kind == Kind::kArgMax;
    return type.is_float() ? first_extreme(terms, &Value::real, wants_max, ignore_nan)
                           : first_extreme(terms, &Value::whole, wants_max, ignore_nan);
  }
  const Kind pairwise = kind == Kind::kMax ? Kind::kMaximum : Kind::kMinimum;
  if (!type.is_float()) {
    if (kind == Kind::kSum) return fold(Kind::kAdd, 0, terms, type);
    if (kind == Kind::kProd) return fold(Kind::kMul, 1, terms, type);
    return fold(pairwise, kind == Kind::kMax ? terms[0].whole.lo : terms[0].whole.hi, terms, type);
  }
  if (kind == Kind::kSum) return sum(terms, type, extra_error);
  if (kind == Kind::kProd) return product(terms, type);
  if (kind == Kind::kVar) return variance(terms, type);
  if (kind == Kind::kCentre) return centre(terms, type);
  return extreme(pairwise, terms, type, ignore_nan);
}

Terms running_sums(Terms terms, const Format& type, bool reverse) {
  Sum real;
  Integers whole = Integers::exactly(0);
  for (std::size_t turn = 0; turn < terms.size(); ++turn) {
    Value& term = terms[reverse ? terms.size() - 1 - turn : turn];
    if (type.is_float()) {
      real.add(term.real);
      term = real.bounds(type, 0);
    } else {
      term = whole = apply(Kind::kAdd, whole, term.whole, type);
    }
  }
  return terms;
}

Terms ranks(Terms terms, const Format& type, bool ignore_nan, std::int64_t limit) {
  // Where each term stands in the row at best, and at worst.
  std::vector<Standing> best, worst;
  for (const Value& term : terms) {
    const auto [lo, hi] = sizes_of(term, type, ignore_nan);
    best.push_back({-hi, best.size()});
    worst.push_back({-lo, worst.size()});
  }
  const auto leaders = [&](const std::vector<Standing>& all) {
    std::vector<Standing> first(std::min<std::size_t>(limit + 1, all.size()));
    std::partial_sort_copy(all.begin(), all.end(), first.begin(), first.end());
    return first;
  };
  const auto ahead = [](const std::vector<Standing>& rivals, const Standing& own) {
    return std::lower_bound(rivals.begin(), rivals.end(), own) - rivals.begin();
  };
  const std::vector<Standing> at_best = leaders(best), at_worst = leaders(worst);
  for (std::size_t place = 0; place < terms.size(); ++place) {
    const bool counts_itself = best[place] < worst[place];
    terms[place] =
        Integers{std::min<std::int64_t>(ahead(at_worst, best[place]), limit),
                 std::min<std::int64_t>(ahead(at_best, worst[place]) - counts_itself, limit)};
  }
  return terms;
}

}  // namespace tilewright::verifier
