// The part of the HIP runtime that the library and its tools call. Streams do their work at once.
// The build defines TW_OBJDUMP, and TW_EMULATED as the default target; docs/emulator.md has the
// environment's settings.
#pragma GCC visibility push(default)
#include <hip/hip_runtime_api.h>
#pragma GCC visibility pop

#include <cstdlib>
#include <cstring>
#include <mutex>

#include "emulator/launch.hpp"

namespace emulator {
namespace {

constexpr int kUnknownStatus = 3;
// So few that tests of modest size reach both the split and the unsplit paths.
constexpr char kUsualUnits[] = "4";

// A translation unit's code for all targets.
struct Module {
  const char* bundle;
  std::map<const Gpu*, CodeObject> loaded = {};
};

struct Runtime {
  std::mutex mutex;
  Memory memory;
  std::map<const void*, std::pair<Module*, std::string>> kernels;
};

// Libraries register their code before this file's constructors run, and outlive its destructors.
Runtime& runtime() {
  static Runtime& made = *new Runtime;
  return made;
}

thread_local std::string last_fault;

const char* setting(const char* name, const char* absent) {
  const char* value = std::getenv(name);
  return value && *value ? value : absent;
}

[[noreturn]] void stop(const std::string& unknown) {
  std::fflush(stdout);
  std::fprintf(stderr, "cannot emulate %s\n", unknown.c_str());
  std::_Exit(kUnknownStatus);
}

const Gpu& gpu() {
  const std::string target = setting("TILEWRIGHT_EMULATE", TW_EMULATED);
  for (const Gpu& known : kGpus) {
    if (target == known.target) return known;
  }
  stop("the target " + target);
}

int compute_units() {
  const std::string units = setting("TILEWRIGHT_EMULATE_UNITS", kUsualUnits);
  const int count = units == "all" ? gpu().compute_units : std::atoi(units.c_str());
  if (count < 1) stop("TILEWRIGHT_EMULATE_UNITS=" + units + ": give a positive number, or all");
  return count;
}

hipError_t launch(const void* handle, dim3 grid, dim3 block, void** arguments, size_t shared,
                  hipStream_t stream) {
  const auto found = runtime().kernels.find(handle);
  if (found == runtime().kernels.end()) return hipErrorInvalidDeviceFunction;
  const auto& [module, symbol] = found->second;
  const Gpu& device = gpu();
  const std::string_view elf = CodeObject::find(module->bundle, device);
  if (elf.empty()) return hipErrorNoBinaryForGpu;
  if (grid.y != 1 || grid.z != 1 || block.y != 1 || block.z != 1)
    throw Unknown{"a grid or block with several axes"};

  CodeObject& code =
      module->loaded.try_emplace(&device, elf, device, TW_OBJDUMP, runtime().memory).first->second;
  const u64 seed = std::strtoull(setting("TILEWRIGHT_SEED", "0"), nullptr, 10);
  const Launch launch{device, code.kernel(symbol), grid.x, block.x, shared, arguments, seed};
  launch.check();
  if (setting("TILEWRIGHT_EMULATE_DRY", nullptr)) {
    std::printf("launch %s %u %u %zu %zu\n", symbol.c_str(), grid.x, block.x, shared,
                size_t(stream));
  } else {
    launch.run(runtime().memory);
  }
  return hipSuccess;
}

}  // namespace
}  // namespace emulator

using namespace emulator;

#pragma GCC visibility push(default)
extern "C" {

void tilewright_emulator_count(Counts* counts) { runtime().memory.counts = counts; }

void* __hipRegisterFatBinary(const void* wrapper) {
  // The bundle's address follows a magic number and a version.
  return new Module{static_cast<const char* const*>(wrapper)[1]};
}
void __hipRegisterFunction(Module* module, const void* handle, char*, const char* symbol, unsigned,
                           void*, void*, void*, void*, int*) {
  const std::lock_guard lock(runtime().mutex);
  runtime().kernels[handle] = {module, symbol};
}
void __hipUnregisterFatBinary(Module* module) {
  const std::lock_guard lock(runtime().mutex);
  delete module;
}

hipError_t hipLaunchKernel(const void* handle, dim3 grid, dim3 block, void** arguments,
                           size_t shared, hipStream_t stream) {
  const std::lock_guard lock(runtime().mutex);
  try {
    return launch(handle, grid, block, arguments, shared, stream);
  } catch (const Fault& fault) {
    last_fault = fault.what;
    return hipErrorLaunchFailure;
  } catch (const Unknown& unknown) {
    stop(unknown.what);
  }
}

hipError_t hipGetLastError() { return hipSuccess; }
const char* hipGetErrorString(hipError_t error) {
  if (error == hipErrorLaunchFailure) return last_fault.c_str();
  if (error == hipErrorOutOfMemory) return "out of memory";
  return error == hipErrorNoBinaryForGpu ? "no code for the emulated GPU"
                                         : "the emulator refused the call";
}

hipError_t hipGetDeviceCount(int* count) { return *count = 1, hipSuccess; }
hipError_t hipGetDevice(int* ordinal) { return *ordinal = 0, hipSuccess; }
hipError_t hipGetDeviceProperties(hipDeviceProp_t* device, int) {
  *device = {};
  std::snprintf(device->name, sizeof device->name, "emulated %s with %d compute units", gpu().card,
                compute_units());
  std::snprintf(device->gcnArchName, sizeof device->gcnArchName, "%s%s", gpu().target,
                gpu().generation == 9 ? ":sramecc+:xnack-" : "");
  device->multiProcessorCount = compute_units();
  device->warpSize = gpu().wave_size();
  device->maxThreadsPerBlock = 1024;
  device->maxThreadsPerMultiProcessor = 2048;
  device->sharedMemPerBlock = device->maxSharedMemoryPerMultiProcessor = gpu().shared_bytes;
  return hipSuccess;
}

hipError_t hipHostRegister(void* memory, size_t size, unsigned) {
  const std::lock_guard lock(runtime().mutex);
  if (size) runtime().memory.map(memory, size, Memory::kData);
  return hipSuccess;
}
hipError_t hipHostUnregister(void* memory) {
  const std::lock_guard lock(runtime().mutex);
  return runtime().memory.unmap(memory) ? hipSuccess : hipErrorInvalidValue;
}
hipError_t hipMalloc(void** memory, size_t size) {
  *memory = nullptr;
  if (size == 0) return hipSuccess;
  if (posix_memalign(memory, 256, size)) return hipErrorOutOfMemory;
  return hipHostRegister(std::memset(*memory, 0xff, size), size, 0);
}
hipError_t hipFree(void* memory) {
  const hipError_t status = memory ? hipHostUnregister(memory) : hipSuccess;
  if (status == hipSuccess) std::free(memory);
  return status;
}
hipError_t hipMemcpyAsync(void* to, const void* from, size_t size, hipMemcpyKind, hipStream_t) {
  return std::memcpy(to, from, size), hipSuccess;
}

hipError_t hipStreamCreate(hipStream_t* stream) { return *stream = nullptr, hipSuccess; }
hipError_t hipStreamSynchronize(hipStream_t) { return hipSuccess; }
}
#pragma GCC visibility pop
