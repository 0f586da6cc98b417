// Matches a call against the fixed instances, whose layouts are compile-time constants.
#pragma once

#include "tilewright/kernel/fixed/constants.hpp"
#include "tilewright/runtime/planners/planners.hpp"

namespace tilewright {
inline namespace TW_ABI {

// What the launches of a fixed instance need to know about one call.
struct FixedRun {
  const FixedProgram* program;  // null if the call goes to another kind of instance
  i64 length;                   // of the run-time axis
  i64 rows;
  bool fits_problem;  // whether its layout and alignment match, even if it cannot be launched

  i64 blocks(const FixedLaunch& launch) const {
    return launch.extent == 0 ? ceil_div(rows, launch.blocks)
                              : ceil_div<i64>(length, launch.extent) * launch.blocks;
  }
};

// Fills in `run` if the request has this fixed instance's layout and alignment, and the device can
// launch its kernels.
Refusal plan_fixed(const Request& request, const Instance& instance, FixedRun& run);

// Of the variant's fixed instances that can run the request, returns the one whose problem has the
// nearest run-time length, or null. If an instance matches the call's layout and alignment but
// cannot be launched, `obstacle` is set to the reason.
const Instance* nearest_fixed(const Request& request, const Variant& variant, Refusal& obstacle);

}  // namespace TW_ABI
}  // namespace tilewright
