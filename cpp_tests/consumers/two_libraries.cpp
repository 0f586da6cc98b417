// Two generated libraries in one program, each with its own `neg` and its own errors.
#include <kernels.hpp>
#include <other.hpp>

#include "../check.h"

int main() {
  const float x[] = {1, 2};
  float y[2] = {};
  CHECK(kernels::neg({x, {2}}, {y, {2}}).ok() && y[1] == -2);
  CHECK(other::neg({x, {2}}, {y, {2}}).ok() && y[1] == 8);

  CHECK(!kernels::neg({x, {2}}, {y, {3}}).ok() && !other::neg({x, {2}}, {y, {4}}).ok());
  CHECK(strstr(kernels_last_error(), "(3)") && strstr(other_last_error(), "(4)"));
  CHECK(kernels_op_count() == 2 && other_op_count() == 1);
  return failures != 0;
}
