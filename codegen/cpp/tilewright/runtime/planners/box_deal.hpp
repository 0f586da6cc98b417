// Assigns a box to a block's threads: which dimensions they are spread along, and which they loop
// over.
#pragma once

#include "tilewright/runtime/planners/box_shape.hpp"

namespace tilewright {
inline namespace TW_ABI {

struct DealtBox {
  const BoxShape& shape;
  BoxDims all, rows, loops;
  const BoxDim* slots;   // one of `rows`; null if there is none
  int points[kBoxAxes];  // the groups along each of `rows` that are taken at once
  int slot_count;
  bool rows_interleave;
  int turn_axis;  // among `rows`

  // How far along a dimension of `rows` one group lies from the next.
  int group_step(const BoxDim* own) const {
    return own == slots && !rows_interleave ? slot_count : 1;
  }
};

// Fills in `box`, and the walk's groups, loops and lanes. It may fold the shape.
Refusal deal_box(const Request& request, const KernelInfo& kernel, BoxShape& shape, DealtBox& box,
                 BoxWalk& walk);

}  // namespace TW_ABI
}  // namespace tilewright
