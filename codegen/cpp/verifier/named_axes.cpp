// Reads the shapes from their text, finds the lengths, and splits each tensor's axes by them.
#include "verifier/named_axes.hpp"

#include <algorithm>
#include <cctype>

#include "tools/text.hpp"
#include "verifier/reference.hpp"

namespace tilewright::verifier {
namespace {

using tools::format;
using tools::UsageError;

bool is_number(const std::string& name) {
  return std::isdigit(static_cast<unsigned char>(name[0]));
}

bool has(const std::vector<std::string>& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

std::int64_t operate(const std::string& kind, std::int64_t a, std::int64_t b) {
  if (kind == "maximum" || kind == "minimum") return (a < b) == (kind == "maximum") ? b : a;
  if (kind == "add" || kind == "sub") return kind == "add" ? a + b : a - b;
  if (kind == "mul") return a * b;
  if (b == 0) throw UsageError("a length divides by 0");
  const std::int64_t rest = (a % b + b) % b;
  return kind == "mod" ? rest : (a - rest) / b;
}

// An input of rank 0 stands for any shape without brackets.
bool is_single(const tools::Workload& workload, int operand) {
  return workload.is_input(operand) && !workload.is_table(operand) &&
         workload.operands[operand].shape.empty();
}

}  // namespace

NamedAxes::NamedAxes(const tools::Workload& workload) {
  for (int operand = 0; operand < workload.num_operands(); ++operand)
    patterns_.push_back(parse(workload.info(operand).shape));
  const std::vector<std::string> lines = tools::split(text_of(workload).named, ';');
  for (const std::string& line : lines) {
    std::vector<std::string> words = tools::split(line, ' ');
    const std::string head = words.front();
    words.erase(words.begin());
    (&line == &lines.front() ? axes_ : formulas_[head]) = words;
  }
  for (std::string& name : axes_) {
    if (name.back() != '!') continue;
    name.pop_back();
    reduced_.push_back(name);
  }
}

NamedAxes::Pattern NamedAxes::parse(const std::string& text) {
  Pattern pattern;
  bool is_merged = false;
  for (const std::string& word : tools::split(text, ' ')) {
    if (!is_merged) pattern.emplace_back();
    is_merged = (is_merged || word.front() == '(') && word.back() != ')';
    const std::size_t first = word.find_first_not_of("(["), last = word.find_last_not_of("])");
    pattern.back().push_back({word.substr(first, last + 1 - first), word.find('[') != word.npos});
  }
  return pattern;
}

std::vector<std::string> NamedAxes::free_names() const {
  std::vector<std::string> names;
  for (const Pattern& pattern : patterns_) {
    for (const std::vector<Part>& axis : pattern) {
      for (const Part& part : axis) {
        if (!is_number(part.name) && !formulas_.count(part.name) && !has(names, part.name))
          names.push_back(part.name);
      }
    }
  }
  return names;
}

bool NamedAxes::is_fastest(const std::string& name) const {
  return std::any_of(patterns_.begin(), patterns_.end(), [&](const Pattern& pattern) {
    return !pattern.empty() && pattern.back().back().name == name;
  });
}

int NamedAxes::dots_of(int operand) const {
  for (std::size_t axis = 0; axis < patterns_[operand].size(); ++axis) {
    if (patterns_[operand][axis][0].name == kDots) return static_cast<int>(axis);
  }
  return -1;
}

std::vector<std::string> NamedAxes::brackets_of(int operand) const {
  std::vector<std::string> names;
  for (const std::vector<Part>& axis : patterns_[operand]) {
    for (const Part& part : axis) {
      if (part.picked) names.push_back(is_number(part.name) ? "" : part.name);
    }
  }
  return names;
}

std::int64_t NamedAxes::length_of(const std::string& name, const Known& known) {
  if (is_number(name)) return tools::parse_integer(name, name);
  if (!known.count(name) || known.at(name).size() != 1)
    throw UsageError(format("nothing gives the length of %s", name.c_str()));
  return known.at(name)[0];
}

void NamedAxes::compute(const tools::Workload& workload, Known& known) const {
  for (std::size_t round = 0; round < formulas_.size(); ++round) {
    for (const auto& [name, terms] : formulas_) {
      Lengths stack;
      bool is_ready = true;
      for (auto term = terms.begin(); is_ready && term != terms.end(); ++term) {
        const auto [kind, value] = tools::Setting(*term, ':');
        if (kind == "number") {
          stack.push_back(tools::parse_integer(value, value));
        } else if (kind == "scalar") {
          stack.push_back(
              static_cast<std::int64_t>(workload.scalars[workload.scalar_named(value)]));
        } else if (kind == "length") {
          if ((is_ready = known.count(value))) stack.push_back(length_of(value, known));
        } else {
          stack.end()[-2] = operate(kind, stack.end()[-2], stack.back());
          stack.pop_back();
        }
      }
      if (is_ready && (stack[0] < 0 || known.emplace(name, stack).first->second != stack))
        throw UsageError(format("%s cannot have the length that `lengths` gives it", name.c_str()));
    }
  }
}

void NamedAxes::learn(const tools::Workload& workload, int operand, Known& known) const {
  const Pattern& pattern = patterns_[operand];
  const Lengths& shape = workload.operands[operand].shape;
  const int dots = dots_of(operand), spare = static_cast<int>(shape.size() - pattern.size());
  if (dots < 0 ? spare != 0 : spare < -1)
    throw UsageError(format("%s has too many or too few axes", workload.name_of(operand)));
  for (int axis = 0; axis < static_cast<int>(pattern.size()); ++axis) {
    if (axis == dots) {
      Lengths& all = known[kDots];
      while (static_cast<int>(all.size()) <= spare) all.insert(all.begin(), 1);
      for (int back = 0; back <= spare; ++back) {
        if (all.end()[-1 - back] == 1) all.end()[-1 - back] = shape[dots + spare - back];
      }
      continue;
    }
    std::vector<std::string> unknown;
    std::int64_t product = 1;
    for (const Part& part : pattern[axis]) {
      if (is_number(part.name) || known.count(part.name)) {
        product *= length_of(part.name, known);
      } else {
        unknown.push_back(part.name);
      }
    }
    if (unknown.size() == 1 && product != 0)
      known[unknown[0]] = {shape[dots >= 0 && axis > dots ? axis + spare : axis] / product};
  }
}

NamedAxes::Known NamedAxes::solve(const tools::Workload& workload, int operands) const {
  Known known{{kDots, {}}};
  for (std::size_t before = 0; before != known.size();) {
    before = known.size();
    compute(workload, known);
    for (int operand = 0; operand < operands; ++operand) {
      if (!is_single(workload, operand)) learn(workload, operand, known);
    }
  }
  return known;
}

Lengths NamedAxes::shape_of(int operand, const Known& known) const {
  Lengths shape;
  for (const std::vector<Part>& axis : patterns_[operand]) {
    if (axis[0].name == kDots) {
      shape.insert(shape.end(), known.at(kDots).begin(), known.at(kDots).end());
      continue;
    }
    shape.push_back(1);
    for (const Part& part : axis) shape.back() *= length_of(part.name, known);
  }
  return shape;
}

Lengths NamedAxes::call_shape(const Known& known) const {
  Lengths shape;
  for (const std::string& name : axes_) {
    const Lengths own = name == kDots ? known.at(kDots) : Lengths{length_of(name, known)};
    shape.insert(shape.end(), own.begin(), own.end());
  }
  return shape;
}

tools::Operand NamedAxes::lined_up(const tools::Workload& workload, int operand,
                                   const Known& known) const {
  const tools::Operand& given = workload.operands[operand];
  const std::vector<std::string>& names = workload.axis_names;
  tools::Operand made = given;
  const std::size_t picked = workload.info(operand).subscripts;
  made.shape.assign(picked + names.size(), 1);
  made.strides.assign(picked + names.size(), 0);
  if (is_single(workload, operand)) return made;
  const auto refuse = [&] {
    return UsageError(format("%s does not have the shape \"%s\"", workload.name_of(operand),
                             workload.info(operand).shape));
  };
  const auto last_place_of = [&](const std::string& name) {
    return picked + (names.rend() - std::find(names.rbegin(), names.rend(), name)) - 1;
  };
  // From the fastest axis to the slowest.
  std::size_t own = given.shape.size(), bracket = picked;
  for (auto axis = patterns_[operand].rbegin(); axis != patterns_[operand].rend(); ++axis) {
    if (axis->front().name == kDots) {
      for (std::size_t at = last_place_of(kDots); own > std::size_t(dots_of(operand)); --at) {
        made.shape[at] = given.shape[--own];
        made.strides[at] = given.strides[own];
        if (made.shape[at] != 1 && made.shape[at] != workload.shape[at - picked]) throw refuse();
      }
      continue;
    }
    std::int64_t inner = 1;
    --own;
    for (auto part = axis->rbegin(); part != axis->rend(); ++part) {
      if (is_number(part->name) && !part->picked) continue;
      const std::size_t at = part->picked ? --bracket : last_place_of(part->name);
      made.shape[at] = length_of(part->name, known);
      made.strides[at] = given.strides[own] * inner;
      inner *= made.shape[at];
    }
    if (inner != given.shape[own]) throw refuse();
  }
  return made;
}

void NamedAxes::line_up(tools::Workload& workload) const {
  const Known known = workload.lengths = solve(workload, workload.num_operands());
  workload.shape = call_shape(known);
  workload.axis_names.clear();
  workload.axes.clear();
  for (const std::string& name : axes_) {
    for (std::size_t axis = 0; axis < known.at(name).size(); ++axis) {
      if (has(reduced_, name)) workload.axes.push_back(workload.axis_names.size());
      workload.axis_names.push_back(name);
    }
  }
  const Program program = program_of(workload);
  workload.arranged.clear();
  for (int operand = 0; operand < workload.num_operands(); ++operand) {
    workload.arranged.push_back(lined_up(workload, operand, known));
    workload.arranged.back().uses = program.subscripts_of(operand).size();
  }
}

}  // namespace tilewright::verifier
