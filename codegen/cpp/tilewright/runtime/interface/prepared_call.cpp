// Prepares a call, and starts its kernels.
#include "tilewright/runtime/interface/prepared_call.hpp"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tilewright/runtime/checks/ranks.hpp"
#include "tilewright/runtime/interface/error.hpp"
#include "tilewright/runtime/interface/names.hpp"
#include "tilewright/runtime/interface/recording.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

constexpr uintptr_t kAlignment = platform::kMaxAccessBytes;

uintptr_t address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

c::Status check(const char* op, platform::Error error) {
  if (!error) return c::kOk;
  return error.no_device
             ? fail(c::kNoDevice, "%s: there is no GPU to run on (%s)", op, error.message)
             : fail(c::kDeviceError, "%s: %s", op, error.message);
}

// A grid that is larger than the device starts at once goes in several pieces.
platform::Error launch_grid(const platform::Device& device, const KernelInfo& kernel,
                            platform::Grid grid, CommonArguments& args, void* stream) {
  const i64 blocks = grid.blocks;
  grid.overlaps = true;
  args.is_one_wave = blocks * grid.threads <= i64(device.compute_units) * kernel.resident_threads;
  const i64 most =
      lesser<i64>(device.max_threads / grid.threads, highest<i32>()) / grid.cluster * grid.cluster;
  for (args.first_block = 0; args.first_block < blocks; args.first_block += most) {
    grid.blocks = lesser(blocks - args.first_block, most);
    if (const platform::Error error = platform::launch(kernel.handle(), grid, &args, stream))
      return error;
  }
  return {};
}

// Adds the cure to dispatch's refusal of a call that no fixed instance takes.
c::Status refuse_unfixed(const CheckedCall& checked) {
  const std::string cause = last_error();
  if (checked.call.batch_invariant)
    return fail(c::kNotGenerated, "%s; a batch_invariant one needs `tiles: auto`", cause.c_str());
  return fail(c::kNotGenerated, "%s; add to the matrix's `problems`:\n  %s", cause.c_str(),
              problem_line(checked).c_str());
}

}  // namespace

c::Status PreparedCall::prepare(const Op& op, c::Call call, bool allow_null, Advisor advisor) {
  c::Tensor inputs[kMaxOperands];
  TW_TRY(read_numbers(op, call, inputs, numbers_));
  TW_TRY(read_inputs(op, call, job_));
  TW_TRY(read_outputs(call, job_));
  TW_TRY(find_variant(op, call, variant_));
  numbers_.convert(variant_->types());
  choices_.inexact_numbers = numbers_.inexact;
  choices_.advisor = advisor;
  choices_.nondeterministic = call.nondeterministic != 0;
  choices_.batch_invariant = call.batch_invariant != 0;
  constants_.count = job_.count;
  TW_TRY(read_scalars(op.info, call, variant_->types().acc, constants_, choices_.blend));
  TW_TRY(read_limits(op, constants_, choices_.ranked));
  if (op.counts_in_32_bits) TW_TRY(check_ranked_rows(job_, constants_));
  if (op.shapes) TW_TRY(op.shapes->add_views(variant_->views, job_, constants_));
  TW_TRY(find_instance(call.instance));
  for (int i = 0; i < job_.tensors; ++i) data_[i] = job_.tensor[i].data;
  TW_TRY(check_pointers(job_, data_, allow_null));
  const CheckedCall checked{call, job_, *variant_, constants_, data_};
  if (advisor) TW_TRY(record(checked));  // a kernel that was instantiated by hand has no matrix
  TW_TRY(check(op.info.name, platform::current_device(device_)));
  const c::Status status = dispatch(job_, data_, *variant_, choices_, *device_, schedule_);
  return status == c::kNotGenerated ? refuse_unfixed(checked) : status;
}

