// Lays out the tensors of a case for an op that has shapes.
#pragma once

#include "verifier/layout.hpp"

namespace tilewright::verifier {

// `lengths` is the case's first word, as in N=2,C=64,...=3x5.
void lay_out_named(tools::Workload& workload, const std::string& lengths, const Layouts& layouts);
// Matches the tensors' axes by name, and fills in the rest of the workload. Throws UsageError if
// they make no valid call, and WrongShapes if the library gives an output another shape.
void complete_named(tools::Workload& workload);

}  // namespace tilewright::verifier
