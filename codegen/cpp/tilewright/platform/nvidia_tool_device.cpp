// The tools' device on NVIDIA.
#include <cuda_runtime_api.h>

#define TW_VENDOR(name) cuda##name
#include "tilewright/platform/gpu_tool_device.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace tool_device {

Properties properties() {
  int device = 0;
  cudaDeviceProp found;
  check(cudaGetDevice(&device), "find the device");
  check(cudaGetDeviceProperties(&found, device), "read the device's properties");
  return {found.name, "sm_" + std::to_string(found.major * 10 + found.minor),
          static_cast<std::size_t>(found.l2CacheSize), true};
}

}  // namespace tool_device
}  // namespace TW_ABI
}  // namespace tilewright
