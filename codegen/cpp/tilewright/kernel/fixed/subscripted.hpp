// Loads and stores the operands of a fixed instance whose addresses hold subscripts.
//
// `Owner` is the thread's Operands, of operands.hpp. kernel/subscripts.hpp says what a functor
// provides, and when a run is called cut.
#pragma once

#include "tilewright/kernel/fixed/fragment.hpp"
#include "tilewright/kernel/subscripts.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Gives a functor the keys, row inputs and index from which it computes one element's subscripts.
template <class P, class Owner>
struct FixedReader {
  const Owner& operands;
  int element;
  bool exists;

  template <int Key, class... Subscript>
  TW_DEVICE auto key(At<Key>, Subscript... at) const {
    return read<Traits<P>::kFirstKey + Key>(at...);
  }
  template <int Input, class... Subscript>
  TW_DEVICE auto row(At<Input>, Subscript... at) const {
    return read<Traits<P>::kFirstRowInput + Input>(at...);
  }
  TW_DEVICE i64 index() const { return operands.place_.index(element); }

 private:
  template <int Operand, class... Subscript>
  TW_DEVICE auto read(Subscript... at) const {
    if constexpr (sizeof...(at) == 0) {
      return operands.template value<Operand>(element);
    } else {
      using T = typename Owner::template Type<Operand>;
      const Table& table = operands.template table<Operand>();
      const Picked pick = Picked::of<false>(table, {i64(at)...}, exists);
      const Source<T> from = first_element<T>({operands.args_.operand[Operand].data, {}, {}}) +
                             (operands.place_.template offset<Operand>(element) + pick.offset);
      return widen(pick.inside ? load_element(from) : outside_of<T>(table, pick.padding));
    }
  }
};

// Moves a thread's fragment of one subscripted operand.
template <class P, class D, class Owner, int Operand>
class SubscriptedOperand {
  using Functor = typename P::Functor;
  using Tr = Traits<P>;
  using T = typename Owner::template Type<Operand>;
  using Own = typename Owner::template FragmentOf<Operand>;

 public:
  // `functors` has one functor for each of the thread's rows.
  TW_DEVICE SubscriptedOperand(const Owner& operands, const Functor* functors)
      : operands_(operands), functors_(functors) {}

  template <bool Tail>
  TW_DEVICE void load(Own& fragment) const {
    if constexpr (D::Tile::kAccesses[Operand].bundles.count > 0) {
      load_bundles(fragment);
    } else {
      constexpr u32 kAxes = axes_of(decltype(subscripts_at(0, true)){});
      Picked picks[Own::kVectors];
      TW_UNROLL for (int k = 0; k < Own::kVectors; ++k) {
        // Runs that differ only along axes outside kAxes have the same subscripts. nvcc does not
        // see that, so the result of the first such run is reused explicitly.
        const int first = Own::run_of(D::first_alike(Own::element_of(k), kAxes));
        const Picked found = picks[k] = first < k ? picks[first] : pick<Tail>(k);
        fragment.runs[k].fill(outside(found));
        // Computed outside the branches, so that the runs can share their address arithmetic.
        const char* from = address(k, 0, found);
        if (is_cut_run(k)) {
          load_lanes(fragment.runs[k], k);
        } else if (found.inside) {
          fragment.template load<Tail>(k, operands_.place_, from);
        }
      }
    }
  }

  // write(address, vector) stores or adds one vector.
  template <bool Tail, class Write>
  TW_DEVICE void store(const Own& fragment, Write write) const {
    TW_UNROLL for (int k = 0; k < Own::kVectors; ++k) {
      if (is_cut_run(k)) {
        store_lanes(fragment, k, write);
        continue;
      }
      const Picked found = pick<Tail>(k);
      char* to = address(k, 0, found);
      if (found.inside) fragment.template store<Tail>(k, operands_.place_, to, write);
    }
  }

 private:
  TW_DEVICE const Table& table() const { return operands_.template table<Operand>(); }
  TW_DEVICE T outside(const Picked& found) const { return outside_of<T>(table(), found.padding); }
  TW_DEVICE char* address(int k, int lane, const Picked& found) const {
    return operands_.template address<Operand>(Own::element_of(k, lane), found.offset);
  }

