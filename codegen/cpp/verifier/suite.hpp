// The cases that a variant must pass.
#pragma once

#include <string>
#include <vector>

#include "tools/driver.hpp"
#include "verifier/program.hpp"

namespace tilewright::verifier {

inline bool is_fixed(const c::InstanceInfo& instance) {
  return std::string_view(instance.tile) == "fixed" && instance.block_tile[0] == 0;
}

// The default set covers each regime once, with the kinds of data in turn; the seed shifts whose
// turn it is. The full set has more lengths, and gives the smaller shapes every kind of data.
std::vector<std::string> suite(const tools::Variant& variant, const Program& program, bool full,
                               std::uint64_t seed);

// The cases for an op that has shapes, apart from those of its fixed instances.
std::vector<std::string> named_cases(const tools::Variant& variant, bool full, std::uint64_t seed);

}  // namespace tilewright::verifier
