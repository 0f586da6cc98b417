// The CPU executor: runs a kernel's threads as fibers that meet at barriers and lane exchanges.
//
// It is strict where a GPU is silent. A misaligned access, a barrier that not every thread reaches,
// or a write past the shared memory fails the launch. Shared memory starts poisoned, and blocks and
// threads run in an order drawn from TILEWRIGHT_SEED, so that races show.
#pragma once

#include "tilewright/platform/device.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace executor {

// Runs the grid to its end. Returns null, or what the kernel did wrong.
const char* run(void (*kernel)(const void*), const void* args, const platform::Grid& grid,
                int wave_size);

// For the running kernel; host.hpp says what they do.
int thread_id();
u32 block_id();
char* shared_memory();
void barrier(int line);
void cluster_barrier(int line);
void lane_xor(u32* words, int count, int mask);
const void* cluster_peer(const void* own, int rank);
void copy_async(void* shared, const void* global);
void await_copies();

// Ends the launch with this error.
[[noreturn]] void fail(const char* what);

}  // namespace executor
}  // namespace TW_ABI
}  // namespace tilewright
