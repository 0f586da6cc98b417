// A call's numbers: its scalars, and the inputs that it gives as numbers or leaves to their
// defaults.
#pragma once

#include "tilewright/kernel/arguments.hpp"
#include "tilewright/runtime/registry/registry.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A number as an element of this dtype, rounded and saturated as a store would.
u64 bits_of(const c::Number& number, c::DType dtype);

struct NumberInputs {
  u32 given;               // a bit for each input
  u32 inexact;             // a bit for each of those whose float type would round its number
  bool in_doubles;         // whether `acc` is f64
  u64 bits[kMaxOperands];  // as an element of its type
  // The bits of the value that a functor gets. For a float input that is an f64 if `in_doubles` is
  // set or the input is f64, and otherwise an f32. For any other input it is an i64, whose low half
  // serves where an i32 is wanted.
  u64 widened[kMaxOperands];
  c::Number values[kMaxOperands];
  const c::DType* dtypes;

  bool has(int operand) const { return u64(given) >> operand & 1; }
  // Works out all but `given` and `values`, once the call's variant is known.
  void convert(const c::InstanceInfo& types);
  // The kernel's argument for such an input. `keeps` is its bit of NumberHandling::kept.
  Memory memory(int operand, bool keeps) const;
  // A dummy data pointer that marks an input as a number. It is aligned, and never read.
  static char* address() { return reinterpret_cast<char*>(uintptr_t(platform::kMaxAccessBytes)); }
};

// Finds the inputs that are numbers. If there are any, `call.inputs` is pointed at `tensors`, a
// copy in which each number is a tensor of rank 0 with the dtype that the matrix gives that input.
c::Status read_numbers(const Op& op, c::Call& call, c::Tensor* tensors, NumberInputs& numbers);

// Leaves `constants.count` as it is.
c::Status read_scalars(const c::OpInfo& op, const c::Call& call, c::DType acc, Constants& constants,
                       Blend& blend);

}  // namespace TW_ABI
}  // namespace tilewright
