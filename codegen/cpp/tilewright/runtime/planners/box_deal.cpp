// Assigns a box to a block's threads. Threads are spread along the dimensions that are fastest in
// memory, so that a warp's accesses fall into different banks. They loop over the longest
// dimensions, so that they seldom restart a loop. kernel/boxes/walk.hpp explains the terms.
#include "tilewright/runtime/planners/box_deal.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// The bytes of a box that each thread should get. More amortise its set-up and its merge. Fewer put
// more threads on a compute unit, which matters most where a unit has little shared memory.
constexpr int kThreadBytes = 208, kHeldThreadBytes = 256, kLeastUnitThreads = 512;
constexpr int kLeastThreads = 64;
// Weights for choosing the dimension of the slots. One whose slots can be loaded as a vector scores
// kVectorGain times higher, and a slower dimension must beat a faster one by kFasterGain.
constexpr f32 kVectorGain = 1.5f, kFasterGain = 1.1f;
// An elementwise thread should loop over this many points of its group.
constexpr int kLeastLoopPoints = 16;
// An elementwise box folds its line only if it has at most this many lines, so that a warp still
// covers whole sectors of each.
constexpr int kMostFoldedRows = 4;
// For the same reason a folded line has at least this many lanes.
constexpr int kLeastFoldedLanes = 8;

