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

// One unit that is aligned in global memory. Bytes [first, last) of it belong to its span.
struct Unit {
  char* shared;
  char* global;
  int first;
  int last;

  // The one that starts `offset` bytes into a span of `bytes` bytes; the offset may be negative.
  static TW_DEVICE Unit at(int offset, int bytes, char* shared, const char* global) {
    return {shared, const_cast<char*>(global), greater(-offset, 0),
            lesser<int>(bytes - offset, kUnitBytes)};
  }

  // Unit number `unit` of the span at `global`. It may lie past the span's end.
  static TW_DEVICE Unit of(int unit, const char* global, int bytes, char* shared) {
    const int offset = unit * kUnitBytes - misalignment<kUnitBytes>(global);
    return at(offset, bytes, shared, global + offset);
  }
};

// Copies a unit that reaches past an end of its tensor to shared memory, `Together` bytes at a
// time.
template <int Together>
TW_DEVICE void load_bytes(const Unit& unit) {
  TW_ROLLED for (int first = unit.first; first < unit.last; first += Together) {
    const auto at = [&](int n) { return n == 0 ? first : lesser(first + n, unit.last - 1); };
    u8 bytes[Together];
    TW_UNROLL for (int n = 0; n < Together; ++n) bytes[n] =
        load_element(reinterpret_cast<u8*>(unit.global + at(n)));
    TW_UNROLL for (int n = 0; n < Together; ++n)
        store_element(reinterpret_cast<u8*>(unit.shared + at(n)), bytes[n]);
  }
}

// The team copies unit_at(0) ... unit_at(units - 1) to shared memory. They have arrived after
// platform::await_copies() and a barrier. `inside` promises that no unit reaches past an end of the
// tensor. A unit that does is copied `EdgeBytes` at a time.
template <int EdgeBytes = 1, class UnitAt>
TW_DEVICE void stage_in(const Memory& operand, int units, Team team, bool inside, UnitAt unit_at) {
  if (platform::kAsyncCopies && inside) {
    TW_ROLLED for (int next = team.lane; next < units; next += team.lanes) {
      const Unit unit = unit_at(next);
      if (unit.last > 0) platform::copy_async(unit.shared, unit.global);
    }
    return;
  }

  if (operand.is_number()) {  // each of its spans is one element
    TW_ROLLED for (int next = team.lane; next < units; next += team.lanes) {
      const Unit unit = unit_at(next);
      u64 bits = number_of<u64>(operand);
      TW_ROLLED for (int byte = unit.first; byte < unit.last; ++byte, bits >>= 8)
          unit.shared[byte] = char(bits);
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
      // Past the end, repeat the last unit and empty it. With null pointers instead, the compiler
      // would no longer know which are global and which are shared.
      unit[k] = unit_at(k == 0 ? next : lesser(next + k * team.lanes, units - 1));
      if (next + k * team.lanes >= units) unit[k].last = unit[k].first;
      whole[k] = (unit[k].first < unit[k].last) & (unit[k].global >= operand.begin) &
                 (unit[k].global < operand.end);
      if (!platform::kAsyncCopies && whole[k]) load_vector(held[k], unit[k].global);
    }
    if constexpr (!platform::kAsyncCopies) settle(held);  // else each load waits for the one before
    TW_UNROLL for (int k = 0; k < kBatch; ++k) {
      if (whole[k] && platform::kAsyncCopies) {
        platform::copy_async(unit[k].shared, unit[k].global);
      } else if (whole[k]) {
        store_vector(unit[k].shared, held[k]);
      } else {
        load_bytes<EdgeBytes>(unit[k]);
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
  stage_in(operand, units, team, from >= operand.begin && from + bytes <= operand.end,
           [&](int unit) { return Unit::of(unit, from, bytes, shared + unit * kUnitBytes); });
}

// Stores part of a unit. A narrow store costs the cache as much as a whole unit, so this uses as
// few as it can: aligned pieces that first double in size and then halve.
template <class T>
TW_DEVICE void store_pieces(const Unit& unit) {
  constexpr int kWidths = sizeof(T) == 1 ? 4 : 3;  // up to half a unit
  int at = unit.first;
  for_each<2 * kWidths>([&](auto step) {
    constexpr int n = decltype(step)::value;
    constexpr int kBytes = sizeof(T) << (n < kWidths ? n : 2 * kWidths - 1 - n);
    if ((n < kWidths && !(at & kBytes)) || at + kBytes > unit.last) return;
    store_element(reinterpret_cast<Unsigned<kBytes>*>(unit.global + at),
                  load_element(reinterpret_cast<const Unsigned<kBytes>*>(unit.shared + at)));
    at += kBytes;
  });
}

// Writes out the bytes of a unit that belong to its span. `aligned` says whether the unit is
// aligned in shared memory too.
template <class T>
TW_DEVICE void store_unit(const Unit& unit, bool aligned) {
  if ((unit.last - unit.first == kUnitBytes) & aligned) {
    Vector<u32, 4> whole;
    load_vector(whole, unit.shared);
    return store_vector(unit.global, whole);
  }
  if constexpr (sizeof(T) < 4) {
    if (aligned) return store_pieces<T>(unit);
  }
  TW_UNROLL for (int byte = 0; byte < kUnitBytes; byte += sizeof(T)) {
    if (u32(byte - unit.first) < u32(unit.last - unit.first)) {
      store_element(reinterpret_cast<T*>(unit.global + byte),
                    load_element(reinterpret_cast<const T*>(unit.shared + byte)));
    }
  }
}

// The team copies `count` elements to global memory, and writes nothing around them. `global` and
// `shared` must be equal modulo 16 bytes.
template <class T>
TW_DEVICE void stage_out(T* global, const T* shared, int count, Team team) {
  constexpr int kPerUnit = kUnitBytes / sizeof(T);
  const int skew = misalignment<kUnitBytes>(global) / sizeof(T);
  TW_ROLLED for (int at = team.lane * kPerUnit - skew; at < count; at += team.lanes * kPerUnit) {
    if (at >= 0 && at + kPerUnit <= count) {
      Vector<T, kPerUnit> unit;
      load_vector(unit, shared + at);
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
