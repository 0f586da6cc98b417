// How the reduce and rowwise kernels walk a layout: what the planner tells each of them.
#pragma once

#include "tilewright/core/axes.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Threads step along a row. A row is one or more segments along the innermost reduced axis; each is
// whole runs, with single elements (edges) before the first aligned one and after the last.
struct RowWalk {
  using Operand = StridedMemory;

  AxisList outer_kept;
  AxisList segments;
  Extent threads_n;
  int threads_m;
  int runs_per_split;
  int last_runs;  // of the last part
  int held_runs;  // in shared memory: all of a part, or whole batches of the block's threads
  int edges_per_split;
  u32 peel_mask;  // a run's length less one: runs start at an aligned address; 0: at the segment's
  Extent segment_runs;
  Extent segment_edges;
  i64 runs;
  i64 edges;
};

// A block's shared memory has a state for each of its warps, then one for each stage, which its
// cluster reads, and then the held inputs.
inline constexpr int kMaxWarps = 32;
TW_HOST_DEVICE constexpr int held_offset(int state_bytes, int stages) {
  return round_up((kMaxWarps + stages) * round_up(state_bytes, 8), 128);
}

// Threads step across rows, a run of neighbouring rows each. A line is the innermost kept axis.
// Along N they take turns at batches, each a few steps along the innermost reduced axis.
struct ColumnWalk {
  using Operand = StridedMemory;

  AxisList lines;
  AxisList segments;  // the other reduced axes
  Extent threads_m;
  int threads_n;
  // A short line is folded: several steps along N are loaded as one longer line, and its columns
  // merged at the end. Then this is the true length; else 0.
  int folded_from;
  int depth;  // the partial states of each row within a block
  int batches_per_split;
  Extent line_runs;
  i64 runs;
  i64 columns;       // of a line as it is loaded
  i64 last_columns;  // of the short line that folding may leave, which is a batch of its own
  i64 steps;         // of a segment, without that line
  Extent segment_batches;
  i64 batches;
};

// A block stages many whole rows in shared memory, and a few lanes take each.
struct ShortWalk {
  using Operand = StridedMemory;

  int threads;
  int rows_per_block;
  int lanes_log2;
  int spread_log2;  // a warp's rows lie this far apart, which keeps them in different banks
};

}  // namespace TW_ABI
}  // namespace tilewright
