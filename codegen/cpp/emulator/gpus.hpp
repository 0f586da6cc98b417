// The GPUs that can be emulated, as HIP describes them.
#pragma once

namespace emulator {

struct Gpu {
  const char *target, *card;
  int generation;     // 9 is CDNA; the later ones are RDNA
  int compute_units;  // on RDNA, pairs of them
  int shared_bytes = 64 << 10;
  bool fnuz = false;  // whether its 8-bit floats are those formats rather than OCP's

  int wave_size() const { return generation == 9 ? 64 : 32; }
};

inline constexpr Gpu kGpus[] = {
    {"gfx90a", "MI250X", 9, 110},
    {"gfx942", "MI300X", 9, 304, 64 << 10, true},
    {"gfx950", "MI355X", 9, 256, 160 << 10},
    {"gfx1030", "Radeon RX 6900 XT", 10, 40},
    {"gfx1100", "Radeon RX 7900 XTX", 11, 48},
    {"gfx1201", "Radeon RX 9070 XT", 12, 32},
};

}  // namespace emulator
