// The C interface: the library's only entry.
#include <stddef.h>
#include <stdlib.h>

#include <new>

#include "tilewright/runtime/checks/description.hpp"
#include "tilewright/runtime/interface/error.hpp"
#include "tilewright/runtime/interface/prepared_call.hpp"
#include "tilewright/runtime/registry/winners.hpp"

using namespace tilewright;

struct TW_C(plan) : PreparedCall {};

namespace {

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

// The sizes come first in the call, so one that has another layout is refused before any other
// field is read.
c::Status read_op(const c::Call* call, const Op*& op) {
  if (call == nullptr) return fail(c::kInvalidArgument, "the call is null");
  if (call->size != sizeof(c::Call) || call->tensor_size != sizeof(c::Tensor)) {
    return fail(c::kInvalidArgument,
                "the call's size and tensor_size are %u and %u, not %zu and %zu; start from "
                "%s_call_init, and compile against this library's header",
                call->size, call->tensor_size, sizeof(c::Call), sizeof(c::Tensor), TW_LIBRARY_NAME);
  }
  return find_op(call->op, op);
}

c::Status prepare(const c::Call* call, bool allow_null, PreparedCall& plan) {
  const Op* op = nullptr;
  TW_TRY(read_op(call, op));
  return plan.prepare(*op, *call, allow_null, find_winner);
}

c::Status null_argument(const char* name) {
  return fail(c::kInvalidArgument, "`%s` is null", name);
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
  const Op* op = nullptr;
  TW_TRY(read_op(call, op));
  Description found;
  TW_TRY(describe(*op, *call, keepdims != 0, found));
  for (int o = 0; o < op->info.num_outputs; ++o) infos[o] = found.outputs[o];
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
