// Decides into how many parts rows are split, and plans the second pass that merges them.
#include "tilewright/runtime/planners/split.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// Rows are split into enough parts to fill the device. If that would leave each thread fewer steps
// than this, they fill only half of it, since merging more parts would cost more than it gains.
constexpr int kSmallCallSteps = 12;
// Up to kMostExtraParts more parts are added if that makes the waves of blocks kEvenPercent full on
// average, as long as each thread keeps kUnevenSteps steps.
constexpr int kEvenPercent = 85;
constexpr int kUnevenSteps = 32;
constexpr int kMostExtraParts = 6;
// A thread keeps at least this many steps, or the second pass costs more than the split saves.
constexpr int kFewestSteps = 4;
// A thread takes at most this many steps, so that a float sum does not grow so large that further
// terms are rounded away.
constexpr int kLongestSum = 16384;
// A batch-invariant split must not depend on the number of rows, so it gives each thread this many
// steps.
constexpr int kInvariantSteps = 64;
// In `columns` and `boxes`, a rowwise op with at least this many parts gets a second pass after
// each stage. With fewer, it is cheaper for each block to merge the parts of its rows itself.
constexpr int kMergedParts = 4;
// A block of the second pass takes at least this many columns of small states, if the table has
// them, and twice as many for `summed_registers`. A smaller number would allow more lanes for each
// column.
constexpr int kLeastColumns = 4;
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
  return int(clamped<i64>(greater(parts, ceil_div<i64>(steps, kLongestSum)), 1, highest<i32>()));
}

void set_split(const Request& request, int parts, Setup& setup) {
  const KernelInfo& kernel = *setup.kernel;
  Split& split = setup.split();
  split.parts = setup.partials = parts;
  if (parts * setup.channels > 1 && kernel.atomic == Atomic::kNone) {
    split.stage_bytes =
        round_up<i64>(request.layout.rows * parts * kernel.state_bytes, platform::kMaxAccessBytes);
    setup.workspace_bytes = size_t(split.stage_bytes * kernel.stages);
  }
}

bool needs_second_pass(const Setup& main) {
  // In `segments` and the named tiles, the threads of a row already divide its partial states
  // between them, so a second pass would gain nothing.
  if (main.kernel->named || main.kernel->method == Method::kSegments) return false;
  return main.channels > 1 || main.partials >= kMergedParts;
}

void plan_second_pass(const Request& request, const Setup& main, int parts, Setup& setup) {
  const Layout& layout = request.layout;
  const KernelInfo& kernel = *setup.kernel;
  const i64 columns = kernel.sums_rows ? layout.count : layout.rows;
  const int state_bytes = kernel.sums_rows ? int(sizeof(f64)) : kernel.state_bytes;
  const int most = lesser(kernel.max_threads, floor_pow2(kMaxSharedBytes / state_bytes));
  // A state of more than 8 bytes uses a sector well enough alone, so a block may take one column.
  // It also takes longer to merge, so each lane merges a quarter as many.
  const bool is_wide = state_bytes > 8;
  const int fewest = is_wide ? 1 : kernel.sums_rows ? 2 * kLeastColumns : kLeastColumns;
  const int each = is_wide ? kPartsPerLane / 4 : kPartsPerLane;
  // The lanes set the order of summation. For batch invariance their number must depend on `parts`
  // alone, and not on the number of rows.
  const int least = request.batch_invariant ? fewest : int(lesser<i64>(ceil_pow2(columns), fewest));
  const int lanes = lesser(ceil_pow2(ceil_div(parts * main.channels, each)), most / least);
  const int across = int(lesser<i64>(most / lanes, columns));

  set_staged_axes<MergeWalk>(layout, setup);
  setup.args.as<MergeWalk>().walk = {staged_axes(layout).outer_kept, columns, Extent::of(across),
                                     lanes, Extent::of(main.channels)};
  setup.split() = main.split();
  setup.split().rows = layout.rows * main.channels;
  setup.split().parts = parts;
  setup.grid = {ceil_div<i64>(columns, across), across * lanes,
                lanes == 1 ? 0 : across * lanes * state_bytes};
}

}  // namespace TW_ABI
}  // namespace tilewright
