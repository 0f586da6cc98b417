// What the Python module needs beyond the C interface: to change device, and to wait for a stream.
// A function's result is null, or the vendor's message.
#pragma once

#if !defined(__HIP_PLATFORM_AMD__) && !defined(TW_PLATFORM_NVIDIA)

namespace tilewright {
inline namespace TW_ABI {
namespace platform {

inline constexpr const char* kMemoryName = "cpu";

struct DeviceScope {
  explicit DeviceScope(int) {}
  const char* error() const { return nullptr; }
};

inline const char* wait_for(void*) { return nullptr; }

}  // namespace platform
}  // namespace TW_ABI
}  // namespace tilewright

#else

#if defined(__HIP_PLATFORM_AMD__)
#include <hip/hip_runtime_api.h>
#define TW_VENDOR(name) hip##name
#define TW_MEMORY_NAME "rocm"
#else
#include <cuda.h>
#include <cuda_runtime_api.h>
#define TW_VENDOR(name) cuda##name
#define TW_MEMORY_NAME "cuda"
#endif

namespace tilewright {
inline namespace TW_ABI {
namespace platform {

inline constexpr const char* kMemoryName = TW_MEMORY_NAME;

inline const char* message_of(TW_VENDOR(Error_t) status) {
  return status == TW_VENDOR(Success) ? nullptr : TW_VENDOR(GetErrorString)(status);
}

#if defined(__HIP_PLATFORM_AMD__)

inline void return_to(int device) { (void)hipSetDevice(device); }

#else

// The library is not linked to the driver, so that it loads where there is none.
template <class Function>
Function* driver_function(const char* name) {
  void* found = nullptr;
#if CUDART_VERSION >= 13000
  (void)cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableDefault);
#else
  (void)cudaGetDriverEntryPoint(name, &found, cudaEnableDefault);
#endif
  return reinterpret_cast<Function*>(found);
}

// A fresh thread reports GPU 0, and setting a device makes a context there, which takes hundreds of
// megabytes. So if the process has never used that device, the thread is left with no context.
inline void return_to(int device) {
  static const auto get_state =
      driver_function<decltype(cuDevicePrimaryCtxGetState)>("cuDevicePrimaryCtxGetState");
  static const auto set_context = driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  unsigned flags = 0;
  int in_use = 1;
  if (get_state && set_context) get_state(device, &flags, &in_use);
  in_use ? void(cudaSetDevice(device)) : void(set_context(nullptr));
}

#endif

// Makes a device the thread's current one for as long as it lives.
class DeviceScope {
 public:
  explicit DeviceScope(int device) : error_(message_of(TW_VENDOR(GetDevice)(&previous_))) {
    if (error_ != nullptr || previous_ == device) return;
    error_ = message_of(TW_VENDOR(SetDevice)(device));
    changed_ = error_ == nullptr;
  }
  DeviceScope(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (changed_) return_to(previous_);
  }

  const char* error() const { return error_; }

 private:
  int previous_ = 0;
  bool changed_ = false;
  const char* error_;
};

inline const char* wait_for(void* stream) {
  return message_of(TW_VENDOR(StreamSynchronize)(static_cast<TW_VENDOR(Stream_t)>(stream)));
}

}  // namespace platform
}  // namespace TW_ABI
}  // namespace tilewright

#endif
