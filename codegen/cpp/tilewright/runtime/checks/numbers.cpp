// Checks a call's numbers, and converts them to the types that its kernels take.
#include "tilewright/runtime/checks/numbers.hpp"

#include <string.h>

#include "tilewright/core/convert.hpp"
#include "tilewright/runtime/interface/error.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// Turns a number into an integer. Returns false if no i64 equals it.
bool make_integer(c::Number& number) {
  if (number.is_integer) return true;
  if (!(number.real >= -0x1p63 && number.real < 0x1p63)) return false;
  number.integer = i64(number.real);
  number.is_integer = f64(number.integer) == number.real;
  return number.is_integer;
}

f64 as_real(const c::Number& number) {
  return number.is_integer ? f64(number.integer) : number.real;
}

template <class T>
u64 bits_as(const c::Number& number) {
  return bit_cast<Unsigned<sizeof(T)>>(number.is_integer ? convert<T>(i64(number.integer))
                                                         : convert<T>(number.real));
}

template <class T>
bool is_held_by(c::Number number) {
  if constexpr (kIsFloat<Wide<T>>) {
    return true;
  } else {
    return make_integer(number) && round_to<T>(i64(number.integer)) == number.integer;
  }
}

// The bits of an element once it is widened, in the form of NumberInputs::widened.
template <class T>
u64 widened_bits(u64 bits, bool in_doubles) {
  const auto value = widen(bit_cast<T>(Unsigned<sizeof(T)>(bits)));
  if constexpr (kIsFloat<Wide<T>>) {
    return in_doubles || kSame<T, f64> ? bit_cast<u64>(f64(value)) : bit_cast<u32>(f32(value));
  } else {
    return u64(i64(value));
  }
}

struct Conversion {
  u64 (*bits)(const c::Number&);
  bool (*holds)(c::Number);
  u64 (*widened)(u64, bool);
  bool is_narrow_float;  // narrower than f64
};

#define TW_ROW(type, name, bits) \
  {bits_as<type>, is_held_by<type>, widened_bits<type>, kSame<Wide<type>, f32>},
constexpr Conversion kConversions[] = {{}, TW_EACH_DTYPE(TW_ROW)};
#undef TW_ROW

Text spelt(const c::Number& number) {
  return number.is_integer ? Text().add("%lld", static_cast<long long>(number.integer))
                           : Text().add("%.17g", number.real);
}

bool is_left_out(const c::Call& call, int i) {
  return i >= call.num_inputs ||
         (call.inputs[i].dtype == c::kAnyDType && call.inputs[i].data == nullptr);
}

c::Status set_scalar(const c::OpInfo& op, const char* name, c::Number given, c::Number* values) {
  name = name ? name : "";
  int s = 0;
  while (s < op.num_scalars && strcmp(op.scalars[s].name, name) != 0) ++s;
  if (s == op.num_scalars)
    return fail(c::kInvalidArgument, "%s has no scalar '%.100s'", op.name, name);
  if (!values[s].is_integer) {
    given = {false, 0, as_real(given)};
  } else if (!make_integer(given)) {
    return fail(c::kInvalidArgument, "%s: scalar '%s' is an i64, which cannot hold %s", op.name,
                name, spelt(given).c_str());
  }
  values[s] = given;
  return c::kOk;
}

c::Status check_list(const c::OpInfo& op, const char* name, const void* list, i64 count) {
  if (count == 0 || (count > 0 && list != nullptr)) return c::kOk;
  return fail(c::kInvalidArgument, "%s: num_%s is %lld, and %s is%s null", op.name, name,
              static_cast<long long>(count), name, list ? " not" : "");
}

}  // namespace

u64 bits_of(const c::Number& number, c::DType dtype) { return kConversions[dtype].bits(number); }

void NumberInputs::convert(const c::InstanceInfo& types) {
  dtypes = types.inputs;
  in_doubles = types.acc == TW_C_CONSTANT(F64);
  inexact = 0;
  for (int i = 0; given >> i != 0; ++i) {
    if (!has(i)) continue;
    const Conversion& conversion = kConversions[dtypes[i]];
    bits[i] = conversion.bits(values[i]);
    widened[i] = conversion.widened(bits[i], in_doubles);
    if (!conversion.is_narrow_float) continue;
    const u64 wanted = in_doubles ? bits_as<f64>(values[i]) : bits_as<f32>(values[i]);
    inexact |= u32(wanted != widened[i]) << i;
    widened[i] = wanted;
  }
}

