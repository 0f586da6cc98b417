// How `flat`, `lines` and `planes` walk a layout: what the planner tells them.
#pragma once

#include "tilewright/core/axes.hpp"

namespace tilewright {
inline namespace TW_ABI {

// The work is numbered 0 ... size - 1, in lines of `pitch` positions along the innermost axis. If
// the pitch equals the axis's length, a run may cross into the next line. Otherwise each line is
// padded to whole runs.
struct FlatWalk {
  using Operand = StridedMemory;

  AxisList outer;
  Extent pitch;
  i64 size;
  int lead_in;     // positions before 0, so that runs start where the first output is aligned
  u32 unbroken;    // bit i: operand i has no gap between lines
  i64 tile_pitch;  // named tiles: the positions in one row of tiles
  Extent tiles_n;
};

// Each thread's runs lie along one kept axis. In `lines` that is the fastest, and neighbouring
// threads step along it. In `planes` it is the axis that counts the planes, and neighbouring
// threads step along the other kept axes.
struct LineWalk {
  using Operand = StridedMemory;

  AxisList outer;     // the other kept axes
  AxisList segments;  // the reduced axes but the innermost
  i32 segment_count;
  Extent lanes;  // the threads of a line, or of a plane
  i32 runs;      // of a line
  i32 planes;    // how many one thread takes, in an elementwise op
  i32 threads;   // in all
  i32 block_threads;
};

}  // namespace TW_ABI
}  // namespace tilewright
