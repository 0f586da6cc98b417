// The values that the verifier feeds to kernels.
#pragma once

#include <cstdint>
#include <string_view>

#include "verifier/program.hpp"
#include "verifier/view.hpp"

namespace tilewright::verifier {

enum class Data {
  kIntegers,  // small and never 0: sums are exact, a lost element shows, and there are many ties
  kSpikes,    // zeros, but for a few large values at a row's ends and elsewhere
  kNegative,  // integers below 0, which show a wrong identity
  kPositive,  // fractions above 0, in every function's domain
  kRandom,    // fractions around 0
  kOffset,    // a large mean and a small spread
  kWide,      // every magnitude
  kSpecial,   // NaN, infinities, signed zeros, subnormals and each type's limits
};

// In the order of Data.
inline constexpr const char* kDataNames =
    "integers spikes negative positive random offset wide special";

// Scatters the bits of a counter.
inline std::uint64_t scramble(std::uint64_t x) {
  for (int round = 0; round < 2; ++round) x = (x ^ x >> 31) * 0xd1342543de82ef95 + 1;
  return x ^ x >> 29;
}

// Writes every input, the output if the call reads it, and those with subscripts. Under
// `batch_invariant` all rows are alike, and depend on nothing but the seed and their length.
void fill(tools::Bytes& memory, const Program& program, const tools::Workload& workload,
          const Views& views, Data data, std::uint64_t seed);

// A workload's memory with ordinary values in its inputs, made quickly however large they are.
tools::Bytes memory_for_timing(const Program& program, const tools::Workload& workload);

}  // namespace tilewright::verifier
