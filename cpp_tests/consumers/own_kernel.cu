// A program in CMake's CUDA or HIP language: its own kernel beside the library's and a hand-made
// one. With no GPU it exits with 77, once each has said so.
#include <kernels.hpp>
#include <tilewright/block/block_reduce.hpp>
#include <tilewright/core/reducers.hpp>
#include <tilewright/kernel/elementwise_kernel.hpp>
#include <tilewright/runtime/launch.hpp>

#include "../check.h"

#ifdef __HIP__
#define VENDOR(name) hip##name
#else
#define VENDOR(name) cuda##name
#endif

namespace tw = tilewright;

constexpr int kSize = 96;

__global__ void total(const float* x, float* y) {
  using Reduce = tw::BlockReduce<tw::Add<float>, 1, kSize>;
  __shared__ Reduce::Storage storage;
  const float sum = Reduce::reduce(x[threadIdx.x], storage);
  if (threadIdx.x == 0) *y = sum;
}

struct Triple : tw::Problem {
  struct Functor : tw::Functor {
    TW_DEVICE float operator()(float x) const { return 3 * x; }
  };
  using Inputs = tw::List<float>;
  using Outputs = Inputs;
};

int main() {
  alignas(16) float host[kSize + 1];
  for (float& value : host) value = 1;
  float* x = host;
  const bool has_gpu = VENDOR(Malloc)(reinterpret_cast<void**>(&x), sizeof host) == VENDOR(Success);
  if (has_gpu) {
    CHECK(VENDOR(Memcpy)(x, host, sizeof host, VENDOR(MemcpyHostToDevice)) == VENDOR(Success));
  } else {
    x = host;
  }

  const kernels_status expected = has_gpu ? KERNELS_OK : KERNELS_NO_DEVICE;
  using Kernel = tw::ElementwiseKernel<Triple, tw::policy::Flat>;
  CHECK(kernels::neg({x, {kSize}}, {x, {kSize}}).code() == expected);
  CHECK(tw::launch<Kernel>({x, {kSize}}, {x, {kSize}}).code() == expected);
  if (!has_gpu) return failures != 0 ? 1 : 77;

  total<<<1, kSize>>>(x, x + kSize);
  CHECK(VENDOR(Memcpy)(host, x, sizeof host, VENDOR(MemcpyDeviceToHost)) == VENDOR(Success));
  CHECK(host[kSize] == -3 * kSize);
  return failures != 0;
}
