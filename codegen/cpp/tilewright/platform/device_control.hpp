// What the Python module needs beyond the C interface: to change device, and to wait for a stream.
// A function's result is null, or the vendor's message.
#pragma once

#if !defined(__HIP_PLATFORM_AMD__) && !defined(TW_CUDA_ARCHITECTURES)

namespace tilewright::platform {

inline constexpr const char* kMemoryName = "cpu";

struct DeviceScope {
  explicit DeviceScope(int) {}
  const char* error() const { return nullptr; }
};

inline const char* wait_for(void*) { return nullptr; }

}  // namespace tilewright::platform

#else

#if defined(__HIP_PLATFORM_AMD__)
#include <hip/hip_runtime_api.h>
#define TW_VENDOR(name) hip##name
#define TW_MEMORY_NAME "rocm"
#else
#include <cuda_runtime_api.h>
#define TW_VENDOR(name) cuda##name
#define TW_MEMORY_NAME "cuda"
#endif

namespace tilewright::platform {

inline constexpr const char* kMemoryName = TW_MEMORY_NAME;

inline const char* message_of(TW_VENDOR(Error_t) status) {
  return status == TW_VENDOR(Success) ? nullptr : TW_VENDOR(GetErrorString)(status);
}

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
    if (changed_) (void)TW_VENDOR(SetDevice)(previous_);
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

}  // namespace tilewright::platform

#endif
