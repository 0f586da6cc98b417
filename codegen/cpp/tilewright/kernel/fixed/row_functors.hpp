// Keeps a functor for each of a thread's rows: starts it with the row's inputs, gives it the result
// of each stage, and stores the row's outputs.
#pragma once

#include "tilewright/kernel/fixed/operands.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, class D>
class RowFunctors {
  using Tr = Traits<P>;
  using Functor = typename P::Functor;
  using Reader = typename Operands<P, D>::Reader;
  static constexpr int kInputs = P::RowInputs::kSize, kOutputs = P::RowOutputs::kSize;

 public:
  // An elementwise functor keeps nothing that depends on the row, so one serves every element.
  static constexpr int kRows = D::Layout::kElementwise ? 1 : D::kRows;
  static constexpr u32 kInputMask = ((1u << kInputs) - 1) << Tr::kFirstRowInput;

  TW_DEVICE RowFunctors(const FixedArguments<P>& args, const typename D::Place& place,
                        Operands<P, D> operands, Functor* functors)
      : args_(args), place_(place), operands_(operands), functors_(functors) {}

  TW_DEVICE const Functor* all() const { return functors_; }
  TW_DEVICE const Functor& of(int element) const {
    return functors_[kRows == 1 ? 0 : element / D::kRowElements];
  }

  // The row inputs must have been loaded.
  TW_DEVICE void start() {
    Constants constants = args_.constants;
    constants.count = D::kCount;
    TW_UNROLL for (int row = 0; row < kRows; ++row) {
      operands_.template apply<Tr::kFirstRowInput, kInputs>(
          row * D::kRowElements, [&](auto... x) { start_row(row, constants, x...); });
    }
  }

  template <int S>
  TW_DEVICE void finish(const StateOf<P, S> (&states)[D::kRows]) {
    TW_UNROLL for (int row = 0; row < kRows; ++row) {
      const auto found = StageOf<P, S>::Reducer::result(states[row]);
      if constexpr (kPicks) {
        functors_[row].finish(At<S>{}, found, reader(row));
      } else {
        functors_[row].finish(At<S>{}, found);
      }
    }
  }

  // Only one of the threads that share a row may call it.
  TW_DEVICE void write_outputs() {
    if constexpr (Functor::kBlends) {
      if (args_.blend.active) return blend();
    }
    if constexpr (kOutputs > 0) {
      operands_.template store<Tr::kFirstRowOutput, kOutputs>(
          functors_, [&](int element) { return as_tuple(of(element).row_outputs()); });
    }
  }

 private:
  // Whether a row input has subscripts, and so the functor loads it for itself.
  static constexpr bool kPicks = (P::kSubscripted & kInputMask) != 0;

  TW_DEVICE Reader reader(int row) const {
    return {operands_, row * D::kRowElements, place_.has_row(row)};
  }

  template <class... T>
  TW_DEVICE void start_row(int row, const Constants& constants, T... inputs) {
    if constexpr (kPicks) {
      functors_[row].start(constants, inputs..., reader(row));
    } else {
      functors_[row].start(constants, inputs...);
    }
  }

  // out = alpha * result + beta * out.
  TW_DEVICE void blend() {
    constexpr int kOut = Tr::kFirstRowOutput;
    using F = Either<kSame<decltype(functors_[0].row_outputs()), f32>, f32, f64>;
    const F alpha = F(args_.blend.alpha), beta = F(args_.blend.beta);
    if (args_.blend.beta != 0) operands_.template load<1u << kOut>();
    operands_.template store<kOut, 1>(functors_, [&](int element) {
      const F scaled = math::mul(alpha, F(of(element).row_outputs()));
      const F before = convert<F>(operands_.template value<kOut>(element));
      return tuple(args_.blend.beta != 0 ? math::add(scaled, math::mul(beta, before)) : scaled);
    });
  }

  const FixedArguments<P>& args_;
  const typename D::Place& place_;
  Operands<P, D> operands_;
  Functor* functors_;
};

}  // namespace TW_ABI
}  // namespace tilewright
