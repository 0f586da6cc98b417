// The platform layer for NVIDIA GPUs, through nvcc. host.hpp says what each name does.
#pragma once

#include "tilewright/platform/base.hpp"

#define TW_DEVICE __device__ __forceinline__
#define TW_HOST_DEVICE __host__ __device__ __forceinline__
#ifdef __CUDA_ARCH__
#define TW_UNROLL _Pragma("unroll")
#define TW_ROLLED _Pragma("unroll 1")
#else
#define TW_UNROLL
#define TW_ROLLED
#endif

namespace tilewright {
inline namespace TW_ABI {
namespace platform {

inline constexpr int kWaveSize = 32;
inline constexpr bool kUnalignedAccess = false;
inline constexpr bool kAsyncCopies = true;
inline constexpr bool kMayHaveLargeClusters = true;
#if __CUDA_ARCH__ >= 900 && __CUDA_ARCH__ < 1100
inline constexpr bool kLargeClusters = true;
#else
inline constexpr bool kLargeClusters = false;
#endif
#if __CUDA_ARCH__ >= 900
inline constexpr bool kHasClusters = true;
#else
inline constexpr bool kHasClusters = false;
#endif

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kMaxThreads, Kernel::kMinBlocks)
    entry(const __grid_constant__ typename Kernel::Args args) {
  Kernel::run(args);
}

template <class Kernel>
KernelHandle handle() {
  return reinterpret_cast<KernelHandle>(&entry<Kernel>);
}

TW_DEVICE int thread_id() { return threadIdx.x; }
TW_DEVICE u32 block_id() { return blockIdx.x; }
TW_DEVICE char* shared_memory() {
  extern __shared__ __align__(16) char tilewright_shared[];
  return tilewright_shared;
}

// The compiler would read the base from a slow special register at each use, even within a loop.
TW_DEVICE u32 shared_address(int byte) {
  u32 address = u32(__cvta_generic_to_shared(shared_memory())) + byte;
  asm volatile("" : "+r"(address));
  return address;
}
TW_DEVICE char* shared_pointer(u32 address) {
  return static_cast<char*>(__cvta_shared_to_generic(address));
}

TW_DEVICE char* anchored(char* global) {
  size_t address = __cvta_generic_to_global(global);
  asm("" : "+l"(address));
  return static_cast<char*>(__cvta_global_to_generic(address));
}

TW_DEVICE void await_previous() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// The constant cache has no prefetch. So this reads a word of each line, and feeds them to a branch
// that does nothing, which keeps the compiler from dropping the loads.
template <class... Part>
TW_DEVICE void warm([[maybe_unused]] const Part&... parts) {
#if __CUDA_ARCH__ >= 900
  const auto mixed = [](const auto& part) {
    constexpr int kLineWords = 16, kWords = sizeof part / 4;
    const u32* words = reinterpret_cast<const u32*>(&part);
    // A part need not start a line, so its last word may lie in one more.
    u32 mix = words[kWords - 1];
    TW_UNROLL for (int w = 0; w + 1 < kWords; w += kLineWords) mix ^= words[w];
    return mix;
  };
  if ((mixed(parts) ^ ...) == 0x9e3779b9) __nanosleep(0);
#endif
}

TW_DEVICE void barrier() { __syncthreads(); }

template <int N>
TW_DEVICE void lane_xor(u32 (&words)[N], int mask) {
  TW_UNROLL for (u32& word : words) word = __shfl_xor_sync(~0u, word, mask);
}

TW_DEVICE void cluster_barrier() {
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 13
  // A fence for shared memory alone: the barrier's own would wait for global memory too.
  asm volatile(
      "fence.release.sync_restrict::shared::cta.cluster;\n"
      "barrier.cluster.arrive.relaxed;\n"
      "barrier.cluster.wait;" ::
          : "memory");
#elif __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
#endif
}

TW_DEVICE void cluster_release() {
#if __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
#endif
}

TW_DEVICE void await_cluster_release() {
#if __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.wait;" ::: "memory");
#endif
}

template <class T>
TW_DEVICE const T* cluster_peer(const T* own, [[maybe_unused]] int rank) {
#if __CUDA_ARCH__ >= 900
  asm("mapa.u64 %0, %0, %1;" : "+l"(own) : "r"(rank));
#endif
  return own;
}

template <bool Streaming, class T>
TW_DEVICE T read(const void* from) {
  if constexpr (Streaming) return __ldcs(static_cast<const T*>(from));
  return *static_cast<const T*>(from);
}

template <bool Streaming, class T>
TW_DEVICE void write(void* to, T value) {
  if constexpr (Streaming) {
    __stcs(static_cast<T*>(to), value);
  } else {
    *static_cast<T*>(to) = value;
  }
}

template <int Bytes, bool Streaming = false, int Alignment = Bytes>
TW_DEVICE void load(u32* words, const void* from) {
  static_assert(Alignment == Bytes);
  if constexpr (Bytes == 16) {
    const uint4 v = read<Streaming, uint4>(from);
    words[0] = v.x, words[1] = v.y, words[2] = v.z, words[3] = v.w;
  } else if constexpr (Bytes == 8) {
    const uint2 v = read<Streaming, uint2>(from);
    words[0] = v.x, words[1] = v.y;
  } else if constexpr (Bytes == 4) {
    words[0] = read<Streaming, u32>(from);
  } else {
    words[0] = Bytes == 2 ? read<Streaming, u16>(from) : read<Streaming, u8>(from);
  }
}

template <int Bytes, bool Streaming = false, int Alignment = Bytes>
TW_DEVICE void store(void* to, const u32* words) {
  static_assert(Alignment == Bytes);
  if constexpr (Bytes == 16) {
    write<Streaming>(to, uint4{words[0], words[1], words[2], words[3]});
  } else if constexpr (Bytes == 8) {
    write<Streaming>(to, uint2{words[0], words[1]});
  } else if constexpr (Bytes == 4) {
    write<Streaming>(to, words[0]);
  } else if constexpr (Bytes == 2) {
    write<Streaming>(to, u16(words[0]));
  } else {
    write<Streaming>(to, u8(words[0]));
  }
}

TW_DEVICE void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

TW_DEVICE void copy_async(void* shared, const void* global) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(u32(__cvta_generic_to_shared(shared))),
      "l"(__cvta_generic_to_global(global))
      : "memory");
#else
  *static_cast<uint4*>(shared) = *static_cast<const uint4*>(global);
#endif
}

