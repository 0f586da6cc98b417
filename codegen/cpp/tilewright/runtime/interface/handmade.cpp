// Describes hand-made kernels as an op with one variant, which is all that a plan needs.
#include "tilewright/runtime/interface/handmade.hpp"

#include <initializer_list>

#include "tilewright/runtime/interface/names.hpp"
#include "tilewright/runtime/interface/prepared_call.hpp"
#include "tilewright/runtime/registry/rows.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

constexpr int kMaxKernels = 16;
constexpr int32_t kLastAxis = -1;
// Messages name a tensor by its place among the inputs or the outputs.
constexpr const char* kPlaces[] = {"0", "1", "2",  "3",  "4",  "5",  "6",  "7",
                                   "8", "9", "10", "11", "12", "13", "14", "15"};
constexpr int kMaxInputs = sizeof kPlaces / sizeof *kPlaces;
constexpr int kMaxOutputs = kMaxOperands - kMaxInputs;

// A plan points into the tables, so they live as long as it does.
class HandmadeCall : public PreparedCall {
 public:
  c::Status prepare(const Handmade& given, bool allow_null) {
    const KernelInfo& first = given.kernels.data[0]();
    const OperandCounts counts = first.operands;
    const int inputs = counts.inputs + counts.row_inputs, outputs = counts.total() - inputs;
    if (given.kernels.size > kMaxKernels || inputs > kMaxInputs || outputs > kMaxOutputs) {
      return fail(c::kInvalidArgument, "launch takes up to %d kernels, %d inputs and %d outputs",
                  kMaxKernels, kMaxInputs, kMaxOutputs);
    }
    describe_op(given, first, inputs, outputs);
    describe_variant(given, counts, inputs);

    c::Call call = TW_C(call_init)(op_.info.name);
    call.inputs = given.tensors;
    call.num_inputs = inputs;
    call.outputs = given.tensors + inputs;
    call.num_outputs = outputs;
    call.axes = given.axes.data;
    call.num_axes = given.axes.size;
    call.nondeterministic = true;  // whoever instantiates an atomic kernel wants it run
    // A kernel that is asked for by name says why it cannot run.
    if (given.kernels.size == 1) call.instance = instances_[0].info.name;
    return PreparedCall::prepare(op_, call, allow_null, nullptr);
  }

 private:
  void describe_op(const Handmade& given, const KernelInfo& kernel, int inputs, int outputs) {
    for (int s = 0; s < kMaxScalars; ++s) {
      scalars_[s] = {"", given.scalars[s]};
      values_[s] = {false, 0, given.scalars[s]};
    }
    op_.info.name = "launch";
    op_.info.inputs = op_.info.outputs = kPlaces;
    op_.info.num_inputs = inputs;
    op_.info.num_outputs = outputs;
    op_.info.scalars = scalars_;
    op_.info.scalar_defaults = values_;
    op_.info.num_scalars = kMaxScalars;
    op_.info.operands = operand_list_;
    for (int i = 0; i < inputs + outputs; ++i) {
      const bool is_input = i < inputs;
      const int place = is_input ? i : i - inputs;
      const bool is_full = place < (is_input ? kernel.operands.inputs : kernel.operands.outputs);
      operands_[i] = compiled::operand(kPlaces[place], is_input ? c::kInput : c::kOutput,
                                       is_full ? c::kFull : c::kRow);
      operand_list_[i] = &operands_[i];
    }
    op_.variants = {&variant_, 1};
    op_.default_axes = {&kLastAxis, 1};
    op_.elementwise = kernel.elementwise;
    op_.uses_index = !op_.elementwise;
  }

  void describe_variant(const Handmade& given, OperandCounts counts, int inputs) {
    c::DType acc = TW_C_CONSTANT(F32);
    for (int i = 0; i < counts.total(); ++i) {
      dtypes_[i] = given.tensors[i].dtype;
      if (i < inputs && dtypes_[i] == TW_C_CONSTANT(F64)) acc = dtypes_[i];
    }
    int port = 0;
    for (const c::Extent extent : {c::kFull, c::kRow}) {
      for (int i = 0; i < counts.total(); ++i) {
        if (operands_[i].extent == extent) slots_[port++] = u8(i);
      }
    }
    for (int k = 0; k < given.kernels.size; ++k) {
      Instance& instance = instances_[k] = {};
      instance.info.name = "the hand-made kernel";
      instance.info.op = &op_.info;
      instance.info.inputs = dtypes_;
      instance.info.outputs = dtypes_ + inputs;
      instance.info.acc = acc;
      instance.kernel = given.kernels.data[k];
      instance.second_pass = given.second_pass;
    }
    variant_.instances = {instances_, given.kernels.size};
    variant_.slots = slots_;
  }

  Op op_ = {};
  c::OperandInfo operands_[kMaxOperands];
  const c::OperandInfo* operand_list_[kMaxOperands];
  Variant variant_ = {};
  Instance instances_[kMaxKernels];
  c::Scalar scalars_[kMaxScalars];
  c::Number values_[kMaxScalars];
  c::DType dtypes_[kMaxOperands];
  u8 slots_[kMaxOperands];
};

}  // namespace

c::Status Handmade::run(void* workspace, size_t workspace_size, void* stream) const {
  HandmadeCall plan;
  TW_TRY(plan.prepare(*this, false));
  return plan.run(workspace, workspace_size, stream);
}

c::Status Handmade::workspace_size(size_t& bytes) const {
  HandmadeCall plan;
  TW_TRY(plan.prepare(*this, true));
  bytes = plan.workspace_size();
  return c::kOk;
}

// The fallback for a program that has only hand-made kernels, and so no registry to define this.
// Calls of such kernels are never recorded.
__attribute__((weak)) LibraryNames library_names() {
  return {TW_LIBRARY_NAME, TW_LOG_VARIABLE, ""};
}

}  // namespace TW_ABI
}  // namespace tilewright
