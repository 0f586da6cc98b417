// Reads a case and lays out its tensors.
#include "verifier/case.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tools/text.hpp"
#include "verifier/reference.hpp"

namespace tilewright::verifier {
namespace {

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

Lengths parse_shape(const std::string& text) {
  Lengths shape;
  double elements = 1;
  for (const std::string& length : tools::split(text == "scalar" ? "" : text, 'x')) {
    shape.push_back(parse_count(length, "the shape"));
    elements *= std::max<double>(shape.back(), 1);
  }
  if (elements > 0x1p40 || shape.size() > TW_C_CONSTANT(MAX_RANK)) {
    throw UsageError("--case: the shape has too many elements or axes");
  }
  return shape;
}

Lengths parse_axes(const std::string& digits, std::size_t rank) {
  Lengths axes;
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

// Gives a tensor its shape and strides. One that `sets_shape` has zero strides in place of 1s.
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

void drop_axis(Operand& tensor, int axis) {
  tensor.shape.erase(tensor.shape.begin() + axis);
  tensor.strides.erase(tensor.strides.begin() + axis);
}

void drop_reduced_axes(Operand& tensor, const Workload& workload) {
  for (int axis = static_cast<int>(workload.shape.size()) - 1; axis >= 0; --axis) {
    if (workload.reduces(axis)) drop_axis(tensor, axis);
  }
}

struct Layouts {
  std::string in, rest, last, keys, out;
  std::int64_t left = 1;
  bool keepdims = false;
};

// Subscripts leave the last `left` axes. There is about one place for each that can be picked, so
// that a store which is lost shows.
void lay_out_table(Workload& workload, int place, const std::string& layout, std::int64_t left,
                   bool sets_shape) {
  Operand& tensor = workload.operands[place];
  const c::OperandInfo& info = workload.info(place);
  const bool per_row = workload.has_one_value_a_row(place) || info.picks_last;
  const auto ranked = static_cast<std::int64_t>(workload.ranked_length(place));
  if (ranked > 0) left = 1;
  Lengths shape = per_row ? workload.kept_shape(true) : workload.shape;
  const std::int64_t rank = (per_row ? workload.kept_shape(false) : shape).size();
  left = std::min({info.picks_last && left > 0 ? rank : left, rank,
                   std::int64_t{TW_C_CONSTANT(MAX_RANK)} - info.subscripts});
  // A key needs more axes than its table has left.
  for (int key = 0; key < workload.num_inputs() && !info.picks_last; ++key) {
    if (info.keys >> key & 1 && workload.info(key).extent == info.extent)
      left = std::min(left, std::max<std::int64_t>(rank - 1, 0));
  }
  std::int64_t places = 1;
  for (int axis = 0, dropped = 0; dropped < rank - left; ++axis) {
    places *= std::exchange(shape[axis], 1);
    dropped += !(per_row && workload.reduces(axis));
  }
  lay_out(tensor, shape, layout, sets_shape);
  if (per_row) drop_reduced_axes(tensor, workload);
  while (static_cast<std::int64_t>(tensor.shape.size()) > left) drop_axis(tensor, 0);

  if (info.picks_last) {
    // One place more than the ranks fill takes all the other elements.
    tensor.shape.push_back(ranked > 0 ? ranked + (layout.find("pad") != layout.npos)
                                      : places + 6 + places % 2 * tensor.is_packed());
    for (std::int64_t& stride : tensor.strides) stride *= tensor.shape.back();
    return tensor.strides.push_back(1);
  }
  std::int64_t stride = tensor.span() + (layout.find("pad") != layout.npos);
  for (int picked = info.subscripts - 1; picked >= 0; --picked) {
    const std::int64_t length = picked == 0 ? places + 2 : info.subscripts == 2 ? 13 : 3;
    tensor.shape.insert(tensor.shape.begin(), length);
    tensor.strides.insert(tensor.strides.begin(),
                          layout.find("flip") != layout.npos ? -stride : stride);
    places /= length;
    stride *= length;
  }
}

bool subscripts_a_table(const Workload& workload, int input) {
  return std::any_of(workload.op->operands, workload.op->operands + workload.num_operands(),
                     [&](const c::OperandInfo* table) { return table->keys >> input & 1; });
}

void lay_out_inputs(Workload& workload, const Layouts& layouts) {
  const Program program = program_of(workload);
  Lengths full_inputs;
  for (const bool tables : {false, true}) {
    for (int input = 0; input < workload.num_inputs() && (!tables || full_inputs.empty());
         ++input) {
      if (!workload.has_one_value_a_row(input) && workload.is_table(input) == tables)
        full_inputs.push_back(input);
    }
  }
  for (int input = 0; input < workload.num_inputs(); ++input) {
    Operand& tensor = workload.operands[input];
    const bool per_row = workload.has_one_value_a_row(input);
    const bool first = input == full_inputs.front(), last = input == full_inputs.back();
    const bool is_key = program.is_key(input) || program.seeds >> input & 1;
    const std::string& layout = is_key && !layouts.keys.empty()   ? layouts.keys
                                : last && !layouts.last.empty()   ? layouts.last
                                : !first && !layouts.rest.empty() ? layouts.rest
                                                                  : layouts.in;
    if (workload.is_table(input)) {
      lay_out_table(workload, input, layout, first ? workload.shape.size() : layouts.left, first);
      continue;
    }
    lay_out(tensor, per_row ? workload.kept_shape(true) : workload.shape, layout, first);
    if (per_row) drop_reduced_axes(tensor, workload);
    while (!first && !subscripts_a_table(workload, input) &&
           tensor.shape.size() > std::size_t(workload.info(input).subscripts) &&
           tensor.shape[0] == 1)
      drop_axis(tensor, 0);
  }
}

// Only if another input gives the call its shape.
void give_number(Workload& workload, bool first) {
  const int inputs = workload.num_inputs();
  for (int n = 0; n < inputs; ++n) {
    const int input = first ? n : inputs - 1 - n;
    bool has_shape = false;
    for (int other = 0; other < inputs; ++other) {
      has_shape |= other != input && !workload.has_one_value_a_row(other) &&
                   workload.shown(other, workload.operands[other].shape) == workload.shape;
    }
    if (!has_shape || workload.info(input).subscripts != 0) continue;
    const bool is_truth = workload.operands[input].dtype == TW_C_CONSTANT(BOOL);
    workload.operands[input] = {
        workload.operands[input].dtype, {}, {}, 0, c::Number{false, 0, is_truth ? 1.0 : 2.0}};
    return;
  }
}

// A layout numbers the axes of the whole shape, so it is applied before any is dropped.
void lay_out_outputs(Workload& workload, const Layouts& layouts) {
  const std::vector<Lengths> whole = checked_output_shapes(workload, true);
  const std::vector<Lengths> wanted = checked_output_shapes(workload, layouts.keepdims);
  for (int output = 0; output < workload.op->num_outputs; ++output) {
    Operand& tensor = workload.operands[workload.num_inputs() + output];
    if (workload.is_table(workload.num_inputs() + output)) {
      lay_out_table(workload, workload.num_inputs() + output, layouts.out, layouts.left, true);
      continue;
    }
    lay_out(tensor, whole[output], layouts.out, true);
    if (wanted[output] != whole[output]) drop_reduced_axes(tensor, workload);
  }
}

// Brings the 4-bit tensors among these operands to the nearest layout that they can have.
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

// Puts each output onto an input of its type and shape, where one is left. With `exact`, the
// output must already have that input's layout.
void write_in_place(Workload& workload, bool exact) {
  for (int place = workload.num_inputs(); place < workload.num_operands(); ++place) {
    Operand& output = workload.operands[place];
    int chosen = -1;
    for (int input = 0; input < workload.num_inputs() && chosen < 0; ++input) {
      const Operand& tensor = workload.operands[input];
      const std::vector<int>& taken = workload.written_over;
      if (tensor.dtype == output.dtype && tensor.shape == output.shape &&
          (!exact || (tensor.strides == output.strides && tensor.start == output.start)) &&
          workload.has_one_value_a_row(input) == workload.has_one_value_a_row(place) &&
          workload.info(input).subscripts + workload.info(place).subscripts == 0 &&
          !tensor.number && !std::count(tensor.strides.begin(), tensor.strides.end(), 0) &&
          !std::count(taken.begin(), taken.end(), input)) {
        output = tensor;
        chosen = input;
      }
    }
    workload.written_over.push_back(chosen);
  }
}

// Values near enough to the defaults to keep their sense: an epsilon stays positive, a lower bound
// stays below an upper one. The implicit pair gets powers of two, which add no rounding.
void vary_scalars(Workload& workload) {
  const c::Number* usual = workload.op->scalar_defaults;
  for (double& scalar : workload.scalars) {
    scalar = usual++->is_integer  ? std::floor(scalar / 2) + 3
             : std::isinf(scalar) ? std::copysign(1.25, scalar)
                                  : scalar * 1.5 + 0.3;
  }
  if (workload.op->blends) {
    workload.scalars.end()[-2] = -0.5;
    workload.scalars.back() = 2;
  }
}

void set_limits(Workload& workload, std::int64_t k) {
  const std::uint32_t limits = program_of(workload).limits;
  double count = 1;
  for (std::size_t axis = 0; axis < workload.shape.size(); ++axis)
    count *= workload.reduces(axis) ? workload.shape[axis] : 1;
  for (std::size_t s = 0; s < workload.scalars.size(); ++s) {
    double& scalar = workload.scalars[s];
    if (limits >> s & 1) scalar = std::max(std::min(k > 0 ? k : scalar, count), 1.0);
  }
  for (int place = workload.num_inputs(); place < workload.num_operands(); ++place) {
    if (workload.ranked_length(place) > count)
      throw UsageError("--case: its rows are shorter than k");
    if (workload.ranked_length(place) > 0 &&
        workload.kept_shape(false).size() == TW_C_CONSTANT(MAX_RANK))
      throw UsageError("--case: a ranked output would have too many axes");
  }
}

void set_tensor(Workload& workload, const std::string& text) {
  const auto [name, after_name] = Setting(text, ':');
  const auto [lengths, after_lengths] = Setting(after_name, ':');
  const auto [strides, start] = Setting(after_lengths, ':');
  for (int place = 0; place < workload.num_operands(); ++place) {
    if (name != workload.name_of(place)) continue;
    Operand& tensor = workload.operands[place];
    tensor.shape = tools::parse_integers(lengths, ',', "--case: a tensor's lengths");
    tensor.strides = tools::parse_integers(strides, ',', "--case: a tensor's strides");
    tensor.start = parse_count(start, "a tensor's start");
    if (tensor.shape.size() == tensor.strides.size()) return;
  }
  throw UsageError(
      format("--case: '%s' must name a tensor, and give a stride for each length", text.c_str()));
}

Data parse_data(const std::string& name) {
  const std::vector<std::string> names = tools::split(kDataNames, ' ');
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    throw UsageError(
        format("--case: no data is called '%s'; use one of: %s", name.c_str(), kDataNames));
  }
  return static_cast<Data>(found - names.begin());
}

}  // namespace

Case::Case(const std::string& text, const tools::Variant& variant)
    : workload(tools::blank_workload(variant)) {
  const std::vector<std::string> words = tools::split(text, ' ');
  if (words.empty()) throw UsageError("--case: it must start with a shape, such as 64x130");
  workload.shape = parse_shape(words[0]);
  if (!workload.shape.empty()) workload.axes = {-1};
  Layouts layouts;
  bool in_place = false;
  std::string number;
  std::int64_t k = 0;
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    const auto [name, value] = Setting(*word, '=');
    if (name == "axes") {
      workload.axes = parse_axes(value, workload.shape.size());
    } else if (name == "data") {
      data = parse_data(value);
    } else if (name == "in" || name == "out") {
      (name == "in" ? layouts.in : layouts.out) = value;
    } else if (name == "rest" || name == "last") {
      (name == "rest" ? layouts.rest : layouts.last) = value;
    } else if (name == "keys") {
      layouts.keys = value;
    } else if (name == "left") {
      layouts.left = parse_count(value, name);
    } else if (name == "k") {
      k = parse_count(value, name);
    } else if (name == "number") {
      if (value != "first" && value != "last")
        throw UsageError("--case: a number is first or last");
      number = value;
    } else if (name == "tensor") {
      set_tensor(workload, value);
      is_exact = true;
    } else if (name == "keepdims") {
      layouts.keepdims = true;
    } else if (name == "inplace") {
      in_place = true;
    } else if (name == "invariant") {
      workload.batch_invariant = true;
    } else if (name == "scalars") {
      vary_scalars(workload);
    } else if (name == "alpha") {
      if (workload.op->blends) workload.scalars.end()[-2] = 4;
    } else {
      throw UsageError(format("--case: unknown word '%s'; see --help", name.c_str()));
    }
  }
  if (tools::is_elementwise(*workload.op)) workload.axes.clear();
  set_limits(workload, k);
  if (!is_exact) {
    lay_out_inputs(workload, layouts);
    if (!number.empty()) give_number(workload, number == "first");
    pack(workload, 0, workload.num_inputs());
    lay_out_outputs(workload, layouts);
    pack(workload, workload.num_inputs(), workload.num_operands());
  }
  if (in_place) write_in_place(workload, is_exact);
}

}  // namespace tilewright::verifier
