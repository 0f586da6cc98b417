// Plans the kernels that stream along rows, and split them across blocks when they are few.
#include "tilewright/runtime/planners/row_cuts.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// The runs that a thread aims for. More amortise its set-up and its merge, and fewer let the
// compute units finish more evenly.
constexpr int kRunsPerThread = 8;
constexpr int kEdgesPerThread = 4;
// A wide state costs more to merge between threads. So once a row has kWideStateLanes lanes, each
// thread aims for kWideStateRuns runs instead.
constexpr int kWideStateRuns = 32;
constexpr int kWideStateLanes = 8;
// A call counts as small, in threads_for_whole_batches, if a thread has at most this many whole
// batches.
constexpr int kSmallCallBatches = 2;
// Segments are reduced as rows of their own if each has at least kLeastSegmentRuns runs, and a row
// then has at most kMostPartials partial states.
constexpr int kLeastSegmentRuns = 32;
constexpr int kMostPartials = 1024;

// Each segment is reduced as a row of its own, and the second pass merges the segments' states as
// it does those of a split row's parts.
Refusal plan_segments_as_rows(const Request& request, Setup& setup) {
  const Layout& whole = request.layout;
  const i64 length = whole.reduced[0].length, segments = whole.count / length;
  const bool is_reduction = setup.kernel->stages == 1 && whole.counts.outputs == 0;
  if (!is_reduction || request.batch_invariant || request.no_workspace ||
      length < setup.kernel->vector * kLeastSegmentRuns)
    return kSeveralSegments;
  Layout layout = whole;
  for (int d = 1; d < whole.reduced.count; ++d)
    layout.kept.dim[layout.kept.count++] = whole.reduced[d];
  layout.reduced.count = 1;
  layout.rows = setup.split().rows = whole.rows * segments;
  layout.count = length;
  if (const Refusal refusal = plan_streamed_rows({layout, request.device, false}, setup))
    return refusal;

  const int parts = setup.split().parts;
  if (segments > lesser<i64>(kMostPartials,
                             allowed_workspace(whole) / (whole.rows * setup.kernel->state_bytes)) /
                     parts)
    return kSeveralSegments;
  set_split(request, int(segments * parts), setup);
  setup.split().parts = parts;

  return nullptr;
}

// The most edges that a row can have, judging by the first input's strides and assuming an aligned
// pointer. The block's shape, and so the workspace, must not depend on an address, since a plan may
// be run with other pointers.
i64 most_edges(const Request& request, int vector) {
  const Layout& layout = request.layout;
  const bool ragged =
      !request.batch_invariant && layout.pitch_bits(0, layout.reduced[0]) % vector != 0;
  const i64 length = layout.reduced[0].length;
  return length == 0
             ? 0
             : layout.count / length * lesser<i64>(length, length % vector + ragged * vector);
}

int threads_for_a_row(const Request& request, const KernelInfo& kernel, i64 runs, i64 edges) {
  const Layout& layout = request.layout;
  const i64 work = greater(runs, edges);
  const bool is_wide = kernel.state_bytes > (layout.reduced[0].index_stride != 0 ? 16 : 8);
  const i64 for_runs = greater(runs / (is_wide ? kWideStateRuns : kRunsPerThread),
                               lesser<i64>(runs / kRunsPerThread, kWideStateLanes));
  int threads = int(clamped<i64>(floor_pow2(for_runs + edges / kEdgesPerThread),
                                 least_lanes(layout, kernel, work), kRowThreads));
  // Few rows: more threads for each are cheaper than a split, while each still has a batch to load.
  while (!request.batch_invariant && threads < kernel.max_threads &&
         threads * kernel.batch < work && layout.rows * threads * 2 <= request.capacity(kernel) &&
         (threads < kRowThreads || work <= kernel.max_threads * kRunsPerThread ||
          layout.rows >= request.device.compute_units)) {
    threads *= 2;
  }
  return threads;
}

int parts_of_a_row(const Request& request, const KernelInfo& kernel, const RowWalk& walk,
                   MN threads, i64 work) {
  const i64 rows = request.layout.rows;
  const i64 row_threads =
      kernel.named ? ceil_div<i64>(rows, kernel.shape.block_tile.m) * threads.m : rows;
  const bool is_small = threads.n > kRowThreads && work <= threads.n * kRunsPerThread;
  const int parts = is_small ? 1
                             : choose_parts(request, kernel, row_threads * threads.n,
                                            ceil_div<i64>(work, threads.n));
  return walk.segments.empty() ? usable_parts(walk, parts) : parts;
}

// In a small call each batch costs a full wait for memory. So if a few more threads would save the
// last, partial batch, the block gets them.
int threads_for_whole_batches(const Request& request, const KernelInfo& kernel, i64 runs,
                              int threads) {
  const i64 batches = runs / (threads * kernel.batch);
  if (batches < 1 || batches > kSmallCallBatches) return threads;
  const int wider = round_threads(request, ceil_div(runs, batches * kernel.batch));
  return wider <= lesser(kernel.max_threads, threads * 3 / 2) ? wider : threads;
}

}  // namespace

Refusal plan_streamed_rows(const Request& request, Setup& setup) {
  const KernelInfo& kernel = *setup.kernel;
  if (kernel.method == Method::kRows && request.layout.reduced.count > 1)
    return plan_segments_as_rows(request, setup);
  const RowWalk walk = cut_rows(request, kernel);
  const i64 edges = most_edges(request, kernel.vector);
  MN threads = shape_block(request, kernel, threads_for_a_row(request, kernel, walk.runs, edges));
  const int parts = parts_of_a_row(request, kernel, walk, threads, greater(walk.runs, edges));
  if (parts > 1 && threads.m == 1 && !kernel.named && !request.batch_invariant) {
    threads.n = threads_for_whole_batches(request, kernel, runs_per_part(walk, parts), threads.n);
  }
  set_split(request, parts, setup);
  return set_rows(request, walk, threads, parts, setup);
}

}  // namespace TW_ABI
}  // namespace tilewright
