// Plans the kernels whose threads step across rows.
#include "tilewright/runtime/planners/split.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// The threads that a block starts with along M. More read longer stretches of memory. Fewer leave
// more threads along N, so that rows are split into fewer parts.
constexpr int kThreadsAcross = 32;
// A small call starts with at least this many threads along M. With 16-byte loads, they cover a
// 128-byte cache line.
constexpr int kFewestAcross = 8;
// If the runs along M alone fill 1 / kPlentyShare of the device, a block trades threads along N for
// threads along M until each thread takes kBatchesPerThread batches.
constexpr int kBatchesPerThread = 8, kPlentyShare = 8;
// Folding makes lines this long if it can, so that a warp reads whole cache lines.
constexpr int kFoldedBytes = 512;
// Folding must leave at least this many steps along the reduced axis.
constexpr int kFoldedSteps = 16;
// A row's innermost reduced axis counts as channels if it has at most kMostChannels elements, and a
// state for each channel takes at most 1 / kChannelShare of the row's bytes.
constexpr int kMostChannels = 96, kChannelShare = 100;

int block_threads(const KernelInfo& kernel) {
  return lesser(kernel.max_threads,
                floor_pow2(kMaxSharedBytes / (kernel.vector * kernel.state_bytes)));
}

// How many lines of a contiguous matrix to load as one, so that they make whole, aligned runs.
int fold_factor(const Request& request, const KernelInfo& kernel) {
  const Layout& layout = request.layout;
  const Layout::Dim &line = layout.kept[0], &down = layout.reduced[0];
  int factor = int(kernel.vector / lesser<i64>(line.length & -line.length, kernel.vector));
  while (line.length * factor * layout.size[layout.lead] < kFoldedBytes &&
         down.length >= 2 * factor * kFoldedSteps &&
         2 * factor * line.length <= block_threads(kernel) / 2 * kernel.vector) {
    factor *= 2;
  }
  // A folded column mixes elements from several steps of a row, so the op must not need an index, a
  // key or a row input.
  bool folds = factor > 1 && !kernel.named && !request.batch_invariant && kernel.stages == 1 &&
               layout.counts.outputs == 0 && layout.counts.keys + layout.counts.row_inputs == 0 &&
               down.index_stride == 0 && layout.reduced.count == 1 &&
               down.length >= factor * kFoldedSteps &&
               line.length * factor <= block_threads(kernel) * kernel.vector;
  for (int i = 0; i < layout.counts.inputs; ++i)
    folds &= line.stride[i] == 1 && down.stride[i] == line.length;
  // A block takes whole folded lines. If one needs between a half and two thirds of its threads,
  // too many would be left unused, and lines are not folded.
  const i64 runs = line.length * factor / kernel.vector;
  return folds && (2 * runs <= block_threads(kernel) || 3 * runs >= 2 * block_threads(kernel))
             ? factor
             : 1;
}

ColumnWalk walk_across(const Layout& layout, i64 columns, int vector) {
  const StagedAxes axes = staged_axes(layout);
  ColumnWalk walk{};
  walk.lines = axes.outer_kept;
  walk.segments = axes.outer_reduced;
  walk.columns = columns;
  walk.line_runs = Extent::of(ceil_div<i64>(columns, vector));
  walk.runs = layout.rows / layout.kept[0].length * walk.line_runs.length;
  return walk;
}

// How many of a block's `most` threads lie along M. The device runs `capacity` threads at once.
int threads_across(const ColumnWalk& walk, int most, i64 capacity) {
  // A call is small if the device can run a thread for every batch at once. Latency then sets its
  // time, so the block gets enough threads along N for each to take one batch, if it has that many.
  if (walk.runs * walk.batches <= capacity) {
    const int room = int(most / clamped<i64>(walk.batches, 1, most));
    return clamped(floor_pow2(room), kFewestAcross, most);
  }
  const int each = walk.runs * kPlentyShare >= capacity ? kBatchesPerThread : 1;
  int across = lesser(kThreadsAcross, most);
  while (across < most && walk.batches * across < most * each) across *= 2;
  return across;
}

platform::Grid set_threads(ColumnWalk& walk, const KernelInfo& kernel, MN threads, i64 blocks) {
  walk.threads_m = Extent::of(threads.m);
  walk.depth = walk.threads_n = threads.n;
  const int states = threads.m * threads.n * kernel.vector;
  if (walk.folded_from != 0) walk.depth = states / walk.folded_from;
  return {blocks, threads.m * threads.n, walk.depth == 1 ? 0 : states * kernel.state_bytes};
}

