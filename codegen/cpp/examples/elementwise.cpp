// Maps M x N matrices element by element, with kernels put together by hand: one input, two, four,
// and a transpose.
#include "support.hpp"
#include "tilewright/kernel/elementwise_kernel.hpp"
#include "tilewright/runtime/launch.hpp"

namespace tilewright::example {

// The shape: how a block divides its tile among warps and threads. N is the output's fastest axis.
struct Shape {
  static constexpr MN kBlockWarps{1, 4};
  static constexpr MN kBlockTile{1, 4096};
  static constexpr MN kWarpTile{1, 512};
  static constexpr MN kThreadTile{1, 8};
};

// A functor gets 16-bit floats widened to f32, and its result is rounded to the output's type.
struct Square : Functor {
  TW_DEVICE f32 operator()(f32 x) const { return x * x; }
};

struct Total : Functor {
  template <class... F>
  TW_DEVICE f32 operator()(F... x) const {
    return (... + x);
  }
};

// The problem: a functor with the types of its operands.
template <class F, class Out, class... In>
struct Map : Problem {
  using Functor = F;
  using Inputs = List<In...>;
  using Outputs = List<Out>;
};

template <class T>
bool run(const Arguments& arguments) {
  using Unary = ElementwiseKernel<Map<Square, T, T>, TilePolicy<Shape>>;
  using Binary = ElementwiseKernel<Map<Total, T, T, T>, TilePolicy<Shape>>;
  using FourInputs = ElementwiseKernel<Map<Total, T, T, T, T, T>, TilePolicy<Shape>>;
  // A transpose is a copy between two layouts. This policy takes it through shared memory; the
  // planner falls back on the tile for a single row or column, which has only one layout.
  using Transposing = ElementwiseKernel<Map<Total, T, T>, policy::Permute>;
  using Copying = ElementwiseKernel<Map<Total, T, T>, TilePolicy<Shape>>;

  const i64 m = arguments.m, n = arguments.n, stride = arguments.stride, size = m * stride;
  Buffer<T> a(size, 1), b(size, 2), c(size, 3), d(size, 4), y(size, 5);
  const auto in = [&](const auto& x) { return View<const T>{x.data, {m, n}, {stride, 1}}; };
  const View<T> by_rows{y.data, {m, n}, {stride, 1}}, by_columns{y.data, {m, n}, {1, m}};
  LaunchOptions options;
  options.stream = tile_example_stream();

  bool passed = true;
  const auto test = [&](const char* name, int inputs, const View<T>& out, auto start, auto exact) {
    const auto is_right = [&] {
      y.download();
      const i64* step = out.strides.data();
      for (i64 i = 0; i < m; ++i) {
        for (i64 j = 0; j < n; ++j) {
          if (!y.holds(i * step[0] + j * step[1], exact(i * stride + j))) return false;
        }
      }
      return true;
    };
    passed &= report(name, arguments, (inputs + 1.0) * m * n * sizeof(T), start, is_right);
  };

  test(
      "square", 1, by_rows, [&] { return launch<Unary>(in(a), by_rows, options); },
      [&](i64 at) { return a[at] * a[at]; });
  test(
      "add", 2, by_rows, [&] { return launch<Binary>(in(a), in(b), by_rows, options); },
      [&](i64 at) { return a[at] + b[at]; });
  test(
      "add4", 4, by_rows,
      [&] { return launch<FourInputs>(in(a), in(b), in(c), in(d), by_rows, options); },
      [&](i64 at) { return a[at] + b[at] + c[at] + d[at]; });
  test(
      "transpose", 1, by_columns,
      [&] { return launch<Transposing, Copying>(in(a), by_columns, options); },
      [&](i64 at) { return a[at]; });
  return passed;
}

}  // namespace tilewright::example

int main(int argc, char** argv) {
  const tilewright::example::Arguments arguments(argc, argv);
  return !arguments.with_precision(
      [&](auto zero) { return tilewright::example::run<decltype(zero)>(arguments); });
}
