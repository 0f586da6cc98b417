// How the kernel of boxes walks a layout: what the planner tells it.
//
// A box has a few of the layout's axes, whole or in part. Those that are kept count its rows, and a
// thread loops over the others. Along an axis that boxes do not divide evenly, the last one is
// shorter. Each such cut has a bit, and `last` holds the bits of the cuts at which a box lies.
#pragma once

#include "tilewright/kernel/arguments.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A box's kept axes, its reduced axes, and its uneven cuts are each at most this many.
inline constexpr int kBoxAxes = 3;

struct BoxAxis {
  int length;
  int last_length;
  int cut_bit;

  TW_DEVICE int length_in(int last) const { return last & cut_bit ? last_length : length; }
};

struct BoxPoint {
  int at[kBoxAxes];

  template <class T>
  TW_DEVICE T dot(const T (&strides)[kBoxAxes]) const {
    return at[0] * strides[0] + at[1] * strides[1] + at[2] * strides[2];
  }
};

// Some axes of a box, whose points are numbered with the first axis fastest.
struct BoxAxes {
  static constexpr int kMostPoints = 65535;  // for which `inverse` divides exactly

  BoxAxis axis[kBoxAxes];
  u32 inverse[kBoxAxes - 1];  // 2^32 / length, rounded up; 0 where no axis follows
  int points;

  // Returns whether this box has point number n.
  TW_DEVICE bool locate(int n, int last, BoxPoint& point) const {
    bool exists = true;
    TW_UNROLL for (int a = 0; a < kBoxAxes; ++a) {
      const int next = a + 1 < kBoxAxes ? int(platform::multiply_high(u32(n), inverse[a])) : 0;
      point.at[a] = n - next * axis[a].length;
      exists &= point.at[a] < axis[a].length_in(last);
      n = next;
    }
    return exists;
  }
};

struct BoxWalk {
  // The arguments' axes count boxes. The index stride of a kept one counts rows.
  struct Operand : StridedMemory {
    // Within a box: bytes of shared memory. For an operand with one value a row: its own elements.
    i32 row_strides[kBoxAxes];
    i32 loop_strides[kBoxAxes];
    int alignment;  // of a chunk in shared memory, if its elements are neighbours; else 0
    int region;     // where the box starts in shared memory, but for its skew
    int replaces;   // the input whose place in shared memory this output takes, or -1

    BoxAxes spans;
    i32 span_global[kBoxAxes];  // elements
    i32 span_shared[kBoxAxes];  // bytes
    int span_length;
    int shorter[kBoxAxes];  // by this much at each cut
    int lanes_log2;         // the threads that copy one span
  };

  AxisList kept_boxes;
  AxisList reduced_boxes;
  int cut_bit[kMaxAxes];
  i64 boxes;  // in a row

  BoxAxes rows;
  i64 row_numbers[kBoxAxes];
  BoxAxis loops[kBoxAxes];  // chunks lie along the first
  i64 index_strides[kBoxAxes];

  // Threads take neighbouring rows. Where those are fewer, a row has several lanes, which share the
  // first loop and the second.
  int threads;
  Extent rows_at_once;
  Extent lanes_along;
  int lanes_across;
  bool interleaved;  // neighbouring lanes take neighbouring elements, not neighbouring chunks
  bool in_waves;     // a wave holds whole lanes of all rows, and so can merge them by itself

  bool resident;    // a block has one box, which it keeps; a row's blocks are a cluster
  int peer_states;  // where a block shows its states to that cluster, in shared memory
};

// Each operand takes so many arguments that an op with more than these has no such kernel.
template <>
inline constexpr int kMostOperands<BoxWalk> = 12;

}  // namespace TW_ABI
}  // namespace tilewright
