// The planner: fits a kernel to a layout, from lengths, strides, alignment and the device alone.
#pragma once

#include "tilewright/platform/device.hpp"
#include "tilewright/runtime/layout.hpp"

namespace tilewright {

// The shared memory that a block has on every GPU without asking for more.
inline constexpr int kMaxSharedBytes = 48 * 1024;

struct Request {
  const Layout& layout;
  const platform::Device& device;
  bool batch_invariant;

  // The threads of this kernel that the device is sure to hold at once.
  i64 capacity(const KernelInfo& kernel) const {
    return i64(device.compute_units) * lesser(device.threads_per_unit, kernel.resident_threads);
  }
};

// A kernel, its grid and its arguments, less the pointers.
struct Launch {
  const KernelInfo* kernel;
  platform::Grid grid;
  int partials;  // the states that it leaves of each row
  size_t workspace_bytes;
  Arguments<kMaxOperands> args;

  // Puts a dimension of the layout at this place among the axes.
  void set_axis(int axis, const Layout::Dim& dim, int operands) {
    args.axis[axis] = {Extent::of(dim.length), dim.index_stride};
    for (int i = 0; i < operands; ++i) args.operand[i].stride[axis] = dim.stride[i];
  }
};

// Null if the kernel can run the request; else why it cannot.
using Refusal = const char*;

// Each fills in the launch of launch.kernel, which has the method that it is named for.
Refusal plan_flat(const Request& request, Launch& launch);
Refusal plan_permute(const Request& request, Launch& launch);
Refusal plan_streamed_rows(const Request& request, Launch& launch);
Refusal plan_register_rows(const Request& request, Launch& launch);
Refusal plan_shared_rows(const Request& request, Launch& launch);
Refusal plan_short_rows(const Request& request, Launch& launch);
Refusal plan_columns(const Request& request, Launch& launch);

// The launch of the kernel that merges `parts` partial states of each row.
struct FinishLaunch {
  platform::Grid grid;
  ColumnWalk walk;
  i64 rows;
  int parts;
};
FinishLaunch plan_finish(const Request& request, const KernelInfo& kernel, int parts);

// Whether a method suits a layout, for the order in which dispatch tries them.
bool wants_permute(const Layout& layout);
bool wants_columns(const Layout& layout);
bool wants_short_rows(const Layout& layout, const KernelInfo& kernel);
bool wants_registers(const Request& request, const KernelInfo& kernel);

// Shared by the reduce and rowwise methods.

// The layout's axes but for the innermost kept and reduced ones, as set_staged_axes places them.
struct StagedAxes {
  AxisList outer_kept, outer_reduced;
};
StagedAxes staged_axes(const Layout& layout);
void set_staged_axes(const Layout& layout, Launch& launch);

i64 allowed_workspace(const Layout& layout);
// Into how many parts to cut each row, when `threads` threads would work on the uncut rows and
// each would take `steps` steps.
int choose_parts(const Request& request, const KernelInfo& kernel, i64 threads, i64 steps);
// Records the split, and the workspace that it needs.
void set_split(const Request& request, int parts, Launch& launch);

}  // namespace tilewright
