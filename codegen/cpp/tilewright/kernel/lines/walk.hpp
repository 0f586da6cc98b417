// How the kernels of whole lines walk a layout. A line is the fastest kept axis.
#pragma once

#include "tilewright/core/axes.hpp"

namespace tilewright {
inline namespace TW_ABI {

struct LineWalk {
  using Operand = StridedMemory;

  AxisList outer;     // the other kept axes
  AxisList segments;  // the reduced axes but the innermost
  i32 segment_count;
  Extent lanes;  // the threads of a line
  i32 runs;      // of a line
  i32 threads;   // of all lines
  i32 block_threads;
};

}  // namespace TW_ABI
}  // namespace tilewright
