// How `boxes` walks a layout: what the planner tells it.
//
// A box covers a few of the layout's axes, each whole or in part. Its kept axes count its rows, and
// a thread loops over its reduced axes. An axis that boxes do not divide evenly is called a cut,
// and its last box is shorter. Each cut has a bit, and an argument `last` has that bit set if the
// box is the last along that axis.
//
// A thread works on a few rows at once. They are its group, and each fills one of its slots. If a
// box has more groups than the block has threads, each thread takes several groups in turns. If it
// has fewer, several threads share a group, and are called its lanes.
#pragma once

#include "tilewright/kernel/arguments.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A box has at most this many kept axes, this many reduced axes, and this many cuts.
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

// The points of a box at which threads start, numbered with the first axis fastest. If an axis has
// fewer points than its length, each thread goes on along it from its point.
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

// One of a grid's axes. `is_it` is 1 for that axis and 0 for the others.
struct BoxLine {
  BoxAxis axis;
  int is_it[kBoxAxes];

  // The number of points from `point` to the end of the axis.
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
  // An output skips shared memory if neighbouring threads hold neighbouring elements of it.
  kDirectSingly,
  kDirectAcross,
};

// How a box is copied between global and shared memory. A thread starts at one 16-byte unit of one
// span, and copies one unit in each turn. Its later turns take either further units of that span,
// or the same unit of further spans along the spans' first axis.
struct BoxCopy {
  int starts;
  SmallExtent lanes;  // the starting points in each span
  BoxGrid spans;
  i32 global_strides[kBoxAxes], shared_strides[kBoxAxes];  // in bytes, as is all below
  int span_bytes;
  int shorter[kBoxAxes];  // the bytes that a span loses in the last box along each cut
  int span_step;          // the bytes that a turn advances within a span, or 0
  SmallExtent turn;       // span_step, or if that is 0 the spans that a turn advances
  i32 global_step, shared_step;
  i32 lowest, highest;  // the range of a whole box's addresses, from its first element
};

struct BoxWalk {
  // In this kernel the axes of the Arguments count boxes, so their strides move by a whole box. The
  // index stride of a kept axis is what such a step adds to a row's number. The exception is
  // kInnerM, which steps from one of a thread's rows to the next.
  struct Operand : StridedMemory {
    // Strides within a box. They count bytes of shared memory, or bytes of global memory for a
    // direct output, or elements for an operand with one value a row.
    i32 row_strides[kBoxAxes];
    i32 loop_strides[kBoxAxes];
    i32 slot_stride, turn_stride;
    i32 patch_step;  // between the steps of a patch
    PatchAccess access;
    int region;    // where the box starts in shared memory, before its skew is added
    u32 replaces;  // the bit of the input whose place in shared memory this output takes, or 0
    BoxCopy copy;

    TW_DEVICE bool is_direct() const { return access >= PatchAccess::kDirectSingly; }
  };

  AxisList kept_boxes;
  AxisList reduced_boxes;
  u8 cut_bit[kMaxAxes];
  i32 boxes;  // in a row

  // The points at which threads find their first groups. A group's rows lie along the axis `slots`,
  // and a thread's successive turns along the axis `turns`.
  BoxGrid groups;
  SmallExtent groups_at_once;
  u32 row_numbers[kBoxAxes];
  BoxLine slots, turns;
  // The distance between the rows that one thread owns. 0 means that they are adjacent, and that
  // none is missing.
  int slot_gap;
  int turn_count;
  int turn_gap, turn_slots;  // how far a turn moves along `turns`, and along `slots`
  bool folded;               // the slots hold neighbouring elements of one row, not several rows

  BoxAxis loops[kBoxAxes];  // the axes that a thread loops over; patches lie along the first
  i64 index_strides[kBoxAxes];

  // Neighbouring threads take neighbouring groups. A group has lanes_along x lanes_across lanes,
  // which divide the first loop and the second between them.
  int threads;
  int lanes_along, lanes_across;
  bool across_first;        // neighbouring lanes take neighbouring points of the second loop
  SmallExtent first_lanes;  // lanes_across if across_first, and else lanes_along
  int lane_step;            // between the steps of a patch
  bool lanes_interleave;    // neighbouring lanes take neighbouring steps, not neighbouring patches

  bool stages_outputs;
  // Whether a block keeps one box for all passes. The blocks of a row then form a cluster.
  bool resident;
  int peer_states;  // the offset in shared memory of the states that the cluster reads
};

// A BoxWalk::Operand is large, and only this many fit a kernel's arguments. An op with more has no
// `boxes` kernel.
template <>
inline constexpr int kMostOperands<BoxWalk> = kMaxBoxOperands;

}  // namespace TW_ABI
}  // namespace tilewright
