// Plans the kernel that stages many short rows in shared memory.
#include "tilewright/runtime/planners/split.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

constexpr int kChunkBytes = platform::kMaxAccessBytes;
// The shared memory that a block aims for. More amortises its set-up, and less lets more blocks
// fit.
constexpr int kStagedBytes = 24576;
constexpr int kMaxLanes = 32;
// The threads of a block. With fewer, each thread takes more of a row, and there is less to merge
// between lanes.
constexpr int kShortThreads = 128;

}  // namespace

Refusal plan_short_rows(const Request& request, Setup& setup) {
  const Layout& layout = request.layout;
  const KernelInfo& kernel = *setup.kernel;
  if (request.batch_invariant)
    return "it is not batch-invariant: its order of summation follows the pitch";
  if (layout.reduced.count > 1 || layout.kept.count > 1)
    return "it needs one kept and one reduced axis";
  const i64 length = layout.count;
  if (length < 2 || length > kMaxSharedBytes)
    return "it takes rows of two elements or more, and short ones";

  i64 row_bytes = 0;
  for (int i = 0; i < layout.full_operands(); ++i) {
    const i64 pitch = layout.kept[0].stride[i];
    const bool packed = layout.is_input(i) ? pitch >= 0 && pitch <= 2 * length
                                           : pitch == length || layout.rows == 1;
    if (layout.reduced[0].stride[i] != 1 || !packed)
      return "it needs contiguous rows that follow each other";
    row_bytes += (layout.is_input(i) ? pitch : length) * layout.size[i];
  }

  // A plain reduction is faster if a block stages half as many bytes. With several inputs the
  // set-up costs more, so a block stages the full amount, unless the pitch is a power of two. Fewer
  // lanes for each row would then cause bank conflicts.
  const i64 lead_pitch = layout.kept[0].stride[layout.lead];
  const bool stages_half = layout.counts.outputs == 0 && kernel.state_bytes <= 8 &&
                           (layout.counts.inputs == 1 || ceil_pow2(lead_pitch) == lead_pitch);
  const int staged = stages_half ? kStagedBytes / 2 : kStagedBytes;

  // Give each row the fewest lanes with which the rows that the block takes at once fit in shared
  // memory. Then give the block as many such sets of rows as fit.
  Arguments<ShortWalk>& args = setup.args.as<ShortWalk>();
  ShortWalk& walk = args.walk = {kShortThreads, kShortThreads * kernel.batch, 0, 0};
  while (1 << walk.lanes_log2 < kMaxLanes &&
         walk.rows_per_block * row_bytes > staged + staged / 3) {
    ++walk.lanes_log2;
    walk.rows_per_block /= 2;
  }
  const i64 useful_passes = layout.rows / walk.rows_per_block / request.device.compute_units;
  const i64 fitting_passes =
      staged / greater<i64>(walk.rows_per_block * row_bytes, walk.rows_per_block);
  walk.rows_per_block *= int(greater<i64>(lesser(useful_passes, fitting_passes), 1));

  // A warp has no bank conflicts if the distance between its rows is an odd multiple of the
  // elements that one row's lanes take together.
  const int even = __builtin_ctzll(u64(lead_pitch) | 32);
  if (walk.threads >> walk.lanes_log2 >= 32) {
    walk.spread_log2 = clamped(walk.lanes_log2 - greater(even - 2, 0), 0, 3);
  }

  set_staged_axes<ShortWalk>(layout, setup);
  i64 shared = 0;
  for (int i = 0; i < layout.full_operands(); ++i) {
    i64& pitch = args.operand[i].stride[kInnerM];
    if (!layout.is_input(i)) pitch = length;
    shared +=
        round_up<i64>(((walk.rows_per_block - 1) * pitch + length) * layout.size[i], kChunkBytes) +
        kChunkBytes;
  }
  if (shared > kMaxSharedBytes) return "a block's rows do not fit in shared memory";
  setup.grid = {ceil_div<i64>(layout.rows, walk.rows_per_block), walk.threads, int(shared)};
  return nullptr;
}

}  // namespace TW_ABI
}  // namespace tilewright
