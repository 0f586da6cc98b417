// Prepares a call, and starts its kernels.
#include "tilewright/runtime/plan.hpp"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tilewright/runtime/error.hpp"

namespace tilewright {
namespace {

constexpr uintptr_t kUnit = platform::kMaxAccessBytes;
using Args = Arguments<kMaxOperands>;

uintptr_t address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

c::Status check(const char* op, platform::Error error) {
  if (!error) return c::kOk;
  return error.no_device
             ? fail(c::kNoDevice, "%s: there is no GPU to run on (%s)", op, error.message)
             : fail(c::kDeviceError, "%s: %s", op, error.message);
}

// Copies what a kernel with this many operands reads.
void copy_arguments(Args& to, const Args& from, int operands) {
  memcpy(static_cast<void*>(&to), &from,
         sizeof(Args) - sizeof(Operand) * size_t(kMaxOperands - operands));
}

// A grid that is larger than the device starts at once goes in several launches.
platform::Error launch(const platform::Device& device, const KernelInfo& kernel,
                       platform::Grid grid, Args& args, void* stream) {
  const i64 blocks = grid.blocks;
  grid.overlaps = true;
  args.is_brief = blocks * grid.threads <= i64(device.compute_units) * kernel.resident_threads;
  const i64 most = lesser<i64>(device.max_threads / grid.threads, highest<i32>()) /
                   platform::kMaxCluster * platform::kMaxCluster;
  for (args.first_block = 0; args.first_block < blocks; args.first_block += most) {
    grid.blocks = lesser(blocks - args.first_block, most);
    if (const platform::Error error = platform::launch(kernel.handle(), grid, &args, stream))
      return error;
  }
  return {};
}

// The second kernel takes the operands that have one value a row, which come last.
platform::Error launch_finish(const platform::Device& device, const Schedule& schedule,
                              const Args& main, void* stream) {
  const int operands = schedule.finish->operands.total();
  Args args;
  copy_arguments(args, main, 0);
  memcpy(args.operand, main.operand + schedule.launch.kernel->operands.total() - operands,
         sizeof(Operand) * size_t(operands));
  args.columns = schedule.finish_launch.walk;
  args.split.blocks = Extent::of(schedule.finish_launch.grid.blocks);
  args.split.rows = schedule.finish_launch.rows;
  args.split.parts = schedule.finish_launch.parts;
  return launch(device, *schedule.finish, schedule.finish_launch.grid, args, stream);
}

platform::Error launch_all(const platform::Device& device, const Schedule& schedule, Args& args,
                           void* stream) {
  const KernelInfo& kernel = *schedule.launch.kernel;
  if (kernel.atomic != Atomic::kNone) {
    if (const platform::Error error = launch_finish(device, schedule, args, stream)) return error;
  } else if (schedule.launch.workspace_bytes != 0) {
    // A launch for each stage leaves its partial states in the workspace, and a last one uses them.
    for (args.split.stage = 0; args.split.stage < kernel.stages; ++args.split.stage) {
      if (const platform::Error error = launch(device, kernel, schedule.launch.grid, args, stream))
        return error;
    }
    if (schedule.finish) return launch_finish(device, schedule, args, stream);
  }
  return launch(device, kernel, schedule.launch.grid, args, stream);
}

}  // namespace

c::Status Plan::prepare(const Op& op, const c::Call& call, bool allow_null, Advisor advisor) {
  TW_TRY(read_inputs(op, call, job_));
  TW_TRY(read_outputs(call, job_));
  TW_TRY(find_variant(op, call, variant_));
  choices_.advisor = advisor;
  choices_.nondeterministic = call.nondeterministic != 0;
  choices_.batch_invariant = call.batch_invariant != 0;
  TW_TRY(read_scalars(call));
  TW_TRY(find_instance(call.instance));
  for (int i = 0; i < job_.tensors; ++i) data_[i] = job_.tensor[i].data;
  TW_TRY(check_pointers(job_, data_, allow_null));
  TW_TRY(check(op.info.name, platform::current_device(device_)));
  return dispatch(job_, data_, *variant_, choices_, *device_, schedule_);
}

c::Status Plan::read_scalars(const c::Call& call) {
  const c::OpInfo& op = job_.op->info;
  if (call.num_scalars < 0 || (call.num_scalars > 0 && call.scalars == nullptr)) {
    return fail(c::kInvalidArgument, "%s: num_scalars is %d, and scalars is%s null", op.name,
                call.num_scalars, call.scalars ? " not" : "");
  }
  f64 values[kMaxScalars + 2];
  for (int s = 0; s < op.num_scalars; ++s) values[s] = op.scalars[s].value;
  for (const c::Scalar& given : Span<c::Scalar>{call.scalars, call.num_scalars}) {
    const char* name = given.name ? given.name : "";
    int s = 0;
    while (s < op.num_scalars && strcmp(op.scalars[s].name, name) != 0) ++s;
    if (s == op.num_scalars)
      return fail(c::kInvalidArgument, "%s has no scalar '%.100s'", op.name, name);
    values[s] = given.value;
  }

  const int own = op.num_scalars - (op.blends ? 2 : 0);
  choices_.blend = {op.blends ? values[own] : 1, op.blends ? values[own + 1] : 0, false};
  choices_.blend.active = choices_.blend.alpha != 1 || choices_.blend.beta != 0;
  constants_.count = job_.count;
  for (int s = 0; s < own; ++s) {
    if (dtype_size(variant_->types().acc) == 8) {
      constants_.scalars[s].wide = values[s];
    } else {
      constants_.scalars[s].narrow = f32(values[s]);
    }
  }
  return c::kOk;
}

c::Status Plan::find_instance(const char* name) {
  choices_.instance = nullptr;
  if (name == nullptr) return c::kOk;
  for (const Variant& variant : job_.op->variants) {
    for (const Instance& instance : variant.instances) {
      if (strcmp(instance.info.name, name) != 0) continue;
      choices_.instance = &instance;
      return &variant == variant_
                 ? c::kOk
                 : fail(c::kUnsupported,
                        "%s cannot run this call: it is for other dtypes or another NaN policy",
                        name);
    }
  }
  return fail(c::kInvalidArgument, "%s has no instance '%.200s'; `tilewright list` names them",
              job_.op->info.name, name);
}

c::Status Plan::run(void* workspace, size_t workspace_size, void* stream) {
  return start(schedule_, schedule_.launch.args, data_, workspace, workspace_size, stream);
}

c::Status Plan::run_on(const void* const* pointers, int count, void* workspace,
                       size_t workspace_size, void* stream) const {
  if (pointers == nullptr || count != job_.tensors) {
    return fail(c::kInvalidArgument,
                "%s: the plan takes %d pointers, the inputs' and then the outputs', not %d",
                job_.op->info.name, job_.tensors, pointers ? count : 0);
  }
  char* const* data = reinterpret_cast<char* const*>(const_cast<void* const*>(pointers));
  TW_TRY(check_pointers(job_, data, false));

  bool aligned_alike = true;
  for (int i = 0; i < count; ++i)
    aligned_alike &= (address(data[i]) ^ address(data_[i])) % kUnit == 0;
  if (!aligned_alike) {
    // Where runs start is part of the schedule. Its workspace does not depend on that.
    Schedule schedule;
    TW_TRY(dispatch(job_, data, *variant_, choices_, *device_, schedule));
    return start(schedule, schedule.launch.args, data, workspace, workspace_size, stream);
  }
  Args args;
  if (schedule_.launch.kernel)
    copy_arguments(args, schedule_.launch.args, schedule_.launch.kernel->operands.total());
  return start(schedule_, args, data, workspace, workspace_size, stream);
}

c::Status Plan::start(const Schedule& schedule, Args& args, char* const* data, void* workspace,
                      size_t workspace_size, void* stream) const {
  const char* op = job_.op->info.name;
  const size_t needed = schedule.launch.workspace_bytes;
  if (needed > (workspace ? workspace_size : 0)) {
    return fail(c::kWorkspaceTooSmall,
                "%s: the call needs a workspace of %zu bytes, and has %zu; pass one as `workspace`",
                op, needed, workspace ? workspace_size : 0);
  }
  if (needed != 0 && address(workspace) % kUnit != 0) {
    return fail(c::kInvalidArgument, "%s: the workspace is not aligned to 16 bytes", op);
  }
  static const char* const logging = getenv(TW_LOG_VARIABLE);
  if (logging && *logging && strcmp(logging, "0") != 0) log(schedule);
  if (schedule.launch.kernel == nullptr) return c::kOk;

  args.constants = constants_;
  args.blend = choices_.blend;
  args.split.workspace = static_cast<char*>(workspace);
  for (int i = 0; i < schedule.launch.kernel->operands.total(); ++i) {
    const Job::Tensor& tensor = job_.tensor[variant_->slots[i]];
    const uintptr_t base = address(data[variant_->slots[i]]);
    Operand& operand = args.operand[i];
    operand.data = reinterpret_cast<char*>(base + uintptr_t(schedule.origin[i]));
    operand.begin = reinterpret_cast<char*>(round_up(base + uintptr_t(tensor.first_byte), kUnit));
    operand.end = reinterpret_cast<char*>((base + uintptr_t(tensor.end_byte)) / kUnit * kUnit);
  }
  return check(op, launch_all(*device_, schedule, args, stream));
}

void Plan::log(const Schedule& schedule) const {
  Text line;
  line.add("%s: %s shape ", TW_LIBRARY_NAME, job_.op->info.name).add_list(job_.length, job_.rank);
  i64 axes[kMaxRank];
  int count = 0;
  for (int axis = 0; axis < job_.rank; ++axis) {
    if (job_.is_reduced(axis)) axes[count++] = axis;
  }
  if (!job_.op->elementwise) line.add(" axes ").add_list(axes, count);
  line.add(" -> %s", schedule.instance->info.name);
  if (schedule.launch.kernel) {
    const platform::Grid& grid = schedule.launch.grid;
    line.add(", %lld blocks of %d threads, %d bytes shared, %zu bytes of workspace",
             static_cast<long long>(grid.blocks), grid.threads, grid.shared_bytes,
             schedule.launch.workspace_bytes);
  }
  fprintf(stderr, "%s\n", line.c_str());
}

}  // namespace tilewright
