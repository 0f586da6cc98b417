// The C interface: the library's only entry.
#include <stddef.h>
#include <stdlib.h>

#include <new>

#include "tilewright/runtime/checks/ranks.hpp"
#include "tilewright/runtime/interface/error.hpp"
#include "tilewright/runtime/interface/prepared_call.hpp"
#include "tilewright/runtime/registry/winners.hpp"

using namespace tilewright;

struct TW_C(plan) : PreparedCall {};

namespace {

// The sizes of the first release. A caller's structs are these or larger.
constexpr size_t kFirstCallSize = offsetof(c::Call, reserved) + sizeof(int32_t);
constexpr size_t kFirstTensorSize = offsetof(c::Tensor, strides) + sizeof(const int64_t*);

c::Status find_op(const char* name, const Op*& op) {
  if (name == nullptr) return fail(c::kInvalidArgument, "the call's op is null");
  for (int low = 0, high = kRegistry.ops.size; low < high;) {
    op = &kRegistry.ops.data[(low + high) / 2];
    const int order = strcmp(name, op->info.name);
    if (order == 0) return c::kOk;
    (order < 0 ? high : low) = (low + high) / 2 + (order > 0);
  }
  return fail(c::kNotGenerated, "the library has no op '%.100s'; add it to the matrix's `ops`",
              name);
}

bool is_zero_from(const void* object, size_t known, size_t size) {
  const char* bytes = static_cast<const char*>(object);
  while (known < size && bytes[known] == 0) ++known;
  return known >= size;
}

// A call in this release's structs, whichever release the caller was compiled against. Fields
// that the caller lacks are zero, their default; those that this release lacks must be.
class CurrentCall {
 public:
  c::Status read(const c::Call* given) {
    if (given == nullptr) return fail(c::kInvalidArgument, "the call is null");
    if (given->size < kFirstCallSize || given->tensor_size < kFirstTensorSize) {
      return fail(c::kInvalidArgument,
                  "the call's size and tensor_size are not set; start from %s_call_init",
                  TW_LIBRARY_NAME);
    }
    bool known = copy(call, given, given->size) && call.reserved == 0;
    TW_TRY(find_op(call.op, op));
    if (call.tensor_size != sizeof(c::Tensor)) {
      known &= copy_all(call.inputs, call.num_inputs, op->info.num_inputs, tensors_);
      known &= copy_all(call.outputs, call.num_outputs, op->info.num_outputs,
                        tensors_ + op->info.num_inputs);
    }
    return known ? c::kOk
                 : fail(c::kInvalidArgument,
                        "%s: the call sets a field that only a later release has", call.op);
  }

  c::Call call;
  const Op* op;

 private:
  template <class T>
  static bool copy(T& to, const void* from, size_t size) {
    to = {};
    memcpy(&to, from, lesser(size, sizeof to));
    return is_zero_from(from, sizeof to, size);
  }

  bool copy_all(const c::Tensor*& tensors, int count, int most, c::Tensor* to) const {
    if (tensors == nullptr || count > most) return true;  // refused later, with its reason
    bool known = true;
    for (int i = 0; i < count; ++i) {
      known &= copy(to[i], reinterpret_cast<const char*>(tensors) + size_t(i) * call.tensor_size,
                    call.tensor_size);
    }
    tensors = to;
    return known;
  }

  c::Tensor tensors_[kMaxOperands];
};

c::Status prepare(const c::Call* call, bool allow_null, PreparedCall& plan) {
  CurrentCall current;
  TW_TRY(current.read(call));
  return plan.prepare(*current.op, current.call, allow_null, find_winner);
}

c::Status null_argument(const char* name) {
  return fail(c::kInvalidArgument, "`%s` is null", name);
}

c::Status describe_ranked(const Job& job, const c::Call& call, const Variant& variant,
                          const c::OperandInfo& output, c::OutputInfo& info) {
  Constants constants;
  Blend blend;
  int largest;
  TW_TRY(read_scalars(job.op->info, call, variant.types().acc, constants, blend));
  TW_TRY(read_limits(*job.op, constants, largest));
  info.rank = 0;
  for (int axis = 0; axis < job.rank; ++axis) {
    if (!job.is_reduced(axis)) info.shape[info.rank++] = job.length[axis];
  }
  if (info.rank == kMaxRank) {
    return fail(c::kInvalidArgument, "%s: output '%s' would have more than %d axes",
                job.op->info.name, output.name, kMaxRank);
  }
  info.shape[info.rank++] = ranked_length(output, constants);
  return c::kOk;
}

}  // namespace

