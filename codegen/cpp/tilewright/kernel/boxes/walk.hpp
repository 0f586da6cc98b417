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

// Divides with fewer instructions than an Extent, as long as n * length < 2^31.
struct SmallExtent {
  int length;
  u32 inverse;

  static SmallExtent of(int length) { return {length, ceil_div(1u << 31, u32(length))}; }

  TW_DEVICE Division<int> divide(int n) const {
    const int quotient = int(platform::multiply_high(u32(2 * n), inverse));
    return {quotient, n - quotient * length};
  }
};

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

// The points of a box at which threads start, numbered with the first axis fastest. Where an axis
// has fewer points than its length, a thread goes on along it.
struct BoxGrid {
  static constexpr int kMostPoints = 32767;

  BoxAxis axis[kBoxAxes];
  SmallExtent points_along[kBoxAxes - 1];

  // Returns whether this box has point number n.
  TW_DEVICE bool locate(int n, int last, BoxPoint& point) const {
    bool exists = true;
    TW_UNROLL for (int a = 0; a < kBoxAxes; ++a) {
      const Division<int> parts =
          a + 1 < kBoxAxes ? points_along[a].divide(n) : Division<int>{0, n};
      point.at[a] = parts.remainder;
      exists &= parts.remainder < axis[a].length_in(last);
      n = parts.quotient;
    }
    return exists;
  }
};

// One of a grid's axes.
struct BoxLine {
  BoxAxis axis;
  int is_it[kBoxAxes];

  // The points from this one to the end.
  TW_DEVICE int room(const BoxPoint& point, int last) const {
    return axis.length_in(last) - point.dot(is_it);
  }
};

// How a thread reaches its patch of an operand in shared memory.
enum class PatchAccess {
  kSingly,
  kAcross,  // a vector holds one step of all its rows
  kAlong,   // a vector holds all steps of one row
  kSame,    // its rows all have the same elements
  // An output whose neighbours lie in neighbouring threads goes straight to global memory.
  kDirectSingly,
  kDirectAcross,
};

// How a box moves between the two memories. A thread starts at one unit of one span, and then takes
// turns: further units of that span, or the same unit of further spans along their first axis.
struct BoxCopy {
  int starts;
  SmallExtent lanes;  // the starts in each span
  BoxGrid spans;
  i32 global_strides[kBoxAxes], shared_strides[kBoxAxes];  // in bytes, as is all below
  int span_bytes;
  int shorter[kBoxAxes];  // by this much at each cut
  int span_step;          // what a turn moves within a span; 0: it moves to another span
  SmallExtent turn;       // the same, or the spans that it moves
  i32 global_step, shared_step;
  i32 lowest, highest;  // the reach of a whole box from its first element
};

struct BoxWalk {
  // The arguments' axes count boxes, and the index stride of a kept one counts rows. But kInnerM
  // leads from one of a thread's rows to the next.
  struct Operand : StridedMemory {
    // Within a box: bytes of shared memory, or of global memory for a direct output. For an operand
    // with one value a row: its own elements.
    i32 row_strides[kBoxAxes];
    i32 loop_strides[kBoxAxes];
    i32 slot_stride, turn_stride;
    i32 patch_step;  // between the steps of a patch
    PatchAccess access;
    int region;    // where the box starts in shared memory, but for its skew
    u32 replaces;  // the bit of the input whose place in shared memory this output takes, or 0
    BoxCopy copy;

    TW_DEVICE bool is_direct() const { return access >= PatchAccess::kDirectSingly; }
  };

  AxisList kept_boxes;
  AxisList reduced_boxes;
  u8 cut_bit[kMaxAxes];
  i32 boxes;  // in a row

  // A thread has a slot for each of a few rows along one axis: a group. Where groups outnumber
  // threads, each thread takes turns along one axis.
  BoxGrid groups;
  SmallExtent groups_at_once;
  u32 row_numbers[kBoxAxes];
  BoxLine slots, turns;
  int slot_gap;  // between its rows, where groups interleave; 0: each is whole, and of neighbours
  int turn_count;
  int turn_gap, turn_slots;  // how far a turn moves along each of the two
  bool folded;               // the slots are not rows, but neighbouring elements of one

  BoxAxis loops[kBoxAxes];  // patches lie along the first
  i64 index_strides[kBoxAxes];

  // Threads take neighbouring groups. Where those are fewer, a group has several lanes, which share
  // the first loop and the second.
  int threads;
  int lanes_along, lanes_across;
  bool across_first;        // neighbouring lanes take neighbouring points of the second loop
  SmallExtent first_lanes;  // whichever of the two those are
  int lane_step;            // between the steps of a patch
  bool lanes_interleave;    // neighbouring lanes take neighbouring steps, not neighbouring patches

  bool stages_outputs;
  bool resident;    // a block has one box, which it keeps; a row's blocks are a cluster
  int peer_states;  // where a block shows its states to that cluster, in shared memory
};

// Each operand takes so many arguments that an op with more than these has no such kernel.
template <>
inline constexpr int kMostOperands<BoxWalk> = 10;

}  // namespace TW_ABI
}  // namespace tilewright
