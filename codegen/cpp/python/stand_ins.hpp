// Some arrays stand in for another dtype: bool for a u8 input, and u8 for a packed type.
#pragma once

#include <map>
#include <vector>

#include "python/array.hpp"

namespace tilewright::python {

// An instance of each of the op's variants. Call it with the GIL held.
inline const std::vector<const c::InstanceInfo*>& variants_of(const c::OpInfo& op) {
  static std::map<const c::OpInfo*, std::vector<const c::InstanceInfo*>> all;
  for (int index = 0, count = all.empty() ? TW_C(instance_count)() : 0; index < count; ++index) {
    const c::InstanceInfo* own = TW_C(instance_at)(index);
    auto& found = all[own->op];
    if (found.empty() || found.back()->inputs != own->inputs ||
        found.back()->outputs != own->outputs)
      found.push_back(own);
  }
  return all[&op];
}

// 0 if a tensor of the type `given` is as the variant wants it, 1 if it can stand in, else -1.
inline int distance(c::DType given, c::DType wanted, bool is_input) {
  if (given == wanted || given == c::kAnyDType || given == c::kNumber) return 0;
  if (given == TW_C_CONSTANT(BOOL) && wanted == TW_C_CONSTANT(U8) && is_input) return 1;
  return given == TW_C_CONSTANT(U8) && is_packed(wanted) ? 1 : -1;
}

// Calls change(operand, dtype) for each stand-in of the variant that needs the fewest. `tensors`
// are the inputs and then the outputs; those with no bit in `arrays` are as the call names them.
template <class Change>
void resolve_stand_ins(const c::OpInfo& op, const c::Tensor* tensors, u32 arrays, Change change) {
  const int inputs = op.num_inputs, count = inputs + op.num_outputs;
  const auto wanted = [&](const c::InstanceInfo* variant, int i) {
    return i < inputs ? variant->inputs[i] : variant->outputs[i - inputs];
  };
  u32 open = 0;
  for (int i = 0; i < count; ++i) {
    const c::DType dtype = tensors[i].dtype;
    open |= arrays & u32(dtype == TW_C_CONSTANT(U8) || dtype == TW_C_CONSTANT(BOOL)) << i;
  }
  if (open == 0) return;

  const c::InstanceInfo* best = nullptr;
  int fewest = count + 1, unclear = -1;
  for (const c::InstanceInfo* variant : variants_of(op)) {
    int total = 0;
    for (int i = 0; i < count && total >= 0; ++i) {
      const int own = distance(tensors[i].dtype, wanted(variant, i), i < inputs);
      total = own < 0 || (own > 0 && !(open >> i & 1)) ? -1 : total + own;
    }
    if (total >= 0 && total < fewest) best = variant, fewest = total, unclear = -1;
    for (int i = 0; total == fewest && i < count; ++i) {
      if (open >> i & 1 && wanted(variant, i) != wanted(best, i)) unclear = i;
    }
  }
  if (unclear >= 0) {
    const char* name = op.operands[unclear]->name;
    raise(
        PyExc_TypeError,
        "%s: '%s' could stand for several of the op's dtypes; convert it, or name a 4-bit one, as "
        "in packed(%s, \"i4\")",
        op.name, name, name);
  }
  for (int i = 0; best != nullptr && i < count; ++i) {
    if (open >> i & 1 && tensors[i].dtype != wanted(best, i)) change(i, wanted(best, i));
  }
}

}  // namespace tilewright::python
