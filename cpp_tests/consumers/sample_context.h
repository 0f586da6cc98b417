/* What the samples in the docs may take for granted, on the CPU executor. */
#pragma once

#include <kernels.h>
#include <stdio.h>
#include <stdlib.h>

static void* allocate(size_t bytes) { return calloc(bytes + 1, 1); }

static const int rows = 6, columns = 1000;
static void *x, *w, *y, *sums, *stream;

static void set_up(void) {
  void** buffers[] = {&x, &w, &y, &sums};
  for (size_t i = 0; i < sizeof buffers / sizeof *buffers; ++i) *buffers[i] = allocate(1 << 26);
}

#ifdef __cplusplus
#include <cstdio>
#include <iostream>
#include <kernels.hpp>
#include <tilewright/platform/device.hpp>
#include <tilewright/platform/platform.hpp>
#include <tilewright/runtime/interface/error.hpp>

/* Enough of CUDA and HIP for a plain kernel. One block runs at a time, so it can share a static. */
#define __global__
#define __shared__ static
#define threadIdx (Coordinate{tilewright::platform::thread_id()})
#define blockIdx (Coordinate{int(tilewright::platform::block_id())})

struct Coordinate {
  int x;
};

template <class Body>
struct Calls {
  using Args = Body;
  static void run(const Body& body) { body(); }
};

/* kernel<<<blocks, threads>>>(...) */
template <class Body>
void chevrons(int blocks, int threads, Body body) {
  namespace platform = tilewright::platform;
  if (platform::launch(platform::handle<Calls<Body>>(), {blocks, threads}, &body, nullptr)) abort();
}
#endif

/* Whether the library, or the launch of a hand-made kernel, has refused a call. */
static int has_failed(void) {
  const char* message = kernels_last_error();
#ifdef __cplusplus
  if (*message == 0) message = tilewright::last_error();
#endif
  fputs(message, stderr);
  return *message != 0;
}
