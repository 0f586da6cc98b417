// Threads stand along the dimensions that memory has fastest, so that a warp's accesses fall into
// different banks, and loop over the longest, so that they seldom start again.
#include "tilewright/runtime/planners/box_deal.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// The bytes of a box that a thread aims for. More spread its set-up and its merge; fewer fill a
// compute unit with more threads.
#define kThreadBytes knob("K_PER", 256)
constexpr int kLeastThreads = 64;
// Slots that a vector fills are this much better than others, and a slower dimension must be this
// much better than a faster.
constexpr f32 kVectorGain = 1.5f, kFasterGain = 1.1f;
// An elementwise thread should loop over this many points of its group.
constexpr int kLeastLoopPoints = 16;
// A patch has at most this many steps.
constexpr int kSteps = 4;

class Dealer {
 public:
  Dealer(const Request& request, const KernelInfo& kernel, BoxShape& shape, DealtBox& box,
         BoxWalk& walk)
      : layout_(request.layout),
        wave_(request.device.wave_size),
        kernel_(kernel),
        shape_(shape),
        box_(box),
        walk_(walk) {}

  Refusal deal() {
    box_.slot_count = kernel_.vector;
    choose_slots();
    for (const BoxDim& own : shape_) {
      if (own.extent > 1) box_.all.push_back(&own);
    }
    sort_dims();
    if (greater(box_.rows.count, box_.loops.count) > kBoxAxes) return "its box has too many axes";
    set_groups();
    return set_threads();
  }

 private:
  bool vectors_across(const BoxDim* own) const {
    bool all = shape_.can_fold(*own);
    for (int i = 0; i < layout_.full_operands(); ++i) {
      all &= !is_large(layout_, i) || own->dim->stride[i] == 0 ||
             has_vectors(layout_, shape_, own, i, kernel_.vector);
    }
    return all;
  }

  bool vectors_along(const BoxDim* own) const {
    return own->extent >= kSteps && has_vectors(layout_, shape_, own, layout_.lead, kSteps);
  }

  void choose_slots() {
    f32 best = 0;
    const BoxDim* foldable = nullptr;
    for (const BoxDim& own : shape_) {
      if (own.extent == 1) continue;
      if (own.reduced) {
        if (!foldable && shape_.can_fold(own)) foldable = &own;
        continue;
      }
      const f32 merit = shape_.slot_use(own) * (vectors_across(&own) ? kVectorGain : 1);
      if (merit > best * kFasterGain) best = merit, box_.slots = &own;
    }
    if (layout_.elementwise && box_.slots) {
      // A box that is little but one long line must be looped along that.
      const i64 others = shape_.elements(false) / box_.slots->extent;
      if (others < kLeastLoopPoints && shape_.can_fold(*box_.slots))
        box_.slots = shape_.fold(box_.slots);
    } else if (foldable && best < kFairSlotUse && kernel_.vector > 1) {
      box_.slots = shape_.fold(foldable);
      walk_.folded = true;
    }
    if (box_.slots && box_.slots->extent == 1) box_.slots = nullptr;
  }

  void sort_dims() {
    const auto merit = [&](const BoxDim* own) {
      return vectors_along(own) ? highest<i32>() : own->extent;
    };
    const auto add_loop = [&](const BoxDim* own) {
      int at = box_.loops.count++;
      for (; at > 0 && merit(box_.loops.dim[at - 1]) < merit(own); --at)
        box_.loops.dim[at] = box_.loops.dim[at - 1];
      box_.loops.dim[at] = own;
    };
    u32 looped = 0;
    int points = 1;
    for (int left = box_.all.count; left > 0; --left) {
      int next = -1;
      for (int n = box_.all.count - 1; n >= 0; --n) {
        const BoxDim* own = box_.all.dim[n];
        if (looped >> n & 1 || own == box_.slots || !(own->reduced || layout_.elementwise))
          continue;
        if (next < 0 || (looped == 0 && merit(own) > merit(box_.all.dim[next]))) next = n;
      }
      if (next < 0 || (layout_.elementwise && points >= kLeastLoopPoints && left <= kBoxAxes))
        break;
      looped |= 1u << next;
      points *= box_.all.dim[next]->extent;
      add_loop(box_.all.dim[next]);
    }
    for (int n = 0; n < box_.all.count; ++n) {
      if (!(looped >> n & 1)) box_.rows.push_back(box_.all.dim[n]);
    }
    // Threads store a row's outputs straight to memory, so neighbours should be neighbours there.
    const int output = layout_.operands - 1;
    if (layout_.counts.row_outputs > 0 && layout_.counts.outputs == 0 && !walk_.folded &&
        is_large(layout_, output))
      box_.rows = box_.rows.along(output);
  }

