// Gives the tensors of a case the strides that its words ask for: see kCaseHelp.
#pragma once

#include <string>

#include "tools/workload.hpp"

namespace tilewright::verifier {

using tools::Lengths;

// What a case says about its tensors.
struct Layouts {
  std::string in, rest, last, keys, out, number;
  std::int64_t left = 1;
  bool keepdims = false, broadcast = false;
};

// Parses a non-negative integer. `what` names it in the UsageError for bad text.
std::int64_t parse_count(const std::string& text, const std::string& what);
Lengths parse_axes(const std::string& digits, std::size_t rank);

// Gives a tensor its shape and strides. One that `sets_shape` has zero strides in place of 1s.
void lay_out(tools::Operand& tensor, const Lengths& shape, const std::string& layout,
             bool sets_shape);
// Replaces an input tensor with a plain number that its dtype can hold.
void make_number(tools::Operand& input);
// Brings the 4-bit tensors among these operands to the nearest layout that they can have.
void pack(tools::Workload& workload, int first, int end);

}  // namespace tilewright::verifier
