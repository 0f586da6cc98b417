// Uses the C++ interface as a program would, on the CPU executor, whose memory is the host's.
#include <array>
#include <cmath>
#include <kernels.hpp>
#include <thread>

#include "../check.h"

namespace {

using Floats = std::vector<float>;
using kernels::DType;

const float kX[] = {1, 2, 3, 4, 5, 6};
const kernels::Tensor x{kX, {2, 3}};

bool refused(const kernels::Status& status, kernels_status code, const char* words) {
  const bool right = status.code() == code && status.message().find(words) != std::string::npos;
  if (!right) printf("status %d: %s\n", status.code(), status.message().c_str());
  return right && !status.ok();
}

Floats sum_over(const kernels::Axes& axes, const kernels::Dims& shape, size_t size) {
  Floats y(size);
  kernels::sum_options options;
  options.axes = axes;
  CHECK(kernels::sum(x, {y.data(), shape}, options).ok());
  return y;
}

void axes_come_in_every_form() {
  CHECK(sum_over({}, {}, 1) == Floats{21});
  CHECK(sum_over({0}, {3}, 3) == Floats{5, 7, 9});
  CHECK(sum_over(-1, {2, 1}, 2) == Floats{6, 15});
  CHECK(sum_over({1, size_t{0}}, {}, 1) == Floats{21});
  CHECK(sum_over(std::vector<int>{1}, std::array<size_t, 1>{2}, 2) == Floats{6, 15});
  const long shape[] = {2, 3};
  CHECK(sum_over(kernels::Axes::none(), shape, 6) == Floats{1, 2, 3, 4, 5, 6});
  CHECK(sum_over(std::vector<int>{}, shape, 6) == Floats{1, 2, 3, 4, 5, 6});
}

void tensors_have_strides_and_any_dtype() {
  Floats y(6);
  const float ten = 10;
  CHECK(kernels::add({kX + 5, {3, 2}, {-1, -3}}, {&ten, {}}, {y.data(), {3, 2}}).ok());
  CHECK(y == Floats{16, 13, 15, 12, 14, 11});

  const uint16_t ones[] = {0x3c00, 0x3c00, 0x3c00};
  uint16_t three = 0;
  CHECK(kernels::sum({ones, DType::f16, {3}}, {&three, DType::f16, {}}).ok() && three == 0x4200);

  const long long wide = 0;
  const int8_t narrow = 0;
  CHECK(kernels::Tensor(&wide, {}).dtype == DType::i64);
  CHECK(kernels::Tensor(&narrow, {}).dtype == DType::i8);
}

void a_number_stands_for_an_input() {
  Floats y(6);
  CHECK(kernels::add(x, 0.5, {y.data(), {2, 3}}).ok());
  CHECK(y == Floats{1.5, 2.5, 3.5, 4.5, 5.5, 6.5});
  const kernels::Plan plan = kernels::plan::add(10, x, {y.data(), {2, 3}});
  CHECK(refused(plan.run({kX, kX, y.data()}), KERNELS_INVALID_ARGUMENT, "must be null"));
  CHECK(plan.run({nullptr, kX, y.data()}).ok() && y == Floats{11, 12, 13, 14, 15, 16});
  CHECK(refused(kernels::add(1, 2, {y.data(), {}}), KERNELS_INVALID_ARGUMENT, "must be a tensor"));
  CHECK(refused(kernels::add(x, std::nullopt, {y.data(), {2, 3}}), KERNELS_INVALID_ARGUMENT,
                "nor has it a default"));

  const uint16_t twos[] = {0x4000, 0x4000};
  uint16_t ones[2] = {};
  CHECK(kernels::rms_norm({twos, DType::bf16, {2}}, std::nullopt, {ones, DType::bf16, {2}}).ok());
  CHECK(ones[0] == 0x3f80 && ones[1] == 0x3f80);
}

void options_have_names() {
  Floats y{100, 200};
  const float with_nan[] = {1, NAN, 3, 2};
  float value = 0;
  int64_t index = 0;
#if __cplusplus >= 202002L
  CHECK(kernels::sum(x, {y.data(), {2}}, {.axes = {1}, .alpha = 2, .beta = 1}).ok());
  const auto found = kernels::max_with_index({with_nan, {4}}, {&value, {}}, {&index, {}},
                                             {.nan = kernels::Nan::ignore});
#else
  CHECK(kernels::sum(x, {y.data(), {2}}, {{1}, 2, 1}).ok());
  kernels::max_with_index_options options;
  options.nan = kernels::Nan::ignore;
  const auto found = kernels::max_with_index({with_nan, {4}}, {&value, {}}, {&index, {}}, options);
#endif
  CHECK(y == Floats{112, 230});
  CHECK(found.ok() && found.message().empty() && value == 3 && index == 2);
  CHECK(kernels::rms_norm_options().eps == 1e-5);
}

void a_refusal_names_the_argument_and_writes_nothing() {
  Floats y(6, -1);
  float* out = y.data();
  const double other = 0;
  constexpr kernels_status kInvalid = KERNELS_INVALID_ARGUMENT;
  CHECK(refused(kernels::add(x, {kX, {2}}, {out, {2, 3}}), kInvalid, "input 'b' of shape (2)"));
  CHECK(refused(kernels::add(x, x, {out, {3, 2}}), kInvalid, "output 'y' has shape (3, 2)"));
  CHECK(refused(kernels::add(x, {kX, {2, 3}, {1}}, {out, {2, 3}}), kInvalid, "'b' must have one"));
  CHECK(refused(kernels::add({out, {2, 3}, {1, 2}}, x, {out, {2, 3}}), kInvalid, "input 'a'"));
  CHECK(refused(kernels::add(x, x, {nullptr, DType::f32, {2, 3}}), kInvalid, "'y' is null"));
  CHECK(refused(kernels::sum({kX, std::vector<int>(20, 1)}, {out, {}}), kInvalid, "most is 12"));
  CHECK(refused(kernels::sum(x, {out, {2}}, {{2}}), kInvalid, "axis 2 is out of range"));
  CHECK(refused(kernels::sum(x, {out, {2}}, {std::vector<int>(20, 1)}), kInvalid, "repeated"));
  CHECK(refused(kernels::sum({&other, {}}, {out, {}}), KERNELS_NOT_GENERATED,
                "{ops: sum, dtypes: [{in: f64, out: f32}]}"));
  CHECK(y == Floats(6, -1));
}

void a_plan_runs_on_new_pointers() {
  const kernels::Tensor three{nullptr, DType::f32, {3}};
  kernels::Plan plan;
  CHECK(!plan.ok() && refused(plan.run({kX}), KERNELS_INVALID_ARGUMENT, "empty"));
  plan = kernels::plan::add(three, three, three);
  CHECK(plan.ok() && plan.workspace_size() == 0);
  CHECK(std::string_view(plan.instance()).substr(0, 8) == "add.f32.");

  alignas(16) float y[7] = {};
  for (int shift = 0; shift < 4; ++shift) {
    CHECK(plan.run({kX, kX + shift, y + shift}).ok() && y[shift + 2] == float(6 + shift));
  }
  CHECK(refused(plan.run({kX, y}), KERNELS_INVALID_ARGUMENT, "takes 3 pointers"));
  CHECK(refused(plan.run({kX, y, y + 1}), KERNELS_INVALID_ARGUMENT, "overlaps input 'b'"));

  const kernels::Plan failed = kernels::plan::add(three, {kX, {2}}, three);
  CHECK(refused(failed.status(), KERNELS_INVALID_ARGUMENT, "input 'b'"));
  CHECK(failed.run({kX, kX, y}).message() == failed.status().message());
  CHECK(*failed.instance() == 0 && failed.workspace_size() == 0);
}

void the_caller_owns_the_workspace() {
  const Floats ones(1 << 18, 1);
  float total = 0;
  const kernels::Tensor in{ones.data(), {ones.size()}}, out{&total, {}};
  const kernels::Plan plan = kernels::plan::sum(in, out);
  const size_t bytes = plan.workspace_size();
  if (!CHECK(bytes > 0)) return;
  std::vector<std::max_align_t> memory(bytes);

  CHECK(refused(kernels::sum(in, out), KERNELS_WORKSPACE_TOO_SMALL, std::to_string(bytes).c_str()));
  CHECK(refused(plan.run({ones.data(), &total}, nullptr, {memory.data(), bytes - 1}),
                KERNELS_WORKSPACE_TOO_SMALL, "workspace"));
  CHECK(total == 0);
  CHECK(plan.run({ones.data(), &total}, nullptr, {memory.data(), bytes}).ok() && total == 1 << 18);

  kernels::sum_options options;
  options.workspace = {memory.data(), bytes};
  total = 0;
  CHECK(kernels::plan::sum(in, out, options).run({ones.data(), &total}).ok() && total == 1 << 18);

  options = {};
  options.deterministic = false;
  CHECK(std::string(kernels::plan::sum(in, out, options).instance()).find(".atomic") !=
        std::string::npos);
}

void each_instance_runs_or_says_why_not() {
  int ran = 0, atomic = 0, tiled = 0;
  for (const kernels::Instance* instance : kernels::instances("sum")) {
    Floats y(2);
    kernels::sum_options options;
    options.axes = {1};
    options.instance = instance->name;
    const kernels::Plan plan = kernels::plan::sum(x, {y.data(), {2}}, options);
    if (instance->inputs[0] != KERNELS_F32) {
      CHECK(refused(plan.status(), KERNELS_UNSUPPORTED, "other dtypes"));
    } else if (instance->atomic) {
      atomic += CHECK(refused(plan.status(), KERNELS_UNSUPPORTED, "deterministic"));
    } else if (plan.ok()) {
      ran += CHECK(plan.instance() == std::string(instance->name));
      CHECK(plan.run({kX, y.data()}).ok() && y == Floats{6, 15});
      tiled += instance->tile == std::string("wide") && instance->block_tile[1] == 128;
    } else {
      CHECK(refused(plan.status(), KERNELS_UNSUPPORTED, "cannot run this call: "));
    }
  }
  CHECK(ran > 1 && atomic > 0 && tiled == 1);
  CHECK(kernels::instances("prod").empty());
  CHECK(kernels::instances().size() > kernels::instances("sum").size());
  CHECK(kernels::targets() == std::string("host32"));
}

void threads_share_a_plan_and_keep_their_own_errors() {
  const kernels::Plan plan = kernels::plan::sum(x, {nullptr, DType::f32, {2}}, {{1}});
  std::array<int, 4> right{};
  std::vector<std::thread> threads;
  for (size_t t = 0; t < right.size(); ++t) {
    threads.emplace_back([&, t] {
      for (int round = 0; round < 50; ++round) {
        const Floats own(6, float(t));
        float y[2], total;
        const std::string axis = "axis " + std::to_string(t + 2);
        right[t] += refused(kernels::sum(x, {y, {2}}, {{t + 2}}), KERNELS_INVALID_ARGUMENT, "") &&
                    plan.run({own.data(), y}).ok() && y[1] == float(3 * t) &&
                    kernels::sum({y, {2}}, {&total, {}}).ok() && total == float(6 * t) &&
                    strstr(kernels_last_error(), axis.c_str());
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == std::array<int, 4>{50, 50, 50, 50});
}

}  // namespace

int main() {
  axes_come_in_every_form();
  tensors_have_strides_and_any_dtype();
  a_number_stands_for_an_input();
  options_have_names();
  a_refusal_names_the_argument_and_writes_nothing();
  a_plan_runs_on_new_pointers();
  the_caller_owns_the_workspace();
  each_instance_runs_or_says_why_not();
  threads_share_a_plan_and_keep_their_own_errors();
  return failures != 0;
}
