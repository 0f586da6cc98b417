// The language's operators, comparisons and conversions, on ranges.
#pragma once

#include "verifier/program.hpp"
#include "verifier/range.hpp"

namespace tilewright::verifier {

// An operator from kAdd to kSqrt, in an arithmetic type. One of one argument ignores `b`.
Reals apply(Kind kind, const Reals& a, const Reals& b, const Format& type);
Integers apply(Kind kind, const Integers& a, const Integers& b, const Format& type);

// 0, 1, or both where the ranges leave it open.
Integers compare(Kind kind, const Value& a, const Value& b, const Format& type);

Value convert(const Value& value, const Format& from, const Format& to);

}  // namespace tilewright::verifier
