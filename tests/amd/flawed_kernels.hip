// Each kernel has one of the flaws that the machine-code tests look for, which shows that they can.
#define KERNEL extern "C" __attribute__((global)) void
#define THREAD __builtin_amdgcn_workitem_id_x()

typedef int Four __attribute__((ext_vector_type(4)));

KERNEL spills(int* x) {
  int kept[512];
  for (int i = 0; i < 512; ++i) kept[x[i]] = i;
  x[THREAD] = kept[x[THREAD]];
}

KERNEL loads_narrowly(const int* x, int* y) {
  y[THREAD] = x[THREAD] + x[THREAD + 256] + x[THREAD + 512] + x[THREAD + 768];
}

KERNEL waits_for_each_load(const Four* x, Four* y) { y[THREAD] = x[x[x[x[THREAD].x].y].z]; }

KERNEL reduces_through_memory(int* x) {
  __attribute__((shared)) static int partial[64];
  partial[THREAD] = x[THREAD];
  __builtin_amdgcn_s_barrier();
  x[THREAD] = partial[THREAD] + partial[THREAD ^ 1];
}

KERNEL accesses_flatly(const unsigned long* addresses) { *(int*)addresses[THREAD] = 0; }

// Through a pointer, which no compiler's flags can inline.
KERNEL calls(int* x, int (*function)(int), int count) {
  for (int i = 0; i < count; ++i) x[i] = function(x[i]);
}

template <class T>
__attribute__((device, always_inline)) void divide(T* x, int count) {
  for (int i = THREAD; i < count; i += 256) x[i] = x[i] / x[i + count];
}
KERNEL divides_i32(int* x, int count) { divide(x, count); }
KERNEL divides_i64(long* x, int count) { divide(x, count); }
KERNEL divides_f32(float* x, int count) { divide(x, count); }
KERNEL divides_once(int* x) { x[THREAD] /= x[THREAD + 256]; }
