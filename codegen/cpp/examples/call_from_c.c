/* Sums the rows of a matrix through the library's C interface. The matrix must have f32 `sum`. */
#include <kernels.h>
#include <stdio.h>
#include <stdlib.h>

#include "device.h"

enum { ROWS = 3, COLUMNS = 100000 };

static float host_x[ROWS][COLUMNS];

static void require(kernels_status status) {
  if (status == KERNELS_OK) return;
  fprintf(stderr, "error: %s\n", kernels_last_error());
  exit(1);
}

int main(void) {
  float host_y[ROWS];
  for (int i = 0; i < ROWS; ++i) {
    for (int j = 0; j < COLUMNS; ++j) host_x[i][j] = (float)(i + 1);
  }

  const int64_t shape[] = {ROWS, COLUMNS};
  const int32_t axes[] = {1};
  const kernels_tensor x = {tile_example_allocate(sizeof host_x), KERNELS_F32, 2, shape, NULL};
  const kernels_tensor y = {tile_example_allocate(sizeof host_y), KERNELS_F32, 1, shape, NULL};
  tile_example_upload(x.data, host_x, sizeof host_x);

  kernels_call call = kernels_call_init("sum");
  call.inputs = &x;
  call.num_inputs = 1;
  call.outputs = &y;
  call.num_outputs = 1;
  call.axes = axes;
  call.num_axes = 1;
  call.stream = tile_example_stream();

  /* So few rows are split across blocks, whose partial sums meet in a workspace. */
  require(kernels_workspace_size(&call, &call.workspace_size));
  call.workspace = tile_example_allocate(call.workspace_size);
  require(kernels_run(&call));
  tile_example_download(host_y, y.data, sizeof host_y);

  int right = 1;
  for (int i = 0; i < ROWS; ++i) right &= host_y[i] == (float)((i + 1) * COLUMNS);
  printf("sum on %s: %g %g %g, %s\n", kernels_targets(), host_y[0], host_y[1], host_y[2],
         right ? "valid" : "WRONG");

  tile_example_release(call.workspace);
  tile_example_release(y.data);
  tile_example_release(x.data);
  return !right;
}
