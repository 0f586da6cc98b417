// Cuts rows into runs and parts, and puts them in blocks.
#include "tilewright/runtime/planners/row_cuts.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// A block takes several rows, until it has this many threads.
constexpr int kLeastBlockThreads = 128;
// A row's lanes cover at least this many bytes together, so that they use whole sectors.
constexpr int kLeastLaneBytes = 32;
// A row is split at multiples of this many runs.
constexpr int kSplitRuns = 16;

// The kernels of one segment count a slice's offsets and indices with 32 bits.
bool is_within_reach(const Request& request, const KernelInfo& kernel, i64 runs) {
  const Layout& layout = request.layout;
  const i64 elements = (runs + 2 + 2 * kernel.batch * kernel.max_threads) * kernel.vector;
  bool within = greater<i64>(layout.reduced[0].index_stride, 1) <= highest<i32>() / elements;
  for (int i = 0; i < layout.full_operands() + layout.counts.keys; ++i) {
    const i64 stride = layout.reduced[0].stride[i];
    within &=
        greater(stride, -stride) <= 1 || greater(stride, -stride) <= highest<i32>() / elements;
  }
  return within;
}

}  // namespace

RowWalk cut_rows(const Request& request, const KernelInfo& kernel, int most_edges) {
  const Layout& layout = request.layout;
  const StagedAxes axes = staged_axes(layout);
  const i64 length = layout.reduced[0].length, segments = length == 0 ? 0 : layout.count / length;
  const int lead = layout.counts.outputs > 0 ? layout.counts.inputs : 0, vector = kernel.vector;
  const i64 peeled_edges =
      lesser<i64>(length, length % vector == vector - 1 ? vector - 1 : length % vector + vector);

  RowWalk walk{};
  walk.outer_kept = axes.outer_kept;
  walk.segments = axes.outer_reduced;
  const bool peel =
      !request.batch_invariant && length >= vector && layout.reduced[0].stride[lead] == 1 &&
      !layout.starts_aligned(lead, layout.reduced[0], vector) && peeled_edges <= most_edges;
  walk.segment_runs = Extent::of(length / vector);
  walk.peel_mask = peel ? u32(vector - 1) : 0;
  walk.segment_edges = Extent::of(peel ? peeled_edges : length % vector);
  walk.runs = segments * walk.segment_runs.length;
  walk.edges = segments * walk.segment_edges.length;
  return walk;
}

int round_threads(const Request& request, i64 threads) {
  const int wave = request.device.wave_size;
  return int(threads <= wave ? ceil_pow2(threads) : round_up<i64>(threads, wave));
}

int least_lanes(const Layout& layout, const KernelInfo& kernel, i64 runs) {
  return int(clamped<i64>(kLeastLaneBytes / (kernel.vector * layout.size[layout.lead]), 1,
                          ceil_pow2(runs)));
}

MN shape_block(const Request& request, const KernelInfo& kernel, int threads_n) {
  if (kernel.named) return kernel.shape.threads(request.device.wave_size, Order::kNFastest);
  const int least = greater(request.device.wave_size / threads_n, 1);
  const i64 wanted = ceil_div<i64>(request.layout.rows, request.device.compute_units);
  return {
      int(clamped<i64>(ceil_pow2(wanted), least, greater(kLeastBlockThreads / threads_n, least))),
      threads_n};
}

i64 runs_per_part(const RowWalk& walk, int parts) {
  return round_up<i64>(ceil_div<i64>(walk.runs, parts), kSplitRuns);
}

int usable_parts(const RowWalk& walk, int parts) {
  return walk.runs == 0 ? 1 : int(ceil_div(walk.runs, runs_per_part(walk, parts)));
}

Refusal set_rows(const Request& request, RowWalk walk, MN threads, int parts, Setup& setup) {
  const KernelInfo& kernel = *setup.kernel;
  walk.threads_n = Extent::of(threads.n);
  walk.threads_m = threads.m;
  walk.runs_per_split = int(runs_per_part(walk, parts));
  walk.last_runs = int(greater<i64>(walk.runs - i64(parts - 1) * walk.runs_per_split, 0));
  walk.edges_per_split = int(walk.segments.empty() ? walk.edges : ceil_div<i64>(walk.edges, parts));
  if (kernel.method != Method::kSegments &&
      !is_within_reach(request, kernel, walk.runs_per_split)) {
    return "offsets along its rows have 32 bits, and the strides are too large";
  }
  setup.args.as<RowWalk>().walk = walk;
  setup.split().parts = parts;
  setup.split().blocks = Extent::of(parts);
  set_staged_axes<RowWalk>(request.layout, setup);

  const int wave = request.device.wave_size;
  const int warps_n = kernel.named ? kernel.shape.block_warps.n : ceil_div(threads.n, wave);
  const int rows = kernel.named ? kernel.shape.block_tile.m : threads.m;
  setup.grid = {ceil_div<i64>(request.layout.rows, rows) * parts, threads.m * threads.n,
                warps_n == 1 ? 0 : threads.m * warps_n * kernel.state_bytes};
  return nullptr;
}

}  // namespace TW_ABI
}  // namespace tilewright
