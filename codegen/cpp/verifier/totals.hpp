// Totals that take terms one by one, and bound their value so far. The bounds hold whatever
// grouping a kernel gives the terms.
#pragma once

#include <cstddef>

#include "verifier/program.hpp"
#include "verifier/range.hpp"

namespace tilewright::verifier {

// Added one by one in double, a long row would be less exact than an f64 kernel must be.
using Total = long double;

// The relative error of adding up `count` terms.
double summation_error(std::size_t count, const Format& type);

class Sum {
 public:
  void add(const Reals& x);
  Reals bounds(const Format& type, double extra_error = 0) const;

 private:
  std::size_t count = 0;
  Total lo = 0, hi = 0, rises = 0, falls = 0;
  bool only_nan = false, some_nan = false, whole = true;
  bool meets_plus_infinity = false, meets_minus_infinity = false;
};

class Product {
 public:
  void add(const Reals& x);
  Reals bounds(const Format& type) const;

 private:
  Reals total = Reals::exactly(1);
  double growth = 1, shrinkage = 1;  // the furthest that a partial product can stray
  double roundings = 0;
  bool only_nan = false;
};

// h = a * h + b, from h = 0.
class Recurrence {
 public:
  void add(const Reals& a, const Reals& b);
  Reals bounds(const Format& type) const;

 private:
  std::size_t count = 0;
  Total lo = 0, hi = 0;
  // h is a sum of terms, each a `b` times all later factors. `size` is the sum of their magnitudes.
  // `aged` is that sum with each term weighted by its number of factors, since each multiplication
  // rounds it once.
  Total size = 0, aged = 0, largest_size = 0;
  // The largest magnitude of a product of consecutive factors: among the products that end at the
  // latest factor, and among all so far.
  Total growth = 1, largest_growth = 1;
  bool only_nan = false, some_nan = false, whole = true;
};

// The extreme of `best` and `x`. `pairwise` is kMaximum or kMinimum.
Reals extreme_of(Kind pairwise, const Reals& best, const Reals& x, const Format& type,
                 bool ignore_nan);

}  // namespace tilewright::verifier
