// Launches kernels that were instantiated by hand, with the checks and the planner of the library.
//
//   using RowSum = ReduceKernel<SumProblem, TilePolicy<Shape>>;
//   const auto status = launch<RowSum>({x, {m, n}}, {y, {m}}, {.axes = {1}, .stream = stream});
//
// The tensors come in the problem's order: Inputs, RowInputs, Outputs, RowOutputs.
#pragma once

#include "library_names.hpp"
#include "tilewright/kernel/reduce_kernel.hpp"
#include "tilewright/runtime/interface/handmade.hpp"
#include TW_LIBRARY_TYPES

namespace tilewright {
inline namespace TW_ABI {

namespace library = TW_LIBRARY_NAMESPACE;

// A view of device memory. Strides count elements; with none, the last axis is the fastest.
template <class T>
struct View {
  T* data;
  library::Dims shape;
  library::Dims strides = {};
};

struct LaunchOptions {
  library::Axes axes = {};  // the default: the last
  // What the functor reads as constants.scalar<F>(i): F is f64 if an input is, else f32.
  double scalars[kMaxScalars] = {};
  void* stream = nullptr;
  library::Workspace workspace = {};
};

namespace detail {

#define TW_DTYPE_OF(type, name, bits) \
  constexpr library::DType dtype_of(const type*) { return library::DType::type; }
TW_EACH_DTYPE(TW_DTYPE_OF)
#undef TW_DTYPE_OF

template <class... A, class... B, class... C, class... D>
List<const A..., const B..., C..., D...> operands_of(List<A...>, List<B...>, List<C...>,
                                                     List<D...>);

template <class P>
using OperandsOf = decltype(operands_of(typename P::Inputs{}, typename P::RowInputs{},
                                        typename P::Outputs{}, typename P::RowOutputs{}));

template <class P, class... Rest>
P problem_of(const Kernel<P, Rest...>*);

template <class K>
using ProblemOf = decltype(problem_of(static_cast<const K*>(nullptr)));

template <class P>
struct WithoutInputs : P {
  using Inputs = List<>;
};

template <class Operands, class P, class... Kernels>
class Launcher;

template <class... T, class P, class... Kernels>
class Launcher<List<T...>, P, Kernels...> {
 public:
  // Starts the kernel on the stream. A refused launch writes nothing.
  [[nodiscard]] library::Status operator()(const View<T>&... views,
                                           const LaunchOptions& options = {}) const {
    return submit(views..., options, nullptr);
  }

  // The bytes that this launch needs, often 0; also 0 if it would be refused. It reads no data.
  size_t workspace_size(const View<T>&... views, const LaunchOptions& options = {}) const {
    size_t bytes = 0;
    return submit(views..., options, &bytes).ok() ? bytes : 0;
  }

 private:
  static_assert((kSame<P, ProblemOf<Kernels>> && ...), "the kernels must have one problem");

  static KernelRef second_pass() {
    if constexpr (Traits<P>::kIsReduction) {
      return &ReduceKernel<WithoutInputs<P>, policy::SecondPass>::info;
    } else if constexpr (Traits<P>::kStages > 0 && (Traits<P>::kSums | Traits<P>::kRanks) == 0) {
      return &ReduceKernel<P, policy::SecondPass>::info;
    } else {
      return nullptr;
    }
  }

  static library::Status submit(const View<T>&... views, const LaunchOptions& options,
                                size_t* workspace_size) {
    if (((views.strides.data() && views.strides.size() != views.shape.size()) || ...)) {
      return {c::kInvalidArgument, "launch: a tensor must have one stride for each axis"};
    }
    const KernelRef kernels[] = {&Kernels::info...};
    const c::Tensor tensors[] = {{const_cast<void*>(static_cast<const void*>(views.data)),
                                  c::DType(dtype_of(views.data)), views.shape.size(),
                                  views.shape.data(), views.strides.data()}...};
    const Handmade handmade{{kernels, sizeof...(Kernels)},
                            second_pass(),
                            tensors,
                            {options.axes.data(), options.axes.size()},
                            options.scalars};
    const c::Status code = workspace_size ? handmade.workspace_size(*workspace_size)
                                          : handmade.run(options.workspace.data,
                                                         options.workspace.size, options.stream);
    return {code, code == c::kOk ? "" : last_error()};
  }
};

}  // namespace detail

// Given several kernels of one problem, it picks among them as the library does among instances.
template <class First, class... Others>
inline constexpr detail::Launcher<detail::OperandsOf<detail::ProblemOf<First>>,
                                  detail::ProblemOf<First>, First, Others...>
    launch{};

}  // namespace TW_ABI
}  // namespace tilewright
