// What the planner tells a kernel: the layout, the scalars, and how to walk the layout.
#pragma once

#include "tilewright/core/axes.hpp"

namespace tilewright {
inline namespace TW_ABI {

inline constexpr int kMaxScalars = 16;
inline constexpr int kMaxOperands = 24;
inline constexpr int kMaxSubscripts = 4;

// What is the same for every element of a call.
struct Constants {
  i64 count;  // the length of a row
  union {
    f32 narrow;
    f64 wide;
    i64 whole;
  } scalars[kMaxScalars];

  template <class F>
  TW_DEVICE F scalar(int i) const {
    if constexpr (kSame<F, i64>) return scalars[i].whole;
    return sizeof(F) == 4 ? F(scalars[i].narrow) : F(scalars[i].wide);
  }
};

// out = alpha * result + beta * out.
struct Blend {
  f64 alpha;
  f64 beta;
  bool active;
};

// Rows that are shared between blocks, whose partial states meet in a cluster or the workspace.
struct Split {
  i64 rows;
  Extent blocks;  // the faster part of a block's number: splits for rows, row groups for columns
  int parts;
  int stage;  // this launch stops after storing the partial states of this stage; -1: it does not
  char* workspace;
  i64 stage_bytes;
  // If not 0, this launch only merges the parts of `stage` into the first. It has this many threads
  // for each row, and `blocks` rows in each block.
  int gathers;
  Extent channels;  // for that launch: a row is this many neighbouring rows of the others
  bool gathered;    // such a launch has come before
};

// Which outputs a launch writes.
enum class Writes : u8 { kAll, kFull, kRows };

struct CommonArguments {
  i64 first_block;
  bool is_one_wave;  // all blocks run at once, so their time is mostly latency
  Writes writes;
  Split split;
  Blend blend;
  Constants constants;

  TW_DEVICE i64 block() const { return first_block + platform::block_id(); }
};

template <class Walk>
inline constexpr int kMostOperands = kMaxOperands;

// A Walk is one method's part, and names the type of an operand. The operands come last, so the
// planner fills in the most that there may be, and a launch copies only as many as its kernel
// takes.
template <class Walk, int N = kMostOperands<Walk>>
struct Arguments : CommonArguments {
  static constexpr u32 kSubscripted = 0;

  Walk walk;
  Axis axis[kMaxAxes];
  typename Walk::Operand operand[N];

  // Comes before a thread's first access to global memory, and after all that it can work out.
  TW_DEVICE void await_memory() const {
    if (is_one_wave) platform::warm(*this);
    platform::await_previous();
  }
};

// The axes of an operand that subscripts pick along. Its other axes are the layout's.
struct Table {
  i64 length[kMaxSubscripts];
  i64 stride[kMaxSubscripts];  // in elements
  u64 fill;                    // the bits of padding, which any negative subscript loads
  u64 beyond;                  // else, those that one which is too large loads
};

// After the operands comes a table for each that has a bit in Subscripted.
template <class Walk, int N, u32 Subscripted>
struct TabledArguments : Arguments<Walk, N> {
  static constexpr u32 kSubscripted = Subscripted;

  Table tables[bit_count(Subscripted)];

  template <int I>
  TW_DEVICE const Table& table() const {
    return tables[bit_count(Subscripted & ((1u << I) - 1))];
  }
};

// What a GPU takes as a kernel's parameters.
inline constexpr int kMaxArgumentBytes = 4096;

}  // namespace TW_ABI
}  // namespace tilewright
