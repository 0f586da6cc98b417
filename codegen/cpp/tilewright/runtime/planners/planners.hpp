// A planner fits one method's kernel to a layout, from lengths, strides, alignment and the device.
#pragma once

#include "tilewright/kernel/boxes/permute_walk.hpp"
#include "tilewright/kernel/map/walks.hpp"
#include "tilewright/kernel/stages/walks.hpp"
#include "tilewright/platform/device.hpp"
#include "tilewright/runtime/dispatch/layout.hpp"

namespace tilewright {
inline namespace TW_ABI {

// The shared memory that a block has on every GPU without asking for more.
inline constexpr int kMaxSharedBytes = 48 * 1024;

// Each block takes this much shared memory beside what it asks for.
inline constexpr int kReservedSharedBytes = 1024;

struct Request {
  const Layout& layout;
  const platform::Device& device;
  bool batch_invariant;
  bool rows_in_place = false;  // an output with one value a row is one of the inputs
  bool held_only = false;      // `boxes` must hold whole rows, and refuses if it cannot
  bool no_workspace = false;
  int ranked = 0;  // the largest k of any rank

  // The threads of this kernel that the device is sure to hold at once.
  i64 capacity(const KernelInfo& kernel) const {
    return i64(device.compute_units) * lesser(device.threads_per_unit, kernel.resident_threads);
  }
};

// The Arguments of any Walk.
class ArgumentBytes {
 public:
  // Only views the bytes: what was set in them stays.
  template <class Walk>
  Arguments<Walk>& as() {
    using Args = Arguments<Walk>;
    static_assert(sizeof(Args) <= sizeof bytes_);
    operand_bytes_ = sizeof(typename Walk::Operand);
    first_operand_ = sizeof(Args) - kMostOperands<Walk> * operand_bytes_;
    return *reinterpret_cast<Args*>(bytes_);
  }

  CommonArguments& common() { return *reinterpret_cast<CommonArguments*>(bytes_); }
  const CommonArguments& common() const {
    return *reinterpret_cast<const CommonArguments*>(bytes_);
  }
  Memory& memory(int operand) { return *reinterpret_cast<Memory*>(bytes_ + offset_of(operand)); }
  Table* tables(int operands) { return reinterpret_cast<Table*>(bytes_ + offset_of(operands)); }

  // Copies only what a kernel with this many operands reads.
  void copy(const ArgumentBytes& from, int operands) {
    first_operand_ = from.first_operand_;
    operand_bytes_ = from.operand_bytes_;
    __builtin_memcpy(bytes_, from.bytes_, offset_of(operands));
  }

 private:
  size_t offset_of(int operand) const { return first_operand_ + size_t(operand) * operand_bytes_; }

  size_t first_operand_, operand_bytes_;
  alignas(8) char bytes_[kMaxArgumentBytes];
};

// A kernel, its grid and its arguments, less the pointers and the scalars.
struct Setup {
  const KernelInfo* kernel;
  platform::Grid grid;
  int partials;  // the partial states that it leaves for each row
  int channels;  // the rows, as the kernel counts them, that make up one row of the call
  size_t workspace_bytes;
  ArgumentBytes args;

  Split& split() { return args.common().split; }
  const Split& split() const { return args.common().split; }

  // Makes a dimension of the layout the kernel's axis number `axis`. A kernel with fewer operands
  // than the layout, such as the second pass of a reduction, gets the layout's last operands.
  template <class Walk>
  void set_axis(int axis, const Layout& layout, const Layout::Dim& dim) {
    Arguments<Walk>& own = args.as<Walk>();
    const int operands = kernel->operands.total();
    own.axis[axis] = {Extent::of(dim.length), dim.index_stride};
    for (int i = 0; i < operands; ++i)
      own.operand[i].stride[axis] = dim.stride[layout.operands - operands + i];
  }
};

// Null if the kernel can run the request; else why it cannot.
using Refusal = const char*;

// Each fills in the setup of setup.kernel, which has the method that it is named for.
Refusal plan_flat(const Request& request, Setup& setup);
Refusal plan_lines(const Request& request, Setup& setup);
Refusal plan_planes(const Request& request, Setup& setup);
Refusal plan_permute(const Request& request, Setup& setup);
Refusal plan_streamed_rows(const Request& request, Setup& setup);
Refusal plan_register_rows(const Request& request, Setup& setup);
Refusal plan_summed_rows(const Request& request, Setup& setup);
Refusal plan_shared_rows(const Request& request, Setup& setup);
Refusal plan_short_rows(const Request& request, Setup& setup);
Refusal plan_columns(const Request& request, Setup& setup);
Refusal plan_ordered_rows(const Request& request, Setup& setup);
Refusal plan_ordered_columns(const Request& request, Setup& setup);
Refusal plan_boxes(const Request& request, Setup& setup);
// Like plan_boxes, but refuses unless the boxes hold whole rows, which are then read only once.
Refusal plan_held_boxes(const Request& request, Setup& setup);
// Whether a rowwise op's split rows get a second pass after each stage.
bool needs_second_pass(const Setup& main);
// Plans the second pass, which merges the `parts` partial states that `main` leaves for each
// result.
void plan_second_pass(const Request& request, const Setup& main, int parts, Setup& setup);

// Whether operand i steps from the end of each line to the start of the next as it does along one.
bool is_unbroken(const Layout::Dims& dims, int i);

// Whether 32 bits can count so many positions, and the offsets of all operands.
bool has_narrow_offsets(const Layout& layout, i64 positions);
inline constexpr Refusal kWideOffsets =
    "its offsets have 32 bits, and a tensor spans 2^31 elements or more";

// Whether `columns` would load several short lines as one.
bool folds_lines(const Request& request, const KernelInfo& kernel);

// Whether the segments of neighbouring rows together make up a contiguous line, which `columns` can
// then load in vectors. The groups of channels of a channels-last image do.
bool has_channels(const Request& request, const KernelInfo& kernel);

// The largest input of an elementwise layout that is contiguous in another order than the output,
// or -1.
int transposed_input(const Layout& layout);

}  // namespace TW_ABI
}  // namespace tilewright
