// Writes a call down as a problem of the matrix file.
#pragma once

#include <string>

#include "tilewright/runtime/checks/job.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A call that has passed its checks, and whose numbers have become tensors of rank 0.
struct CheckedCall {
  const c::Call& call;
  const Job& job;
  const Variant& variant;
  const Constants& constants;
  char* const* data;
};

// Writes the numbers of the job's reduced axes, and returns how many there are.
int reduced_axes(const Job& job, i64 (&axes)[kMaxRank]);

// "- {op: sum, dtype: {x: f16, y: f16}, shape: {x: [8, 512]}, axes: [1]}"
std::string problem_line(const CheckedCall& checked);

// If the environment names a file to record in, adds the call's line there, unless the file has one
// for the same layout at a like size.
c::Status record(const CheckedCall& checked);

}  // namespace TW_ABI
}  // namespace tilewright
