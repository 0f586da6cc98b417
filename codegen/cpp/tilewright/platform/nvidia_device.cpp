// Device properties and launches through the CUDA runtime.
#include <cuda_runtime_api.h>
#include <stdio.h>

#include "tilewright/platform/device_cache.hpp"

namespace tilewright::platform {
namespace {

// A kernel gets more than this only after asking.
constexpr int kDefaultSharedBytes = 48 * 1024;
constexpr int kPortableCluster = 8;
constexpr int kBuiltFor[] = {TW_CUDA_ARCHITECTURES};

Error check(cudaError_t status) {
  if (status == cudaSuccess) return {};
  cudaGetLastError();  // reported here, so not left for the caller's next check
  return {cudaGetErrorString(status), status == cudaErrorNoDevice ||
                                          status == cudaErrorInsufficientDriver ||
                                          status == cudaErrorStubLibrary};
}

Error query(int ordinal, Device& device) {
  cudaDeviceProp properties;
  if (const Error error = check(cudaGetDeviceProperties(&properties, ordinal))) return error;
  snprintf(device.architecture, sizeof device.architecture, "sm_%d%d", properties.major,
           properties.minor);
  device.compute_units = properties.multiProcessorCount;
  device.wave_size = properties.warpSize;
  device.threads_per_unit = properties.maxThreadsPerMultiProcessor;
  device.shared_per_block = int(properties.sharedMemPerBlockOptin);
  device.shared_per_unit = int(properties.sharedMemPerMultiprocessor);
  // Code built for an older architecture also runs on a newer one, but without its features.
  int running = 0;
  for (const int built : kBuiltFor) {
    if (built <= properties.major * 10 + properties.minor && built > running) running = built;
  }
  // The data-centre chips allow twice the portable size. Whole, they have a group of 16 units for
  // it.
  const bool large =
      (properties.major == 9 || properties.major == 10) && device.compute_units >= 128;
  device.max_cluster = running < 90 ? 1 : large ? 2 * kPortableCluster : kPortableCluster;
  device.max_threads = i64(properties.maxGridSize[0]) * properties.warpSize;
  return {};
}

}  // namespace

Error current_device(const Device*& device) {
  int ordinal = 0;
  if (const Error error = check(cudaGetDevice(&ordinal))) return error;
  return cached_device(ordinal, device, query);
}

Error launch(KernelHandle kernel, const Grid& grid, const void* args, void* stream) {
  const void* function = reinterpret_cast<const void*>(kernel);
  const Device* device = nullptr;
  if (const Error error = current_device(device)) return error;
  if (grid.shared_bytes > kDefaultSharedBytes) {
    // Always the device's limit, so that threads launching the same kernel cannot disagree.
    const cudaError_t status = cudaFuncSetAttribute(
        function, cudaFuncAttributeMaxDynamicSharedMemorySize, device->shared_per_block);
    if (const Error error = check(status)) return error;
  }

  if (grid.cluster > kPortableCluster) {
    const cudaError_t status =
        cudaFuncSetAttribute(function, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
    if (const Error error = check(status)) return error;
  }

  cudaLaunchAttribute attributes[2];
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(unsigned(grid.blocks));
  config.blockDim = dim3(unsigned(grid.threads));
  config.dynamicSmemBytes = size_t(grid.shared_bytes);
  config.stream = static_cast<cudaStream_t>(stream);
  config.attrs = attributes;
  if (grid.overlaps && device->max_cluster > 1) {  // both came with sm_90
    cudaLaunchAttribute& overlap = attributes[config.numAttrs++];
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
  }
  if (grid.cluster > 1) {
    cudaLaunchAttribute& cluster = attributes[config.numAttrs++];
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {unsigned(grid.cluster), 1, 1};
  }
  void* parameters[] = {const_cast<void*>(args)};
  return check(cudaLaunchKernelExC(&config, function, parameters));
}

}  // namespace tilewright::platform
