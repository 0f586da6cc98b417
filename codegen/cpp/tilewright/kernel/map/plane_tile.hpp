// A thread's inputs in the `planes` kernels. A run has the same element of each of V planes, such
// as the channels of an image. No key or coordinate changes from one plane to the next, so
// subscripts are worked out and tested once for the run. Its elements are loaded singly, and those
// loads are coalesced because neighbouring threads take neighbouring elements of a plane.
#pragma once

#include "tilewright/kernel/subscripts.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Calls visit(e, address) for each of the first `count` of V elements that lie `step` apart. The
// case of a whole run is compiled separately, without a test for each element.
template <int V, class T, class Visit>
TW_DEVICE void visit_planes(T* address, i32 step, int count, Visit visit) {
  if (count == V) {
    TW_UNROLL for (int e = 0; e < V; ++e) visit(e, e == 0 ? address : address += step);
  } else {
    TW_UNROLL for (int e = 0; e < V - 1; ++e) {
      if (e < count) visit(e, address + e * step);
    }
  }
}

template <class P, int V>
class PlaneTile {
  static constexpr int kInputs = Traits<P>::kInputs;

  template <class T>
  struct Input {
    using Value = Either<kSame<T, Position>, i64, T>;

    const T* first;  // its address in the run's first plane
    // False if a subscript is out of range or the input is a number. Every plane then has the value
    // `otherwise`.
    bool inside;
    Value otherwise, at[V];
  };
  template <class... T>
  static Tuple<Input<T>...> input_types(List<T...>);

 public:
  using Where = Runs<i32, Traits<P>::kOperands, 1, Pattern::kAny, /*Lean=*/true>;

  // Works out where the inputs of Reads lie. All planes have the subscripts of the first, and so
  // only the first functor is asked.
  template <u32 Reads, class Args>
  TW_DEVICE void find(const Args& args, const Where& run, const typename P::Functor* functors) {
    each<Reads>([&](auto at, auto& input) {
      find_one(input, Locator<P, decltype(at)::value, 1, Args, Where>{args, run, functors});
    });
  }

  // Loads a run that starts `plane` planes after the addresses that `find` worked out.
  template <u32 Reads, class Args>
  TW_DEVICE void load_from(int plane, const Args& args, const Where& run) {
    each<Reads>(
        [&](auto at, auto& input) { load_one(input, plane, run.step(args, at), run.count[0]); });
  }

  // `load`, `widened` and `apply` match those of LineTile and its Run, so that ReducedLines can use
  // either tile.
  template <u32 Reads, int, class Args>
  TW_DEVICE void load(const Args& args, const Where& run, const typename P::Functor* functors) {
    find<Reads>(args, run, functors);
    load_from<Reads>(0, args, run);
  }
  template <u32 Reads, class Args>
  TW_DEVICE const PlaneTile& widened(const Args&, const Where&, int) const {
    return *this;
  }
  template <class Function>
  TW_DEVICE auto apply(int, int e, Function function) const {
    return call_with<kInputs>(
        function, [&](auto at) { return widen(get<decltype(at)::value>(inputs_).at[e]); });
  }

 private:
  template <u32 Mask, class Body>
  TW_DEVICE void each(Body body) {
    for_each<kInputs>([&](auto at) {
      if constexpr (Mask >> decltype(at)::value & 1) body(at, get<decltype(at)::value>(inputs_));
    });
  }

  template <class T, int I, class Args>
  static TW_DEVICE void find_one(Input<T>& input, const Locator<P, I, 1, Args, Where>& locator) {
    const Memory& operand = locator.args.operand[I];
    const i32 offset = locator.runs.at[0].offset[I];
    if constexpr (kSame<T, Position>) {
      input.otherwise = load_input(operand, first_element<T>(operand) + offset);
    } else if constexpr (Traits<P>::kGathered >> I & 1) {
      const Picked pick = locator.pick(0, 0);
      // The sum may wrap, if the element is outside.
      input.first = first_element<T>(operand) + i32(u32(offset) + u32(pick.offset));
      input.inside = pick.inside;
      input.otherwise = outside_of<T>(locator.args.template table<I>(), pick.padding);
    } else {
      input.first = first_element<T>(operand) + offset;
      input.inside = !operand.is_number();
      input.otherwise = number_of<T>(operand);
    }
  }

  template <class T>
  static TW_DEVICE void load_one(Input<T>& input, [[maybe_unused]] i32 plane,
                                 [[maybe_unused]] i32 step, [[maybe_unused]] int count) {
    TW_UNROLL for (auto& value : input.at) value = input.otherwise;
    if constexpr (!kSame<T, Position>) {
      if (!input.inside) return;
      visit_planes<V>(input.first + plane * step, step, count,
                      [&](int e, const T* from) { input.at[e] = load_element(from); });
    }
  }

  decltype(input_types(typename P::Inputs{})) inputs_ = {};
};

}  // namespace TW_ABI
}  // namespace tilewright
