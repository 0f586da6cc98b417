// What the planner knows about a compiled kernel.
#pragma once

#include "tilewright/core/reducers.hpp"
#include "tilewright/core/tile_shape.hpp"

namespace tilewright {
inline namespace TW_ABI {

// How a kernel moves through memory.
enum class Method {
  kFlat,         // elementwise, along the output's fastest axis
  kElements,     // the same, an element at a time
  kLines,        // elementwise or a short reduction, for lines of whole runs
  kPlanes,       // elementwise or a short reduction, with one element of a run in each plane
  kPermute,      // elementwise, with transposed inputs through shared memory
  kRows,         // threads along rows that are one segment
  kSegments,     // threads along any rows
  kRegisters,    // as kRows, with the row kept in registers
  kShared,       // as kRows, with the row kept in the shared memory of a block or a cluster
  kShortRows,    // many short rows through shared memory
  kColumns,      // threads across rows
  kBoxes,        // any family, with boxes of several axes through shared memory
  kOrderedRows,  // for ops with scans: threads along rows, which they take in the order of `index`
  kOrderedColumns,  // likewise, with threads across rows
  kSecondPass,      // merges the partial states that another kernel has left
  kFixed,           // a static tile on a layout that is known at compile time
};

// How many operands a kernel has of each kind, in the order in which it takes them.
struct OperandCounts {
  int inputs;
  int outputs;
  int keys;
  int row_inputs;
  int row_outputs;
  u32 subscripted;  // a bit for each

  constexpr int total() const { return inputs + outputs + keys + row_inputs + row_outputs; }
};

// A call may give an input as a number that the input's dtype cannot hold exactly. These masks have
// a bit for each operand, and say what the kernel does with such a number.
struct NumberHandling {
  u32 kept;     // it keeps the number's precision: see numbers.hpp
  u32 rounded;  // it would round the number, so dispatch must choose another kernel
};

struct FixedInfo;

struct KernelInfo {
  platform::KernelHandle (*handle)();
  Method method;
  bool elementwise;
  OperandCounts operands;
  int vector;      // elements in a run
  int batch;       // runs that a thread loads at once; for kShortRows, rows that it takes at once
  int spare_runs;  // further runs that a thread has room for, beyond `batch`
  int max_threads;
  int resident_threads;  // the threads that a compute unit has registers for
  bool narrow_offsets;
  bool dense;      // as in Policy
  bool sums_rows;  // likewise
  bool named;      // whether a named tile sets the shape; else the planner shapes the block
  TileShape shape;
  int stages;  // the passes that its stages make: a Repeated stage counts once for each
  int ranks;   // the stages that keep a list of a row's largest
  // How many running sums may need the marks of scan/marks.hpp. It is 0 unless the op has scans in
  // both directions, where a rank counts as going forwards.
  int marked_sums;
  int mark_bytes;
  int state_bytes;  // the largest of any stage
  int held_bytes;   // the bytes of one element of all inputs that several passes read
  Atomic atomic;
  NumberHandling numbers;
  // Only for Method::kFixed. Of the fields above, such a kernel sets just `method`, `operands` and
  // `stages`.
  const FixedInfo* fixed;
};

using KernelRef = const KernelInfo& (*)();

}  // namespace TW_ABI
}  // namespace tilewright
