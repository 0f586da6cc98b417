// How the kernels of ops with scans walk a layout: a chunk of each row at a time, in order.
#pragma once

#include "tilewright/kernel/staged/walks.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Along rows, a step is a run. Across them it is one element of each of a thread's rows.
struct OrderedWalk {
  using Operand = StridedMemory;

  AxisList outer_kept;
  AxisList segments;
  int threads;
  Extent neighbours;  // the threads of a row; or across rows, those side by side
  Extent segment_steps;
  i64 steps;
  i64 chunks_per_part;
  u32 peel_mask;     // as in RowWalk; a segment's first run is then short
  Extent line_runs;  // across rows: as in ColumnWalk
  i64 runs;
  int list_bytes;  // of each rank, for one row
};

// Along rows, a block's shared memory has a state for each warp, an entry of a list for each
// thread, and then for each row a list for each rank and a spare one.
inline constexpr int kEntryBytes = 16;
TW_HOST_DEVICE constexpr int offers_offset(int state_bytes) {
  return kMaxWarps * round_up(state_bytes, 8);
}

}  // namespace TW_ABI
}  // namespace tilewright