Memory NumberInputs::memory(int operand, bool keeps) const {
  u64 passed = keeps ? widened[operand] : bits[operand];
  if (keeps && dtypes[operand] == TW_C_CONSTANT(BF16) && !in_doubles)
    passed = u32(passed << 16 | passed >> 16);  // as element_or_number takes it
  return {address(), reinterpret_cast<char*>(passed), nullptr};
}

c::Status read_numbers(const Op& op, c::Call& call, c::Tensor* tensors, NumberInputs& numbers) {
  const c::OpInfo& info = op.info;
  numbers.given = 0;
  // What is wrong with the lists themselves is refused later, with its reason.
  if (call.inputs == nullptr || call.num_inputs < 1 || call.num_inputs > info.num_inputs)
    return c::kOk;
  const c::Number* given[kMaxOperands];
  u32 found = 0;
  int first_tensor = -1;
  for (int i = info.num_inputs - 1; i >= 0; --i) {
    const c::OperandInfo& input = *info.operands[i];
    if (is_left_out(call, i) && input.has_default) {
      given[i] = &input.default_value;
    } else if (i >= call.num_inputs) {
      return c::kOk;
    } else if (is_left_out(call, i)) {
      return fail(c::kInvalidArgument,
                  "%s: input '%s' has no dtype and no data, nor has it a default", info.name,
                  input.name);
    } else if (call.inputs[i].dtype != c::kNumber) {
      first_tensor = i;
      continue;
    } else if (input.subscripts != 0 || call.inputs[i].data == nullptr) {
      return fail(c::kInvalidArgument, "%s: input '%s' is %s", info.name, input.name,
                  input.subscripts != 0 ? "subscripted, so it must be a tensor" : "a null number");
    } else {
      given[i] = static_cast<const c::Number*>(call.inputs[i].data);
    }
    found |= 1u << i;
  }
  if (found == 0) return c::kOk;
  if (first_tensor < 0)
    return fail(c::kInvalidArgument, "%s: at least one input must be a tensor", info.name);

  numbers.given = found;
  for (int i = 0; i < info.num_inputs; ++i) {
    tensors[i] = numbers.has(i)
                     ? c::Tensor{NumberInputs::address(), c::kNumber, 0, nullptr, nullptr}
                     : call.inputs[i];
  }
  call.inputs = tensors;
  call.num_inputs = info.num_inputs;
  c::Call probe = call;
  if (call.num_outputs != info.num_outputs) probe.outputs = nullptr;
  const c::DType* types = types_for_numbers(op, probe);
  for (int i = 0; i < info.num_inputs; ++i) {
    if (!numbers.has(i)) continue;
    // With no variant, the message that follows should name a line that the matrix can have.
    tensors[i].dtype = types ? types[i] : tensors[first_tensor].dtype;
    if (types == nullptr) continue;
    if (!kConversions[types[i]].holds(*given[i])) {
      return fail(c::kInvalidArgument, "%s: input '%s' is %s here, which cannot hold %s", info.name,
                  info.inputs[i], dtype_name(types[i]), spelt(*given[i]).c_str());
    }
    numbers.values[i] = *given[i];
  }
  return c::kOk;
}

c::Status read_scalars(const c::OpInfo& op, const c::Call& call, c::DType acc, Constants& constants,
                       Blend& blend) {
  TW_TRY(check_list(op, "scalars", call.scalars, call.num_scalars));
  TW_TRY(check_list(op, "integers", call.integers, call.num_integers));
  c::Number values[kMaxScalars + 2];
  for (int s = 0; s < op.num_scalars; ++s) values[s] = op.scalar_defaults[s];
  for (int s = 0; s < call.num_scalars; ++s)
    TW_TRY(set_scalar(op, call.scalars[s].name, {false, 0, call.scalars[s].value}, values));
  for (i64 s = 0; s < call.num_integers; ++s)
    TW_TRY(set_scalar(op, call.integers[s].name, {true, call.integers[s].value, 0}, values));

  const int own = op.num_scalars - (op.blends ? 2 : 0);
  blend = {op.blends ? values[own].real : 1, op.blends ? values[own + 1].real : 0, false};
  blend.active = blend.alpha != 1 || blend.beta != 0;
  for (int s = 0; s < own; ++s) {
    if (values[s].is_integer) {
      constants.scalars[s].whole = values[s].integer;
    } else if (dtype_size(acc) == 8) {
      constants.scalars[s].wide = values[s].real;
    } else {
      constants.scalars[s].narrow = f32(values[s].real);
    }
  }
  return c::kOk;
}

}  // namespace TW_ABI
}  // namespace tilewright
