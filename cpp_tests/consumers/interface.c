/* Uses the C interface as a program would, on the CPU executor. It needs f32 `sum` alone. */
#include <kernels.h>

#include "../check.h"

static float values[] = {1, 2, 3, 4, 5, 6}, sums[2];
static const int64_t shape[] = {2, 3};
static const int32_t last_axis = -1;
static const kernels_tensor x = {values, KERNELS_F32, 2, shape, NULL};
static const kernels_tensor y = {sums, KERNELS_F32, 1, shape, NULL};

static kernels_call row_sums(void) {
  kernels_call call = kernels_call_init("sum");
  call.inputs = &x;
  call.outputs = &y;
  call.num_inputs = call.num_outputs = 1;
  call.axes = &last_axis;
  call.num_axes = 1;
  sums[0] = sums[1] = 0;
  return call;
}

static int refused(kernels_status status, kernels_status code, const char* words) {
  if (status == code && strstr(kernels_last_error(), words) && sums[0] == 0) return 1;
  printf("status %d: %s\n", status, kernels_last_error());
  return 0;
}

static int invalid(kernels_status status, const char* words) {
  return refused(status, KERNELS_INVALID_ARGUMENT, words);
}

static void a_call_runs(void) {
  const kernels_scalar twice = {"alpha", 2};
  kernels_call call = row_sums();
  size_t bytes = 1;
  CHECK(kernels_supports(&call) == KERNELS_OK && sums[0] == 0);
  CHECK(kernels_workspace_size(&call, &bytes) == KERNELS_OK && bytes == 0);
  CHECK(kernels_run(&call) == KERNELS_OK && sums[0] == 6 && sums[1] == 15);
  call.scalars = &twice;
  call.num_scalars = 1;
  CHECK(kernels_run(&call) == KERNELS_OK && sums[0] == 12 && sums[1] == 30);
}

static void a_plan_outlives_its_call(void) {
  int64_t lengths[] = {2, 3};
  kernels_tensor later = {NULL, KERNELS_F32, 2, lengths, NULL};
  const void* data[] = {values, sums};
  kernels_call call = row_sums();
  kernels_plan* plan = NULL;
  call.inputs = &later;
  CHECK(kernels_plan_create(&call, &plan) == KERNELS_OK);
  memset(&call, 0xff, sizeof call);
  memset(&later, 0xff, sizeof later);
  lengths[1] = 1;
  CHECK(invalid(kernels_plan_run(plan, NULL, 2, NULL, 0, NULL), "takes 2 pointers"));
  CHECK(kernels_plan_run(plan, data, 2, NULL, 0, NULL) == KERNELS_OK && sums[1] == 15);
  CHECK(strncmp(kernels_plan_instance(plan), "sum.f32.", 8) == 0);
  kernels_plan_destroy(plan);

  call = row_sums();
  call.instance = "sum.f32.best";
  CHECK(invalid(kernels_plan_create(&call, &plan), "no instance 'sum.f32.best'") && plan == NULL);
}

#define CHECK_INVALID(change, words)           \
  do {                                         \
    kernels_call call = row_sums();            \
    kernels_tensor in = x;                     \
    call.inputs = &in;                         \
    change;                                    \
    CHECK(invalid(kernels_run(&call), words)); \
  } while (0)

