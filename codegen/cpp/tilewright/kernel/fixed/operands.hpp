// Moves a thread's share of all operands: directly, through shared memory, or by subscripts.
#pragma once

#include "tilewright/kernel/fixed/fragment.hpp"
#include "tilewright/kernel/fixed/scratch.hpp"
#include "tilewright/kernel/fixed/staging.hpp"
#include "tilewright/kernel/subscripts.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class P, bool = P::kSubscripted != 0>
struct FixedArguments : FixedHeader {
  FixedOperand operand[Traits<P>::kOperands];
};
template <class P>
struct FixedArguments<P, true> : FixedArguments<P, false> {
  Table tables[bit_count(P::kSubscripted)];
};

namespace detail {

template <class... A, class... B, class... C, class... D, class... E>
TW_HOST_DEVICE List<A..., B..., C..., D..., E...> joined(List<A...>, List<B...>, List<C...>,
                                                         List<D...>, List<E...>);

}  // namespace detail

// The element type of operand I, counting inputs, outputs, keys, row inputs and row outputs.
template <class P, int I>
using OperandType =
    Nth<I, decltype(detail::joined(typename P::Inputs{}, typename P::Outputs{}, typename P::Keys{},
                                   typename P::RowInputs{}, typename P::RowOutputs{}))>;

template <class P, class D, class Numbers = CountTo<Traits<P>::kOperands>>
class Operands;

// Each mask has a bit for each operand.
template <class P, class D, int... I>
class Operands<P, D, Sequence<I...>> {
  using Place = typename D::Place;
  using Functor = typename P::Functor;
  using Tr = Traits<P>;
  template <int Operand>
  using Type = OperandType<P, Operand>;
  // An operand with no memory has a fragment too, which is never used.
  template <int Operand>
  using FragmentOf =
      Fragment<D, Operand, Either<kSame<Type<Operand>, Position>, i64, Type<Operand>>>;
  template <int Operand>
  using StagingOf = Staging<D, Operand, Type<Operand>>;

  static constexpr u32 kPositions = ((u32(kSame<Type<I>, Position>) << I) | ...);
  static constexpr u32 kUniform = D::Layout::kUniform;

 public:
  static constexpr u32 kStaged = ((u32(D::Tile::kAccesses[I].shared_offset >= 0) << I) | ...);
  static constexpr u32 kEarly = ((u32(D::Tile::kAccesses[I].early) << I) | ...);

  static constexpr u32 kRagged = ((u32(FragmentOf<I>::kRagged) << I) | ...);

  using Fragments = Tuple<FragmentOf<I>...>;

  // It holds only references, so all copies of it work on the same fragments.
  TW_DEVICE Operands(const FixedArguments<P>& args, const Place& place, Scratch& scratch,
                     Fragments& fragments)
      : args_(args), place_(place), scratch_(scratch), fragments_(fragments) {}

  // Loads the operands of Mask that have no subscripts.
  template <u32 Mask>
  TW_DEVICE void load() {
    constexpr u32 kPlain = Mask & ~P::kSubscripted & ~kPositions;
    if constexpr ((kPlain & kStaged) != 0 && D::Tile::kStayingBytes == 0) {
      scratch_.claim();
      stage<kPlain>();
      await_staged();
    } else {
      load_directly<kPlain & ~kStaged>();
    }
    (load_shared<I, kPlain & kStaged>(), ...);
  }

  // Copies the staged inputs of Mask to shared memory, and loads the others. It recurses over the
  // inputs, starts each copy on the way down and finishes it on the way back, so that all are in
  // flight together.
  template <u32 Mask, int Operand = 0>
  TW_DEVICE void stage() {
    if constexpr (Operand == Tr::kInputs) {
      load_directly<Mask & ~kStaged>();
    } else if constexpr ((Mask & kStaged) >> Operand & 1) {
      typename StagingOf<Operand>::InFlight held;
      staging<Operand>().start_load(held);
      stage<Mask, Operand + 1>();
      staging<Operand>().finish_load(held);
    } else {
      stage<Mask, Operand + 1>();
    }
  }

  static TW_DEVICE void await_staged() {
    platform::await_copies();
    platform::barrier();
  }