extern "C" {

const char* TW_C(last_error)(void) { return last_error(); }
const char* TW_C(dtype_name)(c::DType dtype) { return dtype_name(dtype); }
size_t TW_C(dtype_size)(c::DType dtype) { return size_t(dtype_size(dtype)); }
size_t TW_C(dtype_bits)(c::DType dtype) { return size_t(dtype_bits(dtype)); }
const char* TW_C(targets)(void) { return TW_TARGETS; }
const char* TW_C(release)(void) { return kRelease; }

c::Status TW_C(run)(const c::Call* call) {
  PreparedCall plan;
  TW_TRY(prepare(call, false, plan));
  return plan.run(call->workspace, call->workspace_size, call->stream);
}

c::Status TW_C(supports)(const c::Call* call) {
  PreparedCall plan;
  return prepare(call, true, plan);
}

c::Status TW_C(workspace_size)(const c::Call* call, size_t* bytes) {
  if (bytes == nullptr) return null_argument("bytes");
  PreparedCall plan;
  TW_TRY(prepare(call, true, plan));
  *bytes = plan.workspace_size();
  return c::kOk;
}

c::Status TW_C(plan_create)(const c::Call* call, c::Plan** plan) {
  if (plan == nullptr) return null_argument("plan");
  *plan = new (std::nothrow) c::Plan;
  if (*plan == nullptr) return fail(c::kOutOfMemory, "there is no memory for a plan");
  const c::Status status = prepare(call, true, **plan);
  if (status != c::kOk) {
    delete *plan;
    *plan = nullptr;
  }
  return status;
}

void TW_C(plan_destroy)(c::Plan* plan) { delete plan; }
size_t TW_C(plan_workspace_size)(const c::Plan* plan) { return plan ? plan->workspace_size() : 0; }
const char* TW_C(plan_instance)(const c::Plan* plan) {
  return plan ? plan->instance_name() : nullptr;
}

c::Status TW_C(plan_run)(const c::Plan* plan, const void* const* data, int32_t count,
                         void* workspace, size_t workspace_size, void* stream) {
  return plan ? plan->run_on(data, count, workspace, workspace_size, stream)
              : null_argument("plan");
}

c::Status TW_C(describe_outputs)(const c::Call* call, int32_t keepdims, c::OutputInfo* infos) {
  if (infos == nullptr) return null_argument("infos");
  CurrentCall current;
  TW_TRY(current.read(call));
  const Op& op = *current.op;
  c::Tensor inputs[kMaxOperands];
  NumberInputs numbers;
  TW_TRY(read_numbers(op, current.call, inputs, numbers));
  Job job;
  TW_TRY(read_inputs(op, current.call, job));
  if (const c::Tensor* outputs = current.call.outputs) {
    bool valid = current.call.num_outputs == op.info.num_outputs;
    for (int i = 0; valid && i < op.info.num_outputs; ++i) {
      valid = outputs[i].dtype == c::kAnyDType || dtype_size(outputs[i].dtype) != 0;
    }
    if (!valid)
      return fail(c::kInvalidArgument, "%s takes %d outputs, each with a dtype or with none",
                  op.info.name, op.info.num_outputs);
  }
  const Variant* variant;
  TW_TRY(find_variant(op, current.call, variant));
  for (int i = 0; i < op.info.num_outputs; ++i) {
    infos[i].dtype = variant->types().outputs[i];
    infos[i].rank = output_shape(job, i, keepdims != 0, infos[i].shape);
    const c::OperandInfo& output = *op.info.operands[op.info.num_inputs + i];
    if (is_ranked(output)) TW_TRY(describe_ranked(job, current.call, *variant, output, infos[i]));
  }
  return c::kOk;
}

int32_t TW_C(op_count)(void) { return kRegistry.ops.size; }
int32_t TW_C(instance_count)(void) { return kRegistry.instances.size; }

const c::OpInfo* TW_C(op_at)(int32_t index) {
  return index >= 0 && index < kRegistry.ops.size ? &kRegistry.ops.data[index].info : nullptr;
}

const c::InstanceInfo* TW_C(instance_at)(int32_t index) {
  return index >= 0 && index < kRegistry.instances.size ? &kRegistry.instances.data[index].info
                                                        : nullptr;
}

}  // extern "C"
