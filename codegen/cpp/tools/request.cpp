// Reads the op, types, shapes and options from the profiler's flags.
#include "tools/request.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "verifier/reference.hpp"

namespace tilewright::tools {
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

void check_tensor_names(const Arguments& arguments, const Problem& problem) {
  for (const std::string flag : {"--dtype", "--strides", "--shape"}) {
    const bool inputs_only = flag == "--shape";
    for (const std::string& text : arguments.all(flag.c_str())) {
      const std::string name = Setting(text, '=').name;
      bool known = name == text;
      std::string names;
      for (int place = 0; place < (inputs_only ? problem.num_inputs() : problem.num_operands());
           ++place) {
        known |= name == problem.name_of(place);
        names += format(" %s", problem.name_of(place));
      }
      if (known) continue;
      throw UsageError(format("%s: %s has no %s '%s'; it has:%s", flag.c_str(), problem.op->name,
                              inputs_only ? "input" : "tensor", name.c_str(), names.c_str()));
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

bool has_stated_types(const Arguments& arguments, const Problem& problem) {
  for (int place = 0; place < problem.num_operands(); ++place) {
    const int output = place - problem.num_inputs();
    Texts stated = values_for(arguments, "--dtype", problem.name_of(place), place == 0);
    if (stated.empty() && output >= 0 && (problem.op->free_outputs >> output & 1)) {
      stated = arguments.all("--out");
    }
    if (!stated.empty() && parse_dtype(stated.back()) != problem.operands[place].dtype)
      return false;
  }
  return true;
}

// Whether these are the output types that a call gets when it asks for none.
bool has_default_outputs(Problem problem) {
  const std::vector<Operand> operands = problem.operands;
  for (int place = problem.num_inputs(); place < problem.num_operands(); ++place) {
    problem.operands[place].dtype = c::kAnyDType;
  }
  std::vector<c::OutputInfo> infos(problem.op->num_outputs);
  if (TW_C(describe_outputs)(Call(problem, nullptr).get(), 0, infos.data()) != c::kOk) return false;
  for (std::size_t output = 0; output < infos.size(); ++output) {
    if (infos[output].dtype != operands[problem.num_inputs() + output].dtype) return false;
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
  check_tensor_names(arguments, blank_problem(all.front()));
  std::vector<Variant> best;
  int best_score = 0;
  for (const Variant& variant : all) {
    const Problem problem = blank_problem(variant);
    if (!has_stated_types(arguments, problem)) continue;
    if (!nan.empty() && problem.ignore_nan != (nan == "ignore")) continue;
    const c::DType* inputs = variant.front()->inputs;
    const bool alike =
        std::count(inputs, inputs + problem.num_inputs(), inputs[0]) == problem.num_inputs();
    const int score = 4 * alike + 2 * has_default_outputs(problem) + !problem.ignore_nan;
    if (score > best_score) best.clear();
    if (score >= best_score) best.push_back(variant);
    best_score = std::max(best_score, score);
  }
  if (best.size() == 1) return best.front();
  std::string message = best.empty() ? "this library lacks those types or that NaN policy; it has:"
                                     : "choose with --dtype and --out among:";
  for (const Variant& variant : best.empty() ? all : best) {
    message += "\n  " + signature_of(blank_problem(variant));
  }
  throw UsageError(message);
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

// Lengths that do not agree are left for the library to refuse.
void broadcast_into(Lengths& shape, const Lengths& other) {
  if (other.size() > shape.size()) shape.insert(shape.begin(), other.size() - shape.size(), 1);
  for (std::size_t back = 1; back <= other.size(); ++back) {
    if (shape.end()[-back] == 1) shape.end()[-back] = other.end()[-back];
  }
}

Lengths parse_axes(const Arguments& arguments, const Problem& problem) {
  const std::string text = arguments.get("--axes", verifier::program_of(problem).default_axes);
  if (is_elementwise(*problem.op) && !text.empty()) {
    throw UsageError(format("--axes: %s is elementwise and reduces none", problem.op->name));
  }
  Lengths axes;
  const auto rank = static_cast<std::int64_t>(problem.shape.size());
  if (text != "all") axes = parse_integers(text, ',', "--axes");
  for (std::int64_t axis = 0; text == "all" && axis < rank; ++axis) axes.push_back(axis);
  for (const std::int64_t axis : axes) {
    if (axis >= -rank && axis < rank) continue;
    throw UsageError(format("--axes: the shape (%s) has no axis %lld",
                            join(problem.shape, ", ").c_str(), static_cast<long long>(axis)));
  }
  return axes;
}

void set_shapes(const Arguments& arguments, Problem& problem) {
  for (int input = 0; input < problem.num_inputs(); ++input) {
    if (problem.has_one_value_a_row(input)) continue;
    const Texts stated = values_for(arguments, "--shape", problem.name_of(input), true);
    if (stated.empty()) {
      throw UsageError(
          format("input %s needs a shape, as in --shape 3328,4096", problem.name_of(input)));
    }
    problem.operands[input].shape = parse_shape(stated.back());
    broadcast_into(problem.shape, problem.operands[input].shape);
  }
  parse_shape(join(problem.shape, ","));  // broadcasting can make it too large
  problem.axes = parse_axes(arguments, problem);
  Lengths kept;
  for (int axis = 0; axis < static_cast<int>(problem.shape.size()); ++axis) {
    if (!problem.reduces(axis)) kept.push_back(problem.shape[axis]);
  }
  for (int place = 0; place < problem.num_operands(); ++place) {
    const bool input = place < problem.num_inputs(), per_row = problem.has_one_value_a_row(place);
    if (input && !per_row) continue;
    const Texts stated = values_for(arguments, "--shape", problem.name_of(place), false);
    problem.operands[place].shape = input && !stated.empty() ? parse_shape(stated.back())
                                    : per_row                ? kept
                                                             : problem.shape;
  }
}

void set_strides(const Arguments& arguments, Problem& problem) {
  for (int place = 0; place < problem.num_operands(); ++place) {
    Operand& tensor = problem.operands[place];
    const bool shared = place < problem.num_inputs() && tensor.shape == problem.shape;
    const Texts stated = values_for(arguments, "--strides", problem.name_of(place), shared);
    tensor.strides = stated.empty() ? packed_strides(tensor.shape)
                                    : parse_integers(stated.back(), ',', "--strides");
    if (tensor.strides.size() != tensor.shape.size()) {
      throw UsageError(format("--strides: %s has shape (%s), so it needs %zu strides, not %zu",
                              problem.name_of(place), join(tensor.shape, ", ").c_str(),
                              tensor.shape.size(), tensor.strides.size()));
    }
    for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
      check_size(std::fabs(tensor.strides[axis]) * std::max<double>(tensor.shape[axis], 1),
                 "--strides");
    }
  }
}

void set_scalars(const Arguments& arguments, Problem& problem) {
  for (const std::string& text : arguments.all("--scalar")) {
    const auto [name, value] = Setting(text, '=');
    std::string names;
    int place = 0;
    for (; place < problem.op->num_scalars && name != problem.op->scalars[place].name; ++place) {
      names += format(" %s", problem.op->scalars[place].name);
    }
    if (place == problem.op->num_scalars) {
      throw UsageError(format("--scalar: %s has no scalar '%s'; it has:%s", problem.op->name,
                              name.c_str(), place ? names.c_str() : " none"));
    }
    problem.scalars[place] = parse_real(value, "--scalar " + name);
  }
}

}  // namespace

Request::Request(const Arguments& arguments)
    : variant(choose_variant(arguments)), problem(blank_problem(variant)) {
  set_shapes(arguments, problem);
  set_strides(arguments, problem);
  set_scalars(arguments, problem);
  problem.batch_invariant = arguments.has("--batch-invariant");
  problem.nondeterministic = arguments.has("--nondeterministic");
  const c::Status status = TW_C(supports)(Call(problem, nullptr).get());
  if (status == c::kInvalidArgument) throw UsageError(TW_C(last_error)());
  require(status);
}

}  // namespace tilewright::tools
