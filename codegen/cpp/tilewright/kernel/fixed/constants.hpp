// The constants that make a fixed instance: a layout, and a tile that divides it among threads.
//
// The generator writes both, as types that derive from FixedLayout and FixedTile. In this folder, a
// place is a coordinate along one axis, a lane is a position within a thread's vector unless a warp
// is meant, P is the Problem, and D is the Distribution. docs/fixed.md gives an overview.
#pragma once

#include "tilewright/kernel/arguments.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Stands for the length of the run-time axis, the only one that is not known until the call.
inline constexpr i64 kRunTime = 0;

struct FixedAxis {
  i64 length;
  // What one step along this axis adds to `index`. 0 if the axis is kept or `index` is not used.
  i64 index_stride;
  i64 stride[kMaxOperands];  // in elements
};

// Derive from it, and add kAxes[]: the reduced axes, then the kept ones. The last has the length
// kRunTime. Where `index` is used, the reduced axes are in the order of their index strides.
struct FixedLayout {
  static constexpr int kReduced = 0;  // the number of reduced axes
  static constexpr bool kElementwise = false;
  // The bytes by which each operand starts past an address that is aligned to 16.
  static constexpr int kMisalignment[kMaxOperands] = {};
  // A bit for each input that has one value for the whole call, and so may be given as a number.
  static constexpr u32 kUniform = 0;
  static constexpr bool kF64Numbers = false;  // whether such a number for a float input is an f64
  // A bit for each operand that holds the values of a slide, which must fit an i32. See Subscripts,
  // in problem.hpp.
  static constexpr u32 kSlides = 0;
};

// How a block takes its stretch of one axis. Each of `threads` threads owns `vector` neighbouring
// elements, and that pattern is repeated `repeats` times.
struct AxisSplit {
  int vector;
  int threads;
  int repeats;
  int thread_stride;  // the difference in thread id between neighbours along this axis
};

// Overlapping windows fill a stretch of slots from contiguous memory. Padding usually makes that
// stretch misaligned, so it cannot be cut into equal runs. Its aligned middle is loaded in vectors
// all the same, which are called bundles, and only the slots at its ends singly.
struct Bundles {
  int stretch = 1;  // in slots
  int first = 0;    // the slot of the stretch at which the first bundle starts
  int count = 0;    // in one stretch
  int width = 1;
};

// How an operand gets from memory into a thread's registers, or back.
struct OperandAccess {
  // The elements of one load or store.
  int width = 1;
  // A thread holds its values of the operand in a small packed array, whose entries are called
  // slots. These are that array's strides, with 0 along an axis where the value does not change.
  // Where a thread's rows are overlapping windows, as in a pool, an element that several of them
  // hold has one slot.
  int slot_stride[kMaxAxes] = {};
  // Whether it is loaded before the first pass, even if only a later one reads it.
  bool early = false;

  // The rest is for an operand that goes through shared memory: see staging.hpp.
  int shared_offset = -1;  // in bytes
  u32 span_axes = 0;       // a bit for each axis that is part of a span
  int shared_stride[kMaxAxes] = {};

  Bundles bundles = {};  // only for an input that has slides, and runs of one element
};

// Which implementation of exp a later pass uses for exp(v - max(v)), if any. The sum of
// exponentials uses the same one, so that the compiler can compute each exponential once for both.
enum class LaterExp { kNone, kFast, kExact };

// Derive from it, and add kSplits[], one for each axis, and kAccesses[], one for each operand.
struct FixedTile {
  // The blocks that share a row. Each takes every kParts-th tile of it.
  static constexpr int kParts = 1;
  // Whether those blocks form a cluster, and merge their states through each other's shared memory.
  // If not, they write them to the workspace, and another launch merges them.
  static constexpr bool kCluster = false;
  // Whether to reduce as rounds.hpp does, over whole rows that a block or a cluster holds widened
  // in registers: for example, all threads agree on the maximum before any starts on the sum. If
  // not, each thread builds a reducer's state of its own, and its elements stay packed.
  static constexpr bool kInRounds = false;
  static constexpr LaterExp kLaterExp = LaterExp::kNone;
  // The blocks that must fit a compute unit together, which bounds a thread's registers.
  static constexpr int kMinBlocks = 1;
  // The shared memory of the staged inputs or of the staged outputs, whichever is more.
  static constexpr int kStagedBytes = 0;
  // If this is not 0, the staged inputs stay in shared memory for all passes, apart from
  // kStagedBytes. Each of the block's tiles then takes this many bytes.
  static constexpr int kStayingBytes = 0;
};

struct FixedOperand {
  char* data;  // null for an input that the call gives as a number
  u64 number;  // the bits of that number, widened
};

// The start of every fixed kernel's arguments. FixedArguments adds a FixedOperand for each operand,
// and then a Table for each subscripted one.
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
  // The grid has `blocks` blocks for every `extent` elements of the run-time axis. A launch that
  // merges partial states has an `extent` of 0, and `blocks` is then the number of rows in a block.
  int extent;
  i64 blocks;
};

// All that the runtime must know to run one tile.
struct FixedProgram {
  const FixedLaunch* launches;
  int count;
  i64 workspace_per_row;
  // A call's address for operand i must equal the layout's misalignment modulo alignment[i] bytes.
  int alignment[kMaxOperands];
};

// The layout's constants and the tiles' programs, in the form that dispatch reads at run time.
struct FixedInfo {
  const FixedAxis* axes;
  int rank;
  int reduced;
  const int* misalignment;
  u32 uniform, slides;
  // For GPUs with clusters, and for all others. A tuned instance has only one.
  const FixedProgram* with_clusters;
  const FixedProgram* without_clusters;
};

}  // namespace TW_ABI
}  // namespace tilewright
