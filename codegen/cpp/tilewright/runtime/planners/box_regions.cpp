// A region is the shared memory that holds one operand's part of a box. It is dense along the
// operand's spans. Across spans, its strides equal the operand's own modulo 16 bytes, and are
// padded so that a warp's rows lie in different banks.
#include "tilewright/runtime/planners/box_regions.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

constexpr int kUnit = platform::kMaxAccessBytes;
// Shared memory has this many banks, which together are this wide.
constexpr int kBanks = 32, kBankBytes = 128;
// A span is broken into pieces, so that padding can go between them, only if each piece has at
// least this many bytes.
constexpr int kLeastPaddedBytes = 64;
// At least this many lanes copy a span together, so that they cover a whole cache line.
constexpr int kLeastLanes = 8;
// Locating a starting point of a copy costs as much as copying this many units.
constexpr int kTurnsPerStart = 6;

class Region {
 public:
  // With `exact`, a span has no gaps and no element twice. A region that is copied out needs that,
  // since whole spans are written.
  Region(const Layout& layout, const DealtBox& box, const BoxWalk& walk, int operand, bool exact,
         bool as_if_aligned)
      : box_(box),
        walk_(walk),
        i_(operand),
        size_(layout.size[operand]),
        misalignment_(as_if_aligned ? 0 : layout.misalignment[operand]),
        is_number_(layout.numbers >> operand & 1) {
    if (box.shape.is_direct(i_)) {
      for (const BoxDim* own : box.all) shared(own) = own->dim->stride[i_] * size_;
      return;
    }
    for (const BoxDim* own : box.all.along(i_)) {
      const i64 stride = own->dim->stride[i_];
      // An input's span continues across a gap of less than a sector, which memory would deliver
      // anyway.
      const bool continues =
          exact ? stride == length_ : stride > 0 && (stride - length_) * size_ < kSectorBytes;
      if (spans_.count != 0 || !continues ||
          (stride * size_ >= kLeastPaddedBytes && padding(own, stride * size_) != 0)) {
        spans_.push_back(own);
        continue;
      }
      shared(own) = stride * size_;
      length_ += (own->extent - 1) * stride;
      if (own->cut_bit)
        shorter_[own->cut_bit >> 1] = int((own->extent - own->last_extent()) * stride);
    }

    // The lowest set bit of `skews` is the alignment that all spans are known to have. It also
    // covers an output that reuses this region, since that is copied out in units aligned for the
    // output.
    i64 skews = misalignment_;
    for (int o = layout.counts.inputs; o < layout.full_operands() && !as_if_aligned; ++o)
      skews |= box.shape.replaced_by(o) == i_ ? layout.misalignment[o] : 0;
    for (const BoxDim& own : box.shape) {
      if (own.boxes() > 1) skews |= own.dim->stride[i_] * own.extent * size_;
    }
    for (const BoxDim* own : spans_) skews |= own->dim->stride[i_] * size_;
    // Misaligned spans are kept apart, so that no unit belongs to two.
    const int apart = skews % kUnit == 0 ? 0 : kUnit - size_;
    units_ = int(ceil_div<i64>(length_ * size_ + apart, kUnit));
    bytes_ = length_ * size_ + apart;
    for (const BoxDim* own : spans_) {
      i64& stride = shared(own) = bytes_ + ((own->dim->stride[i_] * size_ - bytes_) & (kUnit - 1));
      stride += padding(own, stride);
      bytes_ = stride * own->extent;
    }
    bytes_ = round_up<i64>(bytes_ + apart, kUnit);
  }

  i64 bytes() const { return bytes_; }

