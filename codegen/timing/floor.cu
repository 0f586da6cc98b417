// The floor of a job: a kernel that only streams its bytes. nvcc and hipcc both compile it.
#include <stdint.h>

#ifdef __HIP__
#include <hip/hip_runtime.h>
using Stream = hipStream_t;
#else
using Stream = cudaStream_t;
#endif

constexpr int kThreads = 256;

// With `overlap`, the kernel may start while the stream's previous one drains. Returns an error
// code.
template <class... Args>
int start(void (*kernel)(Args...), unsigned blocks, bool overlap, Stream stream, Args... args) {
#ifdef __HIP__
  kernel<<<blocks, kThreads, 0, stream>>>(args...);
  return hipGetLastError();
#else
  cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {blocks, kThreads, 0, stream, &early, overlap ? 1u : 0u};
  return cudaLaunchKernelEx(&config, kernel, args...);
#endif
}

// A block reads up to Accesses units a thread, and writes its share of the output.
template <int Accesses, bool Overlap>
__global__ void __launch_bounds__(kThreads)
    stream_bytes(const uint4* in, int64_t reads, int block_reads, uint4* out, int64_t writes,
                 int block_writes) {
  uint4 loaded[Accesses] = {}, all = {};
#if __CUDA_ARCH__ >= 900
  if (Overlap) asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
#pragma unroll
  for (int k = 0; k < Accesses; ++k) {
    const int own = k * kThreads + threadIdx.x;
    const int64_t at = int64_t(blockIdx.x) * block_reads + own;
    if (own < block_reads && at < reads) loaded[k] = in[at];
  }
#pragma unroll
  for (const uint4& unit : loaded) {
    all = make_uint4(all.x ^ unit.x, all.y ^ unit.y, all.z ^ unit.z, all.w ^ unit.w);
  }
#pragma unroll
  for (int k = 0; k < Accesses; ++k) {
    const int own = k * kThreads + threadIdx.x;
    const int64_t at = int64_t(blockIdx.x) * block_writes + own;
    if (own < block_writes && at < writes) out[at] = all;
  }
  // Keeps the loads of a thread that writes nothing.
  if (all.x == 0x9e3779b9 && all.y == 0x7f4a7c15 && all.z == all.w) *out = all;
}

template <int Accesses>
int launch(bool overlap, const uint4* in, int64_t reads, uint4* out, int64_t writes,
           Stream stream) {
  const auto share = [](int64_t units, int64_t parts) { return (units + parts - 1) / parts; };
  const int64_t blocks = share(reads > writes ? reads : writes, Accesses * kThreads);
  // Whole lines of 128 bytes.
  const int block_reads = 8 * share(reads, 8 * blocks),
            block_writes = 8 * share(writes, 8 * blocks);
  const auto kernel = overlap ? stream_bytes<Accesses, true> : stream_bytes<Accesses, false>;
  return start(kernel, blocks, overlap, stream, in, reads, block_reads, out, writes, block_writes);
}

// Sizes are in units of 16 bytes; `accesses` is 1, 2, 4 or 8.
extern "C" int run_floor(int accesses, int overlap, const uint4* in, int64_t reads, uint4* out,
                         int64_t writes, Stream stream) {
  const auto chosen = accesses == 1   ? launch<1>
                      : accesses == 2 ? launch<2>
                      : accesses == 4 ? launch<4>
                                      : launch<8>;
  return chosen(overlap, in, reads, out, writes, stream);
}
