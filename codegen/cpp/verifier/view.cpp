// Spells out where each row and column of a tensor lies.
#include "verifier/view.hpp"

#include "tools/text.hpp"

namespace tilewright::verifier {
namespace {

// For each axis of the workload, the operand's own axis, or -1 where it has none.
std::vector<int> own_axes(const tools::Workload& workload, int operand) {
  const int rank = static_cast<int>(workload.shape.size());
  int own = static_cast<int>(workload.shown(operand, workload.lined_up(operand).shape).size());
  const bool picks_last = workload.is_table(operand) && workload.info(operand).picks_last;
  const bool kept_only = (workload.has_one_value_a_row(operand) || picks_last) && own != rank;
  std::vector<int> axes(rank, -1);
  for (int axis = rank - 1; axis >= 0 && own > 0; --axis) {
    if (!kept_only || !workload.reduces(axis)) axes[axis] = --own;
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

bool is_column_axis(const tools::Workload& workload, int axis) {
  const int last = static_cast<int>(workload.shape.size()) - 1;
  return tools::is_elementwise(*workload.op) ? axis == last : workload.reduces(axis);
}

std::vector<Lengths> checked_output_shapes(const tools::Workload& workload, bool keepdims) {
  std::vector<Lengths> shapes;
  try {
    shapes = tools::output_shapes(workload, keepdims);
  } catch (const tools::UsageError& refusal) {
    throw WrongShapes(tools::format("a valid call was refused: %s", refusal.what()));
  }
  int place = workload.num_inputs();
  for (const Lengths& shape : shapes) {
    const Lengths covered = workload.has_shapes()                 ? workload.operands[place].shape
                            : workload.has_one_value_a_row(place) ? workload.kept_shape(keepdims)
                                                                  : workload.shape;
    if (shape != covered &&
        (workload.has_shapes() ? workload.info(place).is_allocated : !workload.is_table(place))) {
      throw WrongShapes(tools::format("the library gives output %s the shape (%s), not (%s)",
                                      workload.name_of(place), tools::join(shape, ", ").c_str(),
                                      tools::join(covered, ", ").c_str()));
    }
    ++place;
  }
  return shapes;
}

View::View(const tools::Workload& workload, const tools::Placement& placement, int operand)
    : format(&Format::named(TW_C(dtype_name)(workload.operands[operand].dtype))),
      origin(format->offset_of(placement.origins[operand])),
      row_offsets{origin},
      column_offsets{0} {
  const tools::Operand& tensor = workload.lined_up(operand);
  const Lengths shape = workload.shown(operand, tensor.shape),
                strides = workload.shown(operand, tensor.strides);
  picked_lengths = workload.picked(operand, tensor.shape);
  picked_strides = workload.picked(operand, tensor.strides);
  picks_in_row = !workload.is_table(operand) || workload.has_one_value_a_row(operand);
  const std::vector<int> axes = own_axes(workload, operand);
  for (int axis = 0; axis < static_cast<int>(axes.size()); ++axis) {
    const bool column = is_column_axis(workload, axis);
    if (column && workload.has_one_value_a_row(operand)) continue;
    const bool broadcast = axes[axis] < 0 || shape[axes[axis]] == 1;
    extend(column ? column_offsets : row_offsets, workload.shape[axis],
           broadcast ? 0 : strides[axes[axis]] * format->step());
  }
}

std::optional<std::int64_t> View::pick(std::int64_t row, std::int64_t column,
                                       const Lengths& subscripts) const {
  std::int64_t place = picks_in_row || columns() == 0 ? row_offsets[row] : offset(row, column);
  for (std::size_t axis = 0; axis < subscripts.size(); ++axis) {
    if (subscripts[axis] < 0 || subscripts[axis] >= picked_lengths[axis]) return std::nullopt;
    place += subscripts[axis] * picked_strides[axis] * format->step();
  }
  return place;
}

Views::Views(const tools::Workload& workload, const tools::Placement& placement) {
  for (int operand = 0; operand < workload.num_operands(); ++operand) {
    operands.emplace_back(workload, placement, operand);
  }
  const Lengths steps = tools::packed_strides(workload.shape);
  for (int axis = 0; axis < static_cast<int>(workload.shape.size()); ++axis) {
    extend(is_column_axis(workload, axis) ? column_positions : row_positions, workload.shape[axis],
           steps[axis]);
  }
  rows = row_positions.size();
  columns = column_positions.size();
}

Lengths all_offsets(const tools::Operand& tensor, std::int64_t origin) {
  Lengths offsets{origin};
  for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis)
    extend(offsets, tensor.shape[axis], tensor.strides[axis] * tensor.bytes(1));
  return offsets;
}

Lengths index_of(const tools::Workload& workload, int operand, std::int64_t row,
                 std::int64_t column) {
  const std::vector<int> axes = own_axes(workload, operand);
  Lengths index(workload.lined_up(operand).shape.size(), 0);
  for (int axis = static_cast<int>(axes.size()) - 1; axis >= 0; --axis) {
    std::int64_t& rest = is_column_axis(workload, axis) ? column : row;
    if (rest == 0) continue;
    if (axes[axis] >= 0) index[axes[axis]] = rest % workload.shape[axis];
    rest /= workload.shape[axis];
  }
  return index;
}

}  // namespace tilewright::verifier