c::Status PreparedCall::find_instance(const char* name) {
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

c::Status PreparedCall::run(void* workspace, size_t workspace_size, void* stream) const {
  return start(schedule_, data_, workspace, workspace_size, stream);
}

c::Status PreparedCall::run_on(const void* const* pointers, int count, void* workspace,
                               size_t workspace_size, void* stream) const {
  if (pointers == nullptr || count != job_.tensors) {
    return fail(c::kInvalidArgument,
                "%s: the plan takes %d pointers, the inputs' and then the outputs', not %d",
                job_.op->info.name, job_.tensors, pointers ? count : 0);
  }
  char* data[kMaxOperands] = {};
  for (int i = 0; i < count; ++i) {
    if (numbers_.has(i) && pointers[i] != nullptr) {
      return fail(c::kInvalidArgument,
                  "%s: the plan keeps its number for input '%s', so that pointer must be null; "
                  "for a value that changes, plan with a tensor of rank 0",
                  job_.op->info.name, job_.tensor[i].info->name);
    }
    data[i] = numbers_.has(i) ? data_[i] : static_cast<char*>(const_cast<void*>(pointers[i]));
  }
  const platform::Device* current = nullptr;
  TW_TRY(check(job_.op->info.name, platform::current_device(current)));
  if (current != device_) {
    return fail(c::kInvalidArgument,
                "%s: the plan was made for another device than the current one; make one for each",
                job_.op->info.name);
  }
  TW_TRY(check_pointers(job_, data, false));

  bool aligned_alike = true;
  for (int i = 0; i < count; ++i)
    aligned_alike &= (address(data[i]) ^ address(data_[i])) % kAlignment == 0;
  if (!aligned_alike || has_rows_in_place(job_, data) != schedule_.rows_in_place) {
    // Where runs start is part of the schedule. An instance's workspace does not depend on that,
    // but some instances take only aligned tensors.
    Schedule schedule;
    TW_TRY(dispatch(job_, data, *variant_, choices_, *device_, schedule));
    if (schedule.workspace_bytes() > schedule_.workspace_bytes()) {
      Choices frugal = choices_;
      frugal.no_workspace = true;
      TW_TRY(dispatch(job_, data, *variant_, frugal, *device_, schedule));
    }
    return start(schedule, data, workspace, workspace_size, stream);
  }
  return start(schedule_, data, workspace, workspace_size, stream);
}

c::Status PreparedCall::start(const Schedule& schedule, char* const* data, void* workspace,
                              size_t workspace_size, void* stream) const {
  const char* op = job_.op->info.name;
  const size_t needed = schedule.workspace_bytes();
  if (needed > (workspace ? workspace_size : 0)) {
    return fail(c::kWorkspaceTooSmall,
                "%s: the call needs a workspace of %zu bytes, and has %zu; pass one as `workspace`",
                op, needed, workspace ? workspace_size : 0);
  }
  if (needed != 0 && address(workspace) % kAlignment != 0) {
    return fail(c::kInvalidArgument, "%s: the workspace is not aligned to 16 bytes", op);
  }
  static const char* const logging = getenv(library_names().log_variable);
  if (logging && *logging && strcmp(logging, "0") != 0) log(schedule);
  if (schedule.fixed.program) return check(op, launch_fixed(schedule, data, workspace, stream));
  for (const Schedule::Launch& next : Span<Schedule::Launch>{schedule.launches, schedule.count}) {
    TW_TRY(check(op, launch(schedule, next, data, workspace, stream)));
  }
  return c::kOk;
}

platform::Error PreparedCall::launch(const Schedule& schedule, Schedule::Launch which,
                                     char* const* data, void* workspace, void* stream) const {
  const Setup& setup = schedule.setups[which.setup];
  const int operands = setup.kernel->operands.total();
  ArgumentBytes args;
  args.copy(setup.args, operands);
  args.common().constants = constants_;
  args.common().blend = choices_.blend;
  args.common().split.workspace = static_cast<char*>(workspace);
  args.common().split.stage = which.stage;
  args.common().writes = which.writes;

  // The second pass of a reduction takes the operands that have one value a row, which come last.
  const int first = schedule.setups[Schedule::kMain].kernel->operands.total() - operands;
  Table* table = args.tables(operands);
  for (int i = 0; i < operands; ++i) {
    const int slot = variant_->slots[first + i];
    const Job::Tensor& tensor = job_.tensor[slot];
    const uintptr_t base = address(job_.data_of(slot, data));
    args.memory(i) = {
        reinterpret_cast<char*>(base + uintptr_t(schedule.origin[first + i])),
        reinterpret_cast<char*>(round_up(base + uintptr_t(tensor.first_byte), kAlignment)),
        reinterpret_cast<char*>((base + uintptr_t(tensor.end_byte)) / kAlignment * kAlignment)};
    if (numbers_.has(slot))
      args.memory(i) = numbers_.memory(slot, setup.kernel->numbers.kept >> i & 1);
    if (setup.kernel->operands.subscripted >> i & 1) *table++ = tensor.table;
  }
  return launch_grid(*device_, *setup.kernel, setup.grid, args.common(), stream);
}

platform::Error PreparedCall::launch_fixed(const Schedule& schedule, char* const* data,
                                           void* workspace, void* stream) const {
  const FixedRun& run = schedule.fixed;
  const OperandCounts counts = schedule.instance->kernel().operands;
  struct {
    FixedHeader header;
    alignas(8) char rest[kMaxOperands * (sizeof(FixedOperand) + sizeof(Table))];
  } args;
  args.header = {run.length, static_cast<char*>(workspace), choices_.blend, constants_};
  FixedOperand* operands = reinterpret_cast<FixedOperand*>(args.rest);
  Table* table = reinterpret_cast<Table*>(operands + counts.total());
  for (int i = 0; i < counts.total(); ++i) {
    const int slot = variant_->slots[i];
    const uintptr_t first = address(job_.data_of(slot, data)) + uintptr_t(schedule.origin[i]);
    operands[i] = numbers_.has(slot) ? FixedOperand{nullptr, numbers_.widened[slot]}
                                     : FixedOperand{reinterpret_cast<char*>(first), 0};
    if (counts.subscripted >> i & 1) *table++ = job_.tensor[slot].table;
  }
  for (const FixedLaunch& next : Span<FixedLaunch>{run.program->launches, run.program->count}) {
    const platform::Grid grid{run.blocks(next), next.threads, next.shared_bytes, next.cluster,
                              /*overlaps=*/true};
    if (const platform::Error error = platform::launch(next.handle(), grid, &args, stream))
      return error;
  }
  return {};
}

void PreparedCall::log(const Schedule& schedule) const {
  Text line;
  line.add("%s: %s shape ", library_names().name, job_.op->info.name)
      .add_list(job_.length, job_.rank);
  i64 axes[kMaxRank];
  const int count = reduced_axes(job_, axes);
  if (!job_.op->elementwise) line.add(" axes ").add_list(axes, count);
  line.add(" -> %s", schedule.instance->info.name);
  if (const FixedProgram* fixed = schedule.fixed.program; fixed || schedule.count != 0) {
    const platform::Grid grid =
        fixed ? platform::Grid{schedule.fixed.blocks(*fixed->launches), fixed->launches->threads,
                               fixed->launches->shared_bytes}
              : schedule.setups[Schedule::kMain].grid;
    line.add(", %lld blocks of %d threads, %d bytes shared, %zu bytes of workspace",
             static_cast<long long>(grid.blocks), grid.threads, grid.shared_bytes,
             schedule.workspace_bytes());
  }
  fprintf(stderr, "%s\n", line.c_str());
}

}  // namespace TW_ABI
}  // namespace tilewright
