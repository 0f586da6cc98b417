// One box of each full-shape operand in shared memory: where it lies, and its way in and out.
//
// Memory sees only whole spans, whichever axes they cross. In shared memory the strides equal an
// operand's own modulo 16 bytes, so spans move in aligned units however they are aligned.
#pragma once

#include "tilewright/block/staging.hpp"
#include "tilewright/kernel/boxes/walk.hpp"
#include "tilewright/kernel/tile.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A box's offset in each operand. `last` has a bit for each cut axis along which it is the last
// box.
template <int Operands>
struct BoxPlace {
  Place<i64, Operands> place = {};
  int last = 0;

  // Moves to box number `id` of those that `axes` count.
  template <class Args>
  TW_DEVICE void locate(const Args& args, AxisList axes, i32 id) {
    TW_ROLLED for (; !axes.empty(); axes = axes.rest()) {
      const int axis = axes.front();
      const Extent& extent = args.axis[axis].extent;
      const Division<i32> parts = extent.divide(id);
      place.move(args, axis, parts.remainder);
      if (parts.remainder == i32(extent.length) - 1) last |= args.walk.cut_bit[axis];
      id = parts.quotient;
    }
  }
};

// Steps through the 16-byte units that a thread copies from one starting point. See BoxCopy.
struct Turns {
  const BoxCopy& copy;
  char* global;
  u32 shared;
  int offset;  // of the unit in its span
  int span_bytes;
  int left;  // the bytes or the spans that remain, whichever copy.turn counts

  TW_DEVICE int count() const { return copy.turn.divide(left - 1).quotient + 1; }

  TW_DEVICE Unit unit(int turn) const {
    return Unit::at(offset + turn * copy.span_step, span_bytes,
                    platform::shared_pointer(shared + turn * copy.shared_step),
                    global + turn * copy.global_step);
  }

  // Returns whether there is another.
  TW_DEVICE bool advance() {
    global += copy.global_step;
    shared += copy.shared_step;
    offset += copy.span_step;
    return (left -= copy.turn.length) > 0;
  }
};

template <class P>
class StagedBox {
  static constexpr int kInputs = Traits<P>::kInputs;

 public:
  using Args = ArgumentsOf<P, BoxWalk>;
  static constexpr int kStaged = kInputs + Traits<P>::kOutputs;

  BoxPlace<Traits<P>::kOperands> box;
  u32 corner[kStaged] = {};  // where each operand's first element lies in shared memory

  // Loads the inputs of `wanted`, a run-time subset of Inputs. All threads must call it.
  template <u32 Inputs>
  TW_DEVICE void load(const Args& args, u32 wanted) {
    u32 left = 0;  // the inputs that cannot be copied asynchronously
    for_each<kStaged>([&](auto at) {
      constexpr int i = decltype(at)::value;
      const BoxWalk::Operand& operand = args.operand[i];
      corner[i] =
          platform::shared_address(operand.region + misalignment<kUnitBytes>(first<i>(args)));
      if constexpr (i >= kInputs) {
        TW_UNROLL for (int input = 0; input < kInputs; ++input) {
          if (operand.replaces >> input & 1) corner[i] = corner[input];
        }
        if (operand.is_direct()) corner[i] = 0;
      } else if constexpr (Inputs >> i & 1) {
        if (!(wanted >> i & 1)) return;
        const char* data = first<i>(args);
        const bool inside = (data + operand.copy.lowest >= operand.begin) &
                            (data + operand.copy.highest <= operand.end);
        if (!(platform::kAsyncCopies && inside)) return void(left |= 1u << i);
        each_start(args, operand.copy, first<i>(args), corner[i], [&](Turns turns) {
          TW_ROLLED do {
            platform::copy_async(platform::shared_pointer(turns.shared), turns.global);
          }
          while (turns.advance());
        });
      }
    });
    // This code is long and does not depend on the dtype, so all inputs share one copy of it.
    TW_ROLLED for (int input = 0; left != 0; ++input, left >>= 1) {
      if (!(left & 1)) continue;
      char* data = nullptr;
      u32 shared = 0;
      for_each<kInputs>([&](auto at) {
        if (at.value == input) data = first<decltype(at)::value>(args), shared = corner[at.value];
      });
      const BoxWalk::Operand& operand = args.operand[kInputs == 1 ? 0 : input];
      each_start(args, operand.copy, data, shared, [&](Turns turns) {
        // Every block comes here if an input is tiny, such as the means of an image's three
        // channels. So it pays to load several of its bytes together.
        stage_in</*EdgeBytes=*/4>(operand, turns.count(), Team{0, 1}, false,
                                  [&](int turn) { return turns.unit(turn); });
      });
    }
    platform::await_copies();
    platform::barrier();
  }

  // Writes the outputs out. All threads must call it.
  TW_DEVICE void store(const Args& args) const {
    platform::barrier();
    for_each<Traits<P>::kOutputs>([&](auto at) {
      constexpr int i = kInputs + decltype(at)::value;
      each_start(args, args.operand[i].copy, first<i>(args), corner[i], [&](Turns turns) {
        TW_ROLLED do { store_unit<FullType<P, i>>(turns.unit(0), turns.shared % kUnitBytes == 0); }
        while (turns.advance());
      });
    });
  }

  template <int I>
  TW_DEVICE char* first(const Args& args) const {
    return args.operand[I].data + box.place.offset[I] * i64(sizeof(FullType<P, I>));
  }

 private:
  // Calls body(Turns) for each of this thread's starting points. The operand's first element lies
  // at `global` and at `shared`.
  template <class Body>
  TW_DEVICE void each_start(const Args& args, const BoxCopy& copy, char* global, u32 shared,
                            Body body) const {
    TW_ROLLED for (int next = platform::thread_id(); next < copy.starts;
                   next += args.walk.threads) {
      int bytes = copy.span_bytes;
      TW_UNROLL for (int cut = 0; cut < kBoxAxes; ++cut) bytes -=
          box.last >> cut & 1 ? copy.shorter[cut] : 0;
      const Division<int> start = copy.lanes.divide(next);
      BoxPoint point;
      const bool exists = copy.spans.locate(start.quotient, box.last, point);
      char* span = global + point.dot(copy.global_strides);
      const int offset = start.remainder * kUnitBytes - misalignment<kUnitBytes>(span);
      if (!exists || offset >= bytes) continue;

      const int left = copy.span_step != 0 ? bytes - offset
                                           : copy.spans.axis[0].length_in(box.last) - point.at[0];
      body(Turns{copy, span + offset, shared + point.dot(copy.shared_strides) + offset, offset,
                 bytes, left});
    }
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
