// Lets a number that stands for a float input reach the functor with the precision of `acc`.
//
// A call may give a number in place of an input tensor. The kernel loads it like an element of that
// input, so it arrives rounded to the input's type. The kernel therefore replaces the widened
// element with the unrounded number, which it finds in the operand's arguments.
#pragma once

#include "tilewright/core/vector.hpp"
#include "tilewright/kernel/policy.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Marks the policy of a kernel that may be given numbers, with the type that it keeps them in.
template <class Pol>
struct F32Numbers : Pol {};
template <class Pol>
struct F64Numbers : Pol {};

template <class Pol>
struct Mark {
  using Policy = Pol;
  static constexpr int kNumberBits = 0;
};
template <class Pol>
struct Mark<F32Numbers<Pol>> : Mark<Pol> {
  static constexpr int kNumberBits = 32;
};
template <class Pol>
struct Mark<F64Numbers<Pol>> : Mark<Pol> {
  static constexpr int kNumberBits = 64;
};

template <class Pol>
using Unmarked = typename Mark<Pol>::Policy;

// A widened element of type T, or the number that it stands for.
template <class Number, class T>
TW_DEVICE Number element_or_number(Wide<T> element, const Memory& operand) {
  const auto bits = Unsigned<sizeof(Number)>(reinterpret_cast<uintptr_t>(operand.begin));
  if constexpr (kSame<T, bf16> && kSame<Number, f32>) {
    // The host swaps the number's two halves, so the element that was loaded is its high half. The
    // instruction that widens the element can then add the low half at no cost.
    const u16 low = operand.is_number() ? u16(bits >> 16) : u16(0);
    return bit_cast<f32>(bit_cast<u32>(element) | low);
  } else {
    return operand.is_number() ? bit_cast<Number>(bits) : Number(element);
  }
}

// Widens an element that is broadcast over a run or a patch. If it stands for a number, the number
// replaces it here, once for all the elements that share it.
template <bool MayBeNumber, class T>
TW_DEVICE Wide<T> widen_broadcast(T element, [[maybe_unused]] const Memory& operand) {
  if constexpr (MayBeNumber) {
    return element_or_number<f32, T>(widen(element), operand);
  } else {
    return widen(element);
  }
}

namespace detail {

template <class... T>
constexpr u32 floats_under(List<T...>, [[maybe_unused]] int bits) {
  [[maybe_unused]] u32 mask = 0, bit = 1;
  ((mask |= kIsFloat<decltype(widen(Vector<T, 1>{}[0]))> && kBitsOf<T> < bits ? bit : 0, bit *= 2),
   ...);
  return mask;
}

// A bit for each operand that may be given as a number, and whose type is a float narrower than
// `bits` bits.
template <class P>
constexpr u32 narrow_numbers(int bits) {
  return ~P::kSubscripted &
         (floats_under(typename P::Inputs{}, bits) |
          floats_under(typename P::Keys{}, bits) << Traits<P>::kFirstKey |
          floats_under(typename P::RowInputs{}, bits) << Traits<P>::kFirstRowInput);
}

// P's functor, whose operands with a bit in Mask may be numbers.
template <class P, class Number, u32 Mask>
class NumberedFunctor : public P::Functor {
  using Base = typename P::Functor;
  using Inputs = typename P::Inputs;

 public:
  template <class Args>
  TW_DEVICE void read_numbers(const Args& args) {
    TW_UNROLL for (int i = 0, n = 0; i < Traits<P>::kFirstRowOutput; ++i) {
      if (Mask >> i & 1) operands_[n++] = args.operand[i];
    }
  }

  template <class... X>
  TW_DEVICE void start(const Constants& constants, const X&... x) {
    Base& base = *this;
    call<typename P::RowInputs, Traits<P>::kFirstRowInput>(
        [&](const auto&... given) { base.start(constants, given...); }, CountTo<sizeof...(X)>{},
        x...);
  }
  template <class S, class Result, class... Read>
  TW_DEVICE void finish(S stage, const Result& result, const Read&... read) {
    Base::finish(stage, result, Reading<Read>{read, *this}...);
  }
  template <class S, class Index, class... X>
  TW_DEVICE auto take(S stage, Index index, X... x) const {
    const Base& base = *this;
    return call<Inputs, 0>([&](auto... given) { return base.take(stage, index, given...); },
                           CountTo<sizeof...(X)>{}, x...);
  }
  template <class... X>
  TW_DEVICE auto carry(X... x) const {
    const Base& base = *this;
    return call<Inputs, 0>([&](auto... given) { return base.carry(given...); },
                           CountTo<sizeof...(X)>{}, x...);
  }
  template <class... X>
  TW_DEVICE auto operator()(X... x) const {
    // All but an elementwise functor take an index first, and perhaps carried values last.
    constexpr int kSkipped = sizeof...(X) > Inputs::kSize;
    return call<Inputs, 0, kSkipped>(static_cast<const Base&>(*this), CountTo<sizeof...(X)>{},
                                     x...);
  }
  template <class I, class Read>
  TW_DEVICE auto input_subscripts(I i, const Read& read) const {
    return Base::input_subscripts(i, Reading<Read>{read, *this});
  }
  template <class I, class Read>
  TW_DEVICE auto output_subscripts(I i, const Read& read) const {
    return Base::output_subscripts(i, Reading<Read>{read, *this});
  }
  template <class I, class Read>
  TW_DEVICE auto row_output_subscripts(I i, const Read& read) const {
    return Base::row_output_subscripts(i, Reading<Read>{read, *this});
  }

