// The reference for `rank` and `threshold`, where each term is a range of possible values.
#include <algorithm>

#include "verifier/arithmetic.hpp"
#include "verifier/reducers.hpp"
#include "verifier/totals.hpp"

namespace tilewright::verifier {
namespace {

using Terms = std::vector<Value>;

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

// The lower bound of the threshold, or with `at_most` its upper bound, in the order of sizes_of.
// The threshold rises with each value and each weight, and falls as the total rises, so its bounds
// follow from the ends of their ranges.
long double threshold_end(const Threshold& asked, bool at_most) {
  std::vector<Standing> order;
  for (const Value& term : asked.values) {
    const auto [lo, hi] = sizes_of(term, asked.type, asked.ignore_nan);
    order.push_back({at_most ? -hi : -lo, order.size()});
  }
  std::sort(order.begin(), order.end());
  const Format& type = asked.weight_type;
  Sum real;
  Integers whole = Integers::exactly(0);
  for (const auto& [size, place] : order) {
    const Value& weight = asked.weights[place];
    if (type.is_float()) {
      const Reals& w = weight.real;
      real.add(Reals::exactly(std::max(0.0, at_most ? w.hi : w.nan ? 0 : w.lo)));
    } else {
      const auto w = std::max<std::int64_t>(at_most ? weight.whole.hi : weight.whole.lo, 0);
      whole = Integers::exactly(whole.lo + w);
    }
    const Value sum = type.is_float() ? Value(real.bounds(type)) : Value(whole);
    const Integers reaches =
        compare(Kind::kGe, convert(sum, type, asked.total_type), asked.total, asked.total_type);
    if (at_most ? reaches.hi : reaches.lo) return -size;
  }
  return -order.back().first;
}

// Whether the sum of its integer weights may wrap, after which any result will do.
bool may_wrap(const Threshold& asked) {
  Total sum = 0;
  for (const Value& weight : asked.weights) sum += std::max<std::int64_t>(weight.whole.hi, 0);
  return sum > INT64_MAX;
}

}  // namespace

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

Value threshold(const Threshold& asked) {
  const Format& type = asked.type;
  if (!asked.weight_type.is_float() && may_wrap(asked))
    return type.is_float() ? Value(Reals::anything()) : Integers{type.lowest(), type.highest()};
  const long double lo = threshold_end(asked, false), hi = threshold_end(asked, true);
  if (!type.is_float()) return Integers{std::int64_t(lo), std::int64_t(hi)};
  if (std::isinf(lo) && lo == hi) return Reals::only_nan();
  const auto number = [](long double size) {
    return std::fabs(size) > DBL_MAX ? std::copysign(HUGE_VAL, size > 0 ? 1 : -1) : double(size);
  };
  return Reals{number(lo), number(hi), std::isinf(lo) || std::isinf(hi)}.with_either_zero();
}

}  // namespace tilewright::verifier