  // Loads the subscripted inputs of Mask. `functors` has one functor for each of the thread's rows.
  template <u32 Mask>
  TW_DEVICE void gather([[maybe_unused]] const Functor* functors) {
    constexpr u32 kWanted = Mask & Tr::kGathered;
    by_tail<kWanted>(
        [&](auto tail) { (gather_input<I, kWanted, decltype(tail)::value>(functors), ...); });
  }

  // Loads the runs of Mask that this element is the first to need. Loading just before use keeps
  // few registers live, and the compiler still moves each load as early as it has registers for.
  // Operands whose runs the tensor may cut short are loaded all at once, at element 0.
  template <u32 Mask>
  TW_DEVICE void load_for([[maybe_unused]] int element) {
    if (element == 0) load<Mask & kRagged>();
    (load_run_for<I, Mask & ~kPositions & ~kRagged>(element), ...);
  }

  // Keeps the compiler from holding widened copies of these between passes.
  template <u32 Mask>
  TW_DEVICE void keep_packed() {
    ((Mask >> I & 1 && !((kUniform | kPositions) >> I & 1) ? settle(get<I>(fragments_).runs)
                                                           : void()),
     ...);
  }

  // The value of an input, widened.
  template <int Operand>
  TW_DEVICE auto value(int element) const {
    if constexpr (kPositions >> Operand & 1) {
      // Such an operand has no memory, and `data` holds its value at the first element.
      return i64(reinterpret_cast<uintptr_t>(args_.operand[Operand].data)) +
             place_.template offset<Operand>(element);
    } else if constexpr (kUniform >> Operand & 1) {
      const FixedOperand& given = args_.operand[Operand];
      using Loaded = Wide<Type<Operand>>;
      using Value = Either<kIsFloat<Loaded> && D::Layout::kF64Numbers, f64, Loaded>;
      return given.data ? Value(get<Operand>(fragments_)[0]) : from_bits<Value>(given.number);
    } else {
      return get<Operand>(fragments_)[element];
    }
  }

  // Calls `function` with this element's values of the `Count` operands from `First` on.
  template <int First, int Count, class Function>
  TW_DEVICE auto apply(int element, Function function) const {
    return call_with<Count>(function, [&](auto at) {
      return this->template value<First + decltype(at)::value>(element);
    });
  }

  // Stores the outputs First, First + 1, ... `result(element)` is a Tuple with a value for each.
  template <int First, int Count, class Result>
  TW_DEVICE void store(const Functor* functors, Result result) {
    constexpr u32 kMask = ((1u << Count) - 1) << First;
    (assign<I, First, kMask>(result), ...);
    constexpr u32 kDirect = kMask & ~kStaged;
    if (!place_.is_spare)
      by_tail<kDirect>(
          [&](auto tail) { (store_directly<I, kDirect, decltype(tail)::value>(functors), ...); });
    if constexpr ((kMask & kStaged) != 0) {
      scratch_.claim();
      if (!place_.is_spare)
        by_tail<kMask & kStaged>(
            [&](auto tail) { (store_shared<I, kMask & kStaged, decltype(tail)::value>(), ...); });
      platform::barrier();
      (store_staged<I, kMask & kStaged>(), ...);
    }
  }

  // Gives a functor the keys, row inputs and index from which it computes one element's subscripts.
  // See subscripts.hpp.
  struct Reader {
    const Operands& operands;
    int element;
    bool exists;

    template <int Key, class... Subscript>
    TW_DEVICE auto key(At<Key>, Subscript... at) const {
      return read<Tr::kFirstKey + Key>(at...);
    }
    template <int Input, class... Subscript>
    TW_DEVICE auto row(At<Input>, Subscript... at) const {
      return read<Tr::kFirstRowInput + Input>(at...);
    }
    TW_DEVICE i64 index() const { return operands.place_.index(element); }

   private:
    template <int Operand, class... Subscript>
    TW_DEVICE auto read(Subscript... at) const {
      if constexpr (sizeof...(at) == 0) {
        return operands.template value<Operand>(element);
      } else {
        using T = Type<Operand>;
        const Table& table = operands.template table<Operand>();
        const Picked pick = Picked::of<false>(table, {i64(at)...}, exists);
        const Source<T> from = first_element<T>({operands.args_.operand[Operand].data, {}, {}}) +
                               (operands.place_.template offset<Operand>(element) + pick.offset);
        return widen(pick.inside ? load_element(from) : outside_of<T>(table, pick.padding));
      }
    }
  };

