// Runs the AMD device file against a stand-in for the HIP runtime, whose launches fail.
#include <string>

#include "check.h"
#include "tilewright/platform/amd_device.cpp"

namespace {

hipError_t failure = hipSuccess;

bool names_the_target(hipError_t status) {
  failure = status;
  const std::string message =
      tilewright::platform::launch(nullptr, {1, 64}, nullptr, nullptr).message;
  return message.find("add gfx942 to its targets") != message.npos;
}

}  // namespace

extern "C" {

hipError_t hipGetLastError() { return hipSuccess; }
const char* hipGetErrorString(hipError_t) { return "it failed"; }
hipError_t hipGetDeviceCount(int*) { return hipErrorNoDevice; }
hipError_t hipLaunchKernel(const void*, dim3, dim3, void**, size_t, hipStream_t) { return failure; }

hipError_t hipGetDevice(int* device) {
  *device = 0;
  return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int) {
  strcpy(properties->gcnArchName, "gfx942:sramecc+:xnack-");
  return hipSuccess;
}

}  // extern "C"

int main() {
  for (const hipError_t status :
       {hipErrorNoBinaryForGpu, hipErrorInvalidDeviceFunction, hipErrorSharedObjectInitFailed,
        hipErrorInvalidImage, hipErrorInvalidKernelFile}) {
    CHECK(names_the_target(status));
  }
  CHECK(!names_the_target(hipErrorOutOfMemory));
  return failures != 0;
}
