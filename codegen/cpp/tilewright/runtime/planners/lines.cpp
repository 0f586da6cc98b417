// Plans the kernels for lines of whole, aligned runs.
#include "tilewright/kernel/lines/walk.hpp"
#include "tilewright/runtime/planners/split.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// One thread takes all of a row, so a longer one is better shared.
constexpr int kMostSteps = 128;
// A line's threads store at least a sector together.
constexpr int kLeastLanes = 2;
constexpr int kBlockThreads = 128;

bool is_whole(const Layout& layout, int i, int vector) {
  const i64 step = layout.kept[0].stride[i];
  if (layout.positions >> i & 1) return true;
  if (i >= layout.full_operands()) return step == 0;
  if (step == 0) return layout.is_input(i);
  i64 strides = layout.table_bits[i] | layout.misalignment[i] / layout.size[i];
  for (int d = 1; d < layout.kept.count; ++d) strides |= layout.kept[d].stride[i];
  for (int d = 0; d < layout.reduced.count; ++d) strides |= layout.reduced[d].stride[i];
  return step == 1 && strides % lesser(vector, platform::kMaxAccessBytes / layout.size[i]) == 0;
}

// What `Runs` calls lean.
bool has_lean_subscripts(const Layout& layout) {
  const u32 keys = ((1u << layout.counts.keys) - 1) << layout.full_operands();
  return layout.table_reach <= INT32_MAX && (layout.numbers & keys) == 0;
}

}  // namespace

Refusal plan_lines(const Request& request, Setup& setup) {
  const Layout& layout = request.layout;
  const KernelInfo& kernel = *setup.kernel;
  if (request.batch_invariant) return "it is not batch-invariant";
  if (layout.count > kMostSteps) return "its rows are short";
  bool whole = layout.kept[0].length % kernel.vector == 0;
  for (int i = 0; i < layout.full_operands() + layout.counts.keys; ++i)
    whole &= is_whole(layout, i, kernel.vector);
  if (!whole) return "its lines are whole, aligned vectors, along which no key changes";
  if (!has_narrow_offsets(layout, layout.rows)) return kWideOffsets;
  if (!layout.elementwise && !has_lean_subscripts(layout))
    return "its tables have under 2^31 elements, and no key is a number";

  LineWalk& walk = setup.args.as<LineWalk>().walk = {};
  const i64 runs = layout.kept[0].length / kernel.vector;
  i64 lanes = runs;
  if (layout.elementwise) {
    for (int d = 0; d < layout.kept.count; ++d) {
      setup.set_axis<LineWalk>(d, layout, layout.kept[d]);
      if (d > kInnerM) walk.outer.push_back(d);
    }
    if (layout.kept.count == 1) setup.set_axis<LineWalk>(kInnerM, layout, layout.reduced[0]);
    // A small call is as slow as one thread.
    if (layout.rows / kernel.vector > request.capacity(kernel))
      lanes = lesser(runs, greater<i64>(ceil_div<i64>(runs, kernel.batch), kLeastLanes));
  } else {
    set_staged_axes<LineWalk>(layout, setup);
    const StagedAxes axes = staged_axes(layout);
    walk.outer = axes.outer_kept;
    walk.segments = axes.outer_reduced;
    walk.segment_count = layout.count == 0 ? 0 : i32(layout.count / layout.reduced[0].length);
  }
  walk.lanes = Extent::of(lanes);
  walk.runs = i32(runs);
  walk.threads = i32(layout.rows / layout.kept[0].length * lanes);
  // Blocks start at a fixed rate, which small ones of light threads would wait for.
  const bool is_light = layout.elementwise && walk.threads > request.capacity(kernel) &&
                        (lanes == runs || layout.counts.inputs == 1);
  walk.block_threads = is_light && layout.positions == 0 ? kernel.max_threads : kBlockThreads;
  setup.grid = {ceil_div<i64>(walk.threads, walk.block_threads), walk.block_threads};
  return nullptr;
}

}  // namespace TW_ABI
}  // namespace tilewright
