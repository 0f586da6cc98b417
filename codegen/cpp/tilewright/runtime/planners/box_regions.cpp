// A region is dense along an operand's span. Across spans, its strides equal the operand's own
// modulo 16 bytes, and are padded so that a warp's rows lie in different banks.
#include "tilewright/runtime/planners/box_regions.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

constexpr int kUnit = platform::kMaxAccessBytes;
// An input's span goes on across a gap of less than this, which memory would deliver anyway.
constexpr int kSectorBytes = 32;
// Shared memory has this many banks, which together are this wide.
constexpr int kBanks = 32, kBankBytes = 128;
// A team aims for this many units a thread, and has enough lanes for a line of memory.
constexpr int kUnitsPerLane = 4, kLeastLanes = 8;

class Region {
 public:
  // With `exact`, a span holds nothing but the operand's elements, each once.
  Region(const Layout& layout, const DealtBox& box, int operand, bool exact)
      : box_(box), i_(operand), size_(layout.size[operand]) {
    for (const BoxDim* own : box.all.along(i_)) {
      const i64 stride = own->dim->stride[i_];
      const bool continues =
          exact ? stride == length_ : stride > 0 && (stride - length_) * size_ < kSectorBytes;
      if (spans_.count != 0 || !continues || padding(own, stride * size_) != 0) {
        spans_.push_back(own);
        continue;
      }
      shared(own) = stride * size_;
      length_ += (own->extent - 1) * stride;
      if (own->cut_bit)
        shorter_[own->cut_bit >> 1] = int((own->extent - own->last_extent()) * stride);
    }

    skews_ = layout.misalignment[i_];
    for (const BoxDim& own : box.shape) {
      if (own.boxes() > 1) skews_ |= own.dim->stride[i_] * own.extent * size_;
    }
    i64 span_skews = skews_;
    for (const BoxDim* own : spans_) span_skews |= own->dim->stride[i_] * size_;
    // Misaligned spans are kept apart, so that no unit belongs to two.
    const int apart = span_skews % kUnit == 0 ? 0 : kUnit - size_;
    bytes_ = length_ * size_ + apart;
    for (const BoxDim* own : spans_) {
      i64& stride = shared(own) = bytes_ + ((own->dim->stride[i_] * size_ - bytes_) & (kUnit - 1));
      stride += padding(own, stride);
      bytes_ = stride * own->extent;
    }
    bytes_ = round_up<i64>(bytes_ + apart, kUnit);
  }

  i64 bytes() const { return bytes_; }

  Refusal describe(int threads, BoxWalk::Operand& operand) {
    if (spans_.count > kBoxAxes) return "an operand has too many axes that are not contiguous";
    operand.spans = spans_.axes();
    if (operand.spans.points > BoxAxes::kMostPoints) return "an operand's spans are too short";
    operand.span_length = int(length_);
    i64 skews = skews_;
    for (int n = 0; n < kBoxAxes; ++n) {
      const auto in_shared = [&](const BoxDims& dims) {
        return i32(n < dims.count ? shared(dims.dim[n]) : 0);
      };
      operand.row_strides[n] = in_shared(box_.rows);
      operand.loop_strides[n] = in_shared(box_.loops);
      operand.span_shared[n] = in_shared(spans_);
      operand.span_global[n] = i32(n < spans_.count ? spans_.dim[n]->dim->stride[i_] : 0);
      operand.shorter[n] = shorter_[n];
      skews |= operand.row_strides[n] | (n == 0 ? kUnit : operand.loop_strides[n]);
    }
    operand.alignment = operand.loop_strides[0] == size_ ? int(skews & -skews) : 0;

    const int units = int(ceil_div<i64>(length_ * size_, kUnit));
    const int lanes = greater(lesser(ceil_pow2(units), kLeastLanes),
                              floor_pow2(lesser(units / kUnitsPerLane, kBanks)));
    // Teams of up to a warp divide the block. Else the whole block takes one span after another.
    const bool together = operand.spans.points * lanes < threads && units > lanes;
    operand.lanes_log2 = __builtin_ctz(u32(together ? ceil_pow2(threads + 1) : lanes));
    return nullptr;
  }

 private:
  i64& shared(const BoxDim* own) { return shared_[own - box_.shape.begin()]; }

  // What to add to a stride in shared memory, if a warp's rows would crowd into a few banks.
  int padding(const BoxDim* own, i64 stride) const {
    int inner = 1;
    for (const BoxDim* row : box_.rows) {
      if (inner >= kBanks) break;
      const int width = round_up(inner * size_, kUnit);
      if (row == own)
        return own->extent > 2 && lesser<i64>(stride & -stride, kBankBytes) > 2 * width ? width : 0;
      inner *= row->extent;
    }
    return 0;
  }

  const DealtBox& box_;
  const int i_, size_;
  BoxDims spans_;   // the dimensions that count them
  i64 length_ = 1;  // of a span
  int shorter_[kBoxAxes] = {};
  i64 shared_[kMaxRank] = {};
  i64 skews_;  // every box starts a multiple of this number's lowest bit past an aligned address
  i64 bytes_;
};

}  // namespace

Refusal lay_out_regions(const Layout& layout, const DealtBox& box, Arguments<BoxWalk>& args,
                        i64& used) {
  for (int i = 0; i < layout.operands; ++i) {
    i64 reach = 0;
    for (const BoxDim* own : box.all)
      reach += lesser<i64>(greater(own->dim->stride[i], -own->dim->stride[i]), highest<i32>()) *
               own->extent;
    if (reach >= highest<i32>())
      return "offsets within its box have 32 bits, and the strides are too large";
  }

  for (int i = 0; i < layout.full_operands(); ++i) {
    bool exact = !layout.is_input(i);
    for (int o = layout.counts.inputs; o < layout.full_operands(); ++o)
      exact |= box.shape.replaced_by(o) == i;
    BoxWalk::Operand& operand = args.operand[i];
    operand.replaces = box.shape.replaced_by(i);
    Region region(layout, box, operand.replaces < 0 ? i : operand.replaces, exact);
    if (const Refusal refusal = region.describe(args.walk.threads, operand)) return refusal;
    operand.region = int(used);
    if (operand.replaces < 0) used += region.bytes();
  }
  for (int i = layout.full_operands(); i < layout.operands; ++i) {
    for (int n = 0; n < kBoxAxes; ++n) {
      args.operand[i].row_strides[n] =
          i32(n < box.rows.count ? box.rows.dim[n]->dim->stride[i] : 0);
    }
  }
  return nullptr;
}

}  // namespace TW_ABI
}  // namespace tilewright