  TW_DEVICE auto subscripts_at(int element, bool exists) const {
    const Functor& functor = functors_[D::Layout::kElementwise ? 0 : element / D::kRowElements];
    const FixedReader<P, Owner> read{operands_, element, exists};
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
    constexpr u32 kReduced = (1u << D::Layout::kReduced) - 1;
    return (Found::kFollowsIndex ? kReduced : 0) | (Found::kFollowsRow ? ~kReduced : 0) |
           Owner::axes_of(Found::kKeys << Tr::kFirstKey);
  }

  // Computes the subscripts of a lane of run k. The generator chooses widths so that all lanes of a
  // run have the same subscripts, apart from any slides.
  template <bool Tail>
  TW_DEVICE Picked pick(int k, int lane = 0) const {
    const int element = Own::element_of(k, lane);
    const bool exists = operands_.place_.template has_value<Operand, Tail>(element);
    return Picked::by</*Lean=*/false, /*Narrow=*/true>(table(), subscripts_at(element, exists),
                                                       exists);
  }

  // Whether the bounds test may differ between the lanes of run k, because the run crosses an end
  // of the table. It folds to false unless a slide changes along the run.
  TW_DEVICE bool is_cut_run(int k, int lanes = Own::kWidth) const {
    return is_cut</*Narrow=*/true>(table(), subscripts_at(Own::element_of(k), false),
                                   subscripts_at(Own::element_of(k, lanes - 1), false));
  }

  // Loads an input that has bundles. Each of its runs is a single slot, so the bundle that starts
  // at run k fills the runs from k to k + kWidth - 1.
  TW_DEVICE void load_bundles(Own& fragment) const {
    constexpr int kWidth = D::Tile::kAccesses[Operand].bundles.width, kSlots = Own::kVectors;
    // A slot's lane in its bundle, or -1.
    const auto lane_of = [](int k) {
      constexpr Bundles kOwn = D::Tile::kAccesses[Operand].bundles;
      const u32 place = u32(k) % kOwn.stretch - kOwn.first;
      return place < kOwn.count * kOwn.width ? int(place % kOwn.width) : -1;
    };
    Vector<T, kWidth> bundles[kSlots];
    TW_UNROLL for (int k = 0; k < kSlots; ++k) {
      if (lane_of(k) < 0) load_lanes(fragment.runs[k], k);
      if (lane_of(k) != 0) continue;
      const Picked found = pick<true>(k);
      bundles[k].fill(outside(found));
      const char* from = address(k, 0, found);
      const bool is_whole = fragment.template has<true>(operands_.place_, k, kWidth - 1);
      if (!is_whole || is_cut_run(k, kWidth)) {
        load_lanes(bundles[k], k);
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
  template <int Lanes>
  TW_DEVICE void load_lanes([[maybe_unused]] Vector<T, Lanes>& run, [[maybe_unused]] int k) const {
    if constexpr (!kIsPacked<T>) {
      TW_UNROLL for (int lane = 0; lane < Lanes; ++lane) {
        const Picked own = pick<true>(k, lane);
        const char* from = address(k, lane, own);
        run.set(lane, own.inside ? load_element(reinterpret_cast<const T*>(from)) : outside(own));
      }
    }
  }

  template <class Write>
  TW_DEVICE void store_lanes([[maybe_unused]] const Own& fragment, [[maybe_unused]] int k,
                             [[maybe_unused]] Write write) const {
    if constexpr (!kIsPacked<T>) {
      TW_UNROLL for (int lane = 0; lane < Own::kWidth; ++lane) {
        const Picked own = pick<true>(k, lane);
        Vector<T, 1> one;
        one.set(0, fragment.runs[k][lane]);
        if (own.inside) write(address(k, lane, own), one);
      }
    }
  }

  const Owner& operands_;
  const Functor* functors_;
};

}  // namespace TW_ABI
}  // namespace tilewright
