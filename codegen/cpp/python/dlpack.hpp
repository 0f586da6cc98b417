// The parts of the DLPack 1.x ABI that the module reads: https://dmlc.github.io/dlpack/latest/
#pragma once

#include <stdint.h>

namespace tilewright::dlpack {

inline constexpr uint32_t kMajorVersion = 1;

enum DeviceType : int32_t { kCpu = 1, kCuda = 2, kRocm = 10, kCudaManaged = 13 };

struct Device {
  int32_t type;
  int32_t id;
};

struct DataType {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
};

// A capsule named "dltensor" starts with one.
struct Tensor {
  void* data;
  Device device;
  int32_t rank;
  DataType dtype;
  const int64_t* shape;
  const int64_t* strides;  // in elements; null means packed
  uint64_t byte_offset;
};

// What a capsule named "dltensor_versioned" holds.
struct VersionedTensor {
  static constexpr uint64_t kReadOnly = 1, kCopied = 2;

  uint32_t major, minor;
  void* manager;
  void (*deleter)(VersionedTensor*);
  uint64_t flags;
  Tensor tensor;
};

// What a type's `__dlpack_c_exchange_api__` holds. A function that fails sets a Python exception
// and returns -1.
struct ExchangeApi {
  uint32_t major, minor;
  const ExchangeApi* previous;
  void (*owning[3])();
  int (*borrow)(void* object, Tensor* tensor);  // may be null
  int (*current_stream)(int32_t device_type, int32_t device_id, void** stream);
};

}  // namespace tilewright::dlpack
