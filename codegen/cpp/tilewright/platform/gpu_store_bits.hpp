// How both vendors' GPUs store part of a byte. It needs the platform's atomics before it.
#pragma once

namespace tilewright {
inline namespace TW_ABI {
namespace platform {

// An atomic AND and then an OR would mix the values of two threads that store to the same place,
// and some AMD cards drop both on memory across PCIe.
TW_DEVICE void store_bits(char* byte, u32 mask, u32 bits) {
  const u32 place = reinterpret_cast<uintptr_t>(byte) % 4;
  u32* word = reinterpret_cast<u32*>(byte - place);
  mask <<= 8 * place, bits <<= 8 * place;
  u32 expected = atomic_load(word);
  for (;;) {
    const u32 found = atomic_compare_swap(word, expected, (expected & ~mask) | bits);
    // If another thread has just stored these very bits, its store counts as the later one. So
    // many threads with one subscript do not queue up.
    if (found == expected || ((found ^ expected) & mask) != 0) return;
    expected = found;
  }
}

}  // namespace platform
}  // namespace TW_ABI
}  // namespace tilewright
