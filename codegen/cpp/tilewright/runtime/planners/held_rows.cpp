// Plans the kernels that keep a row on the chip between passes: in registers, or in shared memory.
#include "tilewright/runtime/planners/row_cuts.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// When rows are few, each gets up to this many threads. More would only queue on one compute unit.
constexpr int kFewRowsThreads = 512;
// Blocks that should fit a unit's shared memory together, so that one loads while another computes.
constexpr int kSharedBlocks = 2;
// A cluster of fewer than kSmallCluster blocks is doubled until each block's part is so small that
// kSmallSharedBlocks blocks fit a compute unit together.
constexpr int kSmallSharedBlocks = 4, kSmallCluster = 8;
// If there are too few rows to occupy every compute unit, each is spread over a cluster of up to
// this many blocks, even if it would fit in fewer.
constexpr int kFewRowsCluster = 8;
// An op with more passes than this, such as a search for a threshold, has so much work for each
// element that its few rows get the largest cluster instead.
constexpr int kFewPasses = 5;
// The bytes of a row that each thread holds in shared memory.
constexpr int kSharedBytesPerThread = 256;

bool has_whole_segments(const Request& request, int vector) {
  const Layout& layout = request.layout;
  const Layout::Dim& inner = layout.reduced[0];
  bool whole = layout.reduced.count <= (request.batch_invariant ? 1 : 2) &&
               inner.index_stride <= 1 &&
               (layout.reduced.count == 1 || has_narrow_offsets(layout, layout.count)) &&
               layout.has_whole_runs(inner, vector, /*or_broadcast=*/true);
  for (int key = layout.full_operands(); key < layout.full_operands() + layout.counts.keys; ++key) {
    for (int d = 1; d < layout.reduced.count; ++d)
      whole &= layout.reduced[d].stride[key] == 0 || layout.positions >> key & 1;
  }
  return whole;
}

}  // namespace

Refusal plan_register_rows(const Request& request, Setup& setup) {
  const Layout& layout = request.layout;
  const KernelInfo& kernel = *setup.kernel;
  if (layout.reduced.count > 1) return kSeveralSegments;
  if (kernel.dense &&
      !layout.has_whole_runs(layout.reduced[0], kernel.vector, /*or_broadcast=*/false)) {
    return "it needs rows that are contiguous, aligned, and a whole number of vectors long";
  }
  const int most = kernel.named ? kernel.shape.threads(request.device.wave_size, Order::kNFastest).n
                                : kernel.max_threads;
  const RowWalk walk = cut_rows(request, kernel, most);
  const i64 needed = greater(ceil_div<i64>(walk.runs, kernel.batch), walk.edges);
  if (needed > most) return "the row does not fit the registers of a block";

  // An op with a 4-bit output is bound by its instructions, and every lane repeats the work that is
  // done once a row. So its rows get no more lanes than they need.
  const int output = layout.counts.inputs;
  const int least =
      kernel.dense && layout.packed >> output & 1 ? 1 : least_lanes(layout, kernel, walk.runs);
  int threads_n = round_threads(request, greater<i64>(needed, least));
  if (kernel.spare_runs > 0 && !request.batch_invariant)
    threads_n = lesser(
        threads_n,
        greater(
            request.device.wave_size,
            round_threads(request, ceil_div<i64>(walk.runs, kernel.batch + kernel.spare_runs))));
  // Few rows: the call is as slow as its slowest thread, so give each less to do.
  for (int runs = kernel.batch - 1; runs >= 1 && !request.batch_invariant; --runs) {
    const i64 wider = ceil_div<i64>(walk.runs, runs);
    if (wider > lesser(most, kFewRowsThreads) || layout.rows * wider * 2 > request.capacity(kernel))
      break;
    threads_n = greater(threads_n, round_threads(request, wider));
  }
  return set_rows(request, walk, shape_block(request, kernel, threads_n), 1, setup);
}

Refusal plan_shared_rows(const Request& request, Setup& setup) {
  const Layout& layout = request.layout;
  const KernelInfo& kernel = *setup.kernel;
  const platform::Device& device = request.device;
  if (kernel.dense && !has_whole_segments(request, kernel.vector))
    return "it needs rows of one or two axes, made of aligned vectors";
  if (!kernel.dense && layout.reduced.count > 1) return kSeveralSegments;
  const RowWalk walk = cut_rows(request, kernel);
  if (walk.runs < request.device.wave_size) return "the row is too short to need a block";
  const int run_bytes = kernel.vector * greater(kernel.held_bytes, 1);
  const auto held = [&](int blocks) { return runs_per_part(walk, blocks) * run_bytes; };
  const int scratch = held_offset(kernel.state_bytes, kernel.stages);
  const auto room = [&](int blocks) {
    return device.shared_per_unit / blocks - kReservedSharedBytes - scratch;
  };
  const int comfortable = room(kSharedBlocks);
  const auto is_crowded = [&](int blocks) {
    return held(blocks) > (blocks < kSmallCluster ? room(kSmallSharedBlocks) : comfortable);
  };
  const auto leaves_units_idle = [&](int blocks) {
    return !request.batch_invariant && (blocks < kFewRowsCluster || kernel.stages > kFewPasses) &&
           layout.rows * blocks * 2 <= device.compute_units * 3 &&
           walk.runs >= 2 * blocks * kRowThreads;
  };

  const int largest_cluster = platform::largest_cluster(kernel.handle());
  int blocks = 1;
  while (blocks < largest_cluster && (is_crowded(blocks) || leaves_units_idle(blocks))) blocks *= 2;
  if (scratch + held(blocks) > device.shared_per_block)
    return "the row does not fit in shared memory";
  if (usable_parts(walk, blocks) != blocks) return "the row is too short to share";

  const bool few = !request.batch_invariant && layout.rows * blocks <= device.compute_units;
  const i64 wanted = few ? walk.runs / blocks / 2 : held(blocks) / kSharedBytesPerThread;
  int threads = int(
      clamped<i64>(ceil_pow2(wanted), kRowThreads, lesser(+kFewRowsThreads, kernel.max_threads)));
  i64 held_runs = runs_per_part(walk, blocks);
  if (held(blocks) > comfortable && largest_cluster > 1) {
    // The row is too long even for the largest cluster. The end of each part is then read again in
    // each pass, soon enough to come from the cache.
    held_runs = comfortable / run_bytes / (threads * kernel.batch) * (threads * kernel.batch);
  } else if (held(blocks) > comfortable) {
    threads = kernel.max_threads;  // the block has its unit to itself
  }
  if (const Refusal refusal = set_rows(request, walk, {1, threads}, blocks, setup)) return refusal;
  setup.args.as<RowWalk>().walk.held_runs = int(held_runs);
  setup.grid.cluster = blocks;
  setup.grid.shared_bytes = scratch + int(held_runs * run_bytes);
  return nullptr;
}

}  // namespace TW_ABI
}  // namespace tilewright