// Each channel is reduced as a row of its own, and the second pass merges the channels' states
// as it does those of a split row's parts.
Refusal plan_channels(const Request& request, Setup& setup) {
  Layout layout = request.layout;
  const Layout::Dim channels = layout.reduced[0];
  for (int d = 1; d < layout.reduced.count; ++d) layout.reduced.dim[d - 1] = layout.reduced[d];
  --layout.reduced.count;
  layout.kept.dim[0].length *= channels.length;
  for (int i = 0; i < layout.operands; ++i) layout.kept.dim[0].stride[i] = channels.stride[i];
  layout.rows = setup.split().rows = layout.rows * channels.length;
  layout.count /= channels.length;
  setup.channels = int(channels.length);
  return plan_columns({layout, request.device, false}, setup);
}

}  // namespace

bool folds_lines(const Request& request, const KernelInfo& kernel) {
  return fold_factor(request, kernel) > 1;
}

bool has_channels(const Request& request, const KernelInfo& kernel) {
  if (request.no_workspace) return false;  // the channels' states merge in the workspace
  const Layout& layout = request.layout;
  const Layout::Dim &channels = layout.reduced[0], &line = layout.kept[0];
  bool has =
      !kernel.named && layout.counts.outputs > 0 && layout.operands == layout.full_operands() &&
      layout.count > 0 && layout.reduced.count > 1 && channels.index_stride == 0 &&
      channels.stride[layout.lead] == 1 && channels.length <= kMostChannels && line.length > 1 &&
      layout.count / channels.length * layout.size[layout.lead] >=
          kChannelShare * kernel.state_bytes * kernel.stages;
  for (int i = 0; i < layout.operands; ++i)
    has &= line.stride[i] == channels.stride[i] * channels.length;
  return has && line.length * channels.length % kernel.vector == 0;
}

Refusal plan_columns(const Request& request, Setup& setup) {
  const Layout& layout = request.layout;
  const KernelInfo& kernel = *setup.kernel;
  if (!request.batch_invariant && setup.channels == 1 && has_channels(request, kernel))
    return plan_channels(request, setup);
  if (request.batch_invariant && !kernel.named)
    return "it is not batch-invariant: its shape follows the number of rows";
  set_staged_axes<ColumnWalk>(layout, setup);
  Arguments<ColumnWalk>& args = setup.args.as<ColumnWalk>();

  const int fold = fold_factor(request, kernel);
  const i64 length = layout.kept[0].length;
  ColumnWalk& walk = args.walk = walk_across(layout, length * fold, kernel.vector);
  const i64 segment = layout.reduced[0].length;
  walk.steps = segment / fold;
  walk.last_columns = segment % fold * length;
  walk.segment_batches =
      Extent::of(ceil_div<i64>(walk.steps, kernel.batch) + (walk.last_columns != 0));
  walk.batches = segment == 0 ? 0 : layout.count / segment * walk.segment_batches.length;
  if (fold > 1) {
    walk.folded_from = int(length);
    for (int i = 0; i < layout.counts.inputs; ++i) args.operand[i].stride[kInnerN] *= fold;
  }

  const int most = block_threads(kernel);
  MN threads = {};
  i64 blocks = 0;
  if (kernel.named) {
    threads = kernel.shape.threads(request.device.wave_size, Order::kMFastest);
    blocks = ceil_div<i64>(walk.runs, kernel.shape.block_tile.m / kernel.vector);
  } else {
    threads.m = threads_across(walk, most, request.capacity(kernel));
    blocks = fold > 1 ? walk.runs / walk.line_runs.length : ceil_div<i64>(walk.runs, threads.m);
    if (walk.runs < 8 * threads.m || fold > 1) threads.m = int(ceil_div(walk.runs, blocks));
    threads.n = int(clamped<i64>(walk.batches, 1, most / threads.m));
  }

  const i64 turns = ceil_div<i64>(walk.batches, threads.n);
  const int parts = choose_parts(request, kernel,
                                 blocks * round_up(threads.m * threads.n, kernel.named ? 1 : most),
                                 turns * kernel.batch);
  // A thread takes whole batches, so with more parts than turns some threads would only stand idle.
  walk.batches_per_split = int(ceil_div<i64>(walk.batches, clamped<i64>(turns, 1, parts)));
  const int used = int(walk.batches == 0 ? 1 : ceil_div<i64>(walk.batches, walk.batches_per_split));
  setup.split().blocks = Extent::of(blocks);
  setup.grid = set_threads(walk, kernel, threads, blocks * used);
  set_split(request, used, setup);
  return nullptr;
}

}  // namespace TW_ABI
}  // namespace tilewright
