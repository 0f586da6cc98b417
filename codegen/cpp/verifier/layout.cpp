// Reads a layout's words, and works out the strides.
#include "verifier/layout.hpp"

#include <algorithm>
#include <utility>

#include "tools/text.hpp"

namespace tilewright::verifier {

using tools::format;
using tools::Operand;
using tools::Setting;
using tools::UsageError;
using tools::Workload;

std::int64_t parse_count(const std::string& text, const std::string& what) {
  constexpr std::int64_t kMost = std::int64_t{1} << 40;
  const std::int64_t count = tools::parse_integer(text, "--case: " + what);
  if (count < 0 || count > kMost)
    throw UsageError(format("--case: %s is out of range", what.c_str()));
  return count;
}

Lengths parse_axes(const std::string& digits, std::size_t rank) {
  Lengths axes;
  if (digits == "first" || digits == "last")
    return Lengths(std::min<std::size_t>(rank, 1), digits == "last" ? rank - 1 : 0);
  if (digits == "reversed" || digits == "rolled") {
    for (std::size_t axis = 0; axis < rank; ++axis) axes.push_back(axis);
    if (digits == "reversed") std::reverse(axes.begin(), axes.end());
    if (digits == "rolled" && rank > 2) std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
    return axes;
  }
  for (const char digit : digits) {
    const std::size_t axis = std::string_view("0123456789ab").find(digit);
    if (axis >= rank || std::count(digits.begin(), digits.end(), digit) > 1) {
      throw UsageError(format("--case: '%s' must name distinct axes of a shape of rank %zu",
                              digits.c_str(), rank));
    }
    axes.push_back(axis);
  }
  return axes;
}

void lay_out(Operand& tensor, const Lengths& shape, const std::string& layout, bool sets_shape) {
  const std::size_t rank = shape.size();
  Lengths order, flipped, repeated;
  for (std::size_t axis = 0; axis < rank; ++axis) order.push_back(axis);
  std::int64_t pad = 0, stride = 1;
  tensor.shape = shape;
  for (const std::string& word : tools::split(layout, ',')) {
    const auto [name, value] = Setting(word, ':');
    if (name == "pad" || name == "step" || name == "start") {
      (name == "pad" ? pad : name == "step" ? stride : tensor.start) = parse_count(value, name);
    } else if (name == "order" || name == "flip") {
      (name == "order" ? order : flipped) = parse_axes(value, rank);
    } else if (name == "zero" || name == "ones") {
      for (const std::int64_t axis : parse_axes(value, rank)) {
        tensor.shape[axis] = 1;
        if (name == "zero" || sets_shape) repeated.push_back(axis);
      }
    } else {
      throw UsageError(format("--case: no layout has '%s'; see --help", name.c_str()));
    }
  }
  if (order.size() != rank) throw UsageError("--case: an order must name every axis");
  tensor.strides.resize(rank);
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis, pad = 0) {
    tensor.strides[*axis] = stride;
    stride = stride * std::max<std::int64_t>(tensor.shape[*axis], 1) + pad;
  }
  for (const std::int64_t axis : flipped) tensor.strides[axis] *= -1;
  for (const std::int64_t axis : repeated) {
    tensor.shape[axis] = shape[axis];
    tensor.strides[axis] = 0;
  }
}

void make_number(Operand& input) {
  const bool is_truth = input.dtype == TW_C_CONSTANT(BOOL);
  input = {input.dtype, {}, {}, 0, c::Number{false, 0, is_truth ? 1.0 : 2.0}};
}

void pack(Workload& workload, int first, int end) {
  for (int place = first; place < end; ++place) {
    Operand& tensor = workload.operands[place];
    if (!tensor.is_packed() || tensor.number) continue;
    if (tensor.shape.empty() || tensor.shape.back() % 2 != 0) {
      throw UsageError(
          format("--case: %s is packed, so its last length must be even", workload.name_of(place)));
    }
    tensor.start *= 2;
    const Lengths packed = tools::packed_strides(tensor.shape);
    const bool contiguous = std::exchange(tensor.strides.back(), 2) == 1;
    const bool even = std::all_of(tensor.strides.begin(), tensor.strides.end(),
                                  [](std::int64_t stride) { return stride % 2 == 0; });
    for (std::size_t axis = 0; axis < packed.size(); ++axis) {
      std::int64_t& stride = tensor.strides[axis];
      stride = !contiguous ? packed[axis] * ((stride > 0) - (stride < 0))
               : even      ? stride
                           : 2 * stride;
    }
    tensor.strides.back() = 1;
  }
}

}  // namespace tilewright::verifier
