// The device that the CPU executor stands for, and its limits.
#include "tilewright/platform/device.hpp"
#include "tilewright/platform/host.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace platform {
namespace {

// Few compute units, so that tests of modest size reach both the split and the unsplit paths.
constexpr int kUnits = 4;
constexpr int kMaxBlockThreads = 1024;
constexpr int kKiB = 1024;
constexpr Device kNarrow{"host32", kUnits, 32, 2048, 227 * kKiB, 228 * kKiB, i64(1) << 35, true};
constexpr Device kWide{"host64", kUnits, 64, 2048, 64 * kKiB, 64 * kKiB, (i64(1) << 32) - 1, false};
constexpr const Device& kDevice = kWaveSize == 32 ? kNarrow : kWide;

}  // namespace

Error current_device(const Device*& device) {
  device = &kDevice;
  return {};
}

int largest_cluster(KernelHandle) { return kHasClusters ? kMaxCluster : 1; }

bool compiled_for_large_clusters(KernelHandle) { return kHasClusters; }

Error launch(KernelHandle kernel, const Grid& grid, const void* args, void*) {
  if (grid.threads < 1 || grid.threads > kMaxBlockThreads) {
    return {"a block must have 1 to 1024 threads"};
  }
  if (grid.blocks < 1 || grid.blocks > kDevice.max_threads / grid.threads) {
    return {"the grid is empty, or larger than one launch may be"};
  }
  if (grid.shared_bytes < 0 || grid.shared_bytes > kDevice.shared_per_block) {
    return {"the block asks for more shared memory than the device has"};
  }
  if (grid.cluster < 1 || grid.cluster > largest_cluster(kernel) ||
      grid.blocks % grid.cluster != 0) {
    return {"the cluster is too large, or does not divide the grid"};
  }
  return {executor::run(reinterpret_cast<void (*)(const void*)>(kernel), args, grid, kWaveSize)};
}

}  // namespace platform
}  // namespace TW_ABI
}  // namespace tilewright
