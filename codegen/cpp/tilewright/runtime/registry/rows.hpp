// The helpers with which the generated registry.cpp writes its tables.
#pragma once

#include "tilewright/runtime/registry/winners.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace compiled {

using Kernel = const KernelInfo&();

// Arrays that are named by their contents, so that each exists once.
template <c::DType... kItems>
constexpr c::DType kTypes[] = {kItems...};
template <u8... kItems>
constexpr u8 kSlots[] = {kItems...};
template <int32_t... kItems>
constexpr int32_t kAxes[sizeof...(kItems) + 1] = {kItems...};
template <int64_t... kItems>
constexpr int64_t kLengths[sizeof...(kItems) + 1] = {kItems...};

template <int32_t... kItems>
constexpr Span<int32_t> axes() {
  return {kAxes<kItems...>, sizeof...(kItems)};
}

constexpr c::Number integer(int64_t value) { return {true, value, f64(value)}; }
constexpr c::Number real(f64 value) { return {false, 0, value}; }

// The rest of an operand is set by name, as in operand(...).with_default(real(1)).
struct OperandRow : c::OperandInfo {
  constexpr OperandRow fixed() { return fixed_type = true, *this; }
  constexpr OperandRow with_subscripts(int count) {
    return subscripts = count, whole = is_allocated = false, *this;
  }
  constexpr OperandRow with_keys(u32 inputs) { return keys = inputs, *this; }
  constexpr OperandRow updating(u32 inputs) { return updates = inputs, *this; }
  constexpr OperandRow along_last() { return picks_last = true, *this; }
  constexpr OperandRow also_whole() { return whole = true, *this; }
  constexpr OperandRow accumulating() { return accumulates = true, *this; }
  constexpr OperandRow allocated() { return is_allocated = true, *this; }
  constexpr OperandRow with_shape(const char* text) { return shape = text, *this; }
  constexpr OperandRow with_length(int k, int scalar) {
    return length = k, length_scalar = scalar, *this;
  }
  constexpr OperandRow with_fill(c::Number value) { return has_fill = true, fill = value, *this; }
  constexpr OperandRow with_default(c::Number value) {
    return has_default = true, default_value = value, *this;
  }
};

constexpr OperandRow operand(const char* name, c::Role role, c::Extent extent) {
  OperandRow row{};
  row.name = name;
  row.role = role;
  row.extent = extent;
  row.whole = true;
  row.is_allocated = role == c::kOutput;
  return row;
}

// The C interface's lists of an op's operands.
template <const auto& kOperands, class = CountTo<sizeof kOperands / sizeof *kOperands>>
struct Listed;
template <const auto& kOperands, int... I>
struct Listed<kOperands, Sequence<I...>> {
  static constexpr const c::OperandInfo* kPointers[] = {&kOperands[I]...};
  static constexpr const char* kNames[] = {kOperands[I].name...};
};

template <const auto& kOperands>
constexpr c::OpInfo op_info(const char* name, const char* family, Span<c::Scalar> scalars,
                            const c::Number* scalar_defaults, bool blends) {
  c::OpInfo info{};
  for (const c::OperandInfo& operand : kOperands) {
    ++(operand.role == c::kInput ? info.num_inputs : info.num_outputs);
  }
  info.name = name;
  info.family = family;
  info.operands = Listed<kOperands>::kPointers;
  info.inputs = Listed<kOperands>::kNames;
  info.outputs = info.inputs + info.num_inputs;
  info.scalars = scalars.data;
  info.scalar_defaults = scalar_defaults;
  info.num_scalars = scalars.size;
  info.blends = blends;
  return info;
}

// What the instances of a variant share.
struct Signature {
  const Op& op;
  const c::DType* inputs;
  const c::DType* outputs;
  c::DType acc;
  bool ignore_nan;
};

struct NamedTile {
  const char* name;
  MN block_tile;
};
inline constexpr NamedTile kAuto{"auto", {0, 0}}, kFixed{"fixed", {0, 0}};

// The rest of an instance is set by name, as in row(...).with_second_pass(kernel).
struct Row : Instance {
  constexpr Row with_second_pass(KernelRef other) { return second_pass = other, *this; }
  constexpr Row with_in_registers(KernelRef other) { return in_registers = other, *this; }
  constexpr Row with_atomic_twin(const Instance* other) { return atomic_twin = other, *this; }
  constexpr Row for_length(i64 length, const char* tuned_on = nullptr) {
    return problem_length = length, info.architecture = tuned_on, *this;
  }
  constexpr Row atomic() { return info.atomic = true, *this; }
};

constexpr Row row(const char* name, const Signature& types, NamedTile tile, KernelRef kernel) {
  Row row{};
  row.info = {name,
              &types.op.info,
              tile.name,
              types.inputs,
              types.outputs,
              types.acc,
              types.ignore_nan,
              /*atomic=*/false,
              {tile.block_tile.m, tile.block_tile.n},
              /*architecture=*/nullptr};
  row.kernel = kernel;
  return row;
}

}  // namespace compiled
}  // namespace TW_ABI
}  // namespace tilewright