class Dealer {
 public:
  Dealer(const Request& request, const KernelInfo& kernel, BoxShape& shape, DealtBox& box,
         BoxWalk& walk)
      : layout_(request.layout),
        wave_(request.device.wave_size),
        most_thread_bytes_(request.device.shared_per_unit / kLeastUnitThreads),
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
    count_groups();
    if (const Refusal refusal = set_threads()) return refusal;
    set_axes();
    return nullptr;
  }

 private:
  bool vectors_across(const BoxDim* own) const {
    bool all = shape_.can_fold(*own);
    for (int i = 0; i < layout_.full_operands(); ++i) {
      all &= !is_large(layout_, i) || own->dim->stride[i] == 0 ||
             shape_.has_vectors(own, i, kernel_.vector);
    }
    return all;
  }

  bool vectors_along(const BoxDim* own) const {
    bool any = false;
    for (int i = 0; i < layout_.full_operands(); ++i)
      any |= is_large(layout_, i) && !shape_.is_direct(i) &&
             shape_.has_vectors(own, i, own->patch_steps());
    return any;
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
    const BoxDim* direct = shape_.direct_dim();
    if (direct && !direct->reduced) box_.slots = direct;
    if (layout_.elementwise && box_.slots) {
      // If the box is just a few long lines, threads have nothing else to loop over, so fold the
      // line.
      const i64 others = shape_.elements(false) / box_.slots->extent;
      if (others <= kMostFoldedRows && shape_.can_fold(*box_.slots))
        box_.slots = shape_.fold(box_.slots);
    } else if (foldable && kernel_.vector > 1 &&
               (direct ? direct == foldable
                       : best < kFairSlotUse || shape_.elements(false) < kernel_.vector)) {
      box_.slots = shape_.fold(foldable);
      walk_.folded = true;
    }
    if (box_.slots && box_.slots->extent == 1) box_.slots = nullptr;
  }

  void sort_dims() {
    const auto merit = [&](const BoxDim* own) {
      return !vectors_along(own)         ? 2 * own->extent
             : own->extent < kPatchSteps ? 2 * own->extent + 1
                                         : highest<i32>();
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
    // A subscripted output may have no stride along a row dimension, and so gives no order.
    const int output = layout_.operands - 1;
    if (layout_.counts.row_outputs > 0 && layout_.counts.outputs == 0 && !walk_.folded &&
        !(layout_.counts.subscripted >> output & 1) && is_large(layout_, output))
      box_.rows = box_.rows.along(output);
    if (shape_.direct_dim() && !walk_.folded) box_.rows = box_.rows.along(layout_.counts.inputs);
  }

  void count_groups() {
    const BoxDim* slots = box_.slots;
    box_.rows_interleave = slots && !vectors_across(slots) &&
                           (slots->extent != kernel_.vector || !shape_.can_fold(*slots));
    walk_.slot_gap = slots ? 0 : 1;
    for (int n = 0; n < kBoxAxes; ++n) {
      const BoxDim* own = n < box_.rows.count ? box_.rows.dim[n] : nullptr;
      box_.points[n] = !own           ? 1
                       : own == slots ? ceil_div(own->extent, kernel_.vector)
                                      : own->extent;
      if (own == slots && box_.rows_interleave) walk_.slot_gap = box_.points[n];
      if (box_.points[n] * 2 >= box_.points[box_.turn_axis] && box_.points[n] > 1)
        box_.turn_axis = n;
      walk_.loops[n] = box_.loops.axis(n);
      if (n < box_.loops.count) walk_.index_strides[n] = box_.loops.dim[n]->dim->index_stride;
    }
  }

  Refusal set_threads() {
    const int most = kernel_.max_threads;
    const int bytes =
        lesser(walk_.resident && !layout_.elementwise ? kHeldThreadBytes : kThreadBytes,
               most_thread_bytes_);
    const int wanted = int(
        clamped<i64>((shape_.bytes() / bytes + wave_ / 2) / wave_ * wave_, kLeastThreads, most));
    int& along = box_.points[box_.turn_axis];
    const int others = box_.points[0] * box_.points[1] * box_.points[2] / along;
    if (others * (walk_.boxes > 1 ? along : 1) > most) return "its box has too many rows";
    walk_.turn_count =
        walk_.boxes > 1 ? 1 : count_turns(along, others, lesser(wanted + wanted / 2, most));
    along = ceil_div(along, walk_.turn_count);
    const int groups = along * others;
    walk_.groups_at_once = SmallExtent::of(groups);
    const int lanes = wanted / groups + (wanted / groups * groups * 3 < wanted * 2);
    share_loops(walk_.turn_count > 1 ? 1 : clamped(lanes, 1, most / groups));
    walk_.threads = round_up(groups * walk_.lanes_along * walk_.lanes_across, wave_);
    walk_.lanes_interleave = walk_.lanes_along > 1 && !vectors_along(box_.loops.dim[0]);
    walk_.lane_step = walk_.lanes_interleave ? walk_.lanes_along : 1;
    return nullptr;
  }

  // The fewest turns that leave at most `threads` groups in each, or a few more turns if that fills
  // the waves better.
  int count_turns(int along, int others, int threads) const {
    const int fewest = ceil_div(along, greater(threads / others, 1));
    const auto cost = [&](int turns) {
      return (turns + 1) * round_up(ceil_div(along, turns) * others, wave_);
    };
    int best = fewest;
    for (int turns = fewest + 1; fewest > 1 && turns <= fewest * 3 / 2; ++turns) {
      if (cost(turns) < cost(best)) best = turns;
    }
    return best;
  }

  void set_axes() {
    walk_.groups = box_.rows.grid(box_.points);
    walk_.slots.axis = walk_.turns.axis = {1, 1, 0};
    walk_.turn_gap = box_.points[box_.turn_axis];
    for (int n = 0; n < box_.rows.count; ++n) {
      const BoxDim* own = box_.rows.dim[n];
      BoxAxis& axis = walk_.groups.axis[n];
      axis.length /= box_.group_step(own);
      axis.last_length /= box_.group_step(own);
      walk_.row_numbers[n] = u32(own->row_number * box_.group_step(own));
      if (own == box_.slots) {
        walk_.slots.axis = axis;
        walk_.slots.is_it[n] = 1;
        walk_.turn_slots = n == box_.turn_axis ? walk_.turn_gap : 0;
      }
      if (n == box_.turn_axis) {
        // With interleaved rows, turns stop at slot_gap: the rows beyond it belong to other slots.
        const int end = own == box_.slots && box_.rows_interleave ? walk_.slot_gap : axis.length;
        walk_.turns.axis = {end, lesser(axis.last_length, end), axis.cut_bit};
        walk_.turns.is_it[n] = 1;
      }
    }
  }

  // Divides up to `most` lanes between the first two loops, so that the busiest lane has the least
  // to do. Restarting the first loop costs about as much as a patch, and each step that is left
  // over after the whole patches half as much. A warp waits for such steps in any of its lanes.
  void share_loops(int most) {
    const int length = walk_.loops[0].length, segments = walk_.loops[1].length;
    const int patches = ceil_div(length, kPatchSteps);
    const bool in_patches = box_.loops.count > 0 && vectors_along(box_.loops.dim[0]);
    int least = highest<i32>();
    const auto offer = [&](int along) {
      const int across = lesser(segments, most / along), steps = ceil_div(length, along);
      const int whole = in_patches ? ceil_div(length / kPatchSteps, along) : steps / kPatchSteps;
      const int rest = in_patches ? length % kPatchSteps
                                  : greater(steps % kPatchSteps, length / along % kPatchSteps);
      const int work = ceil_div(segments, across) * (2 * (whole + 1) + rest);
      if (work >= least) return;
      least = work;
      walk_.lanes_along = along;
      walk_.lanes_across = across;
    };
    walk_.across_first = box_.loops.count > 1 && box_.loops.dim[1] < box_.loops.dim[0];
    const int least_folded = walk_.folded ? lesser(kLeastFoldedLanes, most) : 1;
    const int widest =
        lesser(walk_.across_first ? most / lesser(least_folded, segments) : most, patches);
    const int fewest = walk_.across_first ? 1 : lesser(least_folded, widest);
    // Of equals, the first wins: the one with the most lanes along the faster dimension.
    if (walk_.across_first) offer(clamped(most / segments, fewest, widest));
    for (int along = widest; along >= fewest; along /= 2) offer(along);
    for (int along = floor_pow2(widest); along >= fewest; along /= 2) offer(along);
    offer(clamped(most / segments, fewest, widest));
    walk_.first_lanes =
        SmallExtent::of(walk_.across_first ? walk_.lanes_across : walk_.lanes_along);
  }

  const Layout& layout_;
  const int wave_, most_thread_bytes_;
  const KernelInfo& kernel_;
  BoxShape& shape_;
  DealtBox& box_;
  BoxWalk& walk_;
};

}  // namespace

Refusal deal_box(const Request& request, const KernelInfo& kernel, BoxShape& shape, DealtBox& box,
                 BoxWalk& walk) {
  return Dealer(request, kernel, shape, box, walk).deal();
}

}  // namespace TW_ABI
}  // namespace tilewright
