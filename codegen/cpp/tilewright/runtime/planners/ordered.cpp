// Plans the kernels of ops with scans.
#include "tilewright/kernel/scan/walk.hpp"
#include "tilewright/runtime/planners/row_cuts.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// A split scan reads its input twice. So rows are split only if, unsplit, they would fill at most
// 1 / kSplitShare of the device.
constexpr int kSplitShare = 4;
// `ordered_rows` then makes enough parts to fill the device this many times, so that the compute
// units finish together.
constexpr int kPartsPerPlace = 3;
// Across rows, a block reads stretches of at least this many bytes.
constexpr int kAcrossBytes = 128;
// The stretches may be as short as this, if that avoids a split.
constexpr int kLeastAcrossBytes = 64;
// A block has at most this many threads, unless the blocks are too few to give each unit two.
constexpr int kOrderedThreads = 256;
// Along rows a block has half as many, if full-size blocks would fill the device this many times.
constexpr int kManyWaves = 8;
// A row is sifted, as in kernel/scan/passes.hpp, if it has at least kSiftedChunks chunks and at
// least kPilesPerRank * k piles.
constexpr int kSiftedChunks = 3, kPilesPerRank = 4;
// A block has this much shared memory for the marks of kernel/scan/marks.hpp. A row that needs more
// is split. A larger budget would split fewer rows, but fewer blocks would fit a compute unit.
constexpr int kMarksBytes = 16 * 1024;

OrderedWalk& start_walk(const Layout& layout, Setup& setup) {
  set_staged_axes<OrderedWalk>(layout, setup);
  OrderedWalk& walk = setup.args.as<OrderedWalk>().walk = {};
  const StagedAxes axes = staged_axes(layout);
  walk.outer_kept = axes.outer_kept;
  walk.segments = axes.outer_reduced;
  return walk;
}

// `steps` must not depend on an address, since it sets the parts and so the size of the workspace.
Refusal set_grid(const Request& request, i64 steps, i64 blocks, int threads_n, int shared_bytes,
                 Setup& setup) {
  const KernelInfo& kernel = *setup.kernel;
  OrderedWalk& walk = setup.args.as<OrderedWalk>().walk;
  const i64 threads = blocks * walk.threads, chunk = threads_n * kernel.batch;
  const bool along = kernel.method == Method::kOrderedRows;
  const bool may_split = kernel.ranks == 0 && (request.batch_invariant ||
                                               threads * kSplitShare <= request.capacity(kernel));
  int parts =
      may_split ? choose_parts(request, kernel,
                               ceil_div<i64>(
                                   threads, request.batch_invariant || !along ? 1 : kPartsPerPlace),
                               ceil_div(steps, chunk) * kernel.batch)
                : 1;
  walk.marks_offset = round_up(shared_bytes, kernel.mark_bytes);
  walk.marks_pitch = walk.threads / threads_n * (along ? 1 : kernel.vector) * kernel.mark_bytes;
  const int chunk_marks = kernel.marked_sums * walk.marks_pitch;
  if (chunk_marks > 0 && kernel.ranks == 0) {
    // Peeling may add a run to each segment, and so at most doubles the chunks.
    const i64 most_chunks = greater(kMarksBytes / chunk_marks / (along ? 2 : 1), 1);
    parts = greater(parts, int(ceil_div(ceil_div(steps, chunk), most_chunks)));
  }
  walk.chunks_per_part = ceil_div<i64>(ceil_div(walk.steps, chunk), parts);
  if (chunk_marks > 0 && walk.chunks_per_part > 1) {
    const i64 end = walk.marks_offset + walk.chunks_per_part * chunk_marks;
    if (end > request.device.shared_per_block)
      return "its rows are too long for one block to rank them and scan them both ways";
    shared_bytes = int(end);
  }
  // Across rows, prefetch only if all blocks are resident at once. Otherwise there are enough of
  // them to keep the memory busy.
  if (walk.segments.empty() && (along || threads <= request.capacity(kernel)))
    walk.ahead = chunk * (along ? kernel.vector : 1);
  setup.split().blocks = Extent::of(blocks);
  setup.grid = {blocks * parts, walk.threads, shared_bytes};
  set_split(request, parts, setup);
  return nullptr;
}

// Whether rows must be peeled for their runs to start at aligned addresses. `sure` is true if the
// strides alone require it, whatever the pointers are.
bool peels(const Request& request, const KernelInfo& kernel, bool& sure) {
  const Layout& layout = request.layout;
  const int output = layout.counts.inputs;
  const bool by_rank = kernel.ranks > 0 && layout.counts.subscripted >> output & 1;
  const int lead = layout.counts.outputs > 0 && !by_rank ? output : 0;
  const bool may = !request.batch_invariant && layout.reduced[0].stride[lead] == 1;
  sure = may && layout.pitch_bits(lead, layout.reduced[0]) % kernel.vector != 0;
  return sure || (may && layout.misalignment[lead] / layout.size[lead] % kernel.vector != 0);
}

// All threads of a row wait for its slowest, so the more rows there are, the fewer each gets.
int most_threads(const Request& request, const KernelInfo& kernel) {
  const i64 rows = request.layout.rows;
  if (request.batch_invariant) return kOrderedThreads;
  if (rows <= request.device.compute_units &&
      (kernel.ranks > 0 || rows * kernel.max_threads * kSplitShare > request.capacity(kernel)))
    return kernel.max_threads;
  const bool many =
      kernel.ranks == 0 && rows * kOrderedThreads >= kManyWaves * request.capacity(kernel);
  return many ? kOrderedThreads / 2 : kOrderedThreads;
}

}  // namespace