 private:
  // Calls move(At<Tail>). If the run-time axis can end inside a run of Mask, `move` is compiled
  // twice, so that only the threads at that end pay for moving runs piece by piece.
  template <u32 Mask, class Move>
  TW_DEVICE void by_tail(Move move) const {
    if constexpr ((Mask & kRagged) != 0) {
      if (!place_.is_at_tail()) return move(At<false>{});
    }
    move(At<true>{});
  }

  template <int Operand>
  TW_DEVICE const Table& table() const {
    return args_.tables[bit_count(P::kSubscripted & ((1u << Operand) - 1))];
  }

  template <int Operand>
  TW_DEVICE char* address(int element, i64 picked = 0) const {
    using T = Type<Operand>;
    const i64 first = place_.template thread_offset<Operand>() + picked;
    return byte_of<T>(platform::anchored(byte_of<T>(args_.operand[Operand].data, first)),
                      D::template distance<Operand>(element));
  }

  template <int Operand>
  TW_DEVICE StagingOf<Operand> staging() const {
    constexpr int kEach = Operand < Tr::kInputs ? D::Tile::kStayingBytes : 0;
    const int area = kEach == 0 ? 0 : scratch_.staying() + place_.step * kEach;
    return {args_.operand[Operand].data, place_, area};
  }

  template <int Operand>
  TW_DEVICE char* shared_address(int element) const {
    return byte_of<Type<Operand>>(staging<Operand>().shared(),
                                  place_.template shared_offset<Operand>(element));
  }

  template <int Operand, bool Tail>
  TW_DEVICE void load_run(int k) {
    auto& fragment = get<Operand>(fragments_);
    if (kUniform >> Operand & 1 && args_.operand[Operand].data == nullptr) return;
    fragment.template load<Tail>(k, place_, address<Operand>(fragment.element_of(k)));
  }

  template <u32 Mask>
  TW_DEVICE void load_directly() {
    by_tail<Mask>([&](auto tail) { (load_runs<I, Mask, decltype(tail)::value>(), ...); });
  }

  template <int Operand, u32 Mask, bool Tail>
  TW_DEVICE void load_runs() {
    if constexpr (Mask >> Operand & 1) {
      TW_UNROLL for (int k = 0; k < FragmentOf<Operand>::kVectors; ++k) load_run<Operand, Tail>(k);
    }
  }

  template <int Operand, u32 Mask>
  TW_DEVICE void load_run_for([[maybe_unused]] int element) {
    if constexpr (Mask >> Operand & 1) {
      const int k = FragmentOf<Operand>::run_of(element);
      if (FragmentOf<Operand>::element_of(k) == element) load_run<Operand, true>(k);
    }
  }

  // This needs no bounds test: shared memory has room for the whole tile, even past the tensor's
  // end.
  template <int Operand, u32 Mask>
  TW_DEVICE void load_shared() {
    if constexpr (Mask >> Operand & 1) {
      auto& fragment = get<Operand>(fragments_);
      TW_UNROLL for (int k = 0; k < FragmentOf<Operand>::kVectors; ++k)
          load_vector(fragment.runs[k], shared_address<Operand>(fragment.element_of(k)));
    }
  }

  template <int Operand>
  TW_DEVICE auto subscripts_at(const Functor* functors, int element, bool exists) const {
    const Functor& functor = functors[D::Layout::kElementwise ? 0 : element / D::kRowElements];
    const Reader read{*this, element, exists};
    if constexpr (Operand < Tr::kInputs) {
      return functor.input_subscripts(At<Operand>{}, read);
    } else if constexpr (Operand < Tr::kFirstKey) {
      return functor.output_subscripts(At<Operand - Tr::kInputs>{}, read);
    } else {
      return functor.row_output_subscripts(At<Operand - Tr::kFirstRowOutput>{}, read);
    }
  }

  // A bit for each axis along which subscripts of the type Found, a Subscripts, may change.
  template <class Found>
  static TW_HOST_DEVICE constexpr u32 axes_of(Found) {
    constexpr u32 kReduced = (1u << D::Layout::kReduced) - 1, kKeys = Found::kKeys << Tr::kFirstKey;
    return (Found::kFollowsIndex ? kReduced : 0) | (Found::kFollowsRow ? ~kReduced : 0) |
           ((kKeys >> I & 1 ? D::template kVaries<I> : 0) | ...);
  }

