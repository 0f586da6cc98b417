// What the reduce and rowwise methods share: their axes, and the splitting of rows across blocks.
#include "tilewright/runtime/planner.hpp"

namespace tilewright {
namespace {

// Rows are split into enough parts to fill the device.
// With less work than this many steps a thread, merging costs more than half the threads gain.
constexpr int kBriefSteps = 12;
// They are split further while the waves of blocks are less full than this on average, as long as
// a thread keeps this many steps.
constexpr int kEvenPercent = 85;
constexpr int kUnevenSteps = 32;
constexpr int kMostExtraParts = 6;
// A thread keeps at least this many steps, or the second kernel costs more than the split saves.
constexpr int kFewestSteps = 4;
// And at most this many, so that a float sum does not outgrow what it adds.
constexpr int kMostSteps = 16384;
// A batch-invariant split cannot look at the number of rows, so it gives each thread this many.
constexpr int kInvariantSteps = 64;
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

void set_staged_axes(const Layout& layout, Launch& launch) {
  int next = kNextN;
  for (int d = 0; d < layout.reduced.count; ++d) {
    launch.set_axis(d == 0 ? kInnerN : next++, layout.reduced[d], layout.operands);
  }
  for (int d = 0; d < layout.kept.count; ++d) {
    launch.set_axis(d == 0 ? kInnerM : next++, layout.kept[d], layout.operands);
  }
}

i64 allowed_workspace(const Layout& layout) {
  const i64 elements = layout.rows * layout.count;
  return kFreeWorkspaceBytes +
         lesser(elements * layout.size[layout.lead], layout.span[layout.lead]) / 100;
}

int choose_parts(const Request& request, const KernelInfo& kernel, i64 threads, i64 steps) {
  const Layout& layout = request.layout;
  const i64 row_bytes = layout.count * layout.size[layout.lead];
  const i64 part_bytes = kernel.state_bytes * greater(kernel.stages, 1);
  i64 parts = 1;
  if (request.batch_invariant) {
    parts = lesser(steps / kInvariantSteps, row_bytes / 100 / part_bytes);
  } else {
    const i64 capacity = request.capacity(kernel);
    const bool brief = steps * threads < capacity * kBriefSteps;
    parts = clamped<i64>(lesser(capacity / (brief ? 2 : 1) / threads, steps / kFewestSteps), 1,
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

void set_split(const Request& request, int parts, Launch& launch) {
  const KernelInfo& kernel = *launch.kernel;
  Split& split = launch.args.split;
  split.parts = launch.partials = parts;
  if (parts > 1 && kernel.atomic == Atomic::kNone) {
    split.stage_bytes =
        round_up<i64>(request.layout.rows * parts * kernel.state_bytes, platform::kMaxAccessBytes);
    launch.workspace_bytes = size_t(split.stage_bytes * kernel.stages);
  }
}

}  // namespace tilewright
