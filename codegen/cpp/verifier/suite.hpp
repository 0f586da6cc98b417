// The cases that a variant must pass.
#pragma once

#include <string>
#include <vector>

#include "tools/driver.hpp"
#include "verifier/program.hpp"

namespace tilewright::verifier {

// The default set covers each regime once, with the kinds of data in turn; the seed shifts whose
// turn it is. The full set has more lengths, and gives the smaller shapes every kind of data.
std::vector<std::string> suite(const tools::Variant& variant, const Program& program, bool full,
                               std::uint64_t seed);

}  // namespace tilewright::verifier
