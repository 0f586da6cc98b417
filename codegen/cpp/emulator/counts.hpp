// What the emulator counts, for the profiler.
#pragma once

#include <cstdint>

namespace emulator {

inline constexpr int kLineBytes = 128;

// Traffic with device memory. Each block counts a line once, and each byte of it once.
struct Traffic {
  std::int64_t lines, bytes;
};

// The kinds of instruction: arithmetic on vector registers, vector access to device memory and to
// shared memory, and all the rest.
enum Unit { kVectorUnit, kMemoryUnit, kSharedUnit, kScalarUnit, kUnits };

struct Counts {
  std::int64_t instructions[kUnits];  // one for each wave that runs one
  Traffic loads, stores;
  std::int64_t launches, waves;
  int wave_size;
};

}  // namespace emulator

// Later launches add to `counts`, until it is null. In a program without the emulator, the function
// itself is null.
extern "C" __attribute__((weak, visibility("default"))) void tilewright_emulator_count(
    emulator::Counts* counts);
