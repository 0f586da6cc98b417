// The platform layer for AMD GPUs, through any clang that knows HIP. host.hpp says what each name
// does. It stands on compiler builtins alone, which are the same from ROCm 5 to ROCm 7.
#pragma once

#include "tilewright/platform/base.hpp"

// The HIP headers cost more to compile than an op's kernels, so the library's own build leaves
// them out (-nogpuinc) and declares the little that clang's launch stubs refer to.
#ifdef TW_WITHOUT_HIP_HEADERS
struct dim3 {
  uint32_t x, y, z;
};
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, size_t, struct ihipStream_t*);
#else
#include <hip/hip_runtime.h>
#endif

#define TW_DEVICE __attribute__((device, always_inline)) inline
#define TW_HOST_DEVICE __attribute__((host, device, always_inline)) inline
#define TW_UNROLL _Pragma("unroll")
#define TW_ROLLED _Pragma("nounroll")

namespace tilewright {
inline namespace TW_ABI {
namespace platform {

inline constexpr bool kHasClusters = false, kLargeClusters = false, kMayHaveLargeClusters = false;
inline constexpr bool kUnalignedAccess = true;

// kMinBlocks is not passed on: the compiler already seeks occupancy, and a floor would make it
// spill.
template <class Kernel>
__attribute__((global, amdgpu_flat_work_group_size(1, Kernel::kMaxThreads))) void entry(
    typename Kernel::Args) {
  // Read in place: a by-value parameter that is indexed at run time may be copied to scratch.
  Kernel::run(*(const typename Kernel::Args*)__builtin_amdgcn_kernarg_segment_ptr());
}

template <class Kernel>
KernelHandle handle() {
  return reinterpret_cast<KernelHandle>(&entry<Kernel>);
}

TW_DEVICE int thread_id() { return __builtin_amdgcn_workitem_id_x(); }
TW_DEVICE u32 block_id() { return __builtin_amdgcn_workgroup_id_x(); }
TW_DEVICE char* shared_memory() {
  extern __attribute__((shared, aligned(16))) char tilewright_shared[];
  return tilewright_shared;
}

TW_DEVICE u32 shared_address(int byte) { return u32(byte); }
TW_DEVICE char* shared_pointer(u32 address) { return shared_memory() + i32(address); }

TW_DEVICE char* anchored(char* global) { return global; }

TW_DEVICE void await_previous() {}
template <class... Part>
TW_DEVICE void warm(const Part&...) {}

TW_DEVICE void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

TW_DEVICE void cluster_barrier() {}
TW_DEVICE void cluster_release() {}
TW_DEVICE void await_cluster_release() {}
template <class T>
TW_DEVICE const T* cluster_peer(const T* own, int) {
  return own;
}

// The type of one access, with the alignment that the caller vouches for.
template <int Bytes, int Alignment>
struct Access {
  typedef u32 Words __attribute__((ext_vector_type(Bytes / 4)));
  typedef Words Type __attribute__((aligned(Alignment)));
};
template <>
struct Access<2, 2> {
  typedef u16 Type;
};
template <>
struct Access<2, 1> {
  typedef u16 Type __attribute__((aligned(1)));
};
template <>
struct Access<1, 1> {
  typedef u8 Type;
};

template <int Bytes, bool Streaming = false, int Alignment = Bytes>
TW_DEVICE void load(u32* words, const void* from) {
  using Type = typename Access<Bytes, Alignment>::Type;
  const Type* source = static_cast<const Type*>(from);
  const Type value = Streaming ? __builtin_nontemporal_load(source) : *source;
  if constexpr (Bytes < 4) {
    words[0] = value;
  } else {
    TW_UNROLL for (int w = 0; w < Bytes / 4; ++w) words[w] = value[w];
  }
}

template <int Bytes, bool Streaming = false, int Alignment = Bytes>
TW_DEVICE void store(void* to, const u32* words) {
  using Type = typename Access<Bytes, Alignment>::Type;
  Type value;
  if constexpr (Bytes < 4) {
    value = Type(words[0]);
  } else {
    TW_UNROLL for (int w = 0; w < Bytes / 4; ++w) value[w] = words[w];
  }
  Type* target = static_cast<Type*>(to);
  if constexpr (Streaming) {
    __builtin_nontemporal_store(value, target);
  } else {
    *target = value;
  }
}

TW_DEVICE void prefetch(const void*) {}

// There is no asynchronous copy, so staging goes through registers, several loads at a time.
inline constexpr bool kAsyncCopies = false;
TW_DEVICE void copy_async(void*, const void*) {}
TW_DEVICE void await_copies() {}

TW_DEVICE void forget([[maybe_unused]] u32& word) {
#ifdef __HIP_DEVICE_COMPILE__
  asm volatile("" : "+v"(word));
#endif
}

// Before gfx942 and gfx12, a float atomic is silently lost on fine-grained memory, which the
// caller's output may be. Told so, the compiler emits a compare-and-swap loop on those GPUs alone.
// Older compilers assume it; newer ones assume the opposite.
#if __has_extension(clang_atomic_attributes)
#define TW_ON_ANY_MEMORY [[clang::atomic(fine_grained_memory, remote_memory)]]
#else
#define TW_ON_ANY_MEMORY
#endif

template <class T>
TW_DEVICE void atomic_add(T* to, T value) {
  TW_ON_ANY_MEMORY {
    __hip_atomic_fetch_add(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  }
}

TW_DEVICE void atomic_add(f32* to, f32 a, f32 b, f32 c, f32 d) {
  const f32 values[] = {a, b, c, d};
  TW_UNROLL for (int e = 0; e < 4; ++e) atomic_add(to + e, values[e]);
}

template <class Word>
TW_DEVICE Word atomic_compare_swap(Word* to, Word expected, Word desired) {
  __hip_atomic_compare_exchange_strong(to, &expected, desired, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                       __HIP_MEMORY_SCOPE_AGENT);
  return expected;
}
TW_DEVICE u32 atomic_load(const u32* from) {
  return __hip_atomic_load(from, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

TW_DEVICE int count_bits(u64 bits) { return __builtin_popcountll(bits); }
TW_DEVICE u32 multiply_high(u32 a, u32 b) { return u32(u64(a) * b >> 32); }
TW_DEVICE u64 multiply_high(u64 a, u64 b) { return u64(__uint128_t(a) * b >> 64); }

template <class F>
TW_HOST_DEVICE F add(F a, F b) {
#pragma clang fp contract(off)
  return a + b;
}
template <class F>
TW_HOST_DEVICE F mul(F a, F b) {
#pragma clang fp contract(off)
  return a * b;
}
TW_DEVICE f32 fma(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
TW_DEVICE f64 fma(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }

template <class F>
TW_HOST_DEVICE F max_nan(F a, F b) {
  return a > b || a != a ? a : b;
}
template <class F>
TW_HOST_DEVICE F min_nan(F a, F b) {
  return a < b || a != a ? a : b;
}
TW_HOST_DEVICE f32 max_number(f32 a, f32 b) { return __builtin_fmaxf(a, b); }
TW_HOST_DEVICE f64 max_number(f64 a, f64 b) { return __builtin_fmax(a, b); }
TW_HOST_DEVICE f32 min_number(f32 a, f32 b) { return __builtin_fminf(a, b); }
TW_HOST_DEVICE f64 min_number(f64 a, f64 b) { return __builtin_fmin(a, b); }

// The math functions are those of the device library, which clang links into every kernel.
namespace ocml {
#define TW_DEFINE(name)                                            \
  extern "C" __attribute__((device)) f32 __ocml_##name##_f32(f32); \
  extern "C" __attribute__((device)) f64 __ocml_##name##_f64(f64); \
  TW_DEVICE f32 name(f32 x) { return __ocml_##name##_f32(x); }     \
  TW_DEVICE f64 name(f64 x) { return __ocml_##name##_f64(x); }
TW_FOR_EACH_MATH_FUNCTION(TW_DEFINE)
TW_DEFINE(rsqrt)
#undef TW_DEFINE
}  // namespace ocml
using namespace ocml;

// ROCm 5's library gives +0 for -0. Both functions have their argument's sign everywhere.
TW_DEVICE f32 expm1(f32 x) { return __builtin_copysignf(ocml::expm1(x), x); }
TW_DEVICE f64 expm1(f64 x) { return __builtin_copysign(ocml::expm1(x), x); }
TW_DEVICE f32 log1p(f32 x) { return __builtin_copysignf(ocml::log1p(x), x); }
TW_DEVICE f64 log1p(f64 x) { return __builtin_copysign(ocml::log1p(x), x); }

#define TW_DEFINE(name)                                                  \
  extern "C" __attribute__((device)) f32 __ocml_##name##_f32(f32, f32);  \
  extern "C" __attribute__((device)) f64 __ocml_##name##_f64(f64, f64);  \
  TW_DEVICE f32 name(f32 a, f32 b) { return __ocml_##name##_f32(a, b); } \
  TW_DEVICE f64 name(f64 a, f64 b) { return __ocml_##name##_f64(a, b); }
TW_FOR_EACH_BINARY_MATH_FUNCTION(TW_DEFINE)
#undef TW_DEFINE

extern "C" __attribute__((device)) f32 __ocml_native_exp2_f32(f32);
TW_DEVICE f32 fast_exp2(f32 x) {
#if __has_builtin(__builtin_amdgcn_exp2f)  // where it exists, the library's form guards subnormals
  return __builtin_amdgcn_exp2f(x);
#else
  return __ocml_native_exp2_f32(x);
#endif
}
TW_HOST_DEVICE f32 fast_reciprocal(f32 x) {
#ifdef __HIP_DEVICE_COMPILE__
  return __builtin_amdgcn_rcpf(x);
#else
  return 1 / x;
#endif
}
TW_DEVICE f32 fast_log2(f32 x) { return log2(x); }  // the instruction, and a guard for subnormals
TW_DEVICE f32 fast_divide(f32 a, f32 b) { return a / b; }

}  // namespace platform
}  // namespace TW_ABI
}  // namespace tilewright

#include "tilewright/platform/amd_conversions.hpp"
#include "tilewright/platform/amd_lanes.hpp"
#include "tilewright/platform/gpu_store_bits.hpp"
