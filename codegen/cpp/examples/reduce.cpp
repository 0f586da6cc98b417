// Sums each row of an M x N matrix, with a kernel put together by hand.
#include "support.hpp"
#include "tilewright/kernel/reduce_kernel.hpp"
#include "tilewright/runtime/launch.hpp"

namespace tilewright::example {

// The shape: how a block divides its tile among warps and threads. M counts rows.
struct Shape {
  static constexpr MN kBlockWarps{4, 1};
  static constexpr MN kBlockTile{4, 1024};
  static constexpr MN kWarpTile{1, 512};
  static constexpr MN kThreadTile{1, 8};
};

// The problem: what is computed, from which types to which.
template <class T>
struct RowSum : Problem {
  using Functor = Reduction<Add<f32>>;
  using Inputs = List<T>;
  using RowOutputs = List<T>;
};

// The policy: how it runs.
struct ReadOnce : TilePolicy<Shape> {
  static constexpr bool kStreaming = true;
};

template <class T>
bool run(const Arguments& arguments) {
  using Kernel = ReduceKernel<RowSum<T>, ReadOnce>;

  const i64 m = arguments.m, n = arguments.n, stride = arguments.stride;
  Buffer<T> x(m * stride, 1), y(m, 2);
  const View<const T> rows{x.data, {m, n}, {stride, 1}};
  const View<T> sums{y.data, {m}};

  // A few long rows are split across blocks, whose partial sums meet in a workspace.
  LaunchOptions options;
  options.axes = {1};
  options.stream = tile_example_stream();
  const size_t bytes = launch<Kernel>.workspace_size(rows, sums, options);
  Buffer<u8> workspace(i64(bytes) + 1, 3);
  options.workspace = {workspace.data, bytes};

  const auto is_right = [&] {
    y.download();
    for (i64 i = 0; i < m; ++i) {
      double sum = 0;
      for (i64 j = 0; j < n; ++j) sum += x[i * stride + j];
      if (!y.holds(i, sum)) return false;
    }
    return true;
  };
  return report(
      "sum", arguments, double(m * n + m) * sizeof(T),
      [&] { return launch<Kernel>(rows, sums, options); }, is_right);
}

}  // namespace tilewright::example

int main(int argc, char** argv) {
  const tilewright::example::Arguments arguments(argc, argv);
  return !arguments.with_precision(
      [&](auto zero) { return tilewright::example::run<decltype(zero)>(arguments); });
}
