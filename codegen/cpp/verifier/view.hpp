// A workload's tensors as rows and columns, so that the rest of the verifier need not know strides.
#pragma once

#include <optional>
#include <stdexcept>
#include <vector>

#include "tools/driver.hpp"
#include "verifier/format.hpp"

namespace tilewright::verifier {

using tools::Lengths;

struct WrongShapes : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The library's shape for each output of a workload whose inputs are valid. Throws WrongShapes
// unless each is just what a View of it covers, so the reference never leaves a tensor.
std::vector<Lengths> checked_output_shapes(const tools::Workload& workload, bool keepdims);

bool is_column_axis(const tools::Workload& workload, int axis);

// One tensor. Columns run over the reduced axes (the last axis of an elementwise op) and rows over
// the others, both in row-major order. A tensor with one value a row has one column.
struct View {
  View(const tools::Workload& workload, const tools::Placement& placement, int operand);

  std::int64_t rows() const { return row_offsets.size(); }
  std::int64_t columns() const { return column_offsets.size(); }
  // As its format counts them, from the start of the workload's memory.
  std::int64_t offset(std::int64_t row, std::int64_t column) const {
    return row_offsets[row] + column_offsets[column];
  }

  // The same for the element that these subscripts pick, if they are in range.
  std::optional<std::int64_t> pick(std::int64_t row, std::int64_t column,
                                   const Lengths& subscripts) const;

  const Format* format;
  std::int64_t origin;
  Lengths row_offsets, column_offsets;
  Lengths picked_lengths, picked_strides;
  bool picks_in_row;  // its subscript stands for the column
};

struct Views {
  Views(const tools::Workload& workload, const tools::Placement& placement);

  std::vector<View> operands;
  std::int64_t rows = 1, columns = 1;             // of the full shape
  Lengths row_positions{0}, column_positions{0};  // an element's `position` is their sum
};

// Where each element of a tensor lies, whatever the op does with it.
Lengths all_offsets(const tools::Operand& tensor, std::int64_t origin);

// An element's index along each of its tensor's axes.
Lengths index_of(const tools::Workload& workload, int operand, std::int64_t row,
                 std::int64_t column);

}  // namespace tilewright::verifier
