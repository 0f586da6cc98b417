// Picks the platform that the compiler is building for. Each defines the same names:
//
//   TW_DEVICE, TW_HOST_DEVICE, TW_UNROLL, TW_ROLLED     function and loop attributes
//   kWaveSize, kHasClusters, and so on                  the hardware, as device code sees it
//   handle<Kernel>, thread_id, block_id, shared_memory  launch
//   await_previous, warm                                overlap with the kernel before
//   barrier, lane_xor, cluster_barrier, cluster_peer    cooperation
//   load, store, copy_async, await_copies, atomic_*     memory
//   add, mul, fma, max_*, min_*, the math functions     arithmetic that is never contracted
//
// host.hpp says what each one does.
#pragma once

#if defined(__HIP__)
#include "tilewright/platform/amd.hpp"
#elif defined(__CUDACC__)
#include "tilewright/platform/nvidia.hpp"
#else
#include "tilewright/platform/host.hpp"
#endif
