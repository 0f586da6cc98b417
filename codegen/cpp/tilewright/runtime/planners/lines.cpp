// Plans the kernels for lines of whole, aligned runs.
#include "tilewright/runtime/planners/split.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// The longest row that `lines` reduces. One thread takes a whole row, so other kernels, which share
// a row between threads, do better on longer ones.
constexpr int kMostSteps = 128;
// A line's threads store at least a sector together.
constexpr int kLeastLineLanes = 2;
constexpr int kBlockThreads = 128;

// Whether subscripts can be computed in the cheap form that a reduction over lines is compiled
// with: every table fits 31-bit offsets, and no key is given as a number. See Lean in
// kernel/tile.hpp.
bool has_lean_subscripts(const Layout& layout) {
  const u32 keys = ((1u << layout.counts.keys) - 1) << layout.full_operands();
  return layout.table_reach <= INT32_MAX && (layout.numbers & keys) == 0;
}

}  // namespace

Refusal plan_lines(const Request& request, Setup& setup) {
  const Layout& layout = request.layout;
  const KernelInfo& kernel = *setup.kernel;
  if (request.batch_invariant) return "it is not batch-invariant";
  if (layout.count > kMostSteps) return "the rows are too long for one thread each";
  if (!layout.has_whole_runs(layout.kept[0], kernel.vector, /*or_broadcast=*/true))
    return "it needs lines of whole, aligned vectors, along which no key changes";
  if (!has_narrow_offsets(layout, layout.rows)) return kWideOffsets;
  if (!layout.elementwise && !has_lean_subscripts(layout))
    return "it needs tables of under 2^31 elements, and keys that are tensors";

  LineWalk& walk = setup.args.as<LineWalk>().walk = {};
  const i64 runs = layout.kept[0].length / kernel.vector;
  i64 lanes = runs;
  if (layout.elementwise) {
    for (int d = 0; d < layout.kept.count; ++d) {
      setup.set_axis<LineWalk>(d, layout, layout.kept[d]);
      if (d > kInnerM) walk.outer.push_back(d);
    }
    if (layout.kept.count == 1) setup.set_axis<LineWalk>(kInnerM, layout, layout.reduced[0]);
    // A thread takes several runs only if the device is full anyway. A small call lasts as long as
    // one thread does.
    if (layout.rows / kernel.vector > request.capacity(kernel))
      lanes = lesser(runs, greater<i64>(ceil_div<i64>(runs, kernel.batch), kLeastLineLanes));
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
  // A GPU starts blocks at a fixed rate. Where threads have little to do, that rate would limit
  // small blocks, so they get large ones.
  const bool is_light = layout.elementwise && walk.threads > request.capacity(kernel) &&
                        (lanes == runs || layout.counts.inputs == 1);
  walk.block_threads = is_light && layout.positions == 0 ? kernel.max_threads : kBlockThreads;
  setup.grid = {ceil_div<i64>(walk.threads, walk.block_threads), walk.block_threads};
  return nullptr;
}

}  // namespace TW_ABI
}  // namespace tilewright
