// Decides into how many parts rows are split.
#include "tilewright/runtime/planners/split.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// Rows are split into enough parts to fill the device. A call that would leave each thread fewer
// steps than this fills only half of it, since merging more parts would cost more than it gains.
constexpr int kSmallCallSteps = 12;
// Up to kMostExtraParts more parts are added if that makes the waves of blocks kEvenPercent full on
// average, as long as each thread keeps kUnevenSteps steps.
constexpr int kEvenPercent = 85;
constexpr int kUnevenSteps = 32;
constexpr int kMostExtraParts = 6;
// A thread keeps at least this many steps, or the second kernel costs more than the split saves.
constexpr int kFewestSteps = 4;
// A thread takes at most this many steps, so that a float sum does not grow so large that further
// terms are rounded away.
constexpr int kMostSteps = 16384;
// A batch-invariant split cannot look at the number of rows, so it gives each thread this many.
constexpr int kInvariantSteps = 64;
// A rowwise op with kGatheredParts parts or more gets a gathering launch, which merges them. Each
// of its blocks has at least kGatheredRows rows, and each thread about kPartsPerThread parts.
constexpr int kGatheredParts = 4, kGatheredRows = 4, kPartsPerThread = 4;
// The workspace stays under this plus a hundredth of the input.
constexpr int kFreeWorkspaceBytes = 1000000;

}  // namespace

StagedAxes staged_axes(const Layout& layout) {
  StagedAxes axes{};
  int next = kNextN;
  for (int d = 1; d < layout.reduced.count; ++d) axes.outer_reduced.push_back(next++);
  for (int d = 1; d < layout.kept.count; ++d) axes.outer_kept.push_back(next++);
  return axes;
}

i64 allowed_workspace(const Layout& layout) {
  const i64 elements = layout.rows * layout.count;
  return kFreeWorkspaceBytes +
         lesser(elements * layout.size[layout.lead], layout.span[layout.lead]) /
             (100 << (layout.packed >> layout.lead & 1));
}

int choose_parts(const Request& request, const KernelInfo& kernel, i64 threads, i64 steps) {
  const Layout& layout = request.layout;
  const i64 row_bytes = layout.count * layout.size[layout.lead];
  const i64 part_bytes = kernel.state_bytes * greater(kernel.stages, 1);
  i64 parts = 1;
  if (request.batch_invariant) {
    parts = lesser(steps / kInvariantSteps, row_bytes / 100 / part_bytes);
  } else if (!request.no_workspace) {
    const i64 capacity = request.capacity(kernel);
    const bool small = steps * threads < capacity * kSmallCallSteps;
    parts = clamped<i64>(lesser(capacity / (small ? 2 : 1) / threads, steps / kFewestSteps), 1,
                         highest<i32>());
    // The last wave of blocks should not leave much of the device idle for long.
    const auto is_even = [&](i64 n) {
      return n * threads * 100 >= round_up(n * threads, capacity) * kEvenPercent;
    };
    for (i64 more = parts; more <= parts + kMostExtraParts && steps / more >= kUnevenSteps;
         ++more) {
      if (!is_even(more)) continue;
      parts = more;
      break;
    }
    if (kernel.atomic == Atomic::kNone) {
      parts = lesser(parts, allowed_workspace(layout) / (layout.rows * part_bytes));
    }
  }
  return int(clamped<i64>(greater(parts, ceil_div<i64>(steps, kMostSteps)), 1, highest<i32>()));
}

void set_split(const Request& request, int parts, Setup& setup) {
  const KernelInfo& kernel = *setup.kernel;
  Split& split = setup.split();
  split.parts = setup.partials = parts;
  if (parts * split.channels.length > 1 && kernel.atomic == Atomic::kNone) {
    split.stage_bytes =
        round_up<i64>(request.layout.rows * parts * kernel.state_bytes, platform::kMaxAccessBytes);
    setup.workspace_bytes = size_t(split.stage_bytes * kernel.stages);
  }
}

bool plan_gather(const Request& request, Setup& main, Setup& gather) {
  const KernelInfo& kernel = *(gather.kernel = main.kernel);
  const int channels = int(main.split().channels.length), parts = main.split().parts * channels;
  // Some kernels do without it. In `segments`, for one, all threads of a row share the merging.
  if (kernel.named || kernel.method == Method::kSegments || request.layout.ordered ||
      (parts < kGatheredParts && channels == 1))
    return false;
  main.split().gathered = true;
  gather.args.copy(main.args, kernel.operands.total());
  const int threads = lesser(kernel.max_threads, floor_pow2(kMaxSharedBytes / kernel.state_bytes));
  const int lanes = lesser(ceil_pow2(ceil_div(parts, kPartsPerThread)), threads / kGatheredRows);
  gather.split().gathers = lanes;
  gather.split().blocks = Extent::of(threads / lanes);
  gather.grid = {ceil_div<i64>(request.layout.rows, threads / lanes), threads,
                 threads * kernel.state_bytes};
  return true;
}

}  // namespace TW_ABI
}  // namespace tilewright
