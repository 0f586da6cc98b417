// A thread's tile of every operand of a problem: where its runs lie, and their elements.
#pragma once

#include "tilewright/block/cursor_io.hpp"
#include "tilewright/kernel/problem.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Where U runs lie. The elements of each are `spacing` steps apart along `axis`.
//
// `Lean` makes subscripts much cheaper, by three promises: the keys may be read even at an empty
// run, no key is given as a number, and every table's lengths and offsets fit in 31 bits.
template <class Offset, int Operands, int U, Pattern Known = Pattern::kAny, bool Lean = false>
struct Runs {
  static constexpr Pattern kPattern = Known;
  static constexpr bool kLean = Lean;

  Place<Offset, Operands> at[U];
  int count[U];
  int axis;
  Offset spacing = 1;
  Place<i64, Operands> origin = {};  // `at` is relative to this, so its offsets can be narrow

  template <class T, class Args>
  TW_DEVICE Target<T> address(const Args& args, int operand, int k) const {
    Target<T> base = first_element<T>(args.operand[operand]) + origin.offset[operand];
    // The runs of a row share their base. Left to itself, the compiler adds the two offsets first,
    // which takes twice the instructions for each run.
    constexpr bool kIsRow =
        sizeof(Offset) == 4 && (Known == Pattern::kEven || Known == Pattern::kDense);
    if constexpr (kIsRow && !kHasCursor<T>)
      base = reinterpret_cast<T*>(platform::anchored(reinterpret_cast<char*>(base)));
    return base + at[k].offset[operand];
  }

  TW_DEVICE i64 index(int k) const { return origin.index + at[k].index; }

  template <class Args>
  TW_DEVICE Offset step(const Args& args, int operand) const {
    return Known == Pattern::kDense ? 1 : Offset(args.operand[operand].stride[axis]) * spacing;
  }

  // Places each run `gap` steps along `across` after the one before.
  template <class Args>
  TW_DEVICE void repeat(const Args& args, int across, int gap) {
    TW_UNROLL for (int k = 1; k < U; ++k) {
      at[k] = at[k - 1];
      at[k].move(args, across, gap);
    }
  }

  TW_DEVICE Runs<Offset, Operands, 1, Known, Lean> only(int k) const {
    return {{at[k]}, {count[k]}, axis, spacing, origin};
  }
};

// U runs of V elements of each of the operands `First`, `First + 1`, ..., which have these Types.
template <class Types, int First, int V, int U>
struct Tile;

template <class... T, int First, int V, int U>
struct Tile<List<T...>, First, V, U> {
  template <class Element>
  struct Vectors {
    Vector<Element, V> run[U];
  };
  static constexpr int kWidth = V;

  Tuple<Vectors<T>...> operands = {};

  // body(At<i>, the U vectors of operand i), for each bit i of Mask.
  template <u32 Mask, class Body>
  TW_DEVICE void each(Body body) {
    for_each<sizeof...(T)>([&](auto at) {
      constexpr int i = decltype(at)::value;
      if constexpr (Mask >> i & 1) body(at, get<i>(operands).run);
    });
  }

  // Loads the operands of Mask, except the subscripted ones, which `gather` loads.
  template <u32 Mask, bool Streaming, class Args, class Where>
  TW_DEVICE void load(const Args& args, const Where& runs) {
    each<Mask & ~(Args::kSubscripted >> First)>([&](auto at, auto& vectors) {
      load_operand<Streaming>(vectors, args, First + decltype(at)::value, runs, runs.count);
    });
  }

  template <bool Streaming, class Element, class Args, class Where>
  static TW_DEVICE void load_operand(Vector<Element, V> (&vectors)[U], const Args& args, int i,
                                     const Where& runs, const int (&count)[U]) {
    Source<Element> from[U];
    TW_UNROLL for (int k = 0; k < U; ++k) from[k] = runs.template address<Element>(args, i, k);
    load_runs<Streaming, Where::kPattern>(vectors, args.operand[i], from, runs.step(args, i),
                                          count);
  }

  // function(element e of run k of each operand, widened).
  template <class Function>
  TW_DEVICE auto apply(int k, int e, Function function) const {
    return call_with<sizeof...(T)>(
        function, [&](auto at) { return widen(get<decltype(at)::value>(operands).run[k][e]); });
  }
};

template <class P, int V, int U>
using InputTile = Tile<typename P::Inputs, 0, V, U>;

// Converts result(0) ... result(V - 1), each a Tuple with a value for each of Types, and calls
// store(At<i>, the vector of type i): first for those with a bit in Early, then for the others.
template <class Types, int V, u32 Early = 0, class Result, class Store>
TW_DEVICE void pack_results(Result result, Store store) {
  using Results = decltype(as_tuple(result(0)));
  Results results[V];
  TW_UNROLL for (int e = 0; e < V; ++e) results[e] = as_tuple(result(e));
  const auto pack = [&](auto at) {
    constexpr int i = decltype(at)::value;
    Nth<i, typename Results::Types> values[V];
    TW_UNROLL for (int e = 0; e < V; ++e) values[e] = get<i>(results[e]);
    Vector<Nth<i, Types>, V> vector{};
    vector.convert_from(values);
    store(at, vector);
  };
  if constexpr (Early == 0) {
    for_each<Types::kSize>(pack);
  } else {
    for_each<2 * Types::kSize>([&](auto at) {
      constexpr int i = decltype(at)::value % Types::kSize;
      if constexpr ((Early >> i & 1) != decltype(at)::value / Types::kSize) pack(At<i>{});
    });
  }
}

}  // namespace TW_ABI
}  // namespace tilewright
