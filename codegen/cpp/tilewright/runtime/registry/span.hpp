// A stretch of an array that lives elsewhere.
#pragma once

namespace tilewright {
inline namespace TW_ABI {

template <class T>
struct Span {
  const T* data;
  int size;

  const T* begin() const { return data; }
  const T* end() const { return data + size; }
};

template <class T, int N>
constexpr Span<T> all_of(const T (&items)[N]) {
  return {items, N};
}

}  // namespace TW_ABI
}  // namespace tilewright
