// Picks the instance for a call: the one that the caller names, or else a tuned winner, a fixed
// instance, or the first that can run it in the order of its family's table.
#include "tilewright/runtime/dispatch/dispatch.hpp"

#include "tilewright/runtime/dispatch/table.hpp"
#include "tilewright/runtime/interface/error.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// Scores a named tile: the share of its positions that lie inside the tensors, weighted by the
// length of its runs.
f64 efficiency(const Request& request, const KernelInfo& kernel) {
  const Layout& layout = request.layout;
  const MN tile = kernel.shape.block_tile;
  const i64 n = greater<i64>(layout.elementwise ? layout.kept[0].length : layout.count, 1);
  const i64 m = request.batch_invariant ? tile.m
                : layout.elementwise    ? layout.rows / n
                                        : layout.rows;
  const f64 used = f64(m) / f64(round_up<i64>(m, tile.m)) * f64(n) / f64(round_up<i64>(n, tile.n));
  return used * kernel.vector / platform::kMaxAccessBytes;
}

Refusal check_atomic(const Request& request, const Instance& instance, const Choices& choices) {
  if (request.rows_in_place) return "it is atomic, and its output is one of its inputs";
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

Refusal try_instance(const Request& request, const Instance& instance, const Choices& choices,
                     Schedule& schedule) {
  const bool atomic = instance.kernel().atomic != Atomic::kNone;
  if (const Refusal refusal = atomic ? check_atomic(request, instance, choices) : nullptr)
    return refusal;
  return make_schedule(request, instance, schedule);
}

// Tries the `auto` kernels of this method first, in the registry's order. Then it tries only the
// most efficient named tile, since any named tile can run every call.
bool try_method(const Request& request, const Variant& variant, Method method,
                const Choices& choices, Schedule& schedule) {
  const Instance* best_tile = nullptr;
  f64 best = -1;
  for (const Instance& instance : variant.instances) {
    const KernelInfo& kernel = instance.kernel();
    if (instance.info.atomic || kernel.method != method) continue;
    if (!kernel.named) {
      if (!try_instance(request, instance, choices, schedule)) return true;
    } else if (const f64 own = efficiency(request, kernel); own > best) {
      best_tile = &instance, best = own;
    }
  }
  return best_tile && !try_instance(request, *best_tile, choices, schedule);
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
    if (!contiguous && !(layout.positions >> i & 1)) {
      return fail(c::kInvalidArgument,
                  "%s: batch_invariant needs each row of input '%s' contiguous in memory",
                  job.op->info.name, job.tensor[variant.slots[i]].info->name);
    }
  }
  return c::kOk;
}

c::Status check_accumulation(const Job& job, const Variant& variant, const Choices& choices) {
  for (int i = job.inputs; i < job.tensors; ++i) {
    const c::DType dtype = variant.types().outputs[i - job.inputs];
    const bool rounds = dtype == TW_C_CONSTANT(F32) || dtype == TW_C_CONSTANT(F64);
    if (!job.tensor[i].info->accumulates || !rounds ||
        (choices.nondeterministic && !choices.batch_invariant))
      continue;
    return fail(c::kInvalidArgument,
                "%s: floats are added to output '%s' in no fixed order, so the call needs "
                "deterministic=False, and cannot be batch_invariant",
                job.op->info.name, job.tensor[i].info->name);
  }
  return c::kOk;
}

}  // namespace

c::Status dispatch(const Job& job, char* const* data, const Variant& variant,
                   const Choices& choices, const platform::Device& device, Schedule& schedule) {
  schedule.instance = choices.instance ? choices.instance : variant.instances.data;
  schedule.count = 0;
  schedule.fixed = {};
  schedule.rows_in_place = has_rows_in_place(job, data);
  TW_TRY(check_accumulation(job, variant, choices));
  if (job.is_empty()) return c::kOk;

  Layout layout;
  const bool invariant = choices.batch_invariant && !job.op->elementwise;
  simplify(job, data, variant.slots, schedule.instance->kernel(), invariant, layout);
  if (invariant) TW_TRY(check_invariance(job, variant, layout));
  for (int i = 0; i < layout.operands; ++i) {
    schedule.origin[i] = layout.origin[i];
    layout.inexact_numbers |= u32(u64(choices.inexact_numbers) >> variant.slots[i] & 1) << i;
  }
  Request request{layout,
                  device,
                  invariant,
                  schedule.rows_in_place,
                  /*held_only=*/false,
                  choices.no_workspace,
                  choices.ranked};

  if (choices.instance) {
    const Refusal refusal = try_instance(request, *choices.instance, choices, schedule);
    return refusal ? fail(c::kUnsupported, "%s cannot run this call: %s",
                          choices.instance->info.name, refusal)
                   : c::kOk;
  }

  const Instance* winner =
      choices.advisor ? choices.advisor(request, variant, !choices.nondeterministic) : nullptr;
  if (winner && !try_instance(request, *winner, choices, schedule)) return c::kOk;

  Refusal obstacle = nullptr;
  const Instance* fixed = nearest_fixed(request, variant, obstacle);
  if (fixed && !try_instance(request, *fixed, choices, schedule)) return c::kOk;
  if (variant.instances.data->problem_length != 0) {
    if (obstacle) {
      return fail(
          c::kUnsupported,
          "%s has `tiles: fixed`, and its instance cannot run this call: %s; use `tiles: auto`",
          job.op->info.name, obstacle);
    }
    return fail(c::kNotGenerated, "%s has `tiles: fixed`, and no instance for this call",
                job.op->info.name);
  }

  const u32 traits = traits_of(request, variant);
  for (const Choice& choice : table_for(layout, variant.instances.data->kernel())) {
    request.held_only = choice.held_only;
    if (!(traits & choice.when) || !try_method(request, variant, choice.method, choices, schedule))
      continue;
    // The atomic twin replaces the chosen instance only if that one splits rows through the
    // workspace. Otherwise there are no partial states for atomics to merge.
    const Instance* twin = schedule.instance->atomic_twin;
    const Instance& chosen = *schedule.instance;
    // A refusal may leave the schedule half planned.
    if (twin && schedule.workspace_bytes() != 0 && try_instance(request, *twin, choices, schedule))
      try_instance(request, chosen, choices, schedule);
    return c::kOk;
  }
  return fail(c::kUnsupported, "%s: no instance can run this call", job.op->info.name);
}

}  // namespace TW_ABI
}  // namespace tilewright
