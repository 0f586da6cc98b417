// Stands in for platform/host_device.cpp: describes a real GPU, and notes launches without running.
#include <string>

#include "tilewright/platform/device.hpp"

namespace {

using tilewright::platform::Device;

constexpr int kKiB = 1024;
constexpr int64_t kAmdThreads = (int64_t(1) << 32) - 1;
constexpr Device kDevices[] = {
    {"sm_90", 132, 32, 2048, 227 * kKiB, 228 * kKiB, int64_t(1) << 36, true},
    {"gfx942", 304, 64, 2048, 64 * kKiB, 64 * kKiB, kAmdThreads, false},
    {"gfx1100", 48, 32, 2048, 64 * kKiB, 64 * kKiB, kAmdThreads, false},
};

const Device* current = kDevices;
std::string launches;

}  // namespace

#pragma GCC visibility push(default)
extern "C" void kernels_stand_for(int device) {
  current = kDevices + device;
  launches.clear();
}
extern "C" const char* kernels_launches() { return launches.c_str(); }
#pragma GCC visibility pop

tilewright::platform::Error tilewright::platform::current_device(const Device*& device) {
  device = current;
  return {};
}

int tilewright::platform::largest_cluster(KernelHandle) { return current == kDevices ? 16 : 1; }
bool tilewright::platform::compiled_for_large_clusters(KernelHandle) { return current == kDevices; }

tilewright::platform::Error tilewright::platform::launch(KernelHandle, const Grid& grid,
                                                         const void*, void*) {
  using std::to_string;
  launches += (launches.empty() ? "" : ", then ") + to_string(grid.blocks) + " x " +
              to_string(grid.threads);
  if (grid.cluster > 1) launches += " in clusters of " + to_string(grid.cluster);
  if (grid.shared_bytes > 0) launches += " sharing " + to_string(grid.shared_bytes) + " B";
  return {};
}
