// What the planner tells a kernel: the layout, the scalars, and how to walk the layout.
#pragma once

#include "tilewright/core/layout.hpp"

namespace tilewright {

inline constexpr int kMaxScalars = 16;
inline constexpr int kMaxOperands = 24;

// What is the same for every element of a call.
struct Constants {
  i64 count;  // the length of a row
  union {
    f32 narrow;
    f64 wide;
  } scalars[kMaxScalars];

  template <class F>
  TW_DEVICE F scalar(int i) const {
    return sizeof(F) == 4 ? F(scalars[i].narrow) : F(scalars[i].wide);
  }
};

// out = alpha * result + beta * out.
struct Blend {
  f64 alpha;
  f64 beta;
  bool active;
};

// Elementwise: positions 0 ... size - 1, in lines of `pitch` along the innermost axis. Where the
// pitch is the axis's length, a run may go on into the next line; else the line's end is padding.
struct FlatWalk {
  AxisList outer;
  Extent pitch;
  i64 size;
  int skew;        // positions before 0, so that runs start where the first output is aligned
  u32 unbroken;    // bit i: input i has no gap between lines
  i64 tile_pitch;  // named tiles: the positions in one row of tiles
  Extent tiles_n;
};

// Elementwise through shared memory: each block moves a box that holds contiguous spans of both the
// staged inputs and the output.
struct BoxWalk {
  struct Size {
    u16 in_length, in_spans, out_length, out_spans;
  };
  AxisList grid;
  AxisList in_spans;   // the box's axes that count the input's spans
  AxisList out_span;   // those along one span of the output
  AxisList out_spans;  // and those that count them
  Size size[4];        // bit j of the place: the box is the last along cut[j]
  i8 cut[2];           // the grid axes whose last box is short, or -1
  u8 swizzle_shift;
  bool quads;        // a warp takes eight lanes of four spans
  bool interleaved;  // neighbouring lanes take neighbouring elements, not neighbouring runs
  u8 peel_mask;      // as in RowWalk, for the output's spans
  u32 staged;        // bit i: input i goes through shared memory
  int region_bytes;  // for each of them
  Extent units;      // 16-byte units in an input span, at most
  Extent lanes;      // threads along an output span
};

// Threads step along a row. A row is one or more segments along the innermost reduced axis; each is
// whole runs, with single elements (edges) before the first aligned one and after the last.
struct RowWalk {
  AxisList outer_kept;
  AxisList segments;
  Extent threads_n;
  int threads_m;
  int runs_per_split;
  int last_runs;  // of the last part
  int edges_per_split;
  u32 peel_mask;  // a run's length less one: runs start at an aligned address; 0: at the segment's
  Extent segment_runs;
  Extent segment_edges;
  i64 runs;
  i64 edges;
};

// The most blocks that share a row through a cluster.
inline constexpr int kMaxCluster = 8;

// Where the held inputs start in a block's shared memory: after a state for each of its warps.
TW_HOST_DEVICE constexpr int held_offset(int state_bytes) { return 32 * state_bytes; }

// Threads step across rows, a run of neighbouring rows each. A line is the innermost kept axis.
// Along N they take turns at batches, each a few steps along the innermost reduced axis.
struct ColumnWalk {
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
  int threads;
  int rows_per_block;
  int lanes_log2;
  int spread_log2;  // a warp's rows lie this far apart, which keeps them in different banks
};

// Rows that are shared between blocks, whose partial states meet in a cluster or the workspace.
struct Split {
  i64 rows;
  Extent blocks;  // the faster part of a block's number: splits for rows, row groups for columns
  int parts;
  int stage;  // this launch stops after storing the partial states of this stage; -1: it does not
  char* workspace;
  i64 stage_bytes;
  bool in_cluster;
};

struct CommonArguments {
  i64 first_block;
  bool admits_next;  // see platform::await_previous
  union {
    FlatWalk flat;
    BoxWalk box;
    RowWalk rows;
    ColumnWalk columns;
    ShortWalk short_rows;
  };
  Split split;
  Blend blend;
  Constants constants;

  TW_DEVICE i64 block() const { return first_block + platform::block_id(); }
  // Comes before a thread's first access to global memory, and after all that it can work out.
  TW_DEVICE void await_memory() const { platform::await_previous(admits_next); }
};

// The operands come last, so the planner fills one Arguments<kMaxOperands> for every kernel, and
// a launch copies only as much as its kernel takes.
template <int N>
struct Arguments : CommonArguments {
  Axis axis[kMaxAxes];
  Operand operand[N];
};

static_assert(sizeof(Arguments<kMaxOperands>) <= 4096, "the limit of a kernel's parameters");

}  // namespace tilewright
