// The reference: one interpreter that says which results each element of each output may have.
#pragma once

#include <vector>

#include "verifier/program.hpp"
#include "verifier/view.hpp"

namespace tilewright::verifier {

// The right results for one element.
struct Expected {
  std::int64_t lo, hi;  // ordinals of the output's format
  bool nan;             // whether any NaN will do

  bool allows(Bits bits, const Format& format) const {
    const std::int64_t ordinal = format.ordinal(bits);
    if (ordinal == lo || ordinal == hi) return lo <= hi || (nan && format.is_nan(bits));
    return format.is_nan(bits) ? nan : lo < ordinal && ordinal < hi;
  }
};

// For each output, its elements row by row.
using Expectation = std::vector<std::vector<Expected>>;

// The program that the generator wrote down for this workload's op and types.
Program program_of(const tools::Workload& workload);

// `atomic` allows for a kernel that scales each part of a sum before it adds it to the output.
Expectation run_reference(const Program& program, const tools::Workload& workload,
                          const Views& views, const tools::Bytes& memory, bool atomic);

}  // namespace tilewright::verifier
