// The k of each of an op's ranks, as a call sets it.
#pragma once

#include "tilewright/runtime/checks/job.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Whether it is y[..., rank(v, k)]. It then has the kept axes, and one of length k.
inline bool is_ranked(const c::OperandInfo& output) {
  return output.length + output.length_scalar > 0;
}

inline i64 ranked_length(const c::OperandInfo& output, const Constants& constants) {
  return output.length_scalar > 0 ? constants.scalars[output.length_scalar - 1].whole
                                  : output.length;
}

// Checks that each k is in range, and gives the largest.
c::Status read_limits(const Op& op, const Constants& constants, int& largest);
// Checks that the rows have at least k elements and under 2^31, and limits the stores to each
// ranked output to its first k places.
c::Status check_ranked_rows(Job& job, const Constants& constants);

}  // namespace TW_ABI
}  // namespace tilewright
