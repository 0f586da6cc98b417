// Tests the verifier's reference alone: its ranges hold every right result, and few wrong ones.
#include <algorithm>
#include <iterator>

#include "check.h"
#include "tools/text.hpp"
#include "verifier/arithmetic.hpp"
#include "verifier/data.hpp"
#include "verifier/functions.hpp"
#include "verifier/reducers.hpp"

namespace {

using namespace tilewright::verifier;

const Format &f32 = Format::named("f32"), &f16 = Format::named("f16"), &i32 = Format::named("i32");

Bits draw() {
  static Bits counter = 0;
  return scramble(++counter);
}

double draw_float() {
  const double edges[] = {0, 0x1p-149, 0.5, 1, 2, 3, FLT_MAX, HUGE_VAL};
  const double size = draw() % 2 ? edges[draw() % std::size(edges)] : draw() % 8000 / 1000.0;
  return f32.round(draw() % 2 ? size : -size);
}

// A range, and a value that it holds.
struct Sample {
  Sample() {
    double three[] = {draw_float(), draw_float(), draw_float()};
    std::sort(three, three + 3, before);
    range = draw() % 4 ? Reals{three[0], three[2], draw() % 8 == 0} : Reals::exactly(three[1]);
    point = Reals::exactly(range.nan && draw() % 2 ? NAN : three[1]);
  }
  Reals range, point;
};

bool holds(const Reals& outer, const Reals& inner) {
  return (outer.nan || !inner.nan) &&
         (!inner.has_numbers() || (outer.lo <= inner.lo && inner.hi <= outer.hi));
}

bool is_only(const Reals& range, double value) {
  return range.lo == value && range.hi == value && !range.nan;
}

Value reduced(Kind kind, const std::vector<double>& row, bool ignore_nan = false) {
  std::vector<Value> terms;
  for (const double x : row) terms.push_back(Reals::exactly(x));
  return reduce({kind, f32, ignore_nan, 0}, terms);
}

void conversions_round_once_to_even() {
  const auto rounded = [](const char* name, double x) { return Format::named(name).round(x); };
  CHECK(rounded("bf16", 1.005859375) == 1.0078125);
  CHECK(rounded("f8e4m3", 1.0625 + 0x1p-20) == 1.125 && rounded("f8e4m3", 1.0625) == 1);
  CHECK(rounded("f8e5m2", 9) == 8 && rounded("f8e5m2", 1e9) == 57344);
  CHECK(rounded("f8e5m2", HUGE_VAL) == HUGE_VAL && rounded("f8e4m3", -HUGE_VAL) == -448);
  CHECK(rounded("f16", 65519) == 65504 && rounded("f16", 65520) == HUGE_VAL);
  CHECK(rounded("f16", 0x1p-25) == 0 && rounded("f16", 0x1.8p-24) == 0x1p-23);
  CHECK(Format::named("f8e4m3fnuz").decode(0x38) == 0.5 && rounded("f8e4m3fnuz", 1e9) == 240);
  CHECK(Format::named("f8e5m2fnuz").is_nan(0x80) && Format::named("f8e5m2fnuz").encode(-0.0) == 0);
  CHECK(i32.saturate(2.5) == 2 && i32.saturate(3e9) == INT32_MAX && i32.saturate(NAN) == 0);
  // Through a double this would land on a tie, and round down.
  const Value past_a_tie = Integers::exactly((std::int64_t{1} << 60) + (std::int64_t{1} << 36) + 1);
  CHECK(is_only(convert(past_a_tie, Format::named("i64"), f32).real, 0x1p60 + 0x1p37));

  for (const char* name : {"f16", "bf16", "f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz"}) {
    const Format& type = Format::named(name);
    for (Bits bits = 0; bits < 2 * type.sign_bit(); ++bits) {
      CHECK(type.is_nan(bits) ? std::isnan(type.decode(bits))
                              : type.encode(type.decode(bits)) == bits);
    }
  }
}

void operators_on_ranges_hold_their_results_on_points() {
  for (int trial = 0; trial < 20000; ++trial) {
    const Sample a, b;
    for (int code = int(Kind::kAdd); code <= int(Kind::kSqrt); ++code) {
      const Kind kind = Kind(code);
      const Sample& second = kind >= Kind::kNeg ? a : b;
      CHECK(
          holds(apply(kind, a.range, second.range, f32), apply(kind, a.point, second.point, f32)));
    }
    for (int code = int(Kind::kLt); code <= int(Kind::kNe); ++code) {
      const Integers truth = compare(Kind(code), a.point, b.point, f32);
      CHECK(truth.is_one_number() && compare(Kind(code), a.range, b.range, f32).contains(truth.lo));
    }
  }
}

void integer_operators_on_ranges_hold_their_results_on_points() {
  const auto draw_range = [](Integers& point) {
    const std::int64_t middle = draw() % 8 ? std::int64_t(draw() % 21) - 10 : INT32_MAX - 4;
    point = Integers::exactly(middle);
    return Integers{middle - std::int64_t(draw() % 5), middle + std::int64_t(draw() % 5)};
  };
  for (int trial = 0; trial < 20000; ++trial) {
    Integers x, y;
    const Integers a = draw_range(x), b = draw_range(y);
    for (int code = int(Kind::kAdd); code <= int(Kind::kRelu); ++code) {
      if (Kind(code) == Kind::kDiv) continue;
      CHECK(apply(Kind(code), a, b, i32).contains(apply(Kind(code), x, y, i32).lo));
    }
  }
  CHECK(apply(Kind::kFloorDiv, Integers{1, 1}, Integers{-2, -2}, i32).lo == -1);
  CHECK(apply(Kind::kMod, Integers{1, 1}, Integers{-2, -2}, i32).lo == -1);
}

void functions_on_ranges_hold_their_true_values() {
  const char* names =
      "rsqrt exp exp2 expm1 log log2 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh "
      "atanh erf sigmoid softplus silu gelu gelu_tanh";
  for (const std::string& name : tilewright::tools::split(names, ' ')) {
    for (int trial = 0; trial < 5000; ++trial) {
      const Sample x;
      const Reals outer = evaluate(function_named(name), x.range, f32, false);
      const Reals inner = evaluate(function_named(name), x.point, f32, false);
      CHECK(!inner.nan || outer.nan);
      CHECK(!inner.has_numbers() || (inner.lo <= outer.hi && outer.lo <= inner.hi));
    }
  }
  const Reals e = evaluate(function_named("exp"), Reals::exactly(1), f32, false);
  CHECK(e.contains(2.718281828) && !e.contains(2.718283) && !e.contains(2.71828));
}

void reducers_on_ranges_hold_their_results_on_points() {
  for (int trial = 0; trial < 20000; ++trial) {
    std::vector<Value> ranges, points;
    for (int count = 1 + trial % 4; count > 0; --count) {
      const Sample x;
      ranges.push_back(x.range);
      points.push_back(x.point);
    }
    for (int code = int(Kind::kSum); code <= int(Kind::kArgMin); ++code) {
      const Reduction reduction{Kind(code), f32, trial % 3 == 0, 0};
      const Value outer = reduce(reduction, ranges), inner = reduce(reduction, points);
      if (reduction.kind >= Kind::kArgMax) {
        CHECK(inner.whole.is_one_number() && outer.whole.contains(inner.whole.lo));
      } else if (inner.real.lo == inner.real.hi || !inner.real.has_numbers()) {
        CHECK(holds(outer.real, inner.real));
      }
    }
  }
}

void reducers_follow_the_rules() {
  CHECK(is_only(reduced(Kind::kSum, {32000, 32000, -32000, -31999}).real, 1));
  CHECK(is_only(reduced(Kind::kSum, {}).real, 0) && is_only(reduced(Kind::kProd, {}).real, 1));
  CHECK(is_only(reduced(Kind::kMax, {-HUGE_VAL, -HUGE_VAL}).real, -HUGE_VAL));
  CHECK(!reduced(Kind::kMax, {1, NAN}).real.has_numbers());
  CHECK(is_only(reduced(Kind::kMin, {NAN, 2, NAN}, true).real, 2));
  CHECK(reduced(Kind::kArgMax, {0, 1, 1, 1}).whole.hi == 1);
  CHECK(reduced(Kind::kArgMax, {NAN, HUGE_VAL, NAN}).whole.hi == 0);
  CHECK(reduced(Kind::kArgMax, {NAN, -HUGE_VAL}, true).whole.lo == 1);
  CHECK(reduced(Kind::kArgMin, {NAN, NAN}, true).whole.hi == 0);
}

void bounds_tell_good_algorithms_from_bad() {
  std::vector<double> row;
  float sum = 0, squares = 0, mean = 0, spread = 0;
  double narrow_sum = 0;
  for (int count = 1; count <= 100; ++count) {
    const float x = 10000 + static_cast<float>(draw() % 4000) / 1000, step = x - mean;
    row.push_back(x);
    sum += x;
    squares += x * x;
    narrow_sum = f16.round(narrow_sum + x / 1024);
    mean += step / count;
    spread += step * (x - mean);
  }
  const Reals total = reduced(Kind::kSum, row).real, variance = reduced(Kind::kVar, row).real;
  CHECK(total.contains(sum) && !total.contains(narrow_sum * 1024));
  CHECK(variance.contains(spread / 100) && !variance.contains(squares / 100 - mean * mean));
}

}  // namespace

int main() {
  conversions_round_once_to_even();
  operators_on_ranges_hold_their_results_on_points();
  integer_operators_on_ranges_hold_their_results_on_points();
  functions_on_ranges_hold_their_true_values();
  reducers_on_ranges_hold_their_results_on_points();
  reducers_follow_the_rules();
  bounds_tell_good_algorithms_from_bad();
  return failures != 0;
}
