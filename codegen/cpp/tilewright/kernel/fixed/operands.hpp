// Moves a thread's share of all operands: directly, through shared memory, or, with the help of
// subscripted.hpp, by subscripts.
#pragma once

#include "tilewright/kernel/fixed/fragment.hpp"
#include "tilewright/kernel/fixed/scratch.hpp"
#include "tilewright/kernel/fixed/staging.hpp"
#include "tilewright/kernel/fixed/subscripted.hpp"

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
  using Reader = FixedReader<P, Operands>;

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

 private:
  friend Reader;
  template <class, class, class, int>
  friend class SubscriptedOperand;

  // A bit for each axis along which some operand of Mask changes.
  static TW_HOST_DEVICE constexpr u32 axes_of(u32 mask) {
    return ((mask >> I & 1 ? D::template kVaries<I> : 0) | ...);
  }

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
  TW_DEVICE auto subscripted(const Functor* functors) const {
    return SubscriptedOperand<P, D, Operands, Operand>{*this, functors};
  }

  template <int Operand, u32 Mask, bool Tail>
  TW_DEVICE void gather_input([[maybe_unused]] const Functor* functors) {
    if constexpr (Mask >> Operand & 1)
      subscripted<Operand>(functors).template load<Tail>(get<Operand>(fragments_));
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

  template <int Operand, u32 Mask, bool Tail>
  TW_DEVICE void store_directly([[maybe_unused]] const Functor* functors) const {
    [[maybe_unused]] const auto& fragment = get<Operand>(fragments_);
    if constexpr ((Mask & P::kSubscripted) >> Operand & 1) {
      subscripted<Operand>(functors).template store<Tail>(fragment, Write<Operand>{});
    } else if constexpr (Mask >> Operand & 1) {
      TW_UNROLL for (int k = 0; k < FragmentOf<Operand>::kVectors; ++k)
          fragment.template store<Tail>(k, place_, address<Operand>(fragment.element_of(k)),
                                        Write<Operand>{});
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
