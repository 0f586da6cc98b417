// How the kernels of ops with scans walk a layout: a chunk of each row at a time, in order.
#pragma once

#include "tilewright/kernel/stages/walks.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Along rows, a step is a run. Across them it is one element of each of a thread's rows.
struct OrderedWalk {
  using Operand = StridedMemory;

  AxisList outer_kept;
  AxisList segments;
  int threads;
  // Along rows, the threads that share a row. Across rows, the threads that lie side by side.
  Extent neighbours;
  Extent segment_steps;
  i64 steps;
  i64 chunks_per_part;
  u32 peel_mask;     // as in RowWalk; a segment's first run is then short
  Extent line_runs;  // across rows: as in ColumnWalk
  i64 runs;
  i64 ahead;          // the elements in a chunk of a row, if the next chunk is prefetched; else 0
  int list_bytes;     // the size of one rank's list for one row
  Extent sift_turns;  // the pairs of chunks of a row that is sifted for its ranks; else 0
  // For marks.hpp: where they start in shared memory, and the bytes of those of one chunk.
  int marks_offset, marks_pitch;
};

// In `ordered_rows`, a block's shared memory starts with a state for each warp. An op with ranks
// then has one list entry for each thread, and for each row a list for each rank and two spare
// lists. A list entry takes this many bytes.
inline constexpr int kEntryBytes = 16;
TW_HOST_DEVICE constexpr int offers_offset(int state_bytes) {
  return kMaxWarps * round_up(state_bytes, 8);
}

}  // namespace TW_ABI
}  // namespace tilewright