  void describe_patches(BoxWalk::Operand& operand) {
    for (int n = 0; n < kBoxAxes; ++n) {
      const BoxDim* row = n < box_.rows.count ? box_.rows.dim[n] : nullptr;
      operand.row_strides[n] = row ? i32(shared(row) * box_.group_step(row)) : 0;
      operand.loop_strides[n] = n < box_.loops.count ? i32(shared(box_.loops.dim[n])) : 0;
    }
    operand.slot_stride = box_.slots ? i32(shared(box_.slots) * greater(walk_.slot_gap, 1)) : 0;
    operand.turn_stride = operand.row_strides[box_.turn_axis] * walk_.turn_gap;
    operand.patch_step = operand.loop_strides[0] * walk_.lane_step;
    const PatchAccess access = best_access();
    const int width = width_of(access);
    const bool aligned = misalignment_ % lesser(width * size_, kUnit) == 0;
    operand.access = aligned || access == PatchAccess::kSame ? access : PatchAccess::kSingly;
    if (box_.shape.is_direct(i_))
      operand.access = operand.access == PatchAccess::kAcross ? PatchAccess::kDirectAcross
                                                              : PatchAccess::kDirectSingly;
  }

  Refusal describe_copy(BoxCopy& copy) {
    copy = {};
    if (box_.shape.is_direct(i_)) return nullptr;
    if (spans_.count > kBoxAxes) return "an operand has too many axes that are not contiguous";
    BoxDims spans = spans_;  // the longest first, since turns may go along it
    for (int n = 1; n < spans.count; ++n) {
      if (spans.dim[n]->extent <= spans.dim[0]->extent) continue;
      const BoxDim* longer = spans.dim[n];
      for (int at = n; at > 0; --at) spans.dim[at] = spans.dim[at - 1];
      spans.dim[0] = longer;
    }
    copy.highest = copy.span_bytes = int(length_ * size_);
    int points[kBoxAxes];
    for (int n = 0; n < kBoxAxes; ++n) {
      points[n] = spans.axis(n).length;
      copy.shorter[n] = shorter_[n] * size_;
      if (n >= spans.count) continue;
      copy.global_strides[n] = i32(spans.dim[n]->dim->stride[i_] * size_);
      copy.shared_strides[n] = i32(shared(spans.dim[n]));
      (copy.global_strides[n] < 0 ? copy.lowest : copy.highest) +=
          (points[n] - 1) * copy.global_strides[n];
    }

    // A thread that steps from span to span must find the same skew in each, so it steps by a
    // multiple of `period` spans.
    const int others = points[1] * points[2], threads = walk_.threads;
    const int period =
        kUnit / ((copy.global_strides[0] | kUnit) & -(copy.global_strides[0] | kUnit));
    const int together =
        lesser(greater(threads / (units_ * others) / period, 1) * period, points[0]);
    const int lanes =
        lesser(greater(floor_pow2(threads / (points[0] * others)), kLeastLanes), units_);
    const auto cost = [&](i64 starts, int turns) {
      return ceil_div<i64>(starts, threads) * (kTurnsPerStart + turns);
    };
    if (cost(i64(lanes) * points[0] * others, ceil_div(units_, lanes)) <=
        cost(i64(units_) * together * others, ceil_div(points[0], together))) {
      copy.lanes = SmallExtent::of(lanes);
      copy.span_step = copy.global_step = copy.shared_step = lanes * kUnit;
      copy.turn = SmallExtent::of(copy.span_step);
    } else {
      copy.lanes = SmallExtent::of(units_);
      copy.turn = SmallExtent::of(points[0] = together);
      copy.global_step = together * copy.global_strides[0];
      copy.shared_step = together * copy.shared_strides[0];
    }
    copy.spans = spans.grid(points);
    const i64 starts = i64(copy.lanes.length) * points[0] * others;
    copy.starts = int(starts);
    return starts > BoxGrid::kMostPoints ? "an operand's spans are too short" : nullptr;
  }

 private:
  i64& shared(const BoxDim* own) { return shared_[own - box_.shape.begin()]; }

  // The elements of one access, at most.
  int width_of(PatchAccess access) const {
    return access == PatchAccess::kAcross  ? box_.slot_count
           : access == PatchAccess::kAlong ? box_.loops.dim[0]->patch_steps()
                                           : 1;
  }

