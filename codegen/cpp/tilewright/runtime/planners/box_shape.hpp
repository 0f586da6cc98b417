// Chooses a box: how much of each of a layout's dimensions one block keeps in shared memory.
#pragma once

#include "tilewright/kernel/boxes/walk.hpp"
#include "tilewright/runtime/planners/planners.hpp"

namespace tilewright {
inline namespace TW_ABI {

struct BoxDim {
  const Layout::Dim* dim;
  bool reduced;
  i64 row_number;  // what a step along a kept one adds to a row's number
  int extent;      // of a box
  int cut_bit;     // 0 if boxes divide it evenly

  i64 boxes() const { return ceil_div<i64>(dim->length, extent); }
  int last_extent() const { return int((dim->length - 1) % extent + 1); }
};

// Some of a box's dimensions.
struct BoxDims {
  int count = 0;
  const BoxDim* dim[kMaxRank];

  void push_back(const BoxDim* own) { dim[count++] = own; }
  const BoxDim* const* begin() const { return dim; }
  const BoxDim* const* end() const { return dim + count; }
  // The smallest of operand i's strides first, and without those along which it is broadcast.
  BoxDims along(int i) const;
  BoxAxis axis(int n) const;
  // There are at most kBoxAxes.
  BoxAxes axes() const;
};

// It starts as one element, and only grows. Nothing here follows an address, since a plan's
// workspace must serve other pointers too.
class BoxShape {
 public:
  explicit BoxShape(const Layout& layout);

  // Until each large operand has spans of about this many of the lead's bytes.
  void widen_spans(int bytes);
  // Takes in reduced or kept dimensions, the fastest first, while the box stays within `bytes`.
  void fill(bool reduced, int bytes);
  // Gives each uneven cut its bit. False if they are too many.
  bool mark_cuts();

  i64 bytes() const;  // of shared memory, without padding
  i64 elements(bool reduced) const;
  i64 boxes(bool reduced) const;
  // The input whose place in shared memory an output can take, or -1.
  int replaced_by(int operand) const { return replaced_[operand]; }

  const BoxDim* begin() const { return dims_; }
  const BoxDim* end() const { return dims_ + count_; }

 private:
  void grow(BoxDim& dim, i64 most);

  const Layout& layout_;
  int count_ = 0;
  BoxDim dims_[kMaxRank];  // in the order of the lead's strides
  int replaced_[kMostOperands<BoxWalk>];
};

}  // namespace TW_ABI
}  // namespace tilewright
