// Finds a call's variant, and the types and shapes of its outputs.
#include "tilewright/runtime/checks/description.hpp"

#include "tilewright/runtime/checks/numbers.hpp"
#include "tilewright/runtime/checks/ranks.hpp"
#include "tilewright/runtime/interface/error.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

c::Status check_output_types(const c::OpInfo& op, const c::Call& call) {
  bool valid = call.outputs == nullptr || call.num_outputs == op.num_outputs;
  for (int o = 0; valid && call.outputs != nullptr && o < op.num_outputs; ++o)
    valid = call.outputs[o].dtype == c::kAnyDType || dtype_size(call.outputs[o].dtype) != 0;
  if (valid) return c::kOk;
  return fail(c::kInvalidArgument, "%s takes %d outputs, each with a dtype or with none", op.name,
              op.num_outputs);
}

// An output y[..., rank(v, k)] has the kept axes, and then one of length k.
c::Status describe_ranked(const c::Call& call, int o, Description& found) {
  const Job& job = found.job;
  const c::OperandInfo& output = *job.op->info.operands[job.inputs + o];
  c::OutputInfo& info = found.outputs[o];
  Constants constants;
  Blend blend;
  int largest;
  TW_TRY(read_scalars(job.op->info, call, found.variant->types().acc, constants, blend));
  TW_TRY(read_limits(*job.op, constants, largest));
  info.rank = 0;
  for (int axis = 0; axis < job.rank; ++axis) {
    if (job.is_reduced(axis)) continue;
    found.output_axes[o][info.rank] = axis;
    info.shape[info.rank++] = job.length[axis];
  }
  if (info.rank == kMaxRank) {
    return fail(c::kInvalidArgument, "%s: output '%s' would have more than %d axes",
                job.op->info.name, output.name, kMaxRank);
  }
  found.output_axes[o][info.rank] = -1;
  info.shape[info.rank++] = ranked_length(output, constants);
  return c::kOk;
}

c::Status find_types(const Op& op, const c::Call& call, Description& found) {
  TW_TRY(check_output_types(op.info, call));
  TW_TRY(find_variant(op, call, found.variant));
  for (int o = 0; o < op.info.num_outputs; ++o)
    found.outputs[o] = {found.variant->types().outputs[o], 0, {}};
  return c::kOk;
}

}  // namespace

c::Status describe_types(const Op& op, c::Call call, Description& found) {
  c::Tensor inputs[kMaxOperands];
  NumberInputs numbers;
  TW_TRY(read_numbers(op, call, inputs, numbers));
  found.job.rank = 0;
  return find_types(op, call, found);
}

c::Status describe(const Op& op, c::Call call, bool keepdims, Description& found) {
  c::Tensor inputs[kMaxOperands];
  NumberInputs numbers;
  TW_TRY(read_numbers(op, call, inputs, numbers));
  TW_TRY(read_inputs(op, call, found.job));
  TW_TRY(find_types(op, call, found));
  for (int o = 0; o < op.info.num_outputs; ++o) {
    const c::OperandInfo& output = *op.info.operands[op.info.num_inputs + o];
    c::OutputInfo& info = found.outputs[o];
    info.rank = output_shape(found.job, o, keepdims, info.shape, found.output_axes[o]);
    if (is_ranked(output) && !op.shapes) TW_TRY(describe_ranked(call, o, found));
    if (info.rank < 0 && output.is_allocated) {
      return fail(c::kInvalidArgument, "%s: output '%s' would have too many axes or elements",
                  op.info.name, output.name);
    }
  }
  return c::kOk;
}

}  // namespace TW_ABI
}  // namespace tilewright