 private:
  // A Reader whose single elements may be numbers too.
  template <class Read>
  struct Reading : Read {
    const NumberedFunctor& functor;

    template <int I, class... Subscript>
    TW_DEVICE auto key(At<I> i, Subscript... at) const {
      return functor.template whole<typename P::Keys, Traits<P>::kFirstKey, I>(Read::key(i, at...));
    }
    template <int I, class... Subscript>
    TW_DEVICE auto row(At<I> i, Subscript... at) const {
      return functor.template whole<typename P::RowInputs, Traits<P>::kFirstRowInput, I>(
          Read::row(i, at...));
    }
  };

  // Replaces argument I with the unrounded number, if the call gave one. The function's arguments
  // are the operands from First on, which have these Types.
  template <class Types, int First, int I, class X>
  TW_DEVICE auto whole(const X& x) const {
    if constexpr (First == Traits<P>::kFirstRowInput && I == Types::kSize) {
      return Reading<X>{x, *this};
    } else if constexpr (I < 0 || I >= Types::kSize) {
      return x;
    } else if constexpr (Mask >> (First + I) & 1) {
      constexpr int kPlace = bit_count(Mask & ((1u << (First + I)) - 1));
      return element_or_number<Number, Nth<I, Types>>(x, operands_[kPlace]);
    } else {
      return x;
    }
  }

  template <class Types, int First, int Skipped = 0, class Function, int... I, class... X>
  TW_DEVICE auto call(const Function& function, Sequence<I...>, const X&... x) const {
    return function(whole<Types, First, I - Skipped>(x)...);
  }

  Memory operands_[bit_count(Mask)];
};

// InTile has a bit for each input whose number is put in by widen_broadcast instead.
template <class P, class Number, u32 InFunctor, u32 InTile>
struct NumberedProblem : P {
  using Functor =
      Either<InFunctor == 0, typename P::Functor, NumberedFunctor<P, Number, InFunctor>>;
};

}  // namespace detail

// Decides for which operands a kernel keeps a number's precision, and whether the tile or the
// functor substitutes the number. In the functor that costs up to one instruction an element, so
// only kernels with Policy::kGeneral do it there for every input. The others leave out their first
// input, which is hardly ever a number. The dense kernels, `short_rows`, and `boxes` of an op that
// reduces seldom get a call with a number, so they leave out all their full-shape inputs. If a
// kernel would round a call's number, dispatch chooses another.
template <class P, class Pol>
struct Numbers {
 private:
  static constexpr int kBits = Mark<Pol>::kNumberBits;
  using Number = Either<kBits == 64, f64, f32>;
  static constexpr bool kTakesFew = Pol::kDense || kSame<Unmarked<Pol>, policy::ShortRows> ||
                                    (kSame<Unmarked<Pol>, policy::Boxes> && Traits<P>::kStages > 0);
  // Whether the tile substitutes numbers, in widen_broadcast. `boxes` calls that only if a patch
  // has several rows.
  static constexpr bool kWidensOnce = kSame<Pol, F32Numbers<policy::Lines>> ||
                                      (kSame<Pol, F32Numbers<policy::Boxes>> && !kTakesFew &&
                                       KernelSizes<P, policy::Boxes, Method::kBoxes>::kVector > 1);
  static constexpr u32 kNarrow = detail::narrow_numbers<P>(kBits);
  static constexpr u32 kInTile = kWidensOnce ? kNarrow & Traits<P>::kAllInputs &
                                                   ~detail::places_of<f4e2m1>(typename P::Inputs{})
                                             : 0;
  static constexpr u32 kLeftOut = Pol::kGeneral ? 0
                                  : kTakesFew   ? Traits<P>::kAllInputs
                                                : Traits<P>::kAllInputs & 1;
  static constexpr u32 kInFunctor = kNarrow & ~kInTile & ~kLeftOut;
  static constexpr u32 kKept = kInFunctor | kInTile;

 public:
  using Problem = Either<kKept == 0, P, detail::NumberedProblem<P, Number, kInFunctor, kInTile>>;
  static constexpr NumberHandling kHandling{kKept, detail::narrow_numbers<P>(64) & ~kKept};
};

// The problem that a kernel's pipeline runs.
template <class P, class Pol>
using Numbered = typename Numbers<P, Pol>::Problem;

template <class P>
inline constexpr u32 kNumbersInTile = 0;
template <class P, class Number, u32 InFunctor, u32 InTile>
inline constexpr u32 kNumbersInTile<detail::NumberedProblem<P, Number, InFunctor, InTile>> = InTile;

// Gives a functor the call's numbers, if it takes any. It must be called before `start`.
template <class F, class Args>
TW_DEVICE void read_numbers(F&, const Args&) {}
template <class P, class Number, u32 Mask, class Args>
TW_DEVICE void read_numbers(detail::NumberedFunctor<P, Number, Mask>& functor, const Args& args) {
  functor.read_numbers(args);
}

}  // namespace TW_ABI
}  // namespace tilewright
