// The reference's values: every result that a right kernel could have at this point.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <initializer_list>

namespace tilewright::verifier {

// The order of floats in which -0 comes before +0.
inline bool before(double a, double b) {
  return a < b || (a == b && std::signbit(a) && !std::signbit(b));
}

// The floats from lo to hi, of which there may be none, and perhaps NaN.
struct Reals {
  double lo, hi;
  bool nan;

  static Reals none() { return {HUGE_VAL, -HUGE_VAL, false}; }
  static Reals only_nan() { return {HUGE_VAL, -HUGE_VAL, true}; }
  static Reals anything() { return {-HUGE_VAL, HUGE_VAL, true}; }
  static Reals exactly(double x) { return std::isnan(x) ? only_nan() : Reals{x, x, false}; }

  bool has_numbers() const { return lo <= hi; }
  bool is_one_number() const { return lo == hi && std::signbit(lo) == std::signbit(hi); }
  bool contains(double x) const { return !before(x, lo) && !before(hi, x); }

  void include(const Reals& other) {
    if (before(other.lo, lo)) lo = other.lo;
    if (before(hi, other.hi)) hi = other.hi;
    nan |= other.nan;
  }
  Reals with_either_zero() const { return {lo == 0 ? -0.0 : lo, hi == 0 ? 0.0 : hi, nan}; }
};

// The integers from lo to hi.
struct Integers {
  std::int64_t lo, hi;

  static Integers none() { return {INT64_MAX, INT64_MIN}; }
  static Integers exactly(std::int64_t x) { return {x, x}; }

  bool is_one_number() const { return lo == hi; }
  bool contains(std::int64_t x) const { return lo <= x && x <= hi; }

  void include(const Integers& other) {
    if (other.lo < lo) lo = other.lo;
    if (other.hi > hi) hi = other.hi;
  }
};

// The type of the node that made a value says which member it is.
union Value {
  Value() : whole{} {}
  Value(Reals range) : real(range) {}
  Value(Integers range) : whole(range) {}

  Reals real;
  Integers whole;
};

// The ends of a range, and the places inside it where an operation may turn round, jump or stop
// being defined. Between two of them it is monotonic, so its values there span all its values.
class Landmarks {
 public:
  explicit Landmarks(const Reals& range) : range_(range) {
    if (!range.has_numbers()) return;
    points_[count_++] = range.lo;
    if (range.is_one_number()) return;
    points_[count_++] = range.hi;
    for (const double point : {0.0, DBL_TRUE_MIN, 1.0, DBL_MAX}) {
      add(point);
      add(-point);
    }
  }

  void add(double point) {
    if (before(range_.lo, point) && before(point, range_.hi)) points_[count_++] = point;
  }
  const double* begin() const { return points_; }
  const double* end() const { return points_ + count_; }

 private:
  Reals range_;
  double points_[16];
  int count_ = 0;
};

}  // namespace tilewright::verifier
