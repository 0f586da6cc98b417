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
  u32 given;        // a bit for each input
  u32 inexact;      // and for each of those that is a float whose type cannot hold its number
  bool in_doubles;  // whether `acc` is f64
  u64 bits[kMaxOperands];  // as an element of its type
  // The bits of what a functor gets. For a float input that is an f64 with `in_doubles` or if the
  // input is one, and else an f32. For any other it is an i64, whose low half is the same i32.
  u64 widened[kMaxOperands];
  c::Number values[kMaxOperands];
  const c::DType* dtypes;

  bool has(int operand) const { return given >> operand & 1; }
  // Works out all but `given` and `values`, once the call's variant is known.
  void convert(const c::InstanceInfo& types);
  // What a kernel is given for one. `keeps` is its bit of NumberHandling::kept.
  Memory memory(int operand, bool keeps) const;
  // What stands for the data of each. It is aligned, and never read.
  static char* address() { return reinterpret_cast<char*>(uintptr_t(platform::kMaxAccessBytes)); }
};

// Finds such inputs. If there are any, the call's inputs are then in `tensors`, where each of them
// has rank 0 and the dtype that the matrix gives it.
c::Status read_numbers(const Op& op, c::Call& call, c::Tensor* tensors, NumberInputs& numbers);

// Leaves `constants.count` as it is.
c::Status read_scalars(const c::OpInfo& op, const c::Call& call, c::DType acc, Constants& constants,
                       Blend& blend);

}  // namespace TW_ABI
}  // namespace tilewright
