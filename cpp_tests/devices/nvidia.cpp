// Runs the NVIDIA device files against a stand-in for the CUDA runtime, with two GPUs.
#include <string>

#include "check.h"
#include "tilewright/platform/device_control.hpp"
#include "tilewright/platform/nvidia_device.cpp"

namespace {

using namespace tilewright::platform;

void for_ampere() {}
void for_hopper() {}
void for_no_gpu() {}

int current = 0, questions = 0;
bool has_context[] = {false, true};
constexpr int kClusters[] = {16, 6};  // the second GPU is a slice
bool overlapped = false;

CUresult context_state(CUdevice device, unsigned*, int* in_use) {
  *in_use = has_context[device];
  return CUDA_SUCCESS;
}

CUresult set_context(CUcontext) {
  current = 0;
  return CUDA_SUCCESS;
}

bool overlaps(KernelHandle kernel) {
  CHECK(!launch(kernel, {1, 32, 0, 1, true}, nullptr, nullptr));
  return overlapped;
}

}  // namespace

extern "C" {

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return "no kernel image"; }
cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int) { return cudaSuccess; }

cudaError_t cudaGetDevice(int* device) {
  *device = current;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  has_context[current = device] = true;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  *properties = {};
  properties->major = 9;
  properties->multiProcessorCount = 132;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  if (function == reinterpret_cast<void*>(for_no_gpu)) return cudaErrorNoKernelImageForDevice;
  ++questions;
  *attributes = {};
  attributes->binaryVersion = 90;  // the driver compiles older code for the GPU at hand
  attributes->ptxVersion = function == reinterpret_cast<void*>(for_hopper) ? 90 : 80;
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* size, const void*,
                                                 const cudaLaunchConfig_t*) {
  *size = kClusters[current];
  return cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void*, void**) {
  overlapped = config->numAttrs > 0 &&
               config->attrs[0].id == cudaLaunchAttributeProgrammaticStreamSerialization;
  return cudaSuccess;
}

#if CUDART_VERSION >= 13000
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** found, unsigned,
#else
cudaError_t cudaGetDriverEntryPoint(const char* name, void** found,
#endif
                                             unsigned long long, cudaDriverEntryPointQueryResult*) {
  *found = name == std::string("cuCtxSetCurrent") ? reinterpret_cast<void*>(set_context)
                                                  : reinterpret_cast<void*>(context_state);
  return cudaSuccess;
}

}  // extern "C"

int main() {
  CHECK(overlaps(for_hopper) && !overlaps(for_ampere));
  CHECK(largest_cluster(for_hopper) == 16 && largest_cluster(for_ampere) == 1);
  CHECK(questions == 2);
  const std::string message = launch(for_no_gpu, {1, 32}, nullptr, nullptr).message;
  CHECK(message.find("add sm_90 to its targets") != message.npos);

  {
    const DeviceScope scope(1);
    CHECK(current == 1 && largest_cluster(for_hopper) == 4);
  }
  CHECK(current == 0 && !has_context[0]);

  cudaSetDevice(1);
  {
    const DeviceScope scope(0);
  }
  CHECK(current == 1);
  return failures != 0;
}
