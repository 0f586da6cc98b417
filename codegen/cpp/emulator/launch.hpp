// Runs a kernel.
#pragma once

#include "emulator/code_object.hpp"

namespace emulator {

struct Launch {
  const Gpu& gpu;
  const Kernel& kernel;
  u64 blocks, threads, shared_bytes;
  void** arguments;
  u64 seed;  // of the order of blocks and waves, and of the poison

  // Throws a Fault if the GPU would refuse it.
  void check() const;
  void run(Memory& memory) const;
};

}  // namespace emulator
