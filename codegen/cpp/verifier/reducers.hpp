// The language's reducers on ranges. Their bounds hold whatever order a kernel takes a row in.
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

}  // namespace tilewright::verifier
