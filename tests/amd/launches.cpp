// Makes one call, first through dispatch and then on each instance that supports it. No tensor has
// memory, so it needs the emulator's dry mode. It reads, with each list after its length:
//
//   op  the first output's dtype or "any"  axes  inputs
//
// An input is its dtype, offset, shape and strides, of which a packed one has none. With
// FAILING_CALL="function code", that function of HIP returns that error.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <string>
#include <vector>

#include "kernels.h"

namespace {

constexpr size_t kStream = 0x5157;

template <class T>
T read() {
  T value{};
  std::cin >> value;
  return value;
}

template <class T>
std::vector<T> read_list() {
  std::vector<T> values(read<size_t>());
  for (T& value : values) value = read<T>();
  return values;
}

kernels_dtype read_dtype() {
  const std::string name = read<std::string>();
  for (kernels_dtype dtype = KERNELS_F64; kernels_dtype_name(dtype); ++dtype) {
    if (name == kernels_dtype_name(dtype)) return dtype;
  }
  return KERNELS_ANY_DTYPE;
}

char* unused_address() {
  static size_t regions = 0;
  return reinterpret_cast<char*>(++regions << 42);
}

void run(kernels_call call) {
  kernels_status status = kernels_workspace_size(&call, &call.workspace_size);
  if (status == KERNELS_OK) status = kernels_run(&call);
  std::printf("status %d %s\n", status, status == KERNELS_OK ? "" : kernels_last_error());
}

template <class... Arguments>
int call_hip(const char* function, Arguments... arguments) {
  const int status =
      reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_NEXT, function))(arguments...);
  const char* failing = std::getenv("FAILING_CALL");
  const char* found =
      failing ? std::strstr(failing, (function + std::string(" ")).c_str()) : nullptr;
  return found ? std::atoi(found + std::strlen(function)) : status;
}

struct Dim3 {
  unsigned x, y, z;
};

}  // namespace

extern "C" {
int hipGetDevice(int* ordinal) { return call_hip(__func__, ordinal); }
int hipGetDeviceCount(int* count) { return call_hip(__func__, count); }
int hipGetDeviceProperties(void* device, int ordinal) {
  return call_hip(__func__, device, ordinal);
}
int hipGetDevicePropertiesR0600(void* device, int ordinal) {
  return call_hip(__func__, device, ordinal);
}
int hipLaunchKernel(void* kernel, Dim3 grid, Dim3 block, void** args, size_t shared, void* stream) {
  return call_hip(__func__, kernel, grid, block, args, shared, stream);
}
}

int main() {
  const std::string op = read<std::string>();
  kernels_call call = kernels_call_init(op.c_str());
  std::vector<kernels_tensor> outputs;
  const kernels_dtype wanted = read_dtype();
  for (int i = 0; const kernels_op_info* info = kernels_op_at(i); ++i) {
    if (op == info->name) outputs.resize(size_t(info->num_outputs));
  }
  outputs.at(0).dtype = wanted;

  const std::vector<int32_t> axes = read_list<int32_t>();
  std::vector<kernels_tensor> inputs(read<size_t>());
  std::vector<std::vector<int64_t>> lists;
  for (kernels_tensor& input : inputs) {
    input.dtype = read_dtype();
    input.data = unused_address() + read<size_t>() * kernels_dtype_size(input.dtype);
    input.shape = lists.emplace_back(read_list<int64_t>()).data();
    input.rank = int32_t(lists.back().size());
    input.strides = lists.emplace_back(read_list<int64_t>()).data();
  }
  call.inputs = inputs.data();
  call.num_inputs = int32_t(inputs.size());
  call.outputs = outputs.data();
  call.num_outputs = int32_t(outputs.size());
  call.axes = axes.data();
  call.num_axes = int32_t(axes.size());
  call.stream = reinterpret_cast<void*>(kStream);
  call.workspace = unused_address();

  std::vector<kernels_output_info> infos(outputs.size());
  if (kernels_describe_outputs(&call, 0, infos.data()) != KERNELS_OK) {
    std::cerr << kernels_last_error() << "\n";
    return 1;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = {unused_address(), infos[i].dtype, infos[i].rank, infos[i].shape, nullptr};
  }

  run(call);
  for (int i = 0; const kernels_instance_info* instance = kernels_instance_at(i); ++i) {
    call.instance = instance->name;
    if (kernels_supports(&call) == KERNELS_OK) run(call);
  }
}
