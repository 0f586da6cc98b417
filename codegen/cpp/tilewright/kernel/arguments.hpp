// What the planner tells a kernel: the layout, the scalars, and how to walk the layout.
#pragma once

#include "tilewright/core/axes.hpp"
#include "tilewright/kernel/limits.hpp"

namespace tilewright {
inline namespace TW_ABI {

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

// How rows are split across blocks, whose partial states are merged in a cluster or through the
// workspace.
struct Split {
  i64 rows;
  // The divisor that splits a block id in two. The remainder is the part of the row, except in
  // `columns` and the ordered kernels, where it is the group of rows. In `summed_registers` this is
  // simply the number of blocks.
  Extent blocks;
  int parts;
  // This launch stops after it has stored the partial states of this pass. -1 runs all passes.
  int stage;
  char* workspace;
  i64 stage_bytes;
  bool merged;  // whether second passes have merged the parts of the earlier stages into part 0
};

// Which outputs a launch writes: all, only the full-shape ones, or only those with one value a row.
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

// Kernel arguments are read through the constant cache, whose misses dominate a small call. Returns
// the padding, of 1 to 64 bytes, up to the next 64-byte line. On sm_90 the arguments start 16 bytes
// into a line. `alignas` would serve every GPU, but nvcc then loads arguments in pairs, and some
// kernels need a fifth more registers.
TW_HOST_DEVICE constexpr size_t padding_to_line(size_t bytes) { return 64 - (16 + bytes) % 64; }

// Walk holds the arguments that are particular to one method, and names the type of an operand. The
// operands come last. So the planner can fill in this struct at its largest, and a launch copies
// only as many operands as its kernel takes.
template <class Walk, int N = kMostOperands<Walk>>
struct Arguments : CommonArguments {
  static constexpr u32 kSubscripted = 0;

  Walk walk;
  Axis axis[kMaxAxes];
  // Starts `operand` on a cache line. A StridedMemory fills two lines, and most calls read only the
  // first, which holds the addresses and the first strides.
  char padding[padding_to_line(sizeof(CommonArguments) + sizeof(Walk) + sizeof(Axis) * kMaxAxes)];
  typename Walk::Operand operand[N];

  // Waits for the stream's previous kernel. A thread calls it just before its first access to
  // global memory, so that its address arithmetic overlaps the end of that kernel. A launch that is
  // bound by latency first brings the arguments that it is sure to need into the constant cache.
  TW_DEVICE void await_memory() const {
    if (is_one_wave) warm(CountTo<N>{});
    platform::await_previous();
  }

 private:
  // Each miss costs tens of nanoseconds, so this fetches only the split, the row length, the walk
  // and each operand's first line.
  template <int... I>
  TW_DEVICE void warm(Sequence<I...>) const {
    platform::warm(split, constants.count, walk, operand[I].data...);
  }
};

// The axes of an operand that subscripts pick along. Its other axes are the layout's.
struct Table {
  i64 length[kMaxSubscripts];
  i64 stride[kMaxSubscripts];  // in elements
  u64 fill;                    // the bits that a load gives if any subscript is negative
  u64 beyond;                  // the bits that it gives otherwise, if one is too large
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

// The limit on the size of a kernel's parameters.
inline constexpr int kMaxArgumentBytes = 4096;

}  // namespace TW_ABI
}  // namespace tilewright