TW_DEVICE void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

TW_DEVICE void forget(u32& word) { asm volatile("" : "+r"(word)); }

template <class T>
TW_DEVICE void atomic_add(T* to, T value) {
  atomicAdd(to, value);
}
TW_DEVICE void atomic_add(i64* to, i64 value) {
  atomicAdd(reinterpret_cast<unsigned long long*>(to), value);
}
TW_DEVICE void atomic_add(f32* to, f32 a, f32 b, f32 c, f32 d) {
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
  atomicAdd(reinterpret_cast<float4*>(to), float4{a, b, c, d});
#else
  atomicAdd(to, a), atomicAdd(to + 1, b), atomicAdd(to + 2, c), atomicAdd(to + 3, d);
#endif
}
TW_DEVICE u32 atomic_compare_swap(u32* to, u32 expected, u32 desired) {
  return atomicCAS(to, expected, desired);
}
TW_DEVICE u64 atomic_compare_swap(u64* to, u64 expected, u64 desired) {
  return atomicCAS(reinterpret_cast<unsigned long long*>(to), expected, desired);
}
TW_DEVICE u32 atomic_load(const u32* from) { return *static_cast<const volatile u32*>(from); }

TW_DEVICE int count_bits(u64 bits) { return __popcll(bits); }
TW_DEVICE u32 multiply_high(u32 a, u32 b) { return __umulhi(a, b); }
TW_DEVICE u64 multiply_high(u64 a, u64 b) { return __umul64hi(a, b); }

#ifdef __CUDA_ARCH__
TW_HOST_DEVICE f32 add(f32 a, f32 b) { return __fadd_rn(a, b); }
TW_HOST_DEVICE f64 add(f64 a, f64 b) { return __dadd_rn(a, b); }
TW_HOST_DEVICE f32 mul(f32 a, f32 b) { return __fmul_rn(a, b); }
TW_HOST_DEVICE f64 mul(f64 a, f64 b) { return __dmul_rn(a, b); }
#else
template <class F>
TW_HOST_DEVICE F add(F a, F b) {
  return a + b;
}
template <class F>
TW_HOST_DEVICE F mul(F a, F b) {
  return a * b;
}
#endif
TW_DEVICE f32 fma(f32 a, f32 b, f32 c) { return __fmaf_rn(a, b, c); }
TW_DEVICE f64 fma(f64 a, f64 b, f64 c) { return __fma_rn(a, b, c); }

template <class F>
TW_HOST_DEVICE F max_nan(F a, F b) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(F) == 4) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  return a > b || a != a ? a : b;
}

template <class F>
TW_HOST_DEVICE F min_nan(F a, F b) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(F) == 4) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  return a < b || a != a ? a : b;
}

TW_HOST_DEVICE f32 max_number(f32 a, f32 b) { return ::fmaxf(a, b); }
TW_HOST_DEVICE f64 max_number(f64 a, f64 b) { return ::fmax(a, b); }
TW_HOST_DEVICE f32 min_number(f32 a, f32 b) { return ::fminf(a, b); }
TW_HOST_DEVICE f64 min_number(f64 a, f64 b) { return ::fmin(a, b); }

#define TW_DEFINE(name)                              \
  TW_DEVICE f32 name(f32 x) { return ::name##f(x); } \
  TW_DEVICE f64 name(f64 x) { return ::name(x); }
TW_FOR_EACH_MATH_FUNCTION(TW_DEFINE)
TW_DEFINE(rsqrt)
#undef TW_DEFINE

#define TW_DEFINE(name)                                        \
  TW_DEVICE f32 name(f32 a, f32 b) { return ::name##f(a, b); } \
  TW_DEVICE f64 name(f64 a, f64 b) { return ::name(a, b); }
TW_FOR_EACH_BINARY_MATH_FUNCTION(TW_DEFINE)
#undef TW_DEFINE

TW_DEVICE f32 fast_exp2(f32 x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
TW_HOST_DEVICE f32 fast_reciprocal(f32 x) {
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 1 / x;
#endif
}
TW_DEVICE f32 fast_log2(f32 x) {
  asm("lg2.approx.f32 %0, %0;" : "+f"(x));
  return x;
}
TW_DEVICE f32 fast_divide(f32 a, f32 b) {
  asm("div.full.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

}  // namespace platform
}  // namespace TW_ABI
}  // namespace tilewright

#include "tilewright/platform/gpu_store_bits.hpp"
#include "tilewright/platform/nvidia_conversions.hpp"
