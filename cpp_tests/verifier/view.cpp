// Spells out where each row and column of a tensor lies.
#include "verifier/view.hpp"

namespace tilewright::verifier {
namespace {

bool is_column_axis(const tools::Problem& problem, int axis) {
  const int last = static_cast<int>(problem.shape.size()) - 1;
  return tools::is_elementwise(*problem.op) ? axis == last : problem.reduces(axis);
}

// For each axis of the problem, the operand's own axis, or -1 where it has none.
std::vector<int> own_axes(const tools::Problem& problem, int operand) {
  const int rank = static_cast<int>(problem.shape.size());
  int own = static_cast<int>(problem.operands[operand].shape.size());
  const bool kept_only = problem.has_one_value_a_row(operand) && own != rank;
  std::vector<int> axes(rank, -1);
  for (int axis = rank - 1; axis >= 0 && own > 0; --axis) {
    if (!kept_only || !problem.reduces(axis)) axes[axis] = --own;
  }
  return axes;
}

// Adds a faster axis to a list of offsets.
void extend(Lengths& offsets, std::int64_t length, std::int64_t stride) {
  Lengths longer;
  longer.reserve(offsets.size() * length);
  for (const std::int64_t offset : offsets) {
    for (std::int64_t step = 0; step < length; ++step) longer.push_back(offset + step * stride);
  }
  offsets.swap(longer);
}

}  // namespace

View::View(const tools::Problem& problem, const tools::Placement& placement, int operand)
    : format(&Format::named(TW_C(dtype_name)(problem.operands[operand].dtype))),
      row_offsets{placement.origins[operand]},
      column_offsets{0} {
  const tools::Operand& tensor = problem.operands[operand];
  const std::vector<int> axes = own_axes(problem, operand);
  for (int axis = 0; axis < static_cast<int>(axes.size()); ++axis) {
    const bool column = is_column_axis(problem, axis);
    if (column && problem.has_one_value_a_row(operand)) continue;
    const bool broadcast = axes[axis] < 0 || tensor.shape[axes[axis]] == 1;
    extend(column ? column_offsets : row_offsets, problem.shape[axis],
           broadcast ? 0 : tensor.strides[axes[axis]] * format->size);
  }
}

Views::Views(const tools::Problem& problem, const tools::Placement& placement) {
  for (int operand = 0; operand < problem.num_operands(); ++operand) {
    operands.emplace_back(problem, placement, operand);
  }
  for (int axis = 0; axis < static_cast<int>(problem.shape.size()); ++axis) {
    (is_column_axis(problem, axis) ? columns : rows) *= problem.shape[axis];
  }
}

Lengths index_of(const tools::Problem& problem, int operand, std::int64_t row,
                 std::int64_t column) {
  const std::vector<int> axes = own_axes(problem, operand);
  Lengths index(problem.operands[operand].shape.size(), 0);
  for (int axis = static_cast<int>(axes.size()) - 1; axis >= 0; --axis) {
    std::int64_t& rest = is_column_axis(problem, axis) ? column : row;
    if (rest == 0) continue;
    if (axes[axis] >= 0) index[axes[axis]] = rest % problem.shape[axis];
    rest /= problem.shape[axis];
  }
  return index;
}

}  // namespace tilewright::verifier
