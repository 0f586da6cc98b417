// Ranks a variant's instances by how well their method suits the layout, and takes the first that
// can run it.
#include "tilewright/runtime/dispatch.hpp"

#include "tilewright/runtime/error.hpp"

namespace tilewright {
namespace {

// Lower is tried first.
enum Rank { kTailored, kSuited, kFallback, kGeneral, kUnsuited };

Rank rank_of(const Request& request, const KernelInfo& kernel) {
  const Layout& layout = request.layout;
  if (kernel.method == Method::kPermute) return wants_permute(layout) ? kTailored : kUnsuited;
  if (kernel.method == Method::kFlat) return kernel.narrow_offsets ? kSuited : kGeneral;
  const bool across = !request.batch_invariant && wants_columns(layout);
  if (across != (kernel.method == Method::kColumns)) return kUnsuited;
  switch (kernel.method) {
    case Method::kShortRows:
      return wants_short_rows(layout, kernel) ? kTailored : kUnsuited;
    case Method::kRegisters:
      return wants_registers(request, kernel) ? kSuited : kGeneral;
    case Method::kShared:
    case Method::kRows:
      return kFallback;
    default:
      return kGeneral;
  }
}

// Within a rank come the planner's own shapes, a dense one first, and then the named tile that
// wastes least.
f64 cost_of(const Request& request, const KernelInfo& kernel) {
  f64 cost = 2 * rank_of(request, kernel);
  if (!kernel.named) return kernel.dense ? cost : cost + 0.25;
  const Layout& layout = request.layout;
  const bool flat = kernel.method == Method::kFlat;
  const i64 n = greater<i64>(flat ? layout.kept[0].length : layout.count, 1);
  const i64 m = request.batch_invariant ? kernel.shape.block_tile.m
                : flat                  ? layout.rows / n
                                        : layout.rows;
  const MN tile = kernel.shape.block_tile;
  const f64 used = f64(m) / f64(round_up<i64>(m, tile.m)) * f64(n) / f64(round_up<i64>(n, tile.n));
  return cost + 1.5 - used * kernel.vector / platform::kMaxAccessBytes;
}

Refusal plan_kernel(const Request& request, const KernelInfo& kernel, Launch& launch) {
  launch.kernel = &kernel;
  launch.partials = 1;
  launch.workspace_bytes = 0;
  launch.args.split = {request.layout.rows, Extent::of(1), 1, -1, nullptr, 0};
  switch (kernel.method) {
    case Method::kFlat:
      return plan_flat(request, launch);
    case Method::kPermute:
      return plan_permute(request, launch);
    case Method::kRegisters:
      return plan_register_rows(request, launch);
    case Method::kShared:
      return plan_shared_rows(request, launch);
    case Method::kShortRows:
      return plan_short_rows(request, launch);
    case Method::kColumns:
      return plan_columns(request, launch);
    default:
      return plan_streamed_rows(request, launch);
  }
}

Refusal check_atomic(const Instance& instance, const Choices& choices) {
  if (!choices.nondeterministic || choices.batch_invariant) {
    return "it is atomic, and the call asks for deterministic results";
  }
  const bool float_output = instance.info.outputs[0] == TW_C_CONSTANT(F32) ||
                            instance.info.outputs[0] == TW_C_CONSTANT(F64);
  if (choices.blend.active && !(float_output && instance.kernel().atomic == Atomic::kAdd)) {
    return "it is atomic, and only an atomic float sum takes alpha and beta";
  }
  return nullptr;
}

Refusal plan_instance(const Request& request, const Instance& instance, const Choices& choices,
                      Schedule& schedule) {
  const KernelInfo& kernel = instance.kernel();
  const KernelInfo* second = instance.second ? &instance.second() : nullptr;
  const bool atomic = kernel.atomic != Atomic::kNone;
  if (const Refusal refusal = atomic ? check_atomic(instance, choices) : nullptr) return refusal;
  schedule.instance = &instance;
  schedule.finish = nullptr;
  if (second && second->method == Method::kRegisters) {
    if (!plan_kernel(request, *second, schedule.launch)) return nullptr;
    second = nullptr;
  }
  if (const Refusal refusal = plan_kernel(request, kernel, schedule.launch)) return refusal;
  if (schedule.launch.grid.shared_bytes > request.device.shared_per_block) {
    return "it needs more shared memory than the device has";
  }
  // Before an atomic kernel, the second one merges no parts at all, which sets the output's start.
  if (second && (atomic || schedule.launch.workspace_bytes != 0)) {
    schedule.finish = second;
    schedule.finish_launch = plan_finish(request, *second, atomic ? 0 : schedule.launch.partials);
  }
  return nullptr;
}

c::Status check_invariance(const Job& job, const Variant& variant, const Layout& layout) {
  if (job.count <= 1) return c::kOk;
  for (int i = 0; i < layout.counts.inputs; ++i) {
    i64 packed = 1;
    bool contiguous = true;
    for (int d = 0; d < layout.reduced.count; ++d) {
      const i64 stride = layout.reduced[d].stride[i];
      contiguous &= stride == packed || stride == 0;
      if (stride != 0) packed *= layout.reduced[d].length;
    }
    if (!contiguous) {
      return fail(c::kInvalidArgument,
                  "%s: batch_invariant needs each row of input '%s' contiguous in memory",
                  job.op->info.name, job.tensor[variant.slots[i]].name);
    }
  }
  return c::kOk;
}

}  // namespace

c::Status dispatch(const Job& job, char* const* data, const Variant& variant,
                   const Choices& choices, const platform::Device& device, Schedule& schedule) {
  schedule.instance = choices.instance ? choices.instance : variant.instances.data;
  schedule.launch.kernel = nullptr;
  schedule.launch.workspace_bytes = 0;
  if (job.is_empty()) return c::kOk;

  Layout layout;
  const bool invariant = choices.batch_invariant && !job.op->elementwise;
  simplify(job, data, variant.slots, schedule.instance->kernel().operands, invariant, layout);
  if (invariant) TW_TRY(check_invariance(job, variant, layout));
  for (int i = 0; i < layout.operands; ++i) schedule.origin[i] = layout.origin[i];
  const Request request{layout, device, invariant};

  if (choices.instance) {
    const Refusal refusal = plan_instance(request, *choices.instance, choices, schedule);
    return refusal ? fail(c::kUnsupported, "%s cannot run this call: %s",
                          choices.instance->info.name, refusal)
                   : c::kOk;
  }

  const Instance* winner =
      choices.advisor ? choices.advisor(request, variant, !choices.nondeterministic) : nullptr;
  if (winner && !plan_instance(request, *winner, choices, schedule)) return c::kOk;

  // The cheapest that has not been tried, until one accepts. An atomic twin replaces the pick only
  // if that one splits, since it then saves the workspace.
  const Instance* tried = nullptr;
  f64 tried_cost = -1;
  for (;;) {
    const Instance* best = nullptr;
    f64 best_cost = 0;
    for (const Instance& instance : variant.instances) {
      if (instance.info.atomic) continue;
      const f64 cost = cost_of(request, instance.kernel());
      const bool untried = cost > tried_cost || (cost == tried_cost && &instance > tried);
      if (untried && (best == nullptr || cost < best_cost)) best = &instance, best_cost = cost;
    }
    if (best == nullptr)
      return fail(c::kUnsupported, "%s: no instance can run this call", job.op->info.name);
    if (!plan_instance(request, *best, choices, schedule)) break;
    tried = best, tried_cost = best_cost;
  }
  const Instance* twin = schedule.instance + 1;
  if (schedule.finish && twin != variant.instances.end() && twin->info.atomic &&
      !check_atomic(*twin, choices)) {
    plan_instance(request, *twin, choices, schedule);
  }
  return c::kOk;
}

}  // namespace tilewright
