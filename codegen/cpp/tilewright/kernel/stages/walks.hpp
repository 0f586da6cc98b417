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
  // The runs kept in shared memory: all of a part, or else a whole number of the block's batches.
  int held_runs;
  int edges_per_split;
  // The length of a run less one, if runs start at aligned addresses. 0 if they start where their
  // segment does.
  u32 peel_mask;
  Extent segment_runs;
  Extent segment_edges;
  i64 runs;
  i64 edges;
};

// A block's shared memory has a state for each of its warps, then one for each pass, which its
// cluster reads, and then the held inputs.
inline constexpr int kMaxWarps = 32;
TW_HOST_DEVICE constexpr int held_offset(int state_bytes, int stages) {
  return round_up((kMaxWarps + stages) * round_up(state_bytes, 8), 128);
}

// Threads step across rows, and each owns one run of neighbouring rows. A line is the innermost
// kept axis. The threads along N take batches in turn, each a few steps along the innermost reduced
// axis.
struct ColumnWalk {
  using Operand = StridedMemory;

  AxisList lines;
  AxisList segments;  // the other reduced axes
  Extent threads_m;
  int threads_n;
  // A short line may be folded: several consecutive lines are loaded as one longer line, and the
  // columns that belong to the same row are merged at the end. This is then the true length of a
  // line, and otherwise 0.
  int folded_from;
  int depth;  // the partial states of each row within a block
  int batches_per_split;
  Extent line_runs;
  i64 runs;
  i64 columns;       // the length of a line as it is loaded, after any folding
  i64 last_columns;  // the length of the short line that folding may leave at the end
  i64 steps;         // the lines in a segment, without that short one
  Extent segment_batches;
  i64 batches;
};

// The second pass, which merges the `columns` of a table of partial states. A block takes `across`
// columns, and has `lanes` threads for each.
struct MergeWalk {
  using Operand = StridedMemory;

  AxisList outer_kept;
  i64 columns;
  Extent across;
  int lanes;
  Extent channels;  // the neighbouring rows of the first launch that make up one column
};

// The number of partial states that each lane of the second pass should merge by itself. A larger
// number needs fewer lanes, and so less merging between them.
inline constexpr int kPartsPerLane = 8;

// A block stages many whole rows in shared memory, and a few lanes take each.
struct ShortWalk {
  using Operand = StridedMemory;

  int threads;
  int rows_per_block;
  int lanes_log2;
  int spread_log2;  // log2 of the distance between a warp's rows, which avoids bank conflicts
};

}  // namespace TW_ABI
}  // namespace tilewright
