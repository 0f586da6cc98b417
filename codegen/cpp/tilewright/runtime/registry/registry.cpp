// Finds a call's variant, or says which line of the matrix would add it.
#include "tilewright/runtime/registry/registry.hpp"

#include <string.h>

#include "tilewright/runtime/interface/error.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

struct DTypeRow {
  const char* name;
  int bits;
};

#define TW_ROW(type, name, bits) {name, bits},
constexpr DTypeRow kDTypes[] = {{nullptr, 0}, TW_EACH_DTYPE(TW_ROW)};
#undef TW_ROW

const DTypeRow& dtype_row(c::DType dtype) {
  return kDTypes[dtype > 0 && size_t(dtype) < sizeof kDTypes / sizeof *kDTypes ? dtype : 0];
}

c::DType wanted_output(const c::Call& call, int i) {
  return call.outputs != nullptr ? call.outputs[i].dtype : c::kAnyDType;
}

bool has_types(const Op& op, const Variant& variant, const c::Call& call) {
  for (int i = 0; i < op.info.num_inputs; ++i) {
    const c::DType given = call.inputs[i].dtype;
    if (given != c::kNumber && given != variant.types().inputs[i]) return false;
  }
  for (int i = 0; i < op.info.num_outputs; ++i) {
    const c::DType wanted = wanted_output(call, i);
    if (wanted != c::kAnyDType && wanted != variant.types().outputs[i]) return false;
  }
  return true;
}

bool same_outputs(const Op& op, const Variant& a, const Variant& b) {
  return !memcmp(a.types().outputs, b.types().outputs,
                 sizeof(c::DType) * size_t(op.info.num_outputs));
}

// "f16", or "{x: f16, w: f32}" when they differ.
void add_types(Text& text, const char* const* names, const c::Tensor* tensors, int count,
               u32 shown) {
  bool uniform = true;
  const int first = __builtin_ctz(shown);
  for (int i = 0; i < count; ++i)
    uniform &= !(shown >> i & 1) || tensors[i].dtype == tensors[first].dtype;
  if (uniform) return void(text.add("%s", dtype_name(tensors[first].dtype)));
  for (int i = 0; i < count; ++i) {
    if (shown >> i & 1)
      text.add("%s%s: %s", i == first ? "{" : ", ", names[i], dtype_name(tensors[i].dtype));
  }
  text.add("}");
}

c::Status not_generated(const Op& op, const c::Call& call) {
  const c::OpInfo& info = op.info;
  const auto is_fixed = [&](int i) { return info.operands[info.num_inputs + i]->fixed_type; };
  const auto is_stated = [&](int i) { return wanted_output(call, i) != c::kAnyDType; };
  u32 chosen = 0;
  for (int i = 0; i < info.num_outputs; ++i) chosen |= u32(is_stated(i) && !is_fixed(i)) << i;

  // No line of the matrix can change the type of an output that is a cast or an index.
  for (const Variant& variant : op.variants) {
    c::Call any_output = call;
    any_output.outputs = nullptr;
    if (!has_types(op, variant, any_output)) continue;
    for (int i = 0; i < info.num_outputs; ++i) {
      const c::DType fixed = variant.types().outputs[i];
      if (is_stated(i) && is_fixed(i) && call.outputs[i].dtype != fixed) {
        return fail(c::kNotGenerated, "%s: output '%s' is always %s, not %s", info.name,
                    info.outputs[i], dtype_name(fixed), dtype_name(call.outputs[i].dtype));
      }
    }
  }

  Text line;
  line.add("- {ops: %s, dtypes: [{in: ", info.name);
  add_types(line, info.inputs, call.inputs, info.num_inputs, (1u << info.num_inputs) - 1);
  if (chosen != 0) {
    add_types(line.add(", out: "), info.outputs, call.outputs, info.num_outputs, chosen);
  }
  line.add("}]%s}", call.ignore_nan ? ", nan: ignore" : "");
  return fail(c::kNotGenerated, "%s was not generated for this call; add to the matrix:\n  %s",
              info.name, line.c_str());
}

}  // namespace

const char* dtype_name(c::DType dtype) { return dtype_row(dtype).name; }
int dtype_bits(c::DType dtype) { return dtype_row(dtype).bits; }

const c::DType* types_for_numbers(const Op& op, const c::Call& call) {
  const Variant* first = nullptr;
  for (const Variant& variant : op.variants) {
    const bool same_policy = !variant.types().ignore_nan == !call.ignore_nan;
    if ((variant.heeds_nan && !same_policy) || !has_types(op, variant, call)) continue;
    for (int i = 0; call.instance && i < variant.instances.size; ++i) {
      if (strcmp(variant.instances.data[i].info.name, call.instance) == 0)
        return variant.types().inputs;
    }
    if (first == nullptr || variant.rank < first->rank) first = &variant;
  }
  return first ? first->types().inputs : nullptr;
}

c::Status find_variant(const Op& op, const c::Call& call, const Variant*& variant) {
  variant = nullptr;
  bool ambiguous = false;
  for (const Variant& candidate : op.variants) {
    const bool same_policy = !candidate.types().ignore_nan == !call.ignore_nan;
    if ((candidate.heeds_nan && !same_policy) || !has_types(op, candidate, call)) continue;
    if (variant == nullptr || same_outputs(op, *variant, candidate)) {
      if (variant == nullptr || same_policy) variant = &candidate;
    } else if (!variant->default_outputs) {
      variant = &candidate;
      ambiguous = true;
    }
  }
  if (variant == nullptr) return not_generated(op, call);
  if (ambiguous && !variant->default_outputs) {
    return fail(c::kNotGenerated,
                "%s was generated with several output types for these inputs, and not with the "
                "default one; say which, with `dtype` or `out`",
                op.info.name);
  }
  return c::kOk;
}

}  // namespace TW_ABI
}  // namespace tilewright
