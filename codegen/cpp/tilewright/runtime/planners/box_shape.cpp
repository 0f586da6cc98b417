// Grows a box along the operands' fastest dimensions, and then along its rows.
#include "tilewright/runtime/planners/box_shape.hpp"

#include <initializer_list>

namespace tilewright {
inline namespace TW_ABI {
namespace {

// Where possible, dimensions are cut at multiples of a cache line.
constexpr int kLineBytes = 128;
// An operand that spans less than 1 / kLargeShare of the lead's bytes is assumed to stay in the
// cache, in whatever order it is read.
constexpr int kLargeShare = 8;
// An operand with one value a row is not staged, so its accesses cost more and it counts as large
// sooner. A box aims for spans of kRowSpanBytes in it.
constexpr int kLargeRowShare = 64, kRowSpanBytes = 64;
// An output skips shared memory if its contiguous dimension is long enough: kDirectBytes for lines
// of whole sectors, kDirectRaggedBytes for other lines, and kDirectOddBytes for lines that must be
// stored an element at a time. If that dimension is reduced it must be folded, which pays only in
// rows of kDirectRowElements or more.
constexpr int kDirectBytes = 64, kDirectRaggedBytes = 256, kDirectOddBytes = 1024;
constexpr int kDirectRowElements = 2048;
// An output whose vectors do not line up with the input's may also be stored directly, an element
// at a time, because that leaves the inputs twice the shared memory. The rows and the output's
// lines must have at least this many elements.
constexpr int kRoomyRowElements = 100, kDirectLineElements = 256;

}  // namespace

BoxDims BoxDims::along(int i) const {
  BoxDims sorted;
  for (const BoxDim* own : *this) {
    const auto rank = [&](const BoxDim* of) { return stride_rank(of->dim->stride[i]); };
    if (own->dim->stride[i] == 0) continue;
    int at = sorted.count++;
    for (; at > 0 && rank(sorted.dim[at - 1]) > rank(own); --at)
      sorted.dim[at] = sorted.dim[at - 1];
    sorted.dim[at] = own;
  }
  return sorted;
}

BoxAxis BoxDims::axis(int n) const {
  return n < count ? BoxAxis{dim[n]->extent, dim[n]->last_extent(), dim[n]->cut_bit}
                   : BoxAxis{1, 1, 0};
}

BoxGrid BoxDims::grid(const int (&points)[kBoxAxes]) const {
  return {{axis(0), axis(1), axis(2)}, {SmallExtent::of(points[0]), SmallExtent::of(points[1])}};
}

bool is_large(const Layout& layout, int i) {
  return layout.span[i] * (i < layout.full_operands() ? kLargeShare : kLargeRowShare) >=
         layout.span[layout.lead];
}

BoxShape::BoxShape(const Layout& layout, int slots, bool plain)
    : layout_(layout), slots_(slots), plain_(plain) {
  const auto rank = [&](const Layout::Dim* dim) { return stride_rank(dim->stride[layout.lead]); };
  i64 row_number = 1;
  for (const bool reduced : {false, true}) {
    const Layout::Dims& dims = reduced ? layout.reduced : layout.kept;
    for (const Layout::Dim& dim : Span<Layout::Dim>{dims.dim, dims.count}) {
      if (dim.length == 1) continue;
      int at = count_++;
      for (; at > 0 && rank(dims_[at - 1].dim) > rank(&dim); --at) dims_[at] = dims_[at - 1];
      dims_[at] = {&dim, reduced, row_number, 1, 0};
      row_number *= dim.length;
    }
  }

  choose_direct();
  u32 taken = 0;
  for (int i = 0; i < layout.full_operands(); ++i) {
    replaced_[i] = -1;
    for (int input = 0; !layout.is_input(i) && replaced_[i] < 0 && input < layout.counts.inputs;
         ++input) {
      bool alike = !is_direct(i) && layout.size[input] == layout.size[i] && !(taken >> input & 1);
      for (const BoxDim& own : *this) alike &= own.dim->stride[input] == own.dim->stride[i];
      if (alike) replaced_[i] = input, taken |= 1u << input;
    }
  }
}

void BoxShape::choose_direct() {
  const int output = layout_.counts.inputs;
  for (int d = 0; d < count_ && layout_.counts.outputs > 0; ++d) {
    const Layout::Dim& dim = *dims_[d].dim;
    const i64 line = dim.length * layout_.size[output];
    if (dim.stride[output] != 1 ||
        line < (line % kSectorBytes == 0 ? kDirectBytes : kDirectRaggedBytes))
      continue;
    bool in_vectors = dim.length % slots_ == 0;
    for (int i = 0; i < layout_.full_operands(); ++i)
      in_vectors &=
          !is_large(layout_, i) || dim.stride[i] == 0 || has_vectors(dims_ + d, i, slots_);
    const bool saves_room = dim.length >= kDirectLineElements &&
                            layout_.count >= kRoomyRowElements &&
                            has_vectors(dims_ + d, output, slots_);
    const bool singly = !layout_.elementwise && (saves_room || (d == 0 && line > kDirectOddBytes));
    if (dims_[d].reduced ? plain_ || !in_vectors || layout_.count < kDirectRowElements
                         : !in_vectors && !singly)
      return;
    direct_ = d;
    for (int i = output; i < layout_.full_operands(); ++i)
      direct_outputs_ |= u32(dim.stride[i] == 1) << i;
  }
}

bool BoxShape::has_vectors(const BoxDim* own, int i, int width) const {
  i64 strides = own->extent > 1 && own->boxes() > 1 ? own->extent : 0;
  for (const BoxDim& other : *this) strides |= &other != own ? other.dim->stride[i] : 0;
  return own->dim->stride[i] == 1 &&
         strides % lesser(width, platform::kMaxAccessBytes / layout_.size[i]) == 0;
}

// Grows the box to the whole of a dimension, or else to equal pieces of it of at most `most`.
void BoxShape::grow(BoxDim& own, i64 most) {
  int others = 0, of_any_kind = 0;
  for (const BoxDim& other : *this) {
    others += &other != &own && other.reduced == own.reduced && other.extent > 1;
    of_any_kind += &other != &own && other.extent > 1;
  }
  if (plain_ && of_any_kind > kBoxAxes) return;
  if (most <= own.extent || others == (layout_.elementwise ? 2 * kBoxAxes : kBoxAxes)) return;
  // The pieces are aligned for the large, staged operand that has the smallest stride along this
  // dimension.
  const i64 length = own.dim->length;
  i64 step = 0;
  for (int i = 0; i < layout_.full_operands(); ++i) {
    const i64 bytes = own.dim->stride[i] * layout_.size[i];
    if (is_large(layout_, i) && !is_direct(i) && stride_rank(bytes) < stride_rank(step))
      step = bytes;
  }
  const i64 alignment = step == 0 ? kLineBytes : step & -step;
  const i64 line =
      clamped<i64>(length * step & -(length * step), platform::kMaxAccessBytes, kLineBytes);
  const i64 to_line = line / lesser(alignment, line);
  const i64 multiple =
      greater<i64>(lesser(to_line, floor_pow2(most % to_line == 0 ? most : most / 4)),
                   most >= slots_ ? slots_ : 1);
  const i64 fewest = ceil_div(length, most / multiple * multiple);
  const auto piece_of = [&](i64 pieces) { return round_up(ceil_div(length, pieces), multiple); };
  // A cluster is as slow as the block with the largest piece. So if the last piece would be much
  // shorter than the others, the dimension is cut into one more.
  const bool uneven = fewest * piece_of(fewest) * 9 > length * 10 &&
                      (fewest + 1) * piece_of(fewest + 1) < fewest * piece_of(fewest);
  const i64 piece = length <= most ? length : piece_of(fewest + (own.reduced && uneven));
  own.extent = greater(own.extent, int(lesser(piece, length)));
}

void BoxShape::widen_span(int operand, int elements) {
  BoxDims all;
  for (const BoxDim& own : *this) all.push_back(&own);
  i64 covered = 1;
  for (const BoxDim* next : all.along(operand)) {
    BoxDim& own = dims_[next - dims_];
    const i64 stride = own.dim->stride[operand];
    if (covered >= elements || stride < 0 || stride >= covered + elements) break;
    const i64 steps = ceil_div<i64>(elements, stride);
    grow(own, own.dim->length <= steps + steps / 4 ? own.dim->length : steps);
    if (own.extent < own.dim->length) break;
    covered += (own.extent - 1) * stride;
  }
}

void BoxShape::widen_spans(int bytes) {
  for (int i = 0; i < layout_.operands; ++i) {
    if (!is_large(layout_, i)) continue;
    widen_span(i, i < layout_.full_operands() ? ceil_div(bytes, layout_.size[layout_.lead])
                                              : lesser(bytes, kRowSpanBytes) / layout_.size[i]);
  }
}

void BoxShape::fill_slots() {
  BoxDim* best = nullptr;
  for (BoxDim* own = dims_; own != dims_ + count_; ++own) {
    const bool folds = !plain_ && own->extent > 1 && own->dim->length % slots_ == 0;
    // A box that is one row short of filling the slots gets that row, and so need not be folded.
    if (!own->reduced && own->extent > 1 && own->extent == slots_ - 1) return grow(*own, slots_);
    if (own->reduced ? folds : slot_use(*own) > kFairSlotUse) return;
    if (!own->reduced && (!best || best->dim->length < lesser<i64>(own->dim->length, slots_)))
      best = own;
  }
  if (best)
    grow(*best,
         best->dim->length < 2 * slots_ ? best->dim->length : round_up(best->extent, slots_));
}

void BoxShape::fill(bool reduced, int capacity) {
  for (BoxDim* own = dims_; own != dims_ + count_; ++own) {
    if (own->reduced != reduced || own->extent == own->dim->length) continue;
    const i64 before = bytes();
    ++own->extent;
    const i64 step = bytes() - before;
    --own->extent;
    grow(*own, own->extent + (capacity - before) / step);
    if (own->extent < own->dim->length) return;
  }
}

bool BoxShape::mark_cuts() {
  int cuts = 0;
  for (int d = 0; d < count_; ++d) {
    if (dims_[d].dim->length % dims_[d].extent != 0) dims_[d].cut_bit = 1 << cuts++;
  }
  return cuts <= kBoxAxes;
}

f32 BoxShape::slot_use(const BoxDim& own) const {
  return f32(own.extent) / f32(round_up(own.extent, slots_));
}

const BoxDim* BoxShape::fold(const BoxDim* own) {
  BoxDim* slots = dims_ + (own - dims_);
  for (BoxDim* moved = dims_ + count_++; moved != slots; --moved) moved[0] = moved[-1];
  BoxDim& rest = slots[1];
  folded_[0] = folded_[1] = *slots->dim;
  folded_[0].length = slots_;
  folded_[1].length /= slots_;
  folded_[1].index_stride *= slots_;
  for (int i = 0; i < layout_.operands; ++i) folded_[1].stride[i] *= slots_;
  *slots = {&folded_[0], rest.reduced, 0, slots_, 0};
  rest = {&folded_[1], rest.reduced, rest.row_number * slots_, rest.extent / slots_, rest.cut_bit};
  return slots;
}

i64 BoxShape::bytes(bool large_only) const {
  i64 total = 0;
  bool some_whole = false;
  for (int i = 0; i < layout_.full_operands(); ++i) {
    i64 own_bytes = replaced_[i] < 0 && !is_direct(i) && (!large_only || is_large(layout_, i))
                        ? layout_.size[i]
                        : 0;
    bool whole = replaced_[i] < 0 && !is_direct(i);
    for (const BoxDim& own : *this) {
      own_bytes *= own.dim->stride[i] != 0 ? own.extent : 1;
      whole &= own.dim->stride[i] != 0;
    }
    total += own_bytes;
    some_whole |= whole;
  }
  // If every staged operand is broadcast, the box could grow without using memory. So its elements
  // are counted too.
  return some_whole ? total : total + elements(false) * elements(true);
}

i64 BoxShape::elements(bool reduced) const {
  i64 product = 1;
  for (const BoxDim& own : *this) product *= own.reduced == reduced ? own.extent : 1;
  return product;
}

i64 BoxShape::boxes(bool reduced) const {
  i64 product = 1;
  for (const BoxDim& own : *this) product *= own.reduced == reduced ? own.boxes() : 1;
  return product;
}

}  // namespace TW_ABI
}  // namespace tilewright
