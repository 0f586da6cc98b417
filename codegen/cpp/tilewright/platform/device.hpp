// The host's view of a device: what it offers, and how to start a kernel on it.
// amd_device.cpp, nvidia_device.cpp and host_device.cpp each implement it, as plain C++.
#pragma once

#include "tilewright/platform/base.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace platform {

struct Device {
  char architecture[32];  // "gfx942", "sm_90", "host64"
  int compute_units;
  int wave_size;
  int threads_per_unit;  // resident at once
  int shared_per_block;  // bytes
  int shared_per_unit;
  i64 max_threads;  // in one launch; a larger grid is started in several
  bool has_clusters;
};

// The most blocks that the planner puts in a cluster.
inline constexpr int kMaxCluster = 16;

struct Grid {
  i64 blocks;
  int threads;
  int shared_bytes = 0;
  int cluster = 1;
  bool overlaps = false;  // the kernel calls await_previous
};

// A null message is success. A message stays valid until the thread's next call.
struct Error {
  const char* message = nullptr;
  bool no_device = false;
  explicit operator bool() const { return message != nullptr; }
};

// The calling thread's current device. Properties are asked for once a device.
Error current_device(const Device*& device);

// The most blocks of `kernel` that form a cluster on the current device, a power of two. It is 1
// where the device has no clusters, or the kernel was compiled for one that has none.
int largest_cluster(KernelHandle kernel);

// What platform::kLargeClusters was in the code of `kernel` that the current device runs.
bool compiled_for_large_clusters(KernelHandle kernel);

// Starts `kernel` with the bytes at `args`, of which it reads sizeof(Kernel::Args).
Error launch(KernelHandle kernel, const Grid& grid, const void* args, void* stream);

}  // namespace platform
}  // namespace TW_ABI
}  // namespace tilewright
