// An op's named axes, as the tools work them out. This shares no code with the library's version.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/workload.hpp"

namespace tilewright::verifier {

using tools::Lengths;

inline constexpr const char* kDots = "...";

class NamedAxes {
 public:
  // The lengths of each name: one, or for "..." any number.
  using Known = std::map<std::string, Lengths>;

  explicit NamedAxes(const tools::Workload& workload);

  // The names whose lengths the op's `lengths` does not give, in order of first appearance.
  std::vector<std::string> free_names() const;
  // Whether this name comes last in some tensor's shape, so that a kernel may need its length to be
  // a multiple of the vector width.
  bool is_fastest(const std::string& name) const;
  // The place of "..." among a tensor's axes, or -1.
  int dots_of(int operand) const;
  // The name of each of a tensor's brackets; "" for a number.
  std::vector<std::string> brackets_of(int operand) const;

  // The functions below throw UsageError where a length is missing, negative, or contradicted.

  // Adds the lengths that `lengths` gives, as far as they follow from those that are known.
  void compute(const tools::Workload& workload, Known& known) const;
  // The lengths that follow from the shapes of the workload's first `operands` tensors.
  Known solve(const tools::Workload& workload, int operands) const;
  Lengths shape_of(int operand, const Known& known) const;
  Lengths call_shape(const Known& known) const;
  // Sets the workload's shape and axes, and its fields for named axes, from its tensors.
  void line_up(tools::Workload& workload) const;

 private:
  struct Part {
    std::string name;  // or a number
    bool picked;
  };
  using Pattern = std::vector<std::vector<Part>>;  // the parts of each of a tensor's axes

  static Pattern parse(const std::string& text);
  static std::int64_t length_of(const std::string& name, const Known& known);
  void learn(const tools::Workload& workload, int operand, Known& known) const;
  tools::Operand lined_up(const tools::Workload& workload, int operand, const Known& known) const;

  std::vector<Pattern> patterns_;
  std::vector<std::string> axes_, reduced_;
  std::map<std::string, std::vector<std::string>> formulas_;
};

}  // namespace tilewright::verifier
