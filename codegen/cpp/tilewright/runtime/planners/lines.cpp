// Plans `lines` and `planes`, in which a thread works out its subscripts once for a whole run.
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
// With fewer planes, there is too little to share the work on subscripts among.
constexpr int kLeastPlanes = 2;
// A thread of an elementwise `planes` kernel takes up to kMostPlaneRuns runs with one set of
// subscripts, as long as that leaves kLeastWaves waves of blocks to keep the device full.
constexpr int kMostPlaneRuns = 8, kLeastWaves = 8;

u32 key_mask(const Layout& layout) {
  return ((1u << layout.counts.keys) - 1) << layout.full_operands();
}

// Whether subscripts can be computed in the cheap form that `planes` and a reduction over lines are
// compiled with: every table fits 31-bit offsets, and no key is given as a number. See Lean in
// kernel/tile.hpp.
bool has_lean_subscripts(const Layout& layout) {
  return layout.table_reach <= INT32_MAX && (layout.numbers & key_mask(layout)) == 0;
}

// The refusals that `lines` and `planes` share.
Refusal shared_refusal(const Request& request, bool lean) {
  const Layout& layout = request.layout;
  if (request.batch_invariant) return "it is not batch-invariant";
  if (layout.count > kMostSteps) return "the rows are too long for one thread each";
  if (!has_narrow_offsets(layout, layout.rows)) return kWideOffsets;
  if (lean && !has_lean_subscripts(layout))
    return "it needs tables of under 2^31 elements, and keys that are tensors";
  return nullptr;
}

// Sets the kernel's axes, with runs along the first kept one.
LineWalk& set_walk(const Layout& layout, Setup& setup) {
  LineWalk& walk = setup.args.as<LineWalk>().walk = {};
  if (layout.elementwise) {
    for (int d = 0; d < layout.kept.count; ++d) {
      setup.set_axis<LineWalk>(d, layout, layout.kept[d]);
      if (d > kInnerM) walk.outer.push_back(d);
    }
    if (layout.kept.count == 1) setup.set_axis<LineWalk>(kInnerM, layout, layout.reduced[0]);
  } else {
    set_staged_axes<LineWalk>(layout, setup);
    const StagedAxes axes = staged_axes(layout);
    walk.outer = axes.outer_kept;
    walk.segments = axes.outer_reduced;
    walk.segment_count = layout.count == 0 ? 0 : i32(layout.count / layout.reduced[0].length);
  }
  return walk;
}

// Whether no key and no coordinate changes along this axis.
bool repeats_along(const Layout& layout, const Layout::Dim& dim) {
  const u32 steady = key_mask(layout) | layout.positions;
  bool repeats = true;
  for (int i = 0; i < layout.full_operands() + layout.counts.keys; ++i)
    repeats &= !(steady >> i & 1) || dim.stride[i] == 0;
  return repeats;
}

// The kept axis that counts the planes, or -1. Among those along which no key or coordinate
// changes, it is the one that wastes the smallest share of its runs.
int axis_of_planes(const Layout& layout, int vector) {
  int best = -1;
  double fullest = double(kLeastPlanes - 1) / vector;
  for (int d = 0; d < layout.kept.count; ++d) {
    const i64 length = layout.kept[d].length;
    const double fullness = double(length) / double(round_up<i64>(length, vector));
    if (fullness > fullest && repeats_along(layout, layout.kept[d])) best = d, fullest = fullness;
  }
  return best;
}

}  // namespace

Refusal plan_lines(const Request& request, Setup& setup) {
  const Layout& layout = request.layout;
  const KernelInfo& kernel = *setup.kernel;
  if (const Refusal refusal = shared_refusal(request, !layout.elementwise)) return refusal;
  if (!layout.has_whole_runs(layout.kept[0], kernel.vector, /*or_broadcast=*/true))
    return "it needs lines of whole, aligned vectors, along which no key changes";

  LineWalk& walk = set_walk(layout, setup);
  const i64 runs = layout.kept[0].length / kernel.vector;
  i64 lanes = runs;
  // A thread takes several runs only if the device is full anyway. A small call lasts as long as
  // one thread does.
  if (layout.elementwise && layout.rows / kernel.vector > request.capacity(kernel))
    lanes = lesser(runs, greater<i64>(ceil_div<i64>(runs, kernel.batch), kLeastLineLanes));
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

Refusal plan_planes(const Request& request, Setup& setup) {
  const int vector = setup.kernel->vector;
  if (const Refusal refusal = shared_refusal(request, /*lean=*/true)) return refusal;
  const Layout::Dim& fastest = request.layout.kept[0];
  const bool is_line = fastest.stride[request.layout.lead] == 1 && fastest.length > vector;
  if (is_line && repeats_along(request.layout, fastest))
    return "no key changes along the fastest axis, so vectors suit it better";
  const int axis = axis_of_planes(request.layout, vector);
  if (axis < 0) return "it needs an axis along which no key or coordinate changes";

  Layout layout = request.layout;
  for (int d = axis; d > 0; --d) layout.kept.dim[d] = layout.kept[d - 1];
  const i64 planes = (layout.kept.dim[0] = request.layout.kept[axis]).length;
  LineWalk& walk = set_walk(layout, setup);
  walk.lanes = Extent::of(layout.rows / planes);
  const i64 waves = layout.rows / vector / request.capacity(*setup.kernel);
  const i64 runs = layout.elementwise ? clamped<i64>(waves / kLeastWaves, 1, kMostPlaneRuns) : 1;
  walk.planes = i32(runs * vector);
  walk.threads = i32(walk.lanes.length * ceil_div<i64>(planes, walk.planes));
  walk.block_threads = setup.kernel->max_threads;
  setup.grid = {ceil_div<i64>(walk.threads, walk.block_threads), walk.block_threads};
  return nullptr;
}

}  // namespace TW_ABI
}  // namespace tilewright
