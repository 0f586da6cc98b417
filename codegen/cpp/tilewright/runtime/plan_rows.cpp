// Plans the kernels whose threads step along rows: streamed, in registers, or in shared memory.
#include "tilewright/runtime/planner.hpp"

namespace tilewright {
namespace {

// Rows are put side by side until a block has this many threads.
constexpr int kBlockThreads = 128;
// The runs that a thread streams. More spread its set-up and merge; fewer end the grid more evenly.
constexpr int kRunsPerThread = 8;
// A state of several values costs more to merge, so beyond a few lanes its threads take more runs.
constexpr int kWideStateRuns = 32;
constexpr int kWideStateLanes = 8;
// A row gets more threads than this only when the rows are too few to fill the device.
constexpr int kRowThreads = 256;
// A row's lanes cover at least this many bytes together, so that they use whole sectors.
constexpr int kLeastLaneBytes = 32;
// With more threads a row, too few blocks share a unit for one to load while another computes.
constexpr int kRegisterThreads = 512;
// The same when the rows are few: past this, the threads only queue for one unit.
constexpr int kFewRowsThreads = 512;
// Blocks that should fit a unit's shared memory together, for the same reason.
constexpr int kSharedBlocks = 2;
// Few rows are spread over more blocks than they need, up to this many each.
constexpr int kFewRowsCluster = 8;
// The bytes of a row that each thread holds in shared memory.
constexpr int kSharedBytesPerThread = 256;
// A thread of a brief call has at most this many whole batches.
constexpr int kBriefBatches = 2;
// Segments of this many runs, and this few of them, are taken as rows.
constexpr int kLeastSegmentRuns = 32;
constexpr int kMostPartials = 1024;
// A row is split at multiples of this many runs.
constexpr int kSplitRuns = 16;
// Each block takes this much shared memory beside what it asks for.
constexpr int kReservedSharedBytes = 1024;

// Every segment of operand i starts a multiple of this number's lowest bit from the first.
i64 stride_bits(const Layout& layout, int i) {
  i64 bits = 0;
  for (int d = 0; d < layout.kept.count; ++d) bits |= layout.kept[d].stride[i];
  for (int d = 1; d < layout.reduced.count; ++d) bits |= layout.reduced[d].stride[i];
  return bits;
}

bool starts_aligned(const Layout& layout, int i, int vector) {
  return (stride_bits(layout, i) | layout.skew[i] / layout.size[i]) % vector == 0;
}

bool is_dense(const Layout& layout, int vector) {
  bool dense = layout.count % vector == 0;
  for (int i = 0; i < layout.full_operands(); ++i) {
    const int per_access = lesser(vector, platform::kMaxAccessBytes / layout.size[i]);
    dense &= layout.reduced[0].stride[i] == 1 && starts_aligned(layout, i, per_access);
  }
  return dense;
}

// Cuts each segment into runs and edges. Batch invariance forbids a cut that follows the address.
RowWalk cut_rows(const Request& request, const KernelInfo& kernel,
                 int most_edges = highest<i32>()) {
  const Layout& layout = request.layout;
  const StagedAxes axes = staged_axes(layout);
  const i64 length = layout.reduced[0].length, segments = length == 0 ? 0 : layout.count / length;
  const int lead = layout.counts.outputs > 0 ? layout.counts.inputs : 0, vector = kernel.vector;
  const i64 peeled_edges =
      lesser<i64>(length, length % vector == vector - 1 ? vector - 1 : length % vector + vector);

  RowWalk walk{};
  walk.outer_kept = axes.outer_kept;
  walk.segments = axes.outer_reduced;
  const bool peel = !request.batch_invariant && length >= vector &&
                    layout.reduced[0].stride[lead] == 1 && !starts_aligned(layout, lead, vector) &&
                    peeled_edges <= most_edges;
  walk.segment_runs = Extent::of(length / vector);
  walk.peel_mask = peel ? u32(vector - 1) : 0;
  walk.segment_edges = Extent::of(peel ? peeled_edges : length % vector);
  walk.runs = segments * walk.segment_runs.length;
  walk.edges = segments * walk.segment_edges.length;
  return walk;
}

// A power of two of lanes, or whole waves.
int round_threads(const Request& request, i64 threads) {
  const int wave = request.device.wave_size;
  return int(threads <= wave ? ceil_pow2(threads) : round_up<i64>(threads, wave));
}

int least_lanes(const Layout& layout, const KernelInfo& kernel, i64 runs) {
  return int(clamped<i64>(kLeastLaneBytes / (kernel.vector * layout.size[layout.lead]), 1,
                          ceil_pow2(runs)));
}

// Puts rows side by side, in whole waves.
MN shape_block(const Request& request, const KernelInfo& kernel, int threads_n) {
  if (kernel.named) return kernel.shape.threads(request.device.wave_size, Order::kNFastest);
  const int least = greater(request.device.wave_size / threads_n, 1);
  const i64 wanted = ceil_div<i64>(request.layout.rows, request.device.compute_units);
  return {int(clamped<i64>(ceil_pow2(wanted), least, greater(kBlockThreads / threads_n, least))),
          threads_n};
}

i64 runs_per_part(const RowWalk& walk, int parts) {
  return round_up<i64>(ceil_div<i64>(walk.runs, parts), kSplitRuns);
}

// No part may be left without a run, since the last one gives up one for a head.
int usable_parts(const RowWalk& walk, int parts) {
  return walk.runs == 0 ? 1 : int(ceil_div(walk.runs, runs_per_part(walk, parts)));
}

// The kernels of one segment count a slice's offsets and indices with 32 bits.
bool is_within_reach(const Request& request, const KernelInfo& kernel, i64 runs) {
  const Layout& layout = request.layout;
  const i64 elements = (runs + 2 + 2 * kernel.batch * kernel.max_threads) * kernel.vector;
  bool within = greater<i64>(layout.reduced[0].index_stride, 1) <= highest<i32>() / elements;
  for (int i = 0; i < layout.full_operands(); ++i) {
    const i64 stride = layout.reduced[0].stride[i];
    within &=
        greater(stride, -stride) <= 1 || greater(stride, -stride) <= highest<i32>() / elements;
  }
  return within;
}

Refusal set_rows(const Request& request, RowWalk walk, MN threads, int parts, Launch& launch) {
  const KernelInfo& kernel = *launch.kernel;
  walk.threads_n = Extent::of(threads.n);
  walk.threads_m = threads.m;
  walk.runs_per_split = int(runs_per_part(walk, parts));
  walk.last_runs = int(greater<i64>(walk.runs - i64(parts - 1) * walk.runs_per_split, 0));
  walk.edges_per_split = int(walk.segments.empty() ? walk.edges : ceil_div<i64>(walk.edges, parts));
  if (kernel.method != Method::kSegments &&
      !is_within_reach(request, kernel, walk.runs_per_split)) {
    return "offsets along its rows have 32 bits, and the strides are too large";
  }
  launch.args.rows = walk;
  launch.args.split.parts = parts;
  launch.args.split.blocks = Extent::of(parts);
  set_staged_axes(request.layout, launch);

  const int wave = request.device.wave_size;
  const int warps_n = kernel.named ? kernel.shape.block_warps.n : ceil_div(threads.n, wave);
  const int rows = kernel.named ? kernel.shape.block_tile.m : threads.m;
  launch.grid = {ceil_div<i64>(request.layout.rows, rows) * parts, threads.m * threads.n,
                 warps_n == 1 ? 0 : threads.m * warps_n * kernel.state_bytes};
  return nullptr;
}

constexpr Refusal kSeveralSegments =
    "its rows are one segment, and these reduced axes do not merge";

// Each segment is reduced as a row of its own, and the second kernel merges them like any parts.
Refusal plan_segments_as_rows(const Request& request, Launch& launch) {
  const Layout& whole = request.layout;
  const i64 length = whole.reduced[0].length, segments = whole.count / length;
  const bool is_reduction = launch.kernel->stages == 1 && whole.counts.outputs == 0;
  if (!is_reduction || request.batch_invariant ||
      length < launch.kernel->vector * kLeastSegmentRuns)
    return kSeveralSegments;
  Layout layout = whole;
  for (int d = 1; d < whole.reduced.count; ++d)
    layout.kept.dim[layout.kept.count++] = whole.reduced[d];
  layout.reduced.count = 1;
  layout.rows = launch.args.split.rows = whole.rows * segments;
  layout.count = length;
  if (const Refusal refusal = plan_streamed_rows({layout, request.device, false}, launch))
    return refusal;

  const int parts = launch.args.split.parts;
  if (segments > lesser<i64>(kMostPartials,
                             allowed_workspace(whole) / (whole.rows * launch.kernel->state_bytes)) /
                     parts)
    return kSeveralSegments;
  set_split(request, int(segments * parts), launch);
  launch.args.split.parts = parts;

  // The second kernel shares these arguments, and finds the kept axes where the whole has them.
  set_staged_axes(whole, launch);
  const StagedAxes axes = staged_axes(whole);
  AxisList& outer = launch.args.rows.outer_kept = axes.outer_kept;
  for (AxisList rest = axes.outer_reduced; !rest.empty(); rest = rest.rest())
    outer.push_back(rest.front());
  return nullptr;
}

}  // namespace

Refusal plan_streamed_rows(const Request& request, Launch& launch) {
  const Layout& layout = request.layout;
  const KernelInfo& kernel = *launch.kernel;
  if (kernel.method == Method::kRows && layout.reduced.count > 1)
    return plan_segments_as_rows(request, launch);
  const RowWalk walk = cut_rows(request, kernel);
  // The shape, and so the workspace, must not follow the address: a plan runs on other pointers.
  const bool ragged = !request.batch_invariant && stride_bits(layout, 0) % kernel.vector != 0;
  const i64 length = layout.reduced[0].length;
  const i64 edges = length == 0
                        ? 0
                        : layout.count / length *
                              lesser<i64>(length, length % kernel.vector + ragged * kernel.vector);
  const i64 work = greater(walk.runs, edges);

  const bool is_wide = kernel.state_bytes > (layout.reduced[0].index_stride != 0 ? 16 : 8);
  const int runs_per_thread = is_wide ? kWideStateRuns : kRunsPerThread;
  int threads_n = int(
      clamped<i64>(floor_pow2(greater(walk.runs / runs_per_thread,
                                      lesser<i64>(walk.runs / kRunsPerThread, kWideStateLanes)) +
                              edges / 4),
                   least_lanes(layout, kernel, work), kRowThreads));
  // Few rows: more threads for each are cheaper than a split, while each still has a batch to load.
  while (!request.batch_invariant && threads_n < kernel.max_threads &&
         threads_n * kernel.batch < work &&
         layout.rows * threads_n * 2 <= request.capacity(kernel) &&
         (threads_n < kRowThreads || work <= kernel.max_threads * kRunsPerThread ||
          layout.rows >= request.device.compute_units)) {
    threads_n *= 2;
  }
  MN threads = shape_block(request, kernel, threads_n);
  const i64 row_threads = kernel.named
                              ? ceil_div<i64>(layout.rows, kernel.shape.block_tile.m) * threads.m
                              : layout.rows;
  const bool is_small = threads.n > kRowThreads && work <= threads.n * kRunsPerThread;
  int parts = is_small ? 1
                       : choose_parts(request, kernel, row_threads * threads.n,
                                      ceil_div<i64>(work, threads.n));
  if (walk.segments.empty()) parts = usable_parts(walk, parts);
  if (parts > 1 && threads.m == 1 && !kernel.named && !request.batch_invariant) {
    // Each batch of a brief call is a wait for memory, so a few more threads take a last, short
    // one.
    const i64 runs = runs_per_part(walk, parts), batches = runs / (threads.n * kernel.batch);
    if (batches >= 1 && batches <= kBriefBatches) {
      const int wider = round_threads(request, ceil_div(runs, batches * kernel.batch));
      if (wider <= lesser(kernel.max_threads, threads.n * 3 / 2)) threads.n = wider;
    }
  }
  set_split(request, parts, launch);
  return set_rows(request, walk, threads, parts, launch);
}

bool wants_registers(const Request& request, const KernelInfo& kernel) {
  return request.layout.count <= i64(kernel.vector) * kernel.batch * kRegisterThreads ||
         platform::largest_cluster(kernel.handle()) == 1;
}

Refusal plan_register_rows(const Request& request, Launch& launch) {
  const Layout& layout = request.layout;
  const KernelInfo& kernel = *launch.kernel;
  if (layout.reduced.count > 1) return kSeveralSegments;
  if (kernel.dense && !is_dense(layout, kernel.vector)) {
    return "its rows are contiguous, aligned, and a whole number of vectors long";
  }
  const int most = kernel.named ? kernel.shape.threads(request.device.wave_size, Order::kNFastest).n
                                : kernel.max_threads;
  const RowWalk walk = cut_rows(request, kernel, most);
  const i64 needed = greater(ceil_div<i64>(walk.runs, kernel.batch), walk.edges);
  if (needed > most) return "the row does not fit the registers of a block";

  int threads_n =
      round_threads(request, greater<i64>(needed, least_lanes(layout, kernel, walk.runs)));
  // Few rows: the call is as slow as its slowest thread, so give each less to do.
  for (int runs = kernel.batch - 1; runs >= 1 && !request.batch_invariant; --runs) {
    const i64 wider = ceil_div<i64>(walk.runs, runs);
    if (wider > lesser(most, kFewRowsThreads) || layout.rows * wider * 2 > request.capacity(kernel))
      break;
    threads_n = greater(threads_n, round_threads(request, wider));
  }
  return set_rows(request, walk, shape_block(request, kernel, threads_n), 1, launch);
}

Refusal plan_shared_rows(const Request& request, Launch& launch) {
  const Layout& layout = request.layout;
  const KernelInfo& kernel = *launch.kernel;
  const platform::Device& device = request.device;
  if (layout.reduced.count > 1) return kSeveralSegments;
  const RowWalk walk = cut_rows(request, kernel);
  if (walk.runs < request.device.wave_size) return "the row is too short to need a block";
  const int run_bytes = kernel.vector * greater(kernel.held_bytes, 1);
  const auto held = [&](int blocks) { return runs_per_part(walk, blocks) * run_bytes; };
  const int scratch = held_offset(kernel.state_bytes, kernel.stages);
  const int comfortable = device.shared_per_unit / kSharedBlocks - kReservedSharedBytes - scratch;

  const int largest_cluster = platform::largest_cluster(kernel.handle());
  int blocks = 1;
  while (blocks < largest_cluster &&
         (held(blocks) > comfortable || (!request.batch_invariant && blocks < kFewRowsCluster &&
                                         layout.rows * blocks * 2 <= device.compute_units * 3 &&
                                         walk.runs >= 2 * blocks * kRowThreads))) {
    blocks *= 2;
  }
  if (scratch + held(blocks) > device.shared_per_block)
    return "the row does not fit in shared memory";
  if (usable_parts(walk, blocks) != blocks) return "the row is too short to share";

  const bool few = !request.batch_invariant && layout.rows * blocks <= device.compute_units;
  const i64 wanted = few ? walk.runs / blocks / 2 : held(blocks) / kSharedBytesPerThread;
  int threads = int(
      clamped<i64>(ceil_pow2(wanted), kRowThreads, lesser(+kFewRowsThreads, kernel.max_threads)));
  i64 held_runs = runs_per_part(walk, blocks);
  if (held(blocks) > comfortable && largest_cluster > 1) {
    // Past the largest cluster, the end of each part is read again, soon enough to be in the cache.
    held_runs = comfortable / run_bytes / (threads * kernel.batch) * (threads * kernel.batch);
  } else if (held(blocks) > comfortable) {
    threads = kernel.max_threads;  // the block has its unit to itself
  }
  if (const Refusal refusal = set_rows(request, walk, {1, threads}, blocks, launch)) return refusal;
  launch.args.rows.held_runs = int(held_runs);
  launch.grid.cluster = blocks;
  launch.grid.shared_bytes = scratch + int(held_runs * run_bytes);
  return nullptr;
}

}  // namespace tilewright