  // The widest way to reach a patch, assuming that the operand's pointer is aligned.
  PatchAccess best_access() const {
    const auto in_vectors = [&](const BoxDim* own, int width) {
      return box_.shape.has_vectors(own, i_, width);
    };
    if (is_number_ || (box_.slots && box_.slots->dim->stride[i_] == 0)) return PatchAccess::kSame;
    if (box_.slots && !box_.rows_interleave && in_vectors(box_.slots, box_.slot_count))
      return PatchAccess::kAcross;
    return box_.loops.count > 0 && !walk_.lanes_interleave &&
                   in_vectors(box_.loops.dim[0], box_.loops.dim[0]->patch_steps())
               ? PatchAccess::kAlong
               : PatchAccess::kSingly;
  }

  // What to add to a stride in shared memory, if a warp's threads would crowd into a few banks.
  int padding(const BoxDim* own, i64 stride) const {
    const PatchAccess access = best_access();
    int threads = 1, bytes = size_ * width_of(access);
    const int lanes[] = {walk_.lanes_along, walk_.lanes_across, 1};
    for (int n = 0;
         n < box_.rows.count + box_.loops.count && threads < kBanks && bytes < kBankBytes; ++n) {
      int loop = n - box_.rows.count;
      if (walk_.across_first && (loop == 0 || loop == 1)) loop = 1 - loop;
      const BoxDim* next = loop < 0 ? box_.rows.dim[n] : box_.loops.dim[loop];
      const int points = loop < 0 ? box_.points[n] : lanes[loop], width = round_up(bytes, kUnit);
      if (next == own) {
        const i64 crowding = lesser<i64>(stride & -stride, kBankBytes);
        return points > 1 && crowding > (points > 2 && width == kUnit ? 2 * width : width) ? width
                                                                                           : 0;
      }
      threads *= points;
      bytes *= points;
    }
    return 0;
  }

  const DealtBox& box_;
  const BoxWalk& walk_;
  const int i_, size_, misalignment_;
  const bool is_number_;
  BoxDims spans_;   // the dimensions that lead from span to span
  i64 length_ = 1;  // of a span
  int shorter_[kBoxAxes] = {};
  i64 shared_[kMaxRank + 1] = {};
  int units_ = 0;  // the most 16-byte units that a span touches
  i64 bytes_ = 0;
};

}  // namespace

Refusal lay_out_regions(const Layout& layout, const DealtBox& box, bool as_if_aligned,
                        Arguments<BoxWalk>& args, i64& used) {
  for (int i = 0; i < layout.operands; ++i) {
    i64 reach = 0;
    for (const BoxDim* own : box.all)
      reach += lesser<i64>(greater(own->dim->stride[i], -own->dim->stride[i]), highest<i32>()) *
               own->extent * layout.size[i];
    if (reach >= highest<i32>())
      return "offsets within its box have 32 bits, and the strides are too large";
  }

  for (int i = 0; i < layout.full_operands(); ++i) {
    bool exact = !layout.is_input(i);
    for (int o = layout.counts.inputs; o < layout.full_operands(); ++o)
      exact |= box.shape.replaced_by(o) == i;
    BoxWalk::Operand& operand = args.operand[i];
    const int replaced = box.shape.replaced_by(i);
    operand.replaces = replaced < 0 ? 0 : 1u << replaced;
    Region region(layout, box, args.walk, replaced < 0 ? i : replaced, exact, as_if_aligned);
    region.describe_patches(operand);
    if (const Refusal refusal = region.describe_copy(operand.copy)) return refusal;
    operand.region = int(used);
    args.walk.stages_outputs |= !layout.is_input(i) && !box.shape.is_direct(i);
    if (replaced < 0) used += region.bytes();
  }
  for (int i = layout.full_operands(); i < layout.operands; ++i) {
    BoxWalk::Operand& operand = args.operand[i];
    for (int n = 0; n < kBoxAxes; ++n) {
      const BoxDim* row = n < box.rows.count ? box.rows.dim[n] : nullptr;
      operand.row_strides[n] = row ? i32(row->dim->stride[i] * box.group_step(row)) : 0;
    }
    operand.turn_stride = operand.row_strides[box.turn_axis] * args.walk.turn_gap;
    operand.stride[kInnerM] =
        box.slots ? box.slots->dim->stride[i] * greater(args.walk.slot_gap, 1) : 0;
  }
  return nullptr;
}

}  // namespace TW_ABI
}  // namespace tilewright
