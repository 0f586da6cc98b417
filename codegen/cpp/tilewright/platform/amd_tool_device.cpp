// The tools' device on AMD.
#include <hip/hip_runtime_api.h>

#include <algorithm>

#define TW_VENDOR(name) hip##name
#include "tilewright/platform/gpu_tool_device.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace tool_device {

Properties properties() {
  // HIP reports the L2 alone; the Infinity Cache behind it holds up to this much.
  constexpr std::size_t kLastLevelCache = std::size_t{256} << 20;
  int device = 0;
  hipDeviceProp_t found;
  check(hipGetDevice(&device), "find the device");
  check(hipGetDeviceProperties(&found, device), "read the device's properties");
  const std::string target = found.gcnArchName;  // "gfx90a:sramecc+:xnack-"
  return {found.name, target.substr(0, target.find(':')),
          std::max<std::size_t>(found.l2CacheSize, kLastLevelCache), true};
}

}  // namespace tool_device
}  // namespace TW_ABI
}  // namespace tilewright
