// The CUB peer: the sum of a whole f32 tensor. With a null workspace it only returns its size.
#include <cub/device/device_reduce.cuh>

extern "C" size_t run_cub_sum(const float* in, int64_t count, float* out, void* workspace,
                              size_t bytes, cudaStream_t stream) {
  cub::DeviceReduce::Sum(workspace, bytes, in, out, int(count), stream);
  return bytes;
}
