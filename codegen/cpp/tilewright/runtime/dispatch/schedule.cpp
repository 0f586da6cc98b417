// Plans an instance's kernels, and lists their launches.
#include "tilewright/runtime/dispatch/schedule.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

Refusal plan_method(const Request& request, Setup& setup) {
  switch (setup.kernel->method) {
    case Method::kFlat:
    case Method::kElements:
      return plan_flat(request, setup);
    case Method::kLines:
      return plan_lines(request, setup);
    case Method::kPlanes:
      return plan_planes(request, setup);
    case Method::kPermute:
      return plan_permute(request, setup);
    case Method::kRows:
    case Method::kSegments:
      return plan_streamed_rows(request, setup);
    case Method::kRegisters:
      return setup.kernel->sums_rows ? plan_summed_rows(request, setup)
                                     : plan_register_rows(request, setup);
    case Method::kShared:
      return plan_shared_rows(request, setup);
    case Method::kShortRows:
      return plan_short_rows(request, setup);
    case Method::kBoxes:
      return request.held_only ? plan_held_boxes(request, setup) : plan_boxes(request, setup);
    case Method::kColumns:
      return plan_columns(request, setup);
    case Method::kOrderedRows:
      return plan_ordered_rows(request, setup);
    case Method::kOrderedColumns:
      return plan_ordered_columns(request, setup);
    case Method::kSecondPass:
    case Method::kFixed:
      break;
  }
  return "its method is unknown";
}

Refusal plan_kernel(const Request& request, const KernelInfo& kernel, Setup& setup) {
  if (request.layout.inexact_numbers & kernel.numbers.rounded)
    return "it would round a number to the dtype of its input";
  setup.kernel = &kernel;
  setup.partials = setup.channels = 1;
  setup.workspace_bytes = 0;
  setup.split() = {request.layout.rows, Extent::of(1), 1, -1, nullptr, 0, false};
  if (const Refusal refusal = plan_method(request, setup)) return refusal;
  const bool fits = setup.grid.shared_bytes <= request.device.shared_per_block;
  return fits ? nullptr : "it needs more shared memory than the device has";
}

}  // namespace

Refusal make_schedule(const Request& request, const Instance& instance, Schedule& schedule) {
  if (instance.problem_length != 0) {
    schedule.instance = &instance;
    return plan_fixed(request, instance, schedule.fixed);
  }
  Setup& main = schedule.setups[Schedule::kMain];
  if (!instance.in_registers || plan_kernel(request, instance.in_registers(), main)) {
    if (const Refusal refusal = plan_kernel(request, instance.kernel(), main)) return refusal;
  }
  schedule.instance = &instance;
  schedule.count = 0;
  const auto add = [&](Schedule::Which setup, int stage = -1, Writes writes = Writes::kAll) {
    schedule.launches[schedule.count++] = {setup, stage, writes};
  };
  // Blocks that share a row and form no cluster do not wait for each other. If a row output
  // overwrites a row input, it is therefore written by a launch of its own, after all blocks have
  // read that input.
  const auto add_last = [&](int stage) {
    const bool races = request.rows_in_place && request.layout.counts.outputs > 0 &&
                       main.split().parts > main.grid.cluster;
    add(Schedule::kMain, stage, races ? Writes::kFull : Writes::kAll);
    if (races) add(Schedule::kMain, stage, Writes::kRows);
  };
  const auto plan_second = [&](int parts) {
    schedule.setups[Schedule::kSecond].kernel = &instance.second_pass();
    plan_second_pass(request, main, parts, schedule.setups[Schedule::kSecond]);
  };

  if (main.kernel->atomic != Atomic::kNone) {
    plan_second(0);  // merging zero parts initialises the output for the atomics
    add(Schedule::kSecond);
    add(Schedule::kMain);
  } else if (main.workspace_bytes == 0) {
    add_last(-1);
  } else if (main.kernel->sums_rows ||
             (instance.second_pass && instance.second_pass().operands.inputs == 0)) {
    // The second pass writes the results itself.
    plan_second(main.partials);
    add(Schedule::kMain, main.kernel->sums_rows ? -1 : 0);
    add(Schedule::kSecond);
  } else {
    if (main.kernel->stages > kMaxPasses)
      return "it splits its rows, and has too many stages for that";
    // A launch for each stage leaves its partial states in the workspace, and a last one uses them.
    const bool merges = main.split().merged = instance.second_pass && needs_second_pass(main);
    if (merges) plan_second(main.partials);
    for (int stage = 0; stage < main.kernel->stages; ++stage) {
      add(Schedule::kMain, stage);
      if (merges) add(Schedule::kSecond, stage);
    }
    add_last(main.kernel->stages);
  }
  return nullptr;
}

}  // namespace TW_ABI
}  // namespace tilewright
