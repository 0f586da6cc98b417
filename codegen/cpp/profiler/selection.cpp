// Reads the op, types, shapes and options from the profiler's flags.
#include "profiler/selection.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "verifier/named_axes.hpp"
#include "verifier/reference.hpp"
#include "verifier/view.hpp"

namespace tilewright::profiler {
namespace {

using Texts = std::vector<std::string>;

// The values that a flag gives one tensor: `--flag NAME=VALUE`, else with `shared` `--flag VALUE`.
Texts values_for(const Arguments& arguments, const char* flag, const char* name, bool shared) {
  Texts own, common;
  for (const std::string& text : arguments.all(flag)) {
    const Setting setting(text, '=');
    if (setting.name == text && shared) common.push_back(text);
    if (setting.name != text && setting.name == name) own.push_back(setting.value);
  }
  return own.empty() ? common : own;
}

void check_tensor_names(const Arguments& arguments, const Workload& workload) {
  for (const std::string flag : {"--dtype", "--strides", "--offset", "--shape"}) {
    // An output's shape follows from the inputs', unless it is subscripted.
    const auto takes = [&](int place) {
      return flag != "--shape" || workload.is_input(place) || workload.is_table(place);
    };
    for (const std::string& text : arguments.all(flag.c_str())) {
      const std::string name = Setting(text, '=').name;
      bool known = name == text;
      std::string names;
      for (int place = 0; place < workload.num_operands(); ++place) {
        if (!takes(place)) continue;
        known |= name == workload.name_of(place);
        names += format(" %s", workload.name_of(place));
      }
      if (known) continue;
      throw UsageError(format("%s: %s has no %s '%s'; it has:%s", flag.c_str(), workload.op->name,
                              flag == "--shape" ? "input" : "tensor", name.c_str(), names.c_str()));
    }
  }
}

c::DType parse_dtype(const std::string& text) {
  std::string spelling, names;
  for (const unsigned char letter : text) {
    if (letter != '_') spelling += static_cast<char>(std::tolower(letter));
  }
  for (c::DType dtype = 1; TW_C(dtype_name)(dtype); ++dtype) {
    const Texts known = split(verifier::kDtypeSpellings[dtype - 1], ' ');
    if (std::find(known.begin(), known.end(), spelling) != known.end()) return dtype;
    names += format(" %s", TW_C(dtype_name)(dtype));
  }
  throw UsageError(format("'%s' is no dtype; use one of:%s", text.c_str(), names.c_str()));
}

std::vector<Variant> variants_of(const std::string& op) {
  std::vector<Variant> found;
  for (const Variant& variant : variants()) {
    if (op == variant.front()->op->name) found.push_back(variant);
  }
  if (!found.empty()) return found;
  std::string names;
  for (int index = 0; index < TW_C(op_count)(); ++index) {
    names += format(" %s", TW_C(op_at)(index)->name);
  }
  throw UsageError(op.empty() ? "say which op with --op; this library has:" + names
                              : "this library has no op '" + op + "'; it has:" + names);
}

bool has_stated_types(const Arguments& arguments, const Workload& workload) {
  for (int place = 0; place < workload.num_operands(); ++place) {
    Texts stated = values_for(arguments, "--dtype", workload.name_of(place), place == 0);
    if (stated.empty() && !workload.is_input(place) && !workload.info(place).fixed_type) {
      stated = arguments.all("--out");
    }
    if (!stated.empty() && parse_dtype(stated.back()) != workload.operands[place].dtype)
      return false;
  }
  return true;
}

void set_scalars(const Arguments& arguments, Workload& workload) {
  for (const std::string& text : arguments.all("--scalar")) {
    const auto [name, value] = Setting(text, '=');
    workload.scalars[workload.scalar_named(name)] = parse_real(value, "--scalar " + name);
  }
}

// Keeps the tools' own arithmetic on offsets far from overflow.
void check_size(double elements, const char* flag) {
  if (elements > 0x1p48) throw UsageError(format("%s: no device has that much memory", flag));
}

Lengths parse_shape(const std::string& text) {
  const Lengths shape = parse_integers(text, ',', "--shape");
  double elements = 1;
  for (const std::int64_t length : shape) {
    if (length < 0) throw UsageError("--shape: a length cannot be negative");
    elements *= std::max<double>(length, 1);
  }
  check_size(elements, "--shape");
  return shape;
}

// For an op with shapes. A shape that names no tensor applies to each input with the first input's
// pattern.
void set_named_shapes(const Arguments& arguments, Workload& workload) {
  if (arguments.has("--axes"))
    throw UsageError(format("--axes: %s names its axes itself", workload.op->name));
  for (int place = 0; place < workload.num_operands(); ++place) {
    const c::OperandInfo& info = workload.info(place);
    const bool shared =
        workload.is_input(place) && std::string(info.shape) == workload.info(0).shape;
    const Texts stated = values_for(arguments, "--shape", info.name, shared);
    if (stated.empty() && !info.is_allocated && !info.has_default && *info.shape) {
      throw UsageError(format("%s needs a shape for \"%s\", as in --shape %s=1000,64", info.name,
                              info.shape, info.name));
    }
    Operand& tensor = workload.operands[place];
    tensor.shape = parse_shape(stated.empty() ? "" : stated.back());
    tensor.strides = packed_strides(tensor.shape);
  }
}

// Whether these are the output types that a call gets when it asks for none.
bool has_default_outputs(const Arguments& arguments, Workload workload) {
  const std::vector<Operand> operands = workload.operands;
  for (int input = 0; input < workload.num_inputs(); ++input) {
    Operand& tensor = workload.operands[input];
    tensor.shape = Lengths(workload.info(input).subscripts + tensor.is_packed(), 2);
    tensor.strides = packed_strides(tensor.shape);
  }
  set_scalars(arguments, workload);
  if (workload.has_shapes()) set_named_shapes(arguments, workload);
  for (int place = workload.num_inputs(); place < workload.num_operands(); ++place) {
    workload.operands[place].dtype = c::kAnyDType;
  }
  std::vector<c::OutputInfo> infos(workload.op->num_outputs);
  if (TW_C(describe_outputs)(Call(workload, nullptr).get(), 0, infos.data()) != c::kOk)
    return false;
  for (std::size_t output = 0; output < infos.size(); ++output) {
    if (infos[output].dtype != operands[workload.num_inputs() + output].dtype) return false;
  }
  return true;
}

// What the flags leave open goes to inputs of one type, then to the default outputs.
Variant choose_variant(const Arguments& arguments) {
  const std::string nan = arguments.get("--nan", "");
  if (arguments.has("--nan") && nan != "propagate" && nan != "ignore") {
    throw UsageError(format("--nan is propagate or ignore, not '%s'", nan.c_str()));
  }
  const std::vector<Variant> all = variants_of(arguments.get("--op", ""));
  check_tensor_names(arguments, blank_workload(all.front()));
  std::vector<Variant> best;
  int best_score = 0;
  for (const Variant& variant : all) {
    const Workload workload = blank_workload(variant);
    if (!has_stated_types(arguments, workload)) continue;
    if (!nan.empty() && workload.ignore_nan != (nan == "ignore")) continue;
    const c::DType* inputs = variant.front()->inputs;
    const bool alike =
        std::count(inputs, inputs + workload.num_inputs(), inputs[0]) == workload.num_inputs();
    const int score =
        4 * alike + 2 * has_default_outputs(arguments, workload) + !workload.ignore_nan;
    if (score > best_score) best.clear();
    if (score >= best_score) best.push_back(variant);
    best_score = std::max(best_score, score);
  }
  if (best.size() == 1) return best.front();
  std::string message = best.empty() ? "this library lacks those types or that NaN policy; it has:"
                                     : "choose with --dtype and --out among:";
  for (const Variant& variant : best.empty() ? all : best) {
    message += "\n  " + signature_of(blank_workload(variant));
  }
  throw UsageError(message);
}

// Lengths that do not agree are left for the library to refuse.
void broadcast_into(Lengths& shape, const Lengths& other) {
  if (other.size() > shape.size()) shape.insert(shape.begin(), other.size() - shape.size(), 1);
  for (std::size_t back = 1; back <= other.size(); ++back) {
    if (shape.end()[-back] == 1) shape.end()[-back] = other.end()[-back];
  }
}

Lengths parse_axes(const Arguments& arguments, const Workload& workload) {
  const std::string text = arguments.get("--axes", verifier::program_of(workload).default_axes);
  if (is_elementwise(*workload.op) && !text.empty()) {
    throw UsageError(format("--axes: %s is elementwise and reduces none", workload.op->name));
  }
  Lengths axes;
  const auto rank = static_cast<std::int64_t>(workload.shape.size());
  if (text != "all") axes = parse_integers(text, ',', "--axes");
  for (std::int64_t axis = 0; text == "all" && axis < rank; ++axis) axes.push_back(axis);
  for (const std::int64_t axis : axes) {
    if (axis >= -rank && axis < rank) continue;
    throw UsageError(format("--axes: the shape (%s) has no axis %lld",
                            join(workload.shape, ", ").c_str(), static_cast<long long>(axis)));
  }
  return axes;
}

// A subscripted tensor's shape is the user's to give.
void set_table_shapes(const Arguments& arguments, Workload& workload) {
  for (int place = 0; place < workload.num_operands(); ++place) {
    if (!workload.is_table(place) || workload.ranked_length(place) > 0) continue;
    const char* name = workload.name_of(place);
    const Texts stated = values_for(arguments, "--shape", name, false);
    Lengths& shape = workload.operands[place].shape =
        parse_shape(stated.empty() ? "" : stated.back());
    if (static_cast<int>(shape.size()) < workload.info(place).subscripts) {
      throw UsageError(
          format("%s is subscripted along %d of its axes; give its shape, as in --shape %s=1000,64",
                 name, workload.info(place).subscripts, name));
    }
    if (workload.is_input(place) && !workload.has_one_value_a_row(place))
      broadcast_into(workload.shape, workload.shown(place, shape));
  }
}

void set_input_shapes(const Arguments& arguments, Workload& workload) {
  for (int input = 0; input < workload.num_inputs(); ++input) {
    if (workload.has_one_value_a_row(input) || workload.is_table(input)) continue;
    const Texts stated = values_for(arguments, "--shape", workload.name_of(input), true);
    if (stated.empty()) {
      throw UsageError(
          format("input %s needs a shape, as in --shape 3328,4096", workload.name_of(input)));
    }
    workload.operands[input].shape = parse_shape(stated.back());
    broadcast_into(workload.shape, workload.operands[input].shape);
  }
  parse_shape(join(workload.shape, ","));  // broadcasting can make it too large
  workload.axes = parse_axes(arguments, workload);
  for (int input = 0; input < workload.num_inputs(); ++input) {
    if (!workload.has_one_value_a_row(input) || workload.is_table(input)) continue;
    const Texts stated = values_for(arguments, "--shape", workload.name_of(input), false);
    workload.operands[input].shape =
        stated.empty() ? workload.kept_shape(false) : parse_shape(stated.back());
  }
}

void set_output_shapes(Workload& workload) {
  // An input with one value a row may have lengthened a kept axis.
  int place = workload.num_inputs();
  for (const Lengths& shape : output_shapes(workload, true)) {
    if (!workload.is_table(place++)) broadcast_into(workload.shape, shape);
  }
  parse_shape(join(workload.shape, ","));
  place = workload.num_inputs();
  for (const Lengths& shape : verifier::checked_output_shapes(workload, false)) {
    if (!workload.is_table(place) || workload.ranked_length(place) > 0)
      workload.operands[place].shape = shape;
    ++place;
  }
}

void set_strides(const Arguments& arguments, Workload& workload) {
  for (int place = 0; place < workload.num_operands(); ++place) {
    Operand& tensor = workload.operands[place];
    const bool shared =
        workload.is_input(place) &&
        (workload.has_shapes() ? tensor.shape == workload.operands[0].shape
                               : !workload.is_table(place) && tensor.shape == workload.shape);
    const Texts stated = values_for(arguments, "--strides", workload.name_of(place), shared);
    tensor.strides = stated.empty() ? packed_strides(tensor.shape)
                                    : parse_integers(stated.back(), ',', "--strides");
    if (tensor.strides.size() != tensor.shape.size()) {
      throw UsageError(format("--strides: %s has shape (%s), so it needs %zu strides, not %zu",
                              workload.name_of(place), join(tensor.shape, ", ").c_str(),
                              tensor.shape.size(), tensor.strides.size()));
    }
    for (const std::string& text :
         values_for(arguments, "--offset", workload.name_of(place), shared)) {
      // Only the alignment matters, and a cache line has 1024 bits.
      tensor.start = parse_integer(text, "--offset") & (1024 / TW_C(dtype_bits)(tensor.dtype) - 1);
    }
    for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
      check_size(std::fabs(tensor.strides[axis]) * std::max<double>(tensor.shape[axis], 1),
                 "--strides");
    }
  }
}

}  // namespace

Selection::Selection(const Arguments& arguments)
    : variant(choose_variant(arguments)), workload(blank_workload(variant)) {
  set_scalars(arguments, workload);
  if (workload.has_shapes()) {
    set_named_shapes(arguments, workload);
    int place = workload.num_inputs();
    for (const Lengths& shape : output_shapes(workload, false)) {
      if (workload.info(place++).is_allocated) workload.operands[place - 1].shape = shape;
    }
  } else {
    set_table_shapes(arguments, workload);
    set_input_shapes(arguments, workload);
    set_output_shapes(workload);
  }
  set_strides(arguments, workload);
  workload.batch_invariant = arguments.has("--batch-invariant");
  workload.nondeterministic = arguments.has("--nondeterministic");
  require_valid(TW_C(supports)(Call(workload, nullptr).get()));
  if (workload.has_shapes()) verifier::NamedAxes(workload).line_up(workload);
}

}  // namespace tilewright::profiler
