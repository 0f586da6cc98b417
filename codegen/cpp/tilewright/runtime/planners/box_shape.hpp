// Chooses a box: how much of each of a layout's dimensions one block keeps in shared memory.
#pragma once

#include "tilewright/kernel/boxes/walk.hpp"
#include "tilewright/runtime/planners/planners.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A dimension is good enough for a thread's slots if it fills this share of them.
inline constexpr f32 kFairSlotUse = 0.74f;

// A sector is the smallest amount that global memory transfers.
inline constexpr int kSectorBytes = 32;
// A patch has at most this many steps.
inline constexpr int kPatchSteps = 4;

struct BoxDim {
  const Layout::Dim* dim;
  bool reduced;
  i64 row_number;  // what a step along a kept one adds to a row's number
  int extent;      // of a box
  int cut_bit;     // 0 if boxes divide it evenly

  i64 boxes() const { return ceil_div<i64>(dim->length, extent); }
  int patch_steps() const { return lesser(floor_pow2(extent), kPatchSteps); }
  int last_extent() const { return int((dim->length - 1) % extent + 1); }
};

// Some of a box's dimensions.
struct BoxDims {
  int count = 0;
  const BoxDim* dim[kMaxRank + 1];

  void push_back(const BoxDim* own) { dim[count++] = own; }
  const BoxDim* const* begin() const { return dim; }
  const BoxDim* const* end() const { return dim + count; }
  // The smallest of operand i's strides first, and without those along which it is broadcast.
  BoxDims along(int i) const;
  BoxAxis axis(int n) const;
  // With points[n] along the nth, of which there are at most kBoxAxes.
  BoxGrid grid(const int (&points)[kBoxAxes]) const;
};

// Whether operand i is large enough, compared with the lead, that the order in which it is accessed
// matters.
bool is_large(const Layout& layout, int i);

// A box starts as one element, and only grows. Nothing here depends on an address, since a plan's
// workspace must serve other pointers too.
class BoxShape {
 public:
  // Dimensions are cut at multiples of `slots`. A `plain` box is the fallback: it is never folded,
  // and has so few axes that a BoxCopy can always describe it.
  BoxShape(const Layout& layout, int slots, bool plain = false);
  BoxShape(const BoxShape&) = delete;

  // Grows the box until each large operand has spans of about as many elements as the lead has in
  // this many bytes.
  void widen_spans(int bytes);
  // Grows the box until it has a row for each of a thread's slots, unless it can be folded.
  void fill_slots();
  // Grows the box along the reduced or the kept dimensions, the fastest first, while it stays
  // within `bytes`.
  void fill(bool reduced, int bytes);
  // Gives each uneven cut its bit. False if they are too many.
  bool mark_cuts();

  // The share of the slots that would have a row, if they lay along this dimension.
  f32 slot_use(const BoxDim& own) const;
  bool can_fold(const BoxDim& own) const {
    return !plain_ && own.dim->length % slots_ == 0 && own.extent % slots_ == 0;
  }
  // Whether operand i has aligned vectors of `width` elements along `own`, if its pointer is
  // aligned.
  bool has_vectors(const BoxDim* own, int i, int width) const;
  // Splits a dimension in two: one as long as the slots, which it returns, and one for the rest. A
  // box can be folded only once.
  const BoxDim* fold(const BoxDim* own);

  i64 bytes(bool large_only = false) const;  // of shared memory, without padding
  i64 elements(bool reduced) const;
  i64 boxes(bool reduced) const;
  // The dimension that threads must be spread along to store outputs directly, or null.
  const BoxDim* direct_dim() const { return direct_ < 0 ? nullptr : dims_ + direct_; }
  bool is_direct(int operand) const { return direct_outputs_ >> operand & 1; }
  // The input whose place in shared memory an output can take, or -1.
  int replaced_by(int operand) const { return replaced_[operand]; }

  const BoxDim* begin() const { return dims_; }
  const BoxDim* end() const { return dims_ + count_; }

 private:
  void grow(BoxDim& dim, i64 most);

  void choose_direct();
  void widen_span(int operand, int elements);

  const Layout& layout_;
  const int slots_;
  const bool plain_;
  int count_ = 0;
  int direct_ = -1;
  u32 direct_outputs_ = 0;
  Layout::Dim folded_[2];
  BoxDim dims_[kMaxRank + 1];  // in the order of the lead's strides
  int replaced_[kMostOperands<BoxWalk>];
};

}  // namespace TW_ABI
}  // namespace tilewright
