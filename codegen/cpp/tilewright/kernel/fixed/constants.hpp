// The constants that make a fixed instance: a layout, and a tile that divides it among threads.
//
// The generator writes both, as types that derive from FixedLayout and FixedTile.
#pragma once

#include "tilewright/kernel/arguments.hpp"

namespace tilewright {
inline namespace TW_ABI {

// The length of the one axis that each call gives.
inline constexpr i64 kRunTime = 0;

struct FixedAxis {
  i64 length;
  i64 index_stride;
  i64 stride[kMaxOperands];  // in elements
};

// Derive from it, and add kAxes[]: the reduced axes, then the kept ones. The last has the length
// kRunTime. Where `index` is used, the reduced axes are in the order of their index strides.
struct FixedLayout {
  static constexpr int kReduced = 0;  // how many of the axes are
  static constexpr bool kElementwise = false;
  // The bytes by which each operand starts past an address that is aligned to 16.
  static constexpr int kMisalignment[kMaxOperands] = {};
  // A bit for each input that has one value for the whole call, and so may be given as a number.
  static constexpr u32 kUniform = 0;
  static constexpr bool kF64Numbers = false;  // whether such a number for a float input is an f64
};

// How a block takes its stretch of one axis. Each of `threads` threads owns `vector` neighbouring
// elements, and that pattern is repeated `repeats` times.
struct AxisSplit {
  int vector;
  int threads;
  int repeats;
  int thread_stride;  // how far apart the numbers of two threads are that neighbour on this axis
};

// How an operand gets from memory into a thread's registers, or back.
struct OperandAccess {
  // The elements of one load or store.
  int width = 1;
  // A thread's registers hold the operand as a small packed array. These are its strides, with 0
  // along an axis where the value does not change.
  int slot_stride[kMaxAxes] = {};
  // Whether it is loaded before the first pass, even if only a later one reads it.
  bool early = false;

  // The rest is for an operand that goes through shared memory: see staging.hpp.
  int shared_offset = -1;  // in bytes
  u32 span_axes = 0;       // a bit for each axis that is part of a span
  int shared_stride[kMaxAxes] = {};
};

// Which exp(v - max(v)) a later pass takes. A sum that uses the same form shares its results.
enum class LaterExp { kNone, kFast, kExact };

// Derive from it, and add kSplits[], one for each axis, and kAccesses[], one for each operand.
struct FixedTile {
  // The blocks that share a row. Each takes every kParts-th tile of it.
  static constexpr int kParts = 1;
  // Whether those blocks form a cluster. If not, they meet in the workspace.
  static constexpr bool kCluster = false;
  // Whether a block or a cluster holds whole rows, widened, and all its threads work each statistic
  // out together. If not, each thread keeps a reducer's state, and its elements stay packed.
  static constexpr bool kInRounds = false;
  static constexpr LaterExp kLaterExp = LaterExp::kNone;
  // The blocks that must fit a compute unit together, which bounds a thread's registers.
  static constexpr int kMinBlocks = 1;
  // The shared memory of the staged inputs or of the staged outputs, whichever is more.
  static constexpr int kStagedBytes = 0;
};

struct FixedOperand {
  char* data;  // null for an input that the call gives as a number
  u64 number;  // the bits of that number, widened
};

// A kernel has only as many operands as its problem, and then a Table for each subscripted one.
struct FixedHeader {
  i64 length;  // of the run-time axis
  char* workspace;
  Blend blend;
  Constants constants;
};

// One kernel of a fixed instance.
struct FixedLaunch {
  platform::KernelHandle (*handle)();
  int threads;
  int shared_bytes;
  int cluster;
  // The grid. Each `extent` places of the run-time axis take `blocks` blocks. In a launch that
  // merges partial states `extent` is 0, and a block takes `blocks` rows.
  int extent;
  i64 blocks;
};

// All that the runtime must know to run one tile.
struct FixedProgram {
  const FixedLaunch* launches;
  int count;
  i64 workspace_per_row;
  // For each operand, the bytes to which the kernels know its address.
  int alignment[kMaxOperands];
};

struct FixedInfo {
  const FixedAxis* axes;
  int rank;
  int reduced;
  const int* misalignment;
  u32 uniform;
  // For GPUs with clusters, and for all others. A tuned instance has only one.
  const FixedProgram* with_clusters;
  const FixedProgram* without_clusters;
};

}  // namespace TW_ABI
}  // namespace tilewright
