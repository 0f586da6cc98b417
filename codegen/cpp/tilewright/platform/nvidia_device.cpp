// Device properties and launches through the CUDA runtime.
#include <cuda_runtime_api.h>
#include <stdio.h>

#include <map>

#include "tilewright/platform/device_cache.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace platform {
namespace {

// A kernel gets more than this only after asking.
constexpr int kDefaultSharedBytes = 48 * 1024;
constexpr int kPortableCluster = 8;
// The virtual architecture that brought clusters and dependent launch.
constexpr int kHopper = 90, kFirstWithSmallClusters = 110;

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
  device.max_threads = i64(properties.maxGridSize[0]) * properties.warpSize;
  device.has_clusters = properties.major >= 9;
  return {};
}

// What a kernel can do on a device. Code for an older architecture also runs on a newer GPU, but
// lacks the instructions behind these, and one program may mix code for several.
struct Abilities {
  bool is_recent;  // it was compiled with clusters, and awaits the previous kernel
  bool has_large_clusters;
  int largest_cluster;
};

// Asks with the largest block, so that the answer holds for any launch. A MIG slice allows fewer.
int ask_largest_cluster(const void* function, int threads, int shared_bytes) {
  if (check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 shared_bytes)))
    return 1;
  // If this is refused, the answer is a portable size.
  check(cudaFuncSetAttribute(function, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(kMaxCluster);
  config.blockDim = dim3(unsigned(threads));
  config.dynamicSmemBytes = size_t(shared_bytes);
  int allowed = 0, blocks = kMaxCluster;
  if (check(cudaOccupancyMaxPotentialClusterSize(&allowed, function, &config))) return 1;
  while (blocks > 1 && blocks > allowed) blocks /= 2;
  return blocks;
}

// Of the current device, which comes with them. Each kernel is asked once for each device.
Error find_abilities(const void* function, const Device*& device, Abilities& abilities) {
  // Never destroyed: a call may come from another static object's destructor.
  static auto& known = *new std::map<std::pair<const void*, const Device*>, Abilities>;
  static std::mutex guard;
  if (const Error error = current_device(device)) return error;
  const std::lock_guard<std::mutex> lock(guard);
  auto found = known.find({function, device});
  if (found == known.end()) {
    cudaFuncAttributes attributes;
    const cudaError_t status = cudaFuncGetAttributes(&attributes, function);
    if (const Error error = check(status)) {
      const bool lacks_code =
          status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction;
      return lacks_code ? with_target_hint(error) : error;
    }
    const bool recent = attributes.ptxVersion >= kHopper;
    const int shared_bytes = device->shared_per_block - int(attributes.sharedSizeBytes);
    const int cluster =
        recent ? ask_largest_cluster(function, attributes.maxThreadsPerBlock, shared_bytes) : 1;
    const bool large = recent && attributes.ptxVersion < kFirstWithSmallClusters;
    found = known.insert({{function, device}, {recent, large, cluster}}).first;
  }
  abilities = found->second;
  return {};
}

}  // namespace

Error current_device(const Device*& device) {
  int ordinal = 0;
  if (const Error error = check(cudaGetDevice(&ordinal))) return error;
  return cached_device(ordinal, device, query);
}

int largest_cluster(KernelHandle kernel) {
  const Device* device = nullptr;
  Abilities abilities;
  // The launch meets the same error, and reports it.
  return find_abilities(reinterpret_cast<const void*>(kernel), device, abilities)
             ? 1
             : abilities.largest_cluster;
}

bool compiled_for_large_clusters(KernelHandle kernel) {
  const Device* device = nullptr;
  Abilities abilities;
  return !find_abilities(reinterpret_cast<const void*>(kernel), device, abilities) &&
         abilities.has_large_clusters;
}

Error launch(KernelHandle kernel, const Grid& grid, const void* args, void* stream) {
  const void* function = reinterpret_cast<const void*>(kernel);
  const Device* device = nullptr;
  Abilities abilities;
  if (const Error error = find_abilities(function, device, abilities)) return error;
  // A device forgets these two when it is reset, so each launch that needs them sets them.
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
  if (grid.overlaps && abilities.is_recent) {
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

}  // namespace platform
}  // namespace TW_ABI
}  // namespace tilewright
