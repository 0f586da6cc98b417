// A workload is a call as the tools hold it: everything but its memory and its instance.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tilewright/runtime/interface/c_api.hpp"

namespace tilewright::tools {

using Lengths = std::vector<std::int64_t>;

std::int64_t product(const Lengths& lengths);
Lengths packed_strides(const Lengths& shape);

struct Operand {
  c::DType dtype = c::kAnyDType;
  Lengths shape, strides;
  std::int64_t start = 0;  // elements between an aligned address and the lowest one of the tensor
  // If set, the call gives this, and not the tensor of rank 0 that holds it.
  std::optional<c::Number> number;
  std::int64_t uses = 1;  // how many subscripted loads or stores of it each element makes

  bool is_packed() const { return TW_C(dtype_bits)(dtype) < 8; }
  std::int64_t bytes(std::int64_t elements) const {
    return (elements * static_cast<std::int64_t>(TW_C(dtype_bits)(dtype)) + 7) / 8;
  }
  std::int64_t span() const;  // in elements, from the lowest to the end of the highest
  // Both in bytes from that aligned address: the element at index 0, and the end of the highest.
  std::int64_t origin() const;
  std::int64_t end() const;
};

struct Workload {
  const c::OpInfo* op = nullptr;
  std::vector<Operand> operands;  // the inputs, then the outputs
  Lengths shape;                  // what the inputs broadcast to
  Lengths axes;                   // the reduced ones, as the call spells them
  std::vector<double> scalars;    // one for each of the op's
  std::vector<int> written_over;  // empty, or for each output the input that it is, else -1
  bool ignore_nan = false;
  bool batch_invariant = false;
  bool nondeterministic = false;  // whether dispatch may pick an atomic instance
  // These three are for an op that has shapes. `arranged` has each tensor as an op without shapes
  // would take it: first its axes in brackets, and then one axis for each of the call's axes.
  std::vector<Operand> arranged;
  std::vector<std::string> axis_names;  // of each of the call's axes
  std::map<std::string, Lengths> lengths;

  bool has_shapes() const { return op->operands[0]->shape != nullptr; }
  const Operand& lined_up(int operand) const {
    return (has_shapes() ? arranged : operands)[operand];
  }
  // Throws UsageError if the op has no such scalar.
  int scalar_named(const std::string& name) const;
  int num_inputs() const { return op->num_inputs; }
  int num_operands() const { return op->num_inputs + op->num_outputs; }
  const c::OperandInfo& info(int operand) const { return *op->operands[operand]; }
  const char* name_of(int operand) const { return info(operand).name; }
  const char* role_of(int operand) const { return is_input(operand) ? "input" : "output"; }
  bool is_input(int operand) const { return info(operand).role == c::kInput; }
  bool has_one_value_a_row(int operand) const { return info(operand).extent == c::kRow; }
  // Whether the op never uses it without subscripts.
  bool is_table(int operand) const { return !info(operand).whole; }
  // Whether some operand has this field of its description set.
  bool has_any(std::int32_t c::OperandInfo::* field) const;
  bool has_packed() const;
  // The k of an output y[..., rank(v, k)]; 0 for any other.
  double ranked_length(int operand) const {
    const c::OperandInfo& own = info(operand);
    return own.length_scalar > 0 ? std::max(scalars[own.length_scalar - 1], 1.0) : own.length;
  }
  // An operand's lengths or strides along the axes that subscripts pick along, and along those that
  // have a place in `shape`.
  Lengths picked(int operand, const Lengths& all) const;
  Lengths shown(int operand, const Lengths& all) const;
  bool reduces(int axis) const;
  // The shape without its reduced axes, or with `keepdims` with 1 for each.
  Lengths kept_shape(bool keepdims) const;
  // The operand whose memory this one uses: itself, unless it is written in place.
  int owner_of(int operand) const;
  // Whether a subscripted output is written over an input.
  bool updates_in_place() const;
  // Whether the implicit beta makes the call read its output.
  bool reads_output() const { return op->blends && scalars.back() != 0; }
};

bool is_elementwise(const c::OpInfo& op);

// The op, its types and its NaN policy: "max f16 -> f32 ignoring NaN".
std::string signature_of(const Workload& workload);

// A line for each operand and one for the options, each after `indent`.
std::string describe(const Workload& workload, const char* indent);

}  // namespace tilewright::tools
