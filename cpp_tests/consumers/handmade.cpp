// Launches hand-made kernels of each family, on the CPU executor.
#include <tilewright/core/functions.hpp>
#include <tilewright/kernel/elementwise_kernel.hpp>
#include <tilewright/kernel/rowwise_kernel.hpp>
#include <tilewright/runtime/launch.hpp>

#include "../check.h"

#ifdef tilewright
#error "a macro of this name would rewrite the user's own identifiers"
#endif

using namespace tilewright;

namespace {

using Floats = std::vector<f32>;
const f32 kX[] = {1, 5, 3, 6, 4, 2};

bool says(const library::Status& status, const char* words) {
  return !status.ok() && status.message().find(words) != std::string::npos;
}

struct Peak : Problem {
  struct Functor : Reduction<WithIndex<Max<f32>>> {
    TW_DEVICE auto row_outputs() const { return tuple(value.value, value.index); }
  };
  using Inputs = List<f32>;
  using RowOutputs = List<f32, i64>;
};

void a_reduction_takes_any_axes_and_splits_long_rows() {
  constexpr auto& peak = launch<ReduceKernel<Peak, policy::Segments>>;
  Floats value(3);
  std::vector<i64> index(3);
  CHECK(peak({kX, {2, 3}}, {value.data(), {3}}, {index.data(), {3}}, {{0}}).ok());
  CHECK(value == Floats{6, 5, 3} && index == std::vector<i64>{1, 0, 0});
  CHECK(peak({kX + 5, {6}, {-1}}, {value.data(), {}}, {index.data(), {}}).ok() && index[0] == 2);

  Floats row(1 << 17);
  row[100000] = 7;
  const View<const f32> x{row.data(), {row.size()}};
  LaunchOptions options;
  const size_t bytes = peak.workspace_size(x, {nullptr, {}}, {nullptr, {}});
  std::vector<max_align_t> workspace(bytes);
  CHECK(says(peak(x, {value.data(), {}}, {index.data(), {}}), "needs a workspace"));
  options.workspace = {workspace.data(), bytes};
  CHECK(peak(x, {value.data(), {}}, {index.data(), {}}, options).ok());
  CHECK(value[0] == 7 && index[0] == 100000);
}

// y = x - total * weight + shift, with every kind of operand.
struct Centre : Problem {
  struct Functor : Reduction<Add<f32>> {
    f32 weight, shift;
    TW_DEVICE void start(const Constants& constants, i32 row_weight) {
      weight = f32(row_weight);
      shift = constants.scalar<f32>(1);
    }
    TW_DEVICE f32 operator()(i64, f32 x) const { return x - value * weight + shift; }
  };
  using Inputs = List<f32>;
  using RowInputs = List<i32>;
  using Outputs = List<f64>;
  using RowOutputs = List<f32>;
};

void a_rowwise_kernel_takes_row_inputs_and_scalars() {
  const i32 weights[] = {1, 2};
  std::vector<f64> y(6);
  Floats totals(2);
  LaunchOptions options;
  options.scalars[1] = 100;
  CHECK(launch<RowwiseKernel<Centre, policy::Segments>>(
            {kX, {2, 3}}, {weights, {2}}, {y.data(), {2, 3}}, {totals.data(), {2}}, options)
            .ok());
  CHECK(y == std::vector<f64>{92, 96, 94, 82, 80, 78} && totals == Floats{9, 12});
}

// A row's last pass needs all of its segments, so they cannot be taken as rows of their own.
void a_rowwise_kernel_for_one_segment_refuses_several() {
  const i32 weights[] = {1, 2};
  const Floats x(2 * 2 * 512, 1);
  std::vector<f64> y(x.size());
  Floats totals(2);
  CHECK(says(launch<RowwiseKernel<Centre, policy::Rows>>({x.data(), {2, 2, 512}}, {weights, {2}},
                                                         {y.data(), {2, 2, 512}},
                                                         {totals.data(), {2}}, {{0, 2}}),
             "it needs rows of one segment"));
}

struct Root : Problem {
  struct Functor : tilewright::Functor {
    TW_DEVICE f32 operator()(f32 x) const { return math::sqrt(x * x); }
  };
  using Inputs = List<f32>;
  using Outputs = List<f32>;
};

void a_refusal_says_why() {
  constexpr auto& transpose = launch<ElementwiseKernel<Root, policy::Permute>>;
  Floats y(6);
  CHECK(says(transpose({kX, {6}}, {y.data(), {6}}), "the hand-made kernel cannot run this call: "));
  CHECK(says(transpose({kX, {6}}, {y.data(), {5}}), "output '0' has shape (5)"));
  CHECK(says(transpose({kX, {6}, {1, 1}}, {y.data(), {6}}), "one stride for each axis"));
  CHECK(y == Floats(6));
  CHECK(transpose({kX, {3, 2}, {1, 3}}, {y.data(), {3, 2}}).ok() && y == Floats{1, 6, 5, 4, 3, 2});
}

}  // namespace

int main() {
  a_reduction_takes_any_axes_and_splits_long_rows();
  a_rowwise_kernel_takes_row_inputs_and_scalars();
  a_rowwise_kernel_for_one_segment_refuses_several();
  a_refusal_says_why();
  return failures != 0;
}
