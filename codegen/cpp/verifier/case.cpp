// Reads a case and lays out its tensors.
#include "verifier/case.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tools/text.hpp"
#include "verifier/layout.hpp"
#include "verifier/named_case.hpp"
#include "verifier/reference.hpp"

namespace tilewright::verifier {
namespace {

using tools::format;
using tools::Operand;
using tools::Setting;
using tools::UsageError;
using tools::Workload;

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

void drop_axis(Operand& tensor, int axis) {
  tensor.shape.erase(tensor.shape.begin() + axis);
  tensor.strides.erase(tensor.strides.begin() + axis);
}

void drop_reduced_axes(Operand& tensor, const Workload& workload) {
  for (int axis = static_cast<int>(workload.shape.size()) - 1; axis >= 0; --axis) {
    if (workload.reduces(axis)) drop_axis(tensor, axis);
  }
}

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
    return make_number(workload.operands[input]);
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

bool may_be_in_place(const Workload& workload, int input, int output) {
  const c::OperandInfo &loaded = workload.info(input), &stored = workload.info(output);
  if (workload.has_shapes() && std::string(loaded.shape) != stored.shape) return false;
  return loaded.subscripts + stored.subscripts == 0 ||
         (stored.updates >> input & 1 && !stored.accumulates);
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
          may_be_in_place(workload, input, place) && !tensor.number &&
          !std::count(tensor.strides.begin(), tensor.strides.end(), 0) &&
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
void vary_scalars(Workload& workload, bool keeps_integers) {
  const c::Number* usual = workload.op->scalar_defaults;
  for (double& scalar : workload.scalars) {
    scalar = usual++->is_integer  ? (keeps_integers ? scalar : std::floor(scalar / 2) + 3)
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
  if (!workload.has_shapes()) workload.shape = parse_shape(words[0]);
  if (!workload.shape.empty()) workload.axes = {-1};
  Layouts layouts;
  bool in_place = false;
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
      layouts.number = value;
    } else if (name == "broadcast") {
      layouts.broadcast = true;
    } else if (name == "scalar") {
      const auto [scalar, given] = Setting(value, ':');
      workload.scalars[workload.scalar_named(scalar)] =
          tools::parse_real(given, "--case: a scalar");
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
      // In an op with shapes, lengths may follow from the integer scalars. So those must not change
      // if the case gives its tensors exactly.
      vary_scalars(workload, workload.has_shapes() && is_exact);
    } else if (name == "alpha") {
      if (workload.op->blends) workload.scalars.end()[-2] = 4;
    } else {
      throw UsageError(format("--case: unknown word '%s'; see --help", name.c_str()));
    }
  }
  if (workload.has_shapes()) {
    if (!is_exact) lay_out_named(workload, words[0], layouts);
    if (in_place) write_in_place(workload, is_exact);
    complete_named(workload);
    return;
  }
  if (tools::is_elementwise(*workload.op)) workload.axes.clear();
  set_limits(workload, k);
  if (!is_exact) {
    lay_out_inputs(workload, layouts);
    if (!layouts.number.empty()) give_number(workload, layouts.number == "first");
    pack(workload, 0, workload.num_inputs());
    lay_out_outputs(workload, layouts);
    pack(workload, workload.num_inputs(), workload.num_operands());
  }
  if (in_place) write_in_place(workload, is_exact);
}

}  // namespace tilewright::verifier
