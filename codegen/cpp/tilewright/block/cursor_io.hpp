// The tile loader for elements that have no address of their own: 4-bit elements, and the values of
// `position`, which are computed. A Cursor takes the place of a pointer to one.
#pragma once

#include "tilewright/block/tile_io.hpp"

namespace tilewright {
inline namespace TW_ABI {

template <class T>
struct Cursor {
  char* data;
  i64 offset;  // in elements

  TW_DEVICE Cursor operator+(i64 elements) const { return {data, offset + elements}; }
  TW_DEVICE char* byte() const { return data + (offset >> 1); }
  TW_DEVICE int shift() const { return int(offset & 1) * 4; }
};

template <class T>
inline constexpr bool kHasCursor = kIsPacked<T> || kSame<T, Position>;
template <class T>
using Source = Either<kHasCursor<T>, Cursor<T>, const T*>;
template <class T>
using Target = Either<kHasCursor<T>, Cursor<T>, T*>;

template <class T>
TW_DEVICE Target<T> first_element(const Memory& operand) {
  if constexpr (kHasCursor<T>) {
    return {operand.data, 0};
  } else {
    return reinterpret_cast<T*>(operand.data);
  }
}

// `position` has no memory. Its `data` field holds the first element's position, as an integer.
TW_DEVICE i64 load_input(const Memory&, Cursor<Position> at, bool = true) {
  return i64(reinterpret_cast<uintptr_t>(at.data)) + at.offset;
}

template <bool Streaming, Pattern Known, int V, int U, class Offset>
TW_DEVICE void load_runs(Vector<Position, V> (&runs)[U], const Memory& operand,
                         const Cursor<Position> (&from)[U], Offset step, const int (&)[U]) {
  TW_UNROLL for (int k = 0; k < U; ++k) runs[k] =
      runs[k].counting(load_input(operand, from[k]), step);
}

template <class T>
TW_DEVICE T load_element(Cursor<T> from) {
  return from_bits<T>(load_element(reinterpret_cast<const u8*>(from.byte())) >> from.shift() & 15);
}

template <class T>
TW_DEVICE T load_input(const Memory& operand, Cursor<T> from, bool wanted = true) {
  return (wanted & !operand.is_number()) ? load_element(from) : number_of<T>(operand);
}

template <class T>
TW_DEVICE void store_element(Cursor<T> to, T value) {
  platform::store_bits(to.byte(), 15u << to.shift(), u32(value.bits) << to.shift());
}

namespace detail {

template <int V, class T, class Offset>
TW_DEVICE bool is_vector(Cursor<T> at, Offset step, int count) {
  constexpr int kAlignment = platform::kUnalignedAccess ? 1 : Vector<T, V>::kAccess;
  return (step == 1) & (count == V) & ((at.shift() | misalignment<kAlignment>(at.byte())) == 0);
}

}  // namespace detail

template <bool Streaming, Pattern Known, class T, int V, int U, class Offset>
TW_DEVICE void load_runs(Vector<T, V> (&runs)[U], const Memory& operand, const Cursor<T> (&from)[U],
                         Offset step, const int (&count)[U]) {
  bool whole = true;
  TW_UNROLL for (int k = 0; k < U; ++k) whole &=
      (count[k] == 0) | detail::is_vector<V>(from[k], step, count[k]);
  whole = V > 1 && (Known >= Pattern::kLines ? step != 0 : whole);
  if (!whole)
    return detail::load_singly(runs, operand, from,
                               Known >= Pattern::kLines && V > 1 ? Offset(0) : step, count);
  TW_UNROLL for (int k = 0; k < U; ++k) {
    if (count[k] != 0) load_vector<Streaming, !platform::kUnalignedAccess>(runs[k], from[k].byte());
  }
}

template <bool Streaming, Pattern Known, class T, int V, class Offset>
TW_DEVICE void store_run(Cursor<T> to, Offset step, int count, Vector<T, V> run) {
  const bool whole = V > 1 && (Known >= Pattern::kLines || detail::is_vector<V>(to, step, count));
  if (whole) store_vector<Streaming, !platform::kUnalignedAccess>(to.byte(), run);
  TW_ROLLED for (int e = 0; e < count && !whole; ++e, to = to + step, run.push(run[0])) {
    if (V == 1 || step != 1 || to.shift() != 0 || e + 1 == count) {
      store_element(to, run[0]);
      continue;
    }
    store_element(reinterpret_cast<u8*>(to.byte()), u8(run.words[0]));
    ++e, to = to + 1, run.push(run[0]);
  }
}

}  // namespace TW_ABI
}  // namespace tilewright
