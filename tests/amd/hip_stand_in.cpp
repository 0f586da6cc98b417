// Stands in for the HIP runtime: it describes one GPU and prints each launch. It runs no kernel.
//
//   STAND_IN_GPU    "architecture compute_units wave_size"; unset for a machine with no GPU
//   STAND_IN_FAULT  "function code": that function returns that error
#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <sstream>
#include <string>

namespace {

std::istringstream setting(const char* name) {
  const char* text = std::getenv(name);
  return std::istringstream(text ? text : "");
}

hipError_t outcome(const std::string& function) {
  std::string faulty;
  int code = 0;
  setting("STAND_IN_FAULT") >> faulty >> code;
  return faulty == function ? hipError_t(code) : hipSuccess;
}

bool has_gpu() { return std::getenv("STAND_IN_GPU") != nullptr; }

std::map<const void*, std::string>& kernels() {
  static std::map<const void*, std::string> registered;
  return registered;
}

}  // namespace

extern "C" {

void** __hipRegisterFatBinary(const void*) {
  static void* module;
  return &module;
}
void __hipUnregisterFatBinary(void**) {}
void __hipRegisterFunction(void**, const void* handle, char*, const char* symbol, unsigned, void*,
                           void*, void*, void*, int*) {
  kernels()[handle] = symbol;
}
// Clang's launch stubs refer to it, but the library launches through none of them.
hipError_t __hipPopCallConfiguration(dim3*, dim3*, size_t*, hipStream_t*) { std::abort(); }

hipError_t hipGetLastError() { return hipSuccess; }
const char* hipGetErrorString(hipError_t) { return "the stand-in's fault"; }

hipError_t hipGetDeviceCount(int* count) {
  *count = has_gpu();
  return has_gpu() ? hipSuccess : hipErrorNoDevice;
}

hipError_t hipGetDevice(int* ordinal) {
  *ordinal = 0;
  return has_gpu() ? outcome("hipGetDevice") : hipErrorInvalidDevice;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int) {
  *properties = {};
  setting("STAND_IN_GPU") >> properties->gcnArchName >> properties->multiProcessorCount >>
      properties->warpSize;
  properties->maxThreadsPerBlock = 1024;
  properties->maxThreadsPerMultiProcessor = 2048;
  properties->sharedMemPerBlock = properties->maxSharedMemoryPerMultiProcessor = 65536;
  return outcome("hipGetDeviceProperties");
}

hipError_t hipLaunchKernel(const void* handle, dim3 grid, dim3 block, void**, size_t shared,
                           hipStream_t stream) {
  std::printf("launch %s %llu %u %zu %zu\n", kernels().at(handle).c_str(),
              1ull * grid.x * grid.y * grid.z, block.x * block.y * block.z, shared,
              reinterpret_cast<size_t>(stream));
  return outcome("hipLaunchKernel");
}
}
