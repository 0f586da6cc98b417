// The tables of what the library holds. The generated registry.cpp fills them.
#pragma once

#include "tilewright/kernel/kernel_info.hpp"
#include "tilewright/runtime/registry/shapes.hpp"

namespace tilewright {
inline namespace TW_ABI {

struct Instance {
  c::InstanceInfo info;
  KernelRef kernel;
  // Each of these may be null.
  KernelRef second_pass;        // merges the partial states that `kernel` leaves
  KernelRef in_registers;       // a named rowwise tile's kernel for the rows that fit its registers
  const Instance* atomic_twin;  // the same, but its parts meet in the output
  // For a fixed instance, the run-time length that its problem states. 0 for any other instance.
  i64 problem_length;
};

// An op with its dtypes and NaN policy.
struct Variant {
  Span<Instance> instances;  // the fixed ones come last
  // For each operand of its kernels, the number of its tensor in the call, counting the inputs and
  // then the outputs. The number after the last output stands for `position`, and the numbers
  // after that for the entries of `views`.
  const u8* slots;
  bool default_outputs;  // whether its outputs have the types that they have with no `out`
  bool heeds_nan;        // whether the NaN policy makes a difference
  // If several variants fit a call's tensors, the one with the lowest rank decides the types of the
  // inputs that are given as numbers.
  int rank;
  Span<NamedView> views = {};

  const c::InstanceInfo& types() const { return instances.data->info; }
};

struct Op {
  c::OpInfo info;
  Span<Variant> variants;
  Span<int32_t> default_axes;  // of a call that names none; null data: all of them
  bool elementwise;
  bool uses_index;      // `index`, argmax or argmin
  bool needs_elements;  // a max, min or index: there is none over an empty row
  bool uses_position;
  bool ordered;                    // it has a scan
  bool counts_in_32_bits;          // it has a rank or a threshold
  int limit;                       // the largest k among its ranks whose k is a literal
  u32 limit_scalars;               // a bit for each scalar that is the k of a rank
  const Shapes* shapes = nullptr;  // null if its tensors broadcast by position
};

struct Registry {
  Span<Op> ops;  // sorted by name
  Span<Instance> instances;
};

extern const Registry kRegistry;
extern const char kRelease[];

const char* dtype_name(c::DType dtype);  // null for a code that is no dtype
int dtype_bits(c::DType dtype);          // 0 likewise
inline int dtype_size(c::DType dtype) { return ceil_div(dtype_bits(dtype), 8); }
inline bool is_packed(c::DType dtype) { return dtype_bits(dtype) == 4; }

// The input types of the first variant in the matrix that fits the call's tensors, ignoring the
// inputs that are numbers. If the call names an instance, its variant wins. Null if none fits.
const c::DType* types_for_numbers(const Op& op, const c::Call& call);

// The variant for a call's dtypes. Outputs that are absent, or kAnyDType, may have any type.
c::Status find_variant(const Op& op, const c::Call& call, const Variant*& variant);

}  // namespace TW_ABI
}  // namespace tilewright
