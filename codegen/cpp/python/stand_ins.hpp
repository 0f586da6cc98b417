// Some arrays stand in for another dtype: bool for a u8 input, and u8 for the 4-bit type that an
// op implies.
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

inline c::DType dtype_in(const c::InstanceInfo& variant, int operand) {
  const int inputs = variant.op->num_inputs;
  return operand < inputs ? variant.inputs[operand] : variant.outputs[operand - inputs];
}

// The operands that a variant reads as another type than the call's, as a bit for each.
inline u32 differences(const c::InstanceInfo& variant, const c::Tensor* tensors) {
  u32 found = 0;
  for (int i = 0; i < variant.op->num_inputs + variant.op->num_outputs; ++i) {
    const c::DType given = tensors[i].dtype;
    found |= u32(given != dtype_in(variant, i) && given != c::kAnyDType && given != c::kNumber)
             << i;
  }
  return found;
}

// Calls change(operand, dtype) for each stand-in, and raises if only a guess that bytes are packed
// would find a variant. `tensors` are the inputs and then the outputs; those with no bit in
// `arrays` are as the call names them.
template <class Change>
void resolve_stand_ins(const c::OpInfo& op, const c::Tensor* tensors, u32 arrays, Change change) {
  const int count = op.num_inputs + op.num_outputs;
  u32 bytes = 0, bools = 0;
  for (int i = 0; i < count; ++i) {
    if (!(arrays >> i & 1)) continue;
    if (tensors[i].dtype == TW_C_CONSTANT(BOOL) && i < op.num_inputs) bools |= 1u << i;
    if (tensors[i].dtype != TW_C_CONSTANT(U8)) continue;
    if (const c::DType dtype = implied_dtype(op, i); dtype != c::kAnyDType) {
      change(i, dtype);
    } else {
      bytes |= 1u << i;
    }
  }
  if ((bytes | bools) == 0) return;

  const c::InstanceInfo* packed = nullptr;
  u32 fewest = ~0u;  // the bool inputs of the variant that reads the fewest as u8
  for (const c::InstanceInfo* variant : variants_of(op)) {
    u32 as_u8 = 0, as_packed = 0;
    for (int i = 0; i < count; ++i) {
      as_u8 |= bools & u32(dtype_in(*variant, i) == TW_C_CONSTANT(U8)) << i;
      as_packed |= bytes & u32(is_packed(dtype_in(*variant, i))) << i;
    }
    if (differences(*variant, tensors) != (as_u8 | as_packed)) continue;
    if (as_packed != 0) {
      if (packed == nullptr) packed = variant;
    } else if (__builtin_popcount(as_u8) < __builtin_popcount(fewest)) {
      fewest = as_u8;
    }
  }
  if (fewest != ~0u) {
    for (int i = 0; i < count; ++i) {
      if (fewest >> i & 1) change(i, TW_C_CONSTANT(U8));
    }
  } else if (packed != nullptr) {
    const int i = __builtin_ctz(differences(*packed, tensors) & bytes);
    const char* name = op.operands[i]->name;
    raise(PyExc_TypeError,
          "%s: '%s' is u8, for which the op was not generated; add u8 to the matrix, or if each "
          "byte holds two elements, name their type, as in packed(%s, \"%s\")",
          op.name, name, name, TW_C(dtype_name)(dtype_in(*packed, i)));
  }
}

}  // namespace tilewright::python
