// The reference: one interpreter that says which results each element of each output may have.
#pragma once

#include <vector>

#include "verifier/expected.hpp"
#include "verifier/program.hpp"
#include "verifier/view.hpp"

namespace tilewright::verifier {

struct ExpectedOutput {
  std::vector<Expected> elements;  // row by row
  Scattered scattered;             // instead, if it is subscripted
};
using Expectation = std::vector<ExpectedOutput>;

// The program that the generator wrote down for this workload's op and types.
const ProgramText& text_of(const tools::Workload& workload);
Program program_of(const tools::Workload& workload);

// `atomic` allows for a kernel that scales each part of a sum before it adds it to the output.
Expectation run_reference(const Program& program, const tools::Workload& workload,
                          const Views& views, const tools::Bytes& memory, bool atomic);

}  // namespace tilewright::verifier
