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
  u32 unbroken;    // bit i: operand i has no gap between lines
  i64 tile_pitch;  // named tiles: the positions in one row of tiles
  Extent tiles_n;
};

// Up to three axes of a box, which has fewer than 2^16 elements. Element n lies at the dot product
// of some factors with its digits: n, and its quotients by the first axis and by the first two.
struct ShortAxes {
  static constexpr int kMost = 3;

  struct Digits {
    u32 digit[kMost];

    // The terms may wrap; their sum fits.
    template <class T>
    TW_DEVICE i32 dot(const T* factors) const {
      return i32(digit[0] * u32(factors[0]) + digit[1] * u32(factors[1]) +
                 digit[2] * u32(factors[2]));
    }
  };

  u32 inverse[kMost - 1];  // 0 where no axis follows
  i32 shared[kMost];       // the factors that give bytes of shared memory

  static u32 inverse_of(int length) { return ~0u / u32(length) + 1; }

  TW_DEVICE Digits digits(u32 n) const {
    return {{n, platform::multiply_high(n, inverse[0]), platform::multiply_high(n, inverse[1])}};
  }
};

// Elementwise through shared memory: each block moves a box that holds contiguous spans of both the
// staged inputs and the output.
struct BoxWalk {
  // In the place of strides, each operand has its factors for `out_spans` from this axis on.
  static constexpr int kFirstSpanAxis = 1;
  // The axes that count boxes. One that cuts a dimension has a bit as its index stride.
  static constexpr int kFirstGridAxis = kFirstSpanAxis + ShortAxes::kMost;
  static constexpr int kBeforeLast = 4;
  static constexpr int kNoSwizzle = 24;

  struct Size {
    u16 in_length, in_spans, out_length, out_spans;
    u16 out_loaded;  // the output span's length with its halo
  };

  // By the bits of the axes along which the box is the last; kBeforeLast is along `halo_axis`.
  Size size[8];
  int threads;
  int grid_end;
  // Along this axis, boxes also load the start of the next, and meet where the output is aligned.
  int halo_axis;
  u32 staged;        // bit i: input i goes through shared memory
  int region_bytes;  // for each of them

  ShortAxes in_spans;  // the axes that count the input's spans
  i32 in_steps[ShortAxes::kMost];
  u64 in_before, in_after;  // the bytes that a box reaches from its corner
  Extent units;             // 16-byte units in an input span, at most

  ShortAxes out_span;   // the axes along one span of the output
  ShortAxes out_spans;  // and those that count them
  Extent lanes;         // threads along a span
  int spans_at_once;
  bool interleaved;  // neighbouring lanes take neighbouring elements, not neighbouring runs
  u8 peel_mask;      // runs start where these bits of the element's address are 0
  // Three ways to miss bank conflicts, which the pipeline explains.
  u8 swizzle_shift;
  bool quads;
  bool turns;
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
};

struct CommonArguments {
  i64 first_block;
  bool is_brief;  // one wave of blocks, whose time is mostly latency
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
};

// The operands come last, so the planner fills one Arguments<kMaxOperands> for every kernel, and
// a launch copies only as much as its kernel takes.
template <int N>
struct Arguments : CommonArguments {
  Axis axis[kMaxAxes];
  Operand operand[N];

  // Comes before a thread's first access to global memory, and after all that it can work out.
  TW_DEVICE void await_memory() const {
    if (is_brief) platform::warm(*this);
    platform::await_previous();
  }
};

static_assert(sizeof(Arguments<kMaxOperands>) <= 4096, "the limit of a kernel's parameters");

}  // namespace tilewright
