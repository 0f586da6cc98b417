// Kernels that each show one trait of the emulator.
//
//   probes KERNEL BLOCKS THREADS SHARED_BYTES WORD...
//
// The words are the kernel's one allocation. It prints them as they are afterwards, or the error.
#include <cstdio>
#include <cstdlib>
#include <cstring>

struct dim3 {
  unsigned x, y, z;
};
extern "C" {
int hipLaunchKernel(const void*, dim3, dim3, void**, size_t, struct ihipStream_t*);
int hipMalloc(unsigned**, size_t);
const char* hipGetErrorString(int);
}

#define KERNEL(name) \
  extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, 256))) void name(unsigned* words)
#define THREAD __builtin_amdgcn_workitem_id_x()
extern __attribute__((shared)) unsigned shared[];

// It is refused even though no lane reaches it.
KERNEL(unknown_opcode) {
  if (words[0]) asm volatile("v_cubeid_f32 %0, %0, %0, %0" : "+v"(words[THREAD]));
}
KERNEL(unknown_encoding) { asm volatile(".long 0xffffffff"); }
KERNEL(unknown_modifier) { asm volatile("v_add_f32 %0, %0, %0 mul:2" : "+v"(words[THREAD])); }

KERNEL(load) { words[0] = *(unsigned*)((char*)words + int(words[THREAD])); }
KERNEL(store) { *((char*)words + int(words[THREAD])) = 1; }
KERNEL(load_shared) { words[0] = shared[int(words[THREAD])]; }

KERNEL(unset_registers) {
  asm volatile("v_mov_b32 %0, v40\n v_mov_b32 %1, s40"
               : "=v"(words[0]), "=v"(words[1])
               :
               : "v40", "s40");
}

// Each wave writes its number in the next free word.
KERNEL(order) {
  if (THREAD % 64) return;
  const unsigned place =
      __hip_atomic_fetch_add(words, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  words[1 + place] = __builtin_amdgcn_workgroup_id_x() * 4 + THREAD / 64;
}

// A stack that is indexed at run time lies in scratch memory.
KERNEL(scratch) {
  volatile unsigned stack[8];
  for (int i = 0; i < 8; ++i) stack[i] = 10 * THREAD + i;
  words[THREAD] = stack[words[THREAD]];
}

template <class T>
__attribute__((device)) void divide(T* pairs) {
  T* own = pairs + 2 * (__builtin_amdgcn_workgroup_id_x() * 256 + THREAD);
  own[0] /= own[1];
}
KERNEL(divide_f32) { divide((float*)words); }
KERNEL(divide_f64) { divide((double*)words); }

// Two f32 and a scale become two 4-bit floats in the second byte of a word, and f32 again.
KERNEL(through_fp4) {
#ifdef __gfx950__
  float* own = (float*)words + 4 * THREAD;
  const unsigned packed = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(~0u, own[0], own[1], own[2], 1);
  const auto pair = __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(packed, own[2], 1);
  own[0] = pair[0], own[1] = pair[1], words[4 * THREAD + 3] = packed;
#else
  words[0] = 0;
#endif
}

int main(int, char** argv) {
#define NAMED(name)          \
  {                          \
    #name, (const void*)name \
  }
  const struct {
    const char* name;
    const void* handle;
  } kernels[] = {
      NAMED(unknown_opcode), NAMED(unknown_encoding), NAMED(unknown_modifier), NAMED(load),
      NAMED(store),          NAMED(load_shared),      NAMED(unset_registers),  NAMED(order),
      NAMED(scratch),        NAMED(divide_f32),       NAMED(divide_f64),       NAMED(through_fp4)};
  const auto number = [&](int place) { return unsigned(std::strtoul(argv[place], nullptr, 0)); };
  int count = 0;
  while (argv[5 + count]) ++count;
  unsigned* words;
  hipMalloc(&words, 4 * count);
  for (int i = 0; i < count; ++i) words[i] = number(5 + i);
  void* arguments[] = {&words};
  for (const auto& kernel : kernels) {
    if (std::strcmp(kernel.name, argv[1])) continue;
    const int error = hipLaunchKernel(kernel.handle, {number(2), 1, 1}, {number(3), 1, 1},
                                      arguments, number(4), nullptr);
    if (error) return std::puts(hipGetErrorString(error)), 1;
  }
  for (int i = 0; i < count; ++i) std::printf("%u ", words[i]);
}
