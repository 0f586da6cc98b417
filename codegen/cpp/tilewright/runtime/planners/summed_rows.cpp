// Plans the kernel that adds all rows into one.
#include "tilewright/runtime/planners/row_cuts.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// A block takes as many rows at once as fit in this many threads, and at least one. Larger blocks
// leave fewer sums for the second pass to add.
constexpr int kSummingThreads = 256;
// A thread takes at least this many rows. With fewer, writing its sums would cost more than reading
// the rows.
constexpr int kLeastTurns = 4;

// Calls body(operand) for each output that rows are added into.
template <class Body>
void each_sum(const Layout& layout, Body body) {
  for (int i = layout.counts.inputs; i < layout.full_operands(); ++i) {
    if (layout.counts.subscripted >> i & 1) body(i);
  }
}

}  // namespace

Refusal plan_summed_rows(const Request& request, Setup& setup) {
  const Layout& layout = request.layout;
  const KernelInfo& kernel = *setup.kernel;
  int sums = 0, size = 0;
  bool into_one = layout.count > 0;
  each_sum(layout, [&](int i) {
    ++sums;
    size = greater(size, layout.size[i]);
    for (int d = 0; d < layout.kept.count; ++d) into_one &= layout.kept[d].stride[i] == 0;
  });
  if (!into_one) return "it needs all rows to be added into one";
  if (request.no_workspace) return "it needs a workspace";
  if (const Refusal refusal = plan_register_rows(request, setup)) return refusal;

  RowWalk& walk = setup.args.as<RowWalk>().walk;
  const int threads_n = int(walk.threads_n.length);
  walk.threads_m = greater(kSummingThreads / threads_n, 1);
  const int threads = walk.threads_m * threads_n;
  const i64 blocks = lesser<i64>(request.device.compute_units * (kernel.resident_threads / threads),
                                 ceil_div<i64>(layout.rows, walk.threads_m * kLeastTurns));
  setup.grid = {blocks, threads,
                greater(threads * kernel.vector * size, kMaxWarps * kernel.state_bytes)};
  setup.partials = int(blocks);
  setup.split().blocks = Extent::of(blocks);
  setup.split().stage_bytes =
      round_up<i64>(blocks * layout.count * size, platform::kMaxAccessBytes);
  setup.workspace_bytes = size_t(sums * setup.split().stage_bytes);
  return nullptr;
}

}  // namespace TW_ABI
}  // namespace tilewright