  // Computes the subscripts of a lane of run k. The generator chooses widths so that all lanes of a
  // run have the same subscripts, apart from any slides.
  template <int Operand, bool Tail>
  TW_DEVICE Picked pick(const Functor* functors, int k, int lane = 0) const {
    const int element = FragmentOf<Operand>::element_of(k, lane);
    const bool exists = place_.template has_value<Operand, Tail>(element);
    const auto found = subscripts_at<Operand>(functors, element, exists);
    return Picked::by</*Lean=*/false, /*Narrow=*/true>(table<Operand>(), found, exists);
  }

  // Whether the bounds test may differ between the lanes of run k, because the run crosses an end
  // of the table. It folds to false unless a slide changes along the run.
  template <int Operand, int Lanes = FragmentOf<Operand>::kWidth>
  TW_DEVICE bool is_cut_run(const Functor* functors, int k) const {
    using Own = FragmentOf<Operand>;
    return is_cut</*Narrow=*/true>(
        table<Operand>(), subscripts_at<Operand>(functors, Own::element_of(k), false),
        subscripts_at<Operand>(functors, Own::element_of(k, Lanes - 1), false));
  }

  template <int Operand, u32 Mask, bool Tail>
  TW_DEVICE void gather_input([[maybe_unused]] const Functor* functors) {
    if constexpr (!(Mask >> Operand & 1)) {
      return;
    } else if constexpr (D::Tile::kAccesses[Operand].bundles.count > 0) {
      gather_bundles<Operand>(functors);
    } else {
      using T = Type<Operand>;
      auto& fragment = get<Operand>(fragments_);
      constexpr u32 kAxes = axes_of(decltype(subscripts_at<Operand>(functors, 0, true)){});
      Picked picks[FragmentOf<Operand>::kVectors];
      TW_UNROLL for (int k = 0; k < FragmentOf<Operand>::kVectors; ++k) {
        // Runs that differ only along axes outside kAxes have the same subscripts. nvcc does not
        // see that, so the result of the first such run is reused explicitly.
        const int first = fragment.run_of(D::first_alike(fragment.element_of(k), kAxes));
        const Picked found = picks[k] = first < k ? picks[first] : pick<Operand, Tail>(functors, k);
        fragment.runs[k].fill(outside_of<T>(table<Operand>(), found.padding));
        // Computed outside the branches, so that the runs can share their address arithmetic.
        const char* from = address<Operand>(fragment.element_of(k), found.offset);
        if (is_cut_run<Operand>(functors, k)) {
          load_lanes<Operand>(fragment.runs[k], functors, k);
        } else if (found.inside) {
          fragment.template load<Tail>(k, place_, from);
        }
      }
    }
  }

  // Loads an input that has bundles. Each of its runs is a single slot, so the bundle that starts
  // at run k fills the runs from k to k + kWidth - 1.
  template <int Operand>
  TW_DEVICE void gather_bundles(const Functor* functors) {
    using T = Type<Operand>;
    constexpr int kWidth = D::Tile::kAccesses[Operand].bundles.width;
    constexpr int kSlots = FragmentOf<Operand>::kVectors;
    auto& fragment = get<Operand>(fragments_);
    // A slot's lane in its bundle, or -1.
    const auto lane_of = [](int k) {
      constexpr Bundles kOwn = D::Tile::kAccesses[Operand].bundles;
      const u32 place = u32(k) % kOwn.stretch - kOwn.first;
      return place < kOwn.count * kOwn.width ? int(place % kOwn.width) : -1;
    };
    Vector<T, kWidth> bundles[kSlots];
    TW_UNROLL for (int k = 0; k < kSlots; ++k) {
      if (lane_of(k) < 0) load_lanes<Operand>(fragment.runs[k], functors, k);
      if (lane_of(k) != 0) continue;
      const Picked found = pick<Operand, true>(functors, k);
      bundles[k].fill(outside_of<T>(table<Operand>(), found.padding));
      const char* from = address<Operand>(fragment.element_of(k), found.offset);
      const bool is_whole = fragment.template has<true>(place_, k, kWidth - 1);
      if (!is_whole || is_cut_run<Operand, kWidth>(functors, k)) {
        load_lanes<Operand>(bundles[k], functors, k);
      } else if (found.inside) {
        load_vector(bundles[k], from);
      }
    }
    // Unpacking waits for the loads, so all of them start first.
    TW_UNROLL for (int k = 0; k < kSlots; ++k) {
      if (lane_of(k) >= 0) fragment.runs[k].set(0, bundles[k - lane_of(k)][lane_of(k)]);
    }
  }

