// What the reduce and rowwise methods share: their axes, and the splitting of rows across blocks.
#pragma once

#include "tilewright/runtime/planners/planners.hpp"

namespace tilewright {
inline namespace TW_ABI {

// The layout's axes but for the innermost kept and reduced ones, as set_staged_axes places them.
struct StagedAxes {
  AxisList outer_kept, outer_reduced;
};
StagedAxes staged_axes(const Layout& layout);

template <class Walk>
void set_staged_axes(const Layout& layout, Setup& setup) {
  int next = kNextN;
  for (int d = 0; d < layout.reduced.count; ++d) {
    setup.set_axis<Walk>(d == 0 ? kInnerN : next++, layout, layout.reduced[d]);
  }
  for (int d = 0; d < layout.kept.count; ++d) {
    setup.set_axis<Walk>(d == 0 ? kInnerM : next++, layout, layout.kept[d]);
  }
}

i64 allowed_workspace(const Layout& layout);
// Into how many parts to cut each row, when `threads` threads would work on the uncut rows and
// each would take `steps` steps.
int choose_parts(const Request& request, const KernelInfo& kernel, i64 threads, i64 steps);
// Records the split, and the workspace that it needs.
void set_split(const Request& request, int parts, Setup& setup);

}  // namespace TW_ABI
}  // namespace tilewright
