// The language's reducers and scans on ranges. Their bounds hold whatever order a kernel takes a
// row in.
#pragma once

#include <vector>

#include "verifier/program.hpp"
#include "verifier/range.hpp"

namespace tilewright::verifier {

struct Reduction {
  Kind kind;
  const Format& type;  // of the terms
  bool ignore_nan;
  double extra_error;  // of a sum, relative to the sum of its terms' sizes
};

// The extreme of an empty row has no meaning: the library must refuse such a call.
Value reduce(const Reduction& reduction, const std::vector<Value>& terms);

struct Threshold {
  const std::vector<Value>&values, &weights;
  Value total;
  const Format &type, &weight_type, &total_type;
  bool ignore_nan;
};
Value threshold(const Threshold& asked);

// The scans, which give a value for each term. Only `scan` looks at the factors.
std::vector<Value> running_totals(const Node& scan, const std::vector<Value>& factors,
                                  std::vector<Value> terms, bool ignore_nan);
std::vector<Value> ranks(std::vector<Value> terms, const Format& type, bool ignore_nan,
                         std::int64_t limit);

}  // namespace tilewright::verifier
