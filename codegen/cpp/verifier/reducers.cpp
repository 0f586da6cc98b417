// Reducers on ranges.
#include "verifier/reducers.hpp"

#include <algorithm>

#include "verifier/arithmetic.hpp"
#include "verifier/totals.hpp"

namespace tilewright::verifier {
namespace {

using Terms = std::vector<Value>;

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

// A total of any kind and type. Of no terms, it is the operator's identity.
class AnyTotal {
 public:
  AnyTotal(Kind kind, const Format& type, bool ignore_nan)
      : kind_(kind), type_(type), ignore_nan_(ignore_nan) {
    const bool is_max = kind == Kind::kMax;
    if (type.is_float()) {
      best_ = ignore_nan ? Reals::only_nan() : Reals::exactly(is_max ? -HUGE_VAL : HUGE_VAL);
    } else {
      whole_ = Integers::exactly(is_max               ? type.lowest()
                                 : kind == Kind::kMin ? type.highest()
                                                      : kind == Kind::kProd);
    }
  }

  // Only a recurrence has a factor.
  void add(const Value& factor, const Value& x) {
    const Kind pairwise = kind_ == Kind::kMax    ? Kind::kMaximum
                          : kind_ == Kind::kMin  ? Kind::kMinimum
                          : kind_ == Kind::kProd ? Kind::kMul
                                                 : Kind::kAdd;
    if (!type_.is_float()) {
      if (kind_ == Kind::kScan) whole_ = apply(Kind::kMul, factor.whole, whole_, type_);
      whole_ = apply(pairwise, whole_, x.whole, type_);
    } else if (kind_ == Kind::kSum) {
      sum_.add(x.real);
    } else if (kind_ == Kind::kProd) {
      product_.add(x.real);
    } else if (kind_ == Kind::kScan) {
      recurrence_.add(factor.real, x.real);
    } else {
      best_ = extreme_of(pairwise, best_, x.real, type_, ignore_nan_);
    }
  }

  Value bounds(double extra_error) const {
    if (!type_.is_float()) return whole_;
    if (kind_ == Kind::kSum) return sum_.bounds(type_, extra_error);
    if (kind_ == Kind::kProd) return product_.bounds(type_);
    return kind_ == Kind::kScan ? recurrence_.bounds(type_) : best_.with_either_zero();
  }

 private:
  Kind kind_;
  const Format& type_;
  bool ignore_nan_;
  Integers whole_{};
  Reals best_{};
  Sum sum_;
  Product product_;
  Recurrence recurrence_;
};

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
  if (kind == Kind::kVar) return variance(terms, type);
  if (kind == Kind::kCentre) return centre(terms, type);
  AnyTotal total(kind, type, ignore_nan);
  for (const Value& term : terms) total.add(term, term);
  return total.bounds(extra_error);
}

Terms running_totals(const Node& scan, const Terms& factors, Terms terms, bool ignore_nan) {
  const Kind kind = scan.kind == Kind::kCumsum    ? Kind::kSum
                    : scan.kind == Kind::kCumprod ? Kind::kProd
                    : scan.kind == Kind::kCummax  ? Kind::kMax
                    : scan.kind == Kind::kCummin  ? Kind::kMin
                                                  : Kind::kScan;
  AnyTotal total(kind, *scan.type, ignore_nan);
  Value before = total.bounds(0);
  for (std::size_t turn = 0; turn < terms.size(); ++turn) {
    const std::size_t place = scan.reverse ? terms.size() - 1 - turn : turn;
    total.add(factors[place], terms[place]);
    const Value after = total.bounds(0);
    terms[place] = scan.exclusive ? before : after;
    before = after;
  }
  return terms;
}

}  // namespace tilewright::verifier