static void mistakes_are_statuses(void) {
  const kernels_scalar unknown = {"gamma", 1};
  kernels_call good = row_sums();
  CHECK_INVALID(call.op = NULL, "op is null");
  CHECK_INVALID(call.inputs = NULL, "takes 1 inputs");
  CHECK_INVALID(call.num_outputs = 1000, "takes 1 outputs");
  CHECK_INVALID(call.axes = NULL, "num_axes is 1");
  CHECK_INVALID(call.num_scalars = -1, "num_scalars is -1");
  CHECK_INVALID((call.scalars = &unknown, call.num_scalars = 1), "no scalar 'gamma'");
  CHECK_INVALID(in.dtype = 99, "input 'x' has no dtype");
  CHECK_INVALID(in.rank = -1, "input 'x' has rank -1");
  CHECK_INVALID(in.shape = NULL, "null shape");
  CHECK_INVALID(in.data = (char*)values + 1, "input 'x' is not aligned");

  CHECK(invalid(kernels_run(NULL), "call is null"));
  CHECK(invalid(kernels_workspace_size(&good, NULL), "`bytes`"));
  CHECK(invalid(kernels_plan_create(&good, NULL), "`plan`"));
  CHECK(invalid(kernels_plan_run(NULL, NULL, 0, NULL, 0, NULL), "`plan`"));
  CHECK(invalid(kernels_describe_outputs(&good, 0, NULL), "`infos`"));
  CHECK(kernels_plan_instance(NULL) == NULL && kernels_plan_workspace_size(NULL) == 0);
  kernels_plan_destroy(NULL);
  good.op = "prod";
  CHECK(refused(kernels_run(&good), KERNELS_NOT_GENERATED, "no op 'prod'"));
}

static void structs_of_another_layout_are_refused(void) {
  CHECK_INVALID(call.size = 0, "kernels_call_init");
  CHECK_INVALID(call.size -= 8, "this library's header");
  CHECK_INVALID(call.size += 8, "this library's header");
  CHECK_INVALID(call.tensor_size -= 8, "this library's header");
  CHECK_INVALID(call.tensor_size += 8, "this library's header");
}

static void outputs_are_described(void) {
  kernels_call call = row_sums();
  kernels_output_info info;
  call.outputs = NULL;
  CHECK(kernels_describe_outputs(&call, 0, &info) == KERNELS_OK);
  CHECK(info.dtype == KERNELS_F32 && info.rank == 1 && info.shape[0] == 2);
  CHECK(kernels_describe_outputs(&call, 1, &info) == KERNELS_OK);
  CHECK(info.rank == 2 && info.shape[1] == 1);
}

static void the_registry_lists_ops_and_instances(void) {
  const kernels_op_info* sum = kernels_op_at(kernels_op_count() - 1);
  const kernels_instance_info* last = kernels_instance_at(kernels_instance_count() - 1);
  CHECK(!strcmp(sum->name, "sum") && !strcmp(sum->family, "reduce") && last->op == sum);
  CHECK(!strcmp(sum->inputs[0], "x") && sum->blends && sum->scalars[0].value == 1);
  CHECK(!kernels_op_at(-1) && !kernels_op_at(kernels_op_count()));
  CHECK(!kernels_instance_at(-1) && !kernels_instance_at(kernels_instance_count()));
  CHECK(!strcmp(kernels_dtype_name(KERNELS_BF16), "bf16") && kernels_dtype_size(KERNELS_I64) == 8);
  CHECK(!kernels_dtype_name(KERNELS_ANY_DTYPE) && kernels_dtype_size(-1) == 0);
}

static void the_records_of_operands_agree_with_the_names(void) {
  for (int32_t index = 0; index < kernels_op_count(); ++index) {
    const kernels_op_info* op = kernels_op_at(index);
    for (int32_t i = 0; i < op->num_inputs; ++i) {
      const kernels_operand_info* input = op->operands[i];
      CHECK(input->role == KERNELS_ROLE_INPUT && !strcmp(input->name, op->inputs[i]));
      if (!strcmp(op->name, "sum")) CHECK(input->extent == KERNELS_EXTENT_FULL);
    }
    for (int32_t o = 0; o < op->num_outputs; ++o) {
      const kernels_operand_info* output = op->operands[op->num_inputs + o];
      CHECK(output->role == KERNELS_ROLE_OUTPUT && !strcmp(output->name, op->outputs[o]));
      if (!strcmp(op->name, "max_with_index")) {
        CHECK(output->extent == KERNELS_EXTENT_ROW && output->fixed_type == (o == 1));
      }
    }
  }
}

int main(void) {
  a_call_runs();
  a_plan_outlives_its_call();
  mistakes_are_statuses();
  structs_of_another_layout_are_refused();
  outputs_are_described();
  the_registry_lists_ops_and_instances();
  the_records_of_operands_agree_with_the_names();
  return failures != 0;
}