Refusal plan_ordered_rows(const Request& request, Setup& setup) {
  const Layout& layout = request.layout;
  const KernelInfo& kernel = *setup.kernel;
  const int wave = request.device.wave_size, vector = kernel.vector;
  OrderedWalk& walk = start_walk(layout, setup);
  const i64 length = layout.reduced[0].length, segments = length == 0 ? 0 : layout.count / length;
  const auto runs = [&](bool peeled) {
    return ceil_div<i64>(length + peeled * (vector - 1), vector);
  };
  bool sure;
  const bool peeled = peels(request, kernel, sure);
  walk.peel_mask = peeled ? u32(vector - 1) : 0;
  walk.segment_steps = Extent::of(runs(peeled));
  walk.steps = segments * runs(peeled);
  walk.list_bytes = request.ranked * kEntryBytes;

  const i64 steps = segments * runs(sure);
  const bool few = !request.batch_invariant && layout.rows * wave * 2 <= request.capacity(kernel);
  const i64 wanted =
      greater<i64>(ceil_div<i64>(steps, kernel.batch),
                   few ? lesser<i64>(steps, wave) : least_lanes(layout, kernel, steps));
  const MN tile = kernel.named ? kernel.shape.threads(wave, Order::kNFastest) : MN{};
  const int most = kernel.named ? round_up(tile.m * tile.n, wave) : most_threads(request, kernel);
  // A row's chunks are as even as they can be.
  const i64 even = ceil_div<i64>(wanted, greater<i64>(ceil_div<i64>(wanted, most), 1));
  int threads_n = kernel.named ? floor_pow2(tile.n) : round_threads(request, greater<i64>(even, 1));
  if (kernel.ranks > 0 && wanted > most) threads_n = floor_pow2(kernel.named ? threads_n : most);

  // Where the lists of a block's rows do not fit, it takes fewer rows.
  const auto shared_bytes = [&](int rows) {
    const int lists = threads_n * kEntryBytes + (kernel.ranks + 2) * walk.list_bytes;
    return offers_offset(kernel.state_bytes) + (kernel.ranks > 0 ? rows * lists : 0);
  };
  while (threads_n < wave && shared_bytes(wave / threads_n) > kMaxSharedBytes) threads_n *= 2;
  const int least = greater(wave / threads_n, 1);
  int rows = kernel.named ? most / threads_n : shape_block(request, kernel, threads_n).m;
  while (rows > least && shared_bytes(rows) > kMaxSharedBytes) rows -= least;

  walk.neighbours = Extent::of(threads_n);
  walk.threads = rows * threads_n;
  const i64 chunk = threads_n * kernel.batch;
  if (walk.segments.empty() && walk.steps >= kSiftedChunks * chunk &&
      2 * chunk >= kPilesPerRank * request.ranked && chunk == floor_pow2(chunk))
    walk.sift_turns = Extent::of(ceil_div(walk.steps, 2 * chunk));
  return set_grid(request, steps, ceil_div<i64>(layout.rows, rows), threads_n, shared_bytes(rows),
                  setup);
}

Refusal plan_ordered_columns(const Request& request, Setup& setup) {
  const Layout& layout = request.layout;
  const KernelInfo& kernel = *setup.kernel;
  if (request.batch_invariant)
    return "it is not batch-invariant: its shape follows the number of rows";
  OrderedWalk& walk = start_walk(layout, setup);
  walk.steps = layout.count;
  walk.line_runs = Extent::of(ceil_div<i64>(layout.kept[0].length, kernel.vector));
  walk.runs = layout.rows / layout.kept[0].length * walk.line_runs.length;

  // The threads along N exchange totals at every chunk, so use only as many as it takes to fill the
  // device.
  int most = kOrderedThreads, across = int(lesser<i64>(most, ceil_pow2(walk.runs)));
  const i64 batches = greater<i64>(ceil_div<i64>(walk.steps, kernel.batch), 1);
  const auto blocks = [&] { return ceil_div<i64>(walk.runs, across); };
  const auto narrow_to = [&](int bytes, i64 threads) {
    while (blocks() * most < threads && most / across < batches &&
           across * kernel.vector * layout.size[layout.lead] > bytes)
      across /= 2;
  };
  narrow_to(kAcrossBytes, request.capacity(kernel) / 2);
  narrow_to(kLeastAcrossBytes, request.capacity(kernel) / 3);
  // The fewer rows a block has, the longer its chunks, and the fewer marks it needs.
  const auto marks_bytes = [&] {
    const i64 chunks = ceil_div<i64>(batches, most / across);
    return chunks > 1 ? chunks * across * kernel.vector * kernel.marked_sums * kernel.mark_bytes
                      : 0;
  };
  while (across > 1 && marks_bytes() > kMarksBytes &&
         across * kernel.vector * layout.size[layout.lead] > kLeastAcrossBytes)
    across /= 2;
  const int room = kMaxSharedBytes - (kernel.marked_sums > 0 ? kMarksBytes : 0);
  if (blocks() <= request.device.compute_units)
    most = lesser(kernel.max_threads, floor_pow2(room / (kernel.vector * kernel.state_bytes)));
  const int threads_n = int(lesser<i64>(greater(most / across, 1), batches));
  walk.neighbours = Extent::of(across);
  walk.threads = across * threads_n;
  return set_grid(request, walk.steps, blocks(), threads_n,
                  walk.threads * kernel.vector * kernel.state_bytes, setup);
}

}  // namespace TW_ABI
}  // namespace tilewright
