// Moves contiguous spans between global and shared memory in aligned 16-byte units.
//
// A span keeps its address modulo 16, so a misaligned one moves as fast as any other.
#pragma once

#include "tilewright/block/tile_io.hpp"

namespace tilewright {
inline namespace TW_ABI {

inline constexpr int kUnitBytes = platform::kMaxAccessBytes;

// The shared memory that holds a span of this many bytes, wherever it starts.
TW_HOST_DEVICE constexpr int staged_bytes(int bytes) {
  return round_up<int>(bytes, kUnitBytes) + kUnitBytes;
}

// The threads that copy something together, and this one's place among them.
struct Team {
  int lane;
  int lanes;
};

TW_DEVICE Team whole_block(int threads) { return {platform::thread_id(), threads}; }

// One aligned unit on its way in. Bytes [first, last) of it are wanted; there may be none.
struct Unit {
  char* to;
  const char* from;
  int first;
  int last;

  // Unit number `unit` of the span of `bytes` bytes at `global`.
  static TW_DEVICE Unit of(int unit, const char* global, int bytes, char* to) {
    const int start = unit * kUnitBytes - misalignment<kUnitBytes>(global);
    const int first = greater(-start, 0);
    return {to, global + start, first, lesser<int>(bytes - start, kUnitBytes)};
  }
};

// The team copies unit_at(0) ... unit_at(units - 1). They have arrived after
// platform::await_copies() and a barrier. With `inside`, none reaches past an end of the tensor.
template <class T, class UnitAt>
TW_DEVICE void stage_in(const Memory& operand, int units, Team team, bool inside, UnitAt unit_at) {
  if (platform::kAsyncCopies && inside) {
    TW_ROLLED for (int next = team.lane; next < units; next += team.lanes) {
      const Unit unit = unit_at(next);
      if (unit.last > 0) platform::copy_async(unit.to, unit.from);
    }
    return;
  }

  // Without asynchronous copies, loads overlap only if they are in registers together.
  constexpr int kBatch = platform::kAsyncCopies ? 1 : 4;
  TW_ROLLED for (int next = team.lane; next < units; next += kBatch * team.lanes) {
    Unit unit[kBatch];
    bool whole[kBatch];
    Vector<u32, 4> held[kBatch] = {};
    TW_UNROLL for (int k = 0; k < kBatch; ++k) {
      // Never a null unit: the compiler would no longer know which memory its pointers are in.
      unit[k] = unit_at(k == 0 ? next : lesser(next + k * team.lanes, units - 1));
      if (next + k * team.lanes >= units) unit[k].last = unit[k].first;
      whole[k] = (unit[k].first < unit[k].last) & (unit[k].from >= operand.begin) &
                 (unit[k].from < operand.end);
      if (!platform::kAsyncCopies && whole[k]) load_vector(held[k], unit[k].from);
    }
    if constexpr (!platform::kAsyncCopies) settle(held);  // else each load waits for the one before
    TW_UNROLL for (int k = 0; k < kBatch; ++k) {
      if (whole[k] && platform::kAsyncCopies) {
        platform::copy_async(unit[k].to, unit[k].from);
      } else if (whole[k]) {
        store_vector(unit[k].to, held[k]);
      } else {  // the unit reaches past an end of the tensor
        TW_ROLLED for (int byte = unit[k].first; byte < unit[k].last; byte += sizeof(T)) {
          store_element(reinterpret_cast<T*>(unit[k].to + byte),
                        load_element(reinterpret_cast<const T*>(unit[k].from + byte)));
        }
      }
    }
  }
}

// The same for one span, which goes to `shared` plus its own misalignment.
template <class T>
TW_DEVICE void stage_span_in(const Memory& operand, const T* global, int count, char* shared,
                             Team team) {
  const char* from = reinterpret_cast<const char*>(global);
  const int skew = misalignment<kUnitBytes>(from), bytes = count * int(sizeof(T));
  const int units = (skew + bytes + kUnitBytes - 1) / kUnitBytes;
  stage_in<T>(operand, units, team, from >= operand.begin && from + bytes <= operand.end,
              [&](int unit) { return Unit::of(unit, from, bytes, shared + unit * kUnitBytes); });
}

// The team copies `count` elements out, and writes nothing around them. Unless the span is
// known to be SkewedAlike in both memories, it may have to be read an element at a time.
template <bool SkewedAlike = true, class T>
TW_DEVICE void stage_out(T* global, const T* shared, int count, Team team) {
  constexpr int kPerUnit = kUnitBytes / sizeof(T);
  const int skew = misalignment<kUnitBytes>(global) / sizeof(T);
  TW_ROLLED for (int at = team.lane * kPerUnit - skew; at < count; at += team.lanes * kPerUnit) {
    if (at >= 0 && at + kPerUnit <= count) {
      Vector<T, kPerUnit> unit;
      if (SkewedAlike || misalignment<kUnitBytes>(shared + at) == 0) {
        load_vector(unit, shared + at);
      } else {
        TW_UNROLL for (int e = 0; e < kPerUnit; ++e) unit.set(e, load_element(shared + at + e));
      }
      store_vector(global + at, unit);
    } else {
      TW_ROLLED for (int e = greater(at, 0); e < lesser<int>(at + kPerUnit, count); ++e) {
        store_element(global + e, load_element(shared + e));
      }
    }
  }
}

}  // namespace TW_ABI
}  // namespace tilewright