  // Fills `run` one element at a time from the slots that start at run k, and tests the bounds of
  // each. A run that crosses an end of the table needs that. A 4-bit tensor has no such runs.
  template <int Operand, class T, int Lanes>
  TW_DEVICE void load_lanes([[maybe_unused]] Vector<T, Lanes>& run,
                            [[maybe_unused]] const Functor* functors, [[maybe_unused]] int k) {
    if constexpr (!kIsPacked<T>) {
      TW_UNROLL for (int lane = 0; lane < Lanes; ++lane) {
        const Picked own = pick<Operand, true>(functors, k, lane);
        const char* from = address<Operand>(FragmentOf<Operand>::element_of(k, lane), own.offset);
        run.set(lane, own.inside ? load_element(reinterpret_cast<const T*>(from))
                                 : outside_of<T>(table<Operand>(), own.padding));
      }
    }
  }

  template <int Operand, int First, u32 Mask, class Result>
  TW_DEVICE void assign([[maybe_unused]] Result result) {
    if constexpr (Mask >> Operand & 1)
      get<Operand>(fragments_).assign([&](int e) { return get<Operand - First>(result(e)); });
  }

  template <int Operand>
  struct Write {
    template <int N>
    TW_DEVICE void operator()(char* to, const Vector<Type<Operand>, N>& run) const {
      if constexpr (P::kAccumulates >> Operand & 1) {
        detail::accumulate_run(reinterpret_cast<Type<Operand>*>(to), 1, N, run);
      } else {
        store_vector(to, run);
      }
    }
  };

  template <int Operand>
  TW_DEVICE void store_lanes([[maybe_unused]] const Functor* functors,
                             [[maybe_unused]] int k) const {
    if constexpr (!kIsPacked<Type<Operand>>) {
      const auto& fragment = get<Operand>(fragments_);
      TW_UNROLL for (int lane = 0; lane < FragmentOf<Operand>::kWidth; ++lane) {
        const Picked own = pick<Operand, true>(functors, k, lane);
        Vector<Type<Operand>, 1> one;
        one.set(0, fragment.runs[k][lane]);
        if (own.inside)
          Write<Operand>{}(address<Operand>(fragment.element_of(k, lane), own.offset), one);
      }
    }
  }

  template <int Operand, u32 Mask, bool Tail>
  TW_DEVICE void store_directly([[maybe_unused]] const Functor* functors) const {
    if constexpr (Mask >> Operand & 1) {
      const auto& fragment = get<Operand>(fragments_);
      TW_UNROLL for (int k = 0; k < FragmentOf<Operand>::kVectors; ++k) {
        Picked found{0, true, false};
        if constexpr (P::kSubscripted >> Operand & 1) {
          if (is_cut_run<Operand>(functors, k)) {
            store_lanes<Operand>(functors, k);
            continue;
          }
          found = pick<Operand, Tail>(functors, k);
        }
        char* to = address<Operand>(fragment.element_of(k), found.offset);
        if (found.inside) fragment.template store<Tail>(k, place_, to, Write<Operand>{});
      }
    }
  }

  template <int Operand, u32 Mask, bool Tail>
  TW_DEVICE void store_shared() const {
    if constexpr (Mask >> Operand & 1) {
      const auto& fragment = get<Operand>(fragments_);
      TW_UNROLL for (int k = 0; k < FragmentOf<Operand>::kVectors; ++k)
          fragment.template store<Tail>(k, place_, shared_address<Operand>(fragment.element_of(k)),
                                        Write<Operand>{});
    }
  }

  template <int Operand, u32 Mask>
  TW_DEVICE void store_staged() const {
    if constexpr (Mask >> Operand & 1) staging<Operand>().store();
  }

  const FixedArguments<P>& args_;
  const Place& place_;
  Scratch& scratch_;
  Fragments& fragments_;
};

}  // namespace TW_ABI
}  // namespace tilewright
