// Makes each tensor's shape from the lengths of the named axes, and checks that the call is valid.
#include "verifier/named_case.hpp"

#include "tools/text.hpp"
#include "verifier/named_axes.hpp"
#include "verifier/reference.hpp"

namespace tilewright::verifier {
namespace {

using tools::UsageError;

NamedAxes::Known parse_lengths(const std::string& text) {
  constexpr double kMostElements = 0x1p40;
  NamedAxes::Known known{{kDots, {}}};
  double elements = 1;
  for (const std::string& word : tools::split(text == "none" ? "" : text, ',')) {
    const auto [name, lengths] = tools::Setting(word, '=');
    if (name == word)
      throw UsageError("--case: this op has shapes, so start with its lengths, as in N=2,C=64");
    known[name].clear();
    for (const std::string& length : tools::split(lengths, 'x')) {
      known[name].push_back(parse_count(length, "a length"));
      elements *= std::max<double>(known[name].back(), 1);
    }
  }
  if (elements > kMostElements) throw UsageError("--case: the lengths are too large");
  return known;
}

void check_literals(const tools::Workload& workload, const Program& program) {
  for (int operand = 0; operand < workload.num_operands(); ++operand) {
    for (const std::vector<int>& use : program.subscripts_of(operand)) {
      for (std::size_t n = 0; n < use.size(); ++n) {
        const Node& subscript = program.nodes[use[n]];
        if (subscript.kind == Kind::kNumber &&
            subscript.whole >= workload.arranged[operand].shape[n])
          throw UsageError("--case: a literal subscript is beyond its axis");
      }
    }
  }
}

}  // namespace

void lay_out_named(tools::Workload& workload, const std::string& lengths, const Layouts& layouts) {
  const NamedAxes named(workload);
  NamedAxes::Known known = parse_lengths(lengths);
  named.compute(workload, known);
  const int inputs = workload.num_inputs();
  for (int input = 0; input < inputs; ++input) {
    Lengths shape = named.shape_of(input, known);
    if (const int dots = named.dots_of(input);
        layouts.broadcast && input > 0 && dots >= 0 && !known[kDots].empty())
      shape.erase(shape.begin() + dots);
    lay_out(workload.operands[input], shape,
            input > 0 && !layouts.rest.empty() ? layouts.rest : layouts.in, true);
  }
  if (!layouts.number.empty()) {
    const int input = layouts.number == "first" ? 0 : inputs - 1;
    if (inputs == 1 || workload.is_table(input))
      throw UsageError("--case: that input cannot be a number");
    make_number(workload.operands[input]);
  }
  // An input that lost an axis above, or became a number, no longer gives all its lengths. So solve
  // again from the inputs as they now are; call_shape throws if a length is missing.
  const NamedAxes::Known given = named.solve(workload, inputs);
  named.call_shape(given);
  known[kDots] = given.at(kDots);
  for (int output = inputs; output < workload.num_operands(); ++output)
    lay_out(workload.operands[output], named.shape_of(output, known), layouts.out, true);
  pack(workload, 0, workload.num_operands());
}

void complete_named(tools::Workload& workload) {
  NamedAxes(workload).line_up(workload);
  const Program program = program_of(workload);
  check_literals(workload, program);
  std::int64_t count = 1;
  for (const std::int64_t axis : workload.axes) count *= workload.shape[axis];
  if (count == 0 && !program.takes_empty_rows())
    throw UsageError("--case: the op has no value for an empty row");
  for (int place = 0; place < workload.num_operands(); ++place) {
    if (workload.ranked_length(place) > count)
      throw UsageError("--case: its rows are shorter than k");
    if (workload.arranged[place].shape.size() > TW_C_CONSTANT(MAX_RANK))
      throw UsageError("--case: it has too many axes");
  }
  checked_output_shapes(workload, false);
}

}  // namespace tilewright::verifier
