// Loads and stores of operands whose addresses hold subscripts.
//
// Subscripts only change an operand's address. The functor's passes get the loaded value, and never
// see the subscripts. For subscripted input or output i the functor has one of these functions,
// which returns Subscripts:
//
//   input_subscripts(At<i>, read), output_subscripts(At<i>, read), row_output_subscripts(...)
//
// `read` is a Reader. If a row input is subscripted, `start` and `finish` take one as their last
// argument too. Where all elements of a run have the same subscripts, those are computed once and
// the run moves as a vector. Otherwise its elements move one at a time. A run along which only
// slides change (see Subscripts, in problem.hpp) moves as a vector too, unless it crosses an end of
// the table. Such a run is called cut.
#pragma once

#include "tilewright/kernel/tile.hpp"

namespace tilewright {
inline namespace TW_ABI {

// The length of a table's axis n, clamped to 2^31, so that one unsigned comparison tests both
// bounds of an i32 subscript.
TW_DEVICE u32 narrow_length(const Table& table, int n) {
  return u32(lesser(table.length[n], i64(1) << 31));
}

// The offset, in elements, that some subscripts add to an address, and whether they are in range.
struct Picked {
  i64 offset;  // meaningless unless `inside`
  bool inside;
  bool padding;  // whether a subscript is negative

  // With `Narrow`, every slide fits 32 bits.
  template <bool Lean, u32 Slides = 0, bool Narrow = false, int N>
  static TW_DEVICE Picked of(const Table& table, const i64 (&at)[N], bool exists) {
    using Offset = Either<Lean, i32, i64>;
    using Bits = Unsigned<sizeof(Offset)>;
    Bits offset = 0;
    i32 signs = 0;
    TW_UNROLL for (int n = 0; n < N; ++n) {
      if (Narrow && Slides >> n & 1) {
        exists &= u32(at[n]) < narrow_length(table, n);
        signs |= i32(at[n]);
        continue;
      }
      // In this form, nvcc sees that a 32-bit key always fits.
      if (Lean) exists &= i32(at[n] >> 32) == i32(at[n]) >> 31;
      exists &= Bits(at[n]) < Bits(table.length[n]);
      if (!(Slides >> n & 1)) offset += Bits(at[n]) * Bits(table.stride[n]);
      signs |= i32(at[n] >> 32);
    }
    return {exists || Lean ? Offset(offset) : 0, exists, signs < 0};
  }

  // The same as `of`, for the Subscripts that a functor returns.
  template <bool Lean, bool Narrow, class Found>
  static TW_DEVICE Picked by(const Table& table, const Found& found, bool exists) {
    const Picked pick = of<Lean, Found::kSlides, Narrow>(table, found.at, exists);
    return {pick.offset, pick.inside, pick.padding || Found::kFilled};
  }
};

// Whether some slide crosses an end of the table between a run's first element and its last. If
// none does, then all its elements are inside, or all are outside on the same side.
template <bool Narrow, class Found>
TW_DEVICE bool is_cut(const Table& table, const Found& first, const Found& last) {
  bool cut = false;
  TW_UNROLL for (int n = 0; n < Found::kCount; ++n) {
    using Signed = Either<Narrow, i32, i64>;
    using Bits = Unsigned<sizeof(Signed)>;
    const Bits a = Bits(first.at[n]), b = Bits(last.at[n]);
    const Bits length = Narrow ? narrow_length(table, n) : Bits(table.length[n]);
    if (Found::kSlides >> n & 1) cut |= (Signed(a ^ b) < 0) | ((a < length) != (b < length));
  }
  return cut;
}

// The value that a load gives when its subscripts are out of range.
template <class T>
TW_DEVICE T outside_of(const Table& table, bool padding) {
  return from_bits<T>(padding ? table.fill : table.beyond);
}

// Whether a key of this type is known to be constant along a run.
template <class T, Pattern Known>
inline constexpr bool kHoldsAlong = Known >= Pattern::kLines && !kSame<T, Position>;

// Loads single elements of the operands at element `e` of one run. If the run has no such element,
// it touches no memory.
template <class P, class Args, class Run>
struct Reader {
  const Args& args;
  Run run;
  int e;

  template <int I, class... Subscript>
  TW_DEVICE auto key(At<I>, Subscript... at) const {
    using T = Nth<I, typename P::Keys>;
    constexpr int kOperand = Traits<P>::kFirstKey + I;
    if constexpr (Run::kPattern == Pattern::kDense && kHoldsAlong<T, Run::kPattern>) {
      return load<kOperand, T>(
          first_element<T>(args.operand[kOperand]) + run.origin.offset[kOperand], at...);
    } else if constexpr (Run::kLean && !kHasCursor<T> && sizeof...(at) == 0) {
      return widen(load_element(address<T>(kOperand)));
    } else {
      return load<kOperand, T>(address<T>(kOperand), at...);
    }
  }

  template <int I, class... Subscript>
  TW_DEVICE auto row(At<I>, Subscript... at) const {
    constexpr int kOperand = Traits<P>::kFirstRowInput + I;
    using T = Nth<I, typename P::RowInputs>;
    return load<kOperand, T>(address<T>(kOperand), at...);
  }

  TW_DEVICE i64 index() const { return run.index(0) + e * args.axis[run.axis].index_stride; }
  TW_DEVICE auto carried() const { return run.carried_at(e); }
  TW_DEVICE bool exists() const { return e < run.count[0]; }

  // The element's address in an operand, taking every subscript as 0.
  template <class T>
  TW_DEVICE Source<T> address(int operand) const {
    return run.template address<T>(args, operand, 0) + e * run.step(args, operand);
  }

 private:
  template <int I, class T, class... Subscript>
  TW_DEVICE auto load(Source<T> from, Subscript... at) const {
    if constexpr (sizeof...(at) == 0) {
      return widen(load_input(args.operand[I], from, exists()));
    } else {
      const Table& table = args.template table<I>();
      const Picked pick = Picked::of<Run::kLean>(table, {i64(at)...}, exists());
      return widen(pick.inside ? load_element(from + pick.offset)
                               : outside_of<T>(table, pick.padding));
    }
  }
};

template <class P, class Args, class Where>
TW_DEVICE auto reader_at(const Args& args, const Where& runs, int k, int e) {
  return Reader<P, Args, decltype(runs.only(k))>{args, runs.only(k), e};
}

// Finds the elements of subscripted operand I. R is the number of functors. If it is more than 1,
// the run lies across rows, and its element e belongs to functor e.
template <class P, int I, int R, class Args, class Where>
struct Locator {
  const Args& args;
  const Where& runs;
  const typename P::Functor* functors;

  TW_DEVICE auto subscripts(int k, int e) const {
    typename P::Functor functor = functors[0];
    TW_UNROLL for (int r = 1; r < R; ++r) functor = e == r ? functors[r] : functor;
    const auto read = reader_at<P>(args, runs, k, e);
    if constexpr (I < Traits<P>::kInputs) {
      return functor.input_subscripts(At<I>{}, read);
    } else if constexpr (I < Traits<P>::kFirstKey) {
      return functor.output_subscripts(At<I - Traits<P>::kInputs>{}, read);
    } else {
      return functor.row_output_subscripts(At<I - Traits<P>::kFirstRowOutput>{}, read);
    }
  }

  TW_DEVICE Picked pick(int k, int e) const {
    return Picked::by<Where::kLean, false>(args.template table<I>(), subscripts(k, e),
                                           e < runs.count[k]);
  }

  TW_DEVICE bool is_cut_run(int k) const {
    return is_cut<false>(args.template table<I>(), subscripts(k, 0),
                         subscripts(k, greater(runs.count[k] - 1, 0)));
  }

  // Whether all elements of a run have the same subscripts, apart from any slides.
  TW_DEVICE bool moves_together() const {
    using Found = decltype(subscripts(0, 0));
    return holds_along_runs<Either<Found::kSlides != 0, Position, void>>();
  }

  // Whether all elements of a run have the same subscripts. Keys of the type Except are ignored.
  template <class Except = void>
  TW_DEVICE bool holds_along_runs() const {
    using Found = decltype(subscripts(0, 0));
    bool holds = !(Found::kFollowsRow && R > 1);
    if (Found::kFollowsIndex) holds &= args.axis[runs.axis].index_stride == 0;
    for_each<P::Keys::kSize>([&](auto at) {
      constexpr int key = decltype(at)::value;
      using T = Nth<key, typename P::Keys>;
      if constexpr (!kHoldsAlong<T, Where::kPattern> && !kSame<T, Except> &&
                    Found::kKeys >> key & 1)
        holds &= args.operand[Traits<P>::kFirstKey + key].stride[runs.axis] == 0;
    });
    return holds;
  }
};

namespace detail {

// Loads the runs that have a bit in `cut`, one element at a time.
template <class P, int I, int R, class Args, class Where, class T, int V, int U>
TW_DEVICE void gather_cut_runs([[maybe_unused]] Vector<T, V> (&vectors)[U],
                               const Locator<P, I, R, Args, Where>& locator,
                               [[maybe_unused]] u32 cut) {
  if constexpr (V > 1 && decltype(locator.subscripts(0, 0))::kSlides != 0) {
    const Args& args = locator.args;
    const auto step = locator.runs.step(args, I);
    TW_UNROLL for (int k = 0; k < U; ++k) {
      if (!(cut >> k & 1)) continue;
      const Source<T> first = locator.runs.template address<T>(args, I, k);
      T values[V];
      TW_UNROLL for (int e = 0; e < V; ++e) {
        const Picked pick = locator.pick(k, e);
        values[e] = outside_of<T>(args.template table<I>(), pick.padding);
        if (pick.inside) values[e] = load_element(first + (e * step + pick.offset));
      }
      TW_UNROLL for (int e = 0; e < V; ++e) vectors[k].set(e, values[e]);
    }
  }
}

// Loads runs whose elements share their subscripts, apart from any slides. Bit k of the result is
// set if run k is out of range and the caller must still fill it, and bit 32 + k if that is due to
// a negative subscript.
template <class P, int I, int R, class Args, class Where, class T, int V, int U>
TW_DEVICE u64 gather_runs(Vector<T, V> (&vectors)[U],
                          const Locator<P, I, R, Args, Where>& locator) {
  const Args& args = locator.args;
  const Where& runs = locator.runs;
  using Found = decltype(locator.subscripts(0, 0));
  constexpr bool kFollowsPlaces = (Found::kKeys & places_of<Position>(typename P::Keys{})) != 0;
  // Runs that lie along one segment share their subscripts too, unless those depend on a
  // coordinate, which may differ between the segments that a thread takes together.
  const bool share =
      V > 1 && Where::kPattern != Pattern::kAny && runs.axis == kInnerN && !kFollowsPlaces;
  const auto step = runs.step(args, I);
  // A bit for each run whose elements are loaded singly: those that cross an end of the table, or
  // all of them if their elements are not contiguous.
  u32 cut = 0;
  if constexpr (V > 1 && Found::kSlides != 0) {
    if (!locator.holds_along_runs()) {
      TW_UNROLL for (int k = 0; k < U; ++k) cut |= u32(step != 1 || locator.is_cut_run(k)) << k;
    }
  }
  Source<T> from[U];
  int count[U];
  T fills[U];
  u32 outside = 0, padding = 0;
  Picked pick{};
  TW_UNROLL for (int k = 0; k < U; ++k) {
    if (k == 0 || !share) pick = locator.pick(k, 0);
    if constexpr (Where::kLean) {
      const u32 offset = u32(runs.at[k].offset[I]) + u32(pick.offset);  // it may wrap, if outside
      from[k] = first_element<T>(args.operand[I]) + i32(offset);
    } else {
      from[k] = runs.template address<T>(args, I, k) + pick.offset;
    }
    count[k] = pick.inside && !(cut >> k & 1) ? runs.count[k] : 0;
    outside |= u32(!pick.inside) << k;
    padding |= u32(pick.padding) << k;
    fills[k] = outside_of<T>(args.template table<I>(), pick.padding);
  }
  if (Where::kPattern < Pattern::kLines && V > 1) {
    if (cut != (1u << U) - 1)
      load_runs<false, Pattern::kAny>(vectors, args.operand[I], from, step, count);
    gather_cut_runs(vectors, locator, cut);
    return u64(padding) << 32 | (outside & ~cut);
  }
  // These runs are aligned, so they can be filled first and then overwritten by the loads. Nothing
  // has to wait for the loads here.
  if (V == 1 || step == 0) {
    TW_UNROLL for (int k = 0; k < U; ++k) vectors[k].fill(count[k] != 0 ? load_element(from[k])
                                                                        : fills[k]);
  } else {
    TW_UNROLL for (int k = 0; k < U; ++k) vectors[k].fill(fills[k]);
    load_runs<false, Pattern::kDense>(vectors, args.operand[I], from, decltype(step)(1), count);
  }
  gather_cut_runs(vectors, locator, cut);
  return 0;
}

template <class P, int I, int R, class Args, class Where, class T, int V, int U>
TW_DEVICE void gather_elements(Vector<T, V> (&vectors)[U],
                               const Locator<P, I, R, Args, Where>& locator) {
  const Args& args = locator.args;
  const Where& runs = locator.runs;
  const auto step = runs.step(args, I);
  TW_UNROLL for (int k = 0; k < U; ++k) vectors[k] = {};
  TW_ROLLED for (int e = 0; e < V; ++e) {
    Picked picks[U];
    T values[U];
    TW_UNROLL for (int k = 0; k < U; ++k) picks[k] = locator.pick(k, e);
    TW_UNROLL for (int k = 0; k < U; ++k) {
      values[k] = outside_of<T>(args.template table<I>(), picks[k].padding);
      if (picks[k].inside)
        values[k] =
            load_element(runs.template address<T>(args, I, k) + (e * step + picks[k].offset));
    }
    TW_UNROLL for (int k = 0; k < U; ++k) vectors[k].push(values[k]);
  }
}

template <class T, int V, class Offset>
TW_DEVICE void accumulate_run(T* to, Offset step, int count, const Vector<T, V>& run) {
  if constexpr (kSame<T, f32> && V == 4) {
    if (count == V && step == 1 && misalignment<sizeof run>(to) == 0)
      return platform::atomic_add(to, run[0], run[1], run[2], run[3]);
  }
  TW_UNROLL for (int e = 0; e < V; ++e) {
    if (e < count) platform::atomic_add(to + e * step, run[e]);
  }
}

// Stores a run whose elements all have the same subscripts.
template <bool Streaming, class P, int I, int R, class Args, class Where, class T, int V>
TW_DEVICE void scatter_run(const Vector<T, V>& run, const Locator<P, I, R, Args, Where>& locator,
                           int k, Picked pick) {
  if (!pick.inside) return;
  const Target<T> to = locator.runs.template address<T>(locator.args, I, k) + pick.offset;
  const auto step = Where::kPattern >= Pattern::kLines ? 1 : locator.runs.step(locator.args, I);
  const int count = locator.runs.count[k];
  if constexpr (P::kAccumulates >> I & 1) {
    accumulate_run(to, step, count, run);
  } else {
    store_run<Streaming, Where::kPattern>(to, step, step == 0 ? 1 : count, run);
  }
}

template <bool Streaming, class P, int I, int R, class Args, class Where, class T, int V>
TW_DEVICE void scatter(Vector<T, V> run, const Locator<P, I, R, Args, Where>& locator, int k) {
  constexpr bool kAccumulates = P::kAccumulates >> I & 1;
  const Target<T> first = locator.runs.template address<T>(locator.args, I, k);
  const auto step = locator.runs.step(locator.args, I);
  const int count = locator.runs.count[k];
  if (V == 1 || (locator.moves_together() && !locator.is_cut_run(k))) {
    scatter_run<Streaming>(run, locator, k, locator.pick(k, 0));
  } else {
    TW_ROLLED for (int e = 0; e < count; ++e, run.push(run[0])) {
      const Picked pick = locator.pick(k, e);
      if (!pick.inside) continue;
      if constexpr (kAccumulates) {
        platform::atomic_add(first + (e * step + pick.offset), run[0]);
      } else {
        store_element(first + (e * step + pick.offset), run[0]);
      }
    }
  }
}

}  // namespace detail

// Loads the runs of one subscripted input. draws.hpp overloads it for random numbers.
template <class Locator, class T, int V, int U>
TW_DEVICE u64 gather_operand(Vector<T, V> (&vectors)[U], const Locator& locator) {
  if (V > 1 && !locator.moves_together()) {
    detail::gather_elements(vectors, locator);
    return 0;
  }
  return detail::gather_runs(vectors, locator);
}

// Loads the subscripted inputs among Mask, as Tile::load does the others.
template <class P, u32 Mask, int R = 1, class Inputs, class Args, class Where>
TW_DEVICE void gather([[maybe_unused]] Inputs& inputs, [[maybe_unused]] const Args& args,
                      [[maybe_unused]] const Where& runs,
                      [[maybe_unused]] const typename P::Functor* functors) {
  constexpr u32 kWanted = Mask & Traits<P>::kGathered;
  if constexpr (kWanted != 0) {
    u64 outside[Traits<P>::kInputs];
    inputs.template each<kWanted>([&](auto at, auto& vectors) {
      constexpr int i = decltype(at)::value;
      outside[i] = gather_operand(vectors, Locator<P, i, R, Args, Where>{args, runs, functors});
    });
    // Filling waits for the loads, so all of them start first.
    inputs.template each<kWanted>([&](auto at, auto& vectors) {
      constexpr int i = decltype(at)::value;
      const Table& table = args.template table<i>();
      TW_UNROLL for (int k = 0; k < int(sizeof vectors / sizeof *vectors); ++k) {
        if (outside[i] >> k & 1)
          vectors[k].fill(outside_of<FullType<P, i>>(table, outside[i] >> (32 + k) & 1));
      }
    });
  }
}

// Stores result(0) ... result(V - 1) as run k of the operands `First`, `First + 1`, ... Subscripted
// outputs are stored first, since they read keys that another output may overwrite.
template <class P, class Types, int First, int V, bool Streaming, int R, class Args, class Where,
          class Result>
TW_DEVICE void store_results(const Args& args, const Where& runs, int k,
                             [[maybe_unused]] const typename P::Functor* functors, Result result) {
  constexpr u32 kScattered = P::kSubscripted >> First & ((1u << Types::kSize) - 1);
  pack_results<Types, V, kScattered>(result, [&](auto at, const auto& vector) {
    constexpr int i = decltype(at)::value;
    if constexpr (kScattered >> i & 1) {
      detail::scatter<Streaming>(vector,
                                 Locator<P, First + i, R, Args, Where>{args, runs, functors}, k);
    } else {
      store_run<Streaming, Where::kPattern>(
          runs.template address<Nth<i, Types>>(args, First + i, k), runs.step(args, First + i),
          runs.count[k], vector);
    }
  });
}

template <class P, int V, bool Streaming, int R = 1, class Args, class Where, class Result>
TW_DEVICE void store_outputs(const Args& args, const Where& runs, int k,
                             const typename P::Functor* functors, Result result) {
  store_results<P, typename P::Outputs, Traits<P>::kInputs, V, Streaming, R>(args, runs, k,
                                                                             functors, result);
}

}  // namespace TW_ABI
}  // namespace tilewright
