// Device properties and launches through the HIP runtime.
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <string.h>

#include "tilewright/platform/device_cache.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace platform {
namespace {

Error check(hipError_t status) {
  if (status == hipSuccess) return {};
  (void)hipGetLastError();  // reported here, so not left for the caller's next check
  return {hipGetErrorString(status),
          status == hipErrorNoDevice || status == hipErrorInsufficientDriver};
}

Error query(int ordinal, Device& device) {
  hipDeviceProp_t properties;
  if (const Error error = check(hipGetDeviceProperties(&properties, ordinal))) return error;
  snprintf(device.architecture, sizeof device.architecture, "%.*s",
           int(strcspn(properties.gcnArchName, ":")), properties.gcnArchName);
  device.compute_units = properties.multiProcessorCount;
  device.wave_size = properties.warpSize;
  device.threads_per_unit = properties.maxThreadsPerMultiProcessor;
  device.shared_per_block = int(properties.sharedMemPerBlock);
  device.shared_per_unit = device.shared_per_block;
  device.max_threads = (i64(1) << 32) - 1;
  device.has_clusters = false;
  return {};
}

}  // namespace

Error current_device(const Device*& device) {
  int ordinal = 0;
  if (const Error error = check(hipGetDevice(&ordinal))) {
    // With no GPU, some runtimes answer "invalid device" here; the count tells the cases apart.
    int count = 0;
    const bool none = check(hipGetDeviceCount(&count)) || count == 0;
    return {error.message, none};
  }
  return cached_device(ordinal, device, query);
}

int largest_cluster(KernelHandle) { return 1; }
bool compiled_for_large_clusters(KernelHandle) { return false; }

Error launch(KernelHandle kernel, const Grid& grid, const void* args, void* stream) {
  void* parameters[] = {const_cast<void*>(args)};
  const hipError_t status =
      hipLaunchKernel(reinterpret_cast<const void*>(kernel), dim3(unsigned(grid.blocks)),
                      dim3(unsigned(grid.threads)), parameters, size_t(grid.shared_bytes),
                      static_cast<hipStream_t>(stream));
  const Error error = check(status);
  // Releases differ in which of these they give a library that was built for other GPUs.
  const bool lacks_code = status == hipErrorNoBinaryForGpu ||
                          status == hipErrorInvalidDeviceFunction ||
                          status == hipErrorInvalidImage || status == hipErrorInvalidKernelFile ||
                          status == hipErrorSharedObjectInitFailed;
  return lacks_code ? with_target_hint(error) : error;
}

}  // namespace platform
}  // namespace TW_ABI
}  // namespace tilewright
