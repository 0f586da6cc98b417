// The CPU executor's side of the platform layer, and the description of what a platform provides.
//
// With 32 lanes it has the features of a recent NVIDIA GPU, with 64 those of an AMD one, so that
// the two builds together run every path of the kernels.
#pragma once

#include "tilewright/platform/base.hpp"
#include "tilewright/platform/executor.hpp"

#define TW_DEVICE inline
#define TW_HOST_DEVICE inline
#define TW_UNROLL
#define TW_ROLLED

#ifndef TW_HOST_WAVE_SIZE
#define TW_HOST_WAVE_SIZE 64
#endif

namespace tilewright {
inline namespace TW_ABI {
namespace platform {

inline constexpr int kWaveSize = TW_HOST_WAVE_SIZE;
// Whether blocks can be launched in groups that read each other's shared memory.
inline constexpr bool kHasClusters = kWaveSize == 32;
// Whether such a group may have 16 blocks with 227 KiB each, as on an H100: on the GPU that device
// code is being compiled for, and on any GPU of this platform.
inline constexpr bool kLargeClusters = kHasClusters, kMayHaveLargeClusters = kHasClusters;
// Whether a vector access needs only its element's alignment.
inline constexpr bool kUnalignedAccess = kWaveSize == 64;
// Whether copy_async exists. Without it, staging goes through registers.
inline constexpr bool kAsyncCopies = kWaveSize == 32;

template <class Kernel>
void entry(const void* args) {
  Kernel::run(*static_cast<const typename Kernel::Args*>(args));
}

template <class Kernel>
KernelHandle handle() {
  return reinterpret_cast<KernelHandle>(&entry<Kernel>);
}

inline int thread_id() { return executor::thread_id(); }
inline u32 block_id() { return executor::block_id(); }
// The block's shared memory, aligned to 16 bytes. Its size is set at launch.
inline char* shared_memory() { return executor::shared_memory(); }
// A byte of it, in a form that is cheap to keep and to add to. It is as aligned as the byte.
inline u32 shared_address(int byte) { return u32(byte); }
inline char* shared_pointer(u32 address) { return shared_memory() + i32(address); }

// The same address in global memory. The compiler then works it out once and adds offsets to it,
// where it would otherwise work it out anew for each access.
inline char* anchored(char* global) { return global; }

// A launch with Grid::overlaps may begin before the stream's previous kernel has ended, and touches
// no global memory until this returns. The next such launch may then begin.
inline void await_previous() {}
// A hint that the kernel will read these parts of its arguments.
template <class... Part>
void warm(const Part&...) {}

// Every thread of the block must call it, from the same place.
inline void barrier(int line = __builtin_LINE()) { executor::barrier(line); }
// The same for a cluster. It orders accesses to shared memory alone.
inline void cluster_barrier(int line = __builtin_LINE()) { executor::cluster_barrier(line); }
// Swaps the words with those of the lane whose number is this one's xor `mask`. The whole wave must
// call it.
template <int N>
void lane_xor(u32 (&words)[N], int mask) {
  executor::lane_xor(words, N, mask);
}
// A cluster's barrier in two halves: this thread will read its peers no more; none of theirs will.
inline void cluster_release() {}
inline void await_cluster_release(int line = __builtin_LINE()) { executor::cluster_barrier(line); }
// The same place in the shared memory of the cluster's block `rank`.
template <class T>
const T* cluster_peer(const T* own, int rank) {
  return static_cast<const T*>(executor::cluster_peer(own, rank));
}

// One access of 1, 2, 4, 8 or 16 bytes at a multiple of `Alignment`. Narrow values are
// zero-extended.
template <int Bytes, bool Streaming = false, int Alignment = Bytes>
void load(u32* words, const void* from) {
  if (reinterpret_cast<uintptr_t>(from) % Alignment != 0) executor::fail("a misaligned load");
  words[0] = 0;
  __builtin_memcpy(words, from, Bytes);
}

template <int Bytes, bool Streaming = false, int Alignment = Bytes>
void store(void* to, const u32* words) {
  if (reinterpret_cast<uintptr_t>(to) % Alignment != 0) executor::fail("a misaligned store");
  __builtin_memcpy(to, words, Bytes);
}

// A hint that this address, which may be read, will be soon.
inline void prefetch(const void* address) {
  static_cast<void>(*static_cast<const volatile char*>(address));
}

// Starts a copy of 16 aligned bytes into shared memory. It is there after this thread's await.
inline void copy_async(void* shared, const void* global) { executor::copy_async(shared, global); }
inline void await_copies() { executor::await_copies(); }

// Hides a word's history from the optimiser, which then cannot keep what was unpacked from it.
inline void forget(u32&) {}

// One fiber runs at a time, so a plain update is atomic.
template <class T>
void atomic_add(T* to, T value) {
  if constexpr (T(0.5) != 0) {
    *to += value;
  } else {
    *to = T(u64(*to) + u64(value));
  }
}

// As on NVIDIA, this one flushes subnormals.
inline void atomic_add(f32* to, f32 value) {
  const auto flushed = [](f32 x) { return __builtin_fabsf(x) < 0x1p-126f ? x * 0 : x; };
  *to = flushed(flushed(*to) + flushed(value));
}

// To four aligned floats, each of them atomically.
inline void atomic_add(f32* to, f32 a, f32 b, f32 c, f32 d) {
  if (reinterpret_cast<uintptr_t>(to) % 16 != 0) executor::fail("a misaligned atomic");
  const f32 values[] = {a, b, c, d};
  for (const f32 value : values) atomic_add(to++, value);
}

// Sets the bits of `mask` in a byte whose other bits are another thread's. Of several threads that
// set the same bits, one wins. A GPU swaps the aligned word that holds the byte.
inline void store_bits(char* byte, u32 mask, u32 bits) { *byte = char((*byte & ~mask) | bits); }

template <class Word>
Word atomic_compare_swap(Word* to, Word expected, Word desired) {
  const Word found = *to;
  if (found == expected) *to = desired;
  return found;
}

inline int count_bits(u64 bits) { return __builtin_popcountll(bits); }
inline u32 multiply_high(u32 a, u32 b) { return u32(u64(a) * b >> 32); }
inline u64 multiply_high(u64 a, u64 b) { return u64(__uint128_t(a) * b >> 64); }

// Each rounds once, and is never fused with its neighbours (the build turns contraction off).
template <class F>
F add(F a, F b) {
  return a + b;
}
template <class F>
F mul(F a, F b) {
  return a * b;
}
inline f32 fma(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
inline f64 fma(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }

// The `nan` forms give NaN if either argument is; the `number` forms only if both are.
template <class F>
F max_nan(F a, F b) {
  return a > b || a != a ? a : b;
}
template <class F>
F min_nan(F a, F b) {
  return a < b || a != a ? a : b;
}
template <class F>
F max_number(F a, F b) {
  return a > b || b != b ? a : b;
}
template <class F>
F min_number(F a, F b) {
  return a < b || b != b ? a : b;
}

#define TW_DEFINE(name)                                     \
  inline f32 name(f32 x) { return __builtin_##name##f(x); } \
  inline f64 name(f64 x) { return __builtin_##name(x); }
TW_FOR_EACH_MATH_FUNCTION(TW_DEFINE)
#undef TW_DEFINE

inline f32 rsqrt(f32 x) { return f32(1 / sqrt(f64(x))); }
inline f64 rsqrt(f64 x) { return 1 / sqrt(x); }

#define TW_DEFINE(name)                                               \
  inline f32 name(f32 a, f32 b) { return __builtin_##name##f(a, b); } \
  inline f64 name(f64 a, f64 b) { return __builtin_##name(a, b); }
TW_FOR_EACH_BINARY_MATH_FUNCTION(TW_DEFINE)
#undef TW_DEFINE

// Within 2 ulp. The first two may flush subnormal arguments and results to zero.
inline f32 fast_exp2(f32 x) { return x < -126 ? 0 : exp2(x); }
inline f32 fast_reciprocal(f32 x) { return 1 / x; }
inline f32 fast_divide(f32 a, f32 b) { return a / b; }
// Within 2^-22: absolutely from 1/2 to 2, and relatively elsewhere.
inline f32 fast_log2(f32 x) { return log2(x); }

}  // namespace platform
}  // namespace TW_ABI
}  // namespace tilewright