  void set_groups() {
    box_.rows_interleave =
        box_.slots && !vectors_across(box_.slots) && box_.slots->extent != kernel_.vector;
    box_.rows_interleave |= box_.slots && !shape_.can_fold(*box_.slots);
    walk_.group_count = 1;
    walk_.slot_axis = {1, 1, 0};
    walk_.slot_gap = 1;
    for (int n = 0; n < kBoxAxes; ++n) {
      const BoxDim* own = n < box_.rows.count ? box_.rows.dim[n] : nullptr;
      box_.points[n] = !own                ? 1
                       : own == box_.slots ? ceil_div(own->extent, kernel_.vector)
                                           : own->extent;
      walk_.group_count *= box_.points[n];
      walk_.loops[n] = box_.loops.axis(n);
      if (n < box_.loops.count) walk_.index_strides[n] = box_.loops.dim[n]->dim->index_stride;
    }
    walk_.groups = box_.rows.grid(box_.points);
    for (int n = 0; n < box_.rows.count; ++n) {
      const BoxDim* own = box_.rows.dim[n];
      BoxAxis& axis = walk_.groups.axis[n];
      axis.length /= box_.group_step(own);
      axis.last_length /= box_.group_step(own);
      walk_.row_numbers[n] = own->row_number * box_.group_step(own);
      if (own != box_.slots) continue;
      walk_.is_slot_axis[n] = 1;
      walk_.slot_axis = axis;
      walk_.slot_gap = box_.rows_interleave ? box_.points[n] : 0;
    }
  }

  Refusal set_threads() {
    const int groups = walk_.group_count, most = kernel_.max_threads;
    if (groups > (walk_.boxes > 1 ? most : BoxGrid::kMostPoints))
      return "its box has too many rows";
    const int wanted =
        int(clamped<i64>(ceil_pow2(shape_.bytes() * 3 / 4 / kThreadBytes), kLeastThreads, most));
    const int turns = walk_.boxes > 1 ? 1 : ceil_div(groups, lesser(wanted + wanted / 2, most));
    share_loops(greater(lesser(wanted + groups / 2, most) / groups, 1));
    walk_.threads =
        round_up(ceil_div(groups, turns) * walk_.lanes_along.length * walk_.lanes_across, wave_);
    walk_.groups_at_once = SmallExtent::of(turns > 1 ? walk_.threads : groups);
    walk_.lanes_interleave = walk_.lanes_along.length > 1 && !vectors_along(box_.loops.dim[0]);
    return nullptr;
  }

  // Divides up to `most` lanes between the first two loops, so that the busiest has the least to
  // do. A step that is no part of a whole patch costs about half a patch, and so does a new start.
  void share_loops(int most) {
    const int length = walk_.loops[0].length, segments = walk_.loops[1].length;
    const int patches = ceil_div(length, kSteps);
    int least = highest<i32>();
    const auto offer = [&](int along) {
      const int across = lesser(segments, most / along), steps = ceil_div(length, along);
      const int work = ceil_div(segments, across) * (2 * (steps / kSteps) + steps % kSteps + 1);
      if (work >= least) return;
      least = work;
      walk_.lanes_along = SmallExtent::of(along);
      walk_.lanes_across = across;
    };
    for (int along = lesser(most, patches); along >= 1; along /= 2) offer(along);
    offer(clamped(most / segments, 1, patches));
  }

  const Layout& layout_;
  const int wave_;
  const KernelInfo& kernel_;
  BoxShape& shape_;
  DealtBox& box_;
  BoxWalk& walk_;
};

}  // namespace

bool has_vectors(const Layout& layout, const BoxShape& shape, const BoxDim* own, int i, int width) {
  i64 strides = 0;
  for (const BoxDim& other : shape) {
    strides |= &other != own ? other.dim->stride[i] : own->boxes() > 1 ? own->extent : 0;
  }
  return own->dim->stride[i] == 1 &&
         strides % lesser(width, platform::kMaxAccessBytes / layout.size[i]) == 0;
}

Refusal deal_box(const Request& request, const KernelInfo& kernel, BoxShape& shape, DealtBox& box,
                 BoxWalk& walk) {
  return Dealer(request, kernel, shape, box, walk).deal();
}

}  // namespace TW_ABI
}  // namespace tilewright
