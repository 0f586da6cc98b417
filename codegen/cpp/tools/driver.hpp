// Runs and times workloads through the C interface, for the verifier and the profiler alike.
#pragma once

#include <cstddef>
#include <vector>

#include "tools/workload.hpp"

namespace tilewright::tools {

using Bytes = std::vector<unsigned char>;

// Instances that serve the same calls: one op, with its types and NaN policy.
using Variant = std::vector<const c::InstanceInfo*>;

// The library's variants, in the registry's order.
std::vector<Variant> variants();

// A workload of this variant, with its types and default scalars but no shapes yet.
Workload blank_workload(const Variant& variant);

// Throws NoDevice unless there is one to run on.
void require_device();

// Throws the library's last error unless `status` is OK.
void require(c::Status status);

// The same, but an invalid argument is the user's: a UsageError.
void require_valid(c::Status status);

// Device memory that only ever grows, since allocating on a GPU is slow.
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer();

  // At least this many bytes, whose contents are undefined.
  unsigned char* reserve(std::size_t bytes);

 private:
  void* memory_ = nullptr;
  std::size_t size_ = 0;
};

// Where a workload's tensors lie in one block of memory, with a guard band on both sides of each.
struct Placement {
  explicit Placement(const Workload& workload);

  static constexpr std::int64_t kGuardBytes = 1024;
  Lengths origins;    // of each operand's element at index 0, in bytes
  std::int64_t size;  // a multiple of the device's alignment
};

// A workload as the C interface takes it. It points into the workload, which must outlive it.
class Call {
 public:
  // With no instance, dispatch picks one.
  Call(const Workload& workload, const c::InstanceInfo* instance);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  const c::Call* get() const { return &call_; }
  // The name of the instance that would run.
  std::string instance_name() const;
  std::size_t workspace_size() const;
  void bind(unsigned char* memory, const Placement& placement);
  c::Status run(void* workspace, std::size_t workspace_size);

 private:
  std::vector<c::Tensor> tensors_;
  std::vector<c::Scalar> scalars_;
  std::vector<std::int32_t> axes_;
  c::Call call_;
};

// The shape that the library gives each output; none for a subscripted one. Throws UsageError if it
// refuses the inputs.
std::vector<Lengths> output_shapes(const Workload& workload, bool keepdims);

// Times instances on copies of one workload's memory, taken in turn.
class Stopwatch {
 public:
  // With `cold`, there are enough copies that each has left the caches when its turn comes again.
  Stopwatch(const Workload& workload, const Bytes& contents, bool cold);

  // The seconds of one call: the median of several samples, each of at least `repeat` calls.
  double time(const c::InstanceInfo* instance, int warmup, int repeat);
  // Makes one call, and times nothing.
  void run(const c::InstanceInfo* instance);

 private:
  const Workload& workload_;
  Placement placement_;
  std::int64_t copies_ = 1;
  DeviceBuffer buffer_, workspace_;
  unsigned char* memory_;
};

// The bytes that a call must move at least: each distinct element of each tensor, once. Of a
// subscripted one it counts as many as could be picked.
std::int64_t bytes_moved(const Workload& workload);

}  // namespace tilewright::tools
