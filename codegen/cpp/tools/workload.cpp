// The arithmetic of a workload's tensors, and its description.
#include "tools/workload.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <functional>

#include "tools/text.hpp"

namespace tilewright::tools {
namespace {

// How many elements the tensor reaches from index 0, towards higher (1) or lower (-1) addresses.
std::int64_t reach(const Operand& operand, int direction) {
  if (product(operand.shape) == 0) return 0;
  std::int64_t elements = 0;
  for (std::size_t axis = 0; axis < operand.shape.size(); ++axis) {
    const std::int64_t stride = operand.strides[axis] * direction;
    if (stride > 0) elements += stride * (operand.shape[axis] - 1);
  }
  return elements;
}

}  // namespace

std::int64_t product(const Lengths& lengths) {
  std::int64_t total = 1;
  for (const std::int64_t length : lengths) total *= length;
  return total;
}

Lengths packed_strides(const Lengths& shape) {
  Lengths strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

std::int64_t Operand::span() const {
  return reach(*this, -1) + reach(*this, 1) + (product(shape) > 0);
}

std::int64_t Operand::origin() const { return bytes(start + reach(*this, -1)); }
std::int64_t Operand::end() const { return bytes(start + span()); }

bool Workload::has_any(std::int32_t c::OperandInfo::* field) const {
  return std::any_of(op->operands, op->operands + num_operands(),
                     [&](const c::OperandInfo* operand) { return operand->*field != 0; });
}

int Workload::scalar_named(const std::string& name) const {
  std::string names;
  for (int place = 0; place < op->num_scalars; ++place) {
    if (name == op->scalars[place].name) return place;
    names += format(" %s", op->scalars[place].name);
  }
  throw UsageError(format("%s has no scalar '%s'; it has:%s", op->name, name.c_str(),
                          names.empty() ? " none" : names.c_str()));
}

bool Workload::has_packed() const {
  return std::any_of(operands.begin(), operands.end(), std::mem_fn(&Operand::is_packed));
}

Lengths Workload::picked(int operand, const Lengths& all) const {
  const auto first = info(operand).picks_last ? all.end() - 1 : all.begin();
  return {first, first + info(operand).subscripts};
}

Lengths Workload::shown(int operand, const Lengths& all) const {
  if (!is_table(operand)) return all;
  if (info(operand).picks_last) return {all.begin(), all.end() - 1};
  return {all.begin() + info(operand).subscripts, all.end()};
}

bool Workload::reduces(int axis) const {
  for (const std::int64_t reduced : axes) {
    if (reduced == axis || reduced + static_cast<std::int64_t>(shape.size()) == axis) return true;
  }
  return false;
}

Lengths Workload::kept_shape(bool keepdims) const {
  Lengths kept;
  for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
    if (keepdims || !reduces(axis)) kept.push_back(reduces(axis) ? 1 : shape[axis]);
  }
  return kept;
}

bool Workload::updates_in_place() const {
  for (int operand = num_inputs(); operand < num_operands(); ++operand) {
    if (owner_of(operand) != operand && info(operand).subscripts != 0) return true;
  }
  return false;
}

int Workload::owner_of(int operand) const {
  if (is_input(operand) || written_over.empty()) return operand;
  const int input = written_over[operand - num_inputs()];
  return input < 0 ? operand : input;
}

bool is_elementwise(const c::OpInfo& op) { return std::strcmp(op.family, "elementwise") == 0; }

std::string signature_of(const Workload& workload) {
  std::string signature = workload.op->name;
  for (int place = 0; place < workload.num_operands(); ++place) {
    signature += place == workload.num_inputs() ? " -> " : " ";
    signature += TW_C(dtype_name)(workload.operands[place].dtype);
  }
  return workload.ignore_nan ? signature + " ignoring NaN" : signature;
}

std::string describe(const Workload& workload, const char* indent) {
  std::string text;
  for (int place = 0; place < workload.num_operands(); ++place) {
    const Operand& operand = workload.operands[place];
    text += format("%s%s %s: %s (%s), strides (%s)", indent, workload.role_of(place),
                   workload.name_of(place), TW_C(dtype_name)(operand.dtype),
                   join(operand.shape, ", ").c_str(), join(operand.strides, ", ").c_str());
    if (operand.number) text += ", given as a number";
    if (operand.start) text += format(", %" PRId64 " past an aligned address", operand.start);
    if (const int owner = workload.owner_of(place); owner != place) {
      text += format(", in place on %s", workload.name_of(owner));
    }
    text += '\n';
  }
  std::string options;
  if (!is_elementwise(*workload.op) && !workload.has_shapes()) {
    options += format(", axes (%s)", join(workload.axes, ", ").c_str());
  }
  for (int place = 0; place < workload.op->num_scalars; ++place) {
    options += format(", %s = %g", workload.op->scalars[place].name, workload.scalars[place]);
  }
  if (workload.ignore_nan) options += ", NaN ignored";
  if (workload.batch_invariant) options += ", batch invariant";
  if (workload.nondeterministic) options += ", nondeterministic";
  return options.empty() ? text : text + format("%s%s\n", indent, options.c_str() + 2);
}

}  // namespace tilewright::tools
