// The one tile loader. A thread's tile is a few runs of up to V elements, and each operand gets
// vector, broadcast or strided access by what its step and addresses are at run time.
#pragma once

#include "tilewright/core/axes.hpp"
#include "tilewright/core/vector.hpp"

namespace tilewright {
inline namespace TW_ABI {

// What is known at compile time about a thread's runs. More knowledge leaves fewer run-time tests.
enum class Pattern {
  kAny,
  // The runs are evenly spaced. The empty ones come last, and the others all have the same length.
  kEven,
  // The runs may lie anywhere, but each is either whole or empty. It is aligned and contiguous,
  // unless its input is broadcast along it. No key changes within a run.
  kLines,
  // Both kEven and kLines hold, and no input is broadcast.
  kDense,
};

template <int Bytes>
TW_DEVICE int misalignment(const void* address) {
  return int(reinterpret_cast<uintptr_t>(address) % Bytes);
}

template <bool Streaming = false, class T>
TW_DEVICE T load_element(const T* from) {
  Vector<T, 1> one;
  platform::load<sizeof(T), Streaming>(one.words, from);
  return one[0];
}

template <class T>
TW_DEVICE T from_bits(u64 bits) {
  return bit_cast<T>(Unsigned<sizeof(T)>(bits));
}

template <class T>
TW_DEVICE T number_of(const Memory& operand) {
  return from_bits<T>(reinterpret_cast<uintptr_t>(operand.begin));
}

// Loads one element of an input, which the call may have given as a number. If `wanted` is false,
// it touches no memory and the result is meaningless.
template <bool Streaming = false, class T>
TW_DEVICE T load_input(const Memory& operand, const T* from, bool wanted = true) {
  Vector<T, 1> one;
  one.set(0, number_of<T>(operand));
  if (wanted & !operand.is_number()) platform::load<sizeof(T), Streaming>(one.words, from);
  return one[0];
}

template <bool Streaming = false, class T>
TW_DEVICE void store_element(T* to, T value) {
  Vector<T, 1> one;
  one.set(0, value);
  platform::store<sizeof(T), Streaming>(to, one.words);
}

// With `Aligned`, the address is a multiple of Vector::kAccess.
template <bool Streaming = false, bool Aligned = true, class T, int V>
TW_DEVICE void load_vector(Vector<T, V>& vector, const void* from) {
  constexpr int kAccess = Vector<T, V>::kAccess, kAlignment = Aligned ? kAccess : sizeof(T);
  TW_UNROLL for (int byte = 0; byte < Vector<T, V>::kBytes; byte += kAccess) {
    platform::load<kAccess, Streaming, kAlignment>(vector.words + byte / 4,
                                                   static_cast<const char*>(from) + byte);
  }
}

template <bool Streaming = false, bool Aligned = true, class T, int V>
TW_DEVICE void store_vector(void* to, const Vector<T, V>& vector) {
  constexpr int kAccess = Vector<T, V>::kAccess, kAlignment = Aligned ? kAccess : sizeof(T);
  TW_UNROLL for (int byte = 0; byte < Vector<T, V>::kBytes; byte += kAccess) {
    platform::store<kAccess, Streaming, kAlignment>(static_cast<char*>(to) + byte,
                                                    vector.words + byte / 4);
  }
}

// Makes the vectors' words opaque to the optimiser. Their loads must therefore finish here, and
// values that were unpacked from them earlier are not kept in registers.
template <class T, int V, int U>
TW_DEVICE void settle(Vector<T, V> (&vectors)[U]) {
  TW_UNROLL for (Vector<T, V>& vector : vectors) {
    TW_UNROLL for (u32& word : vector.words) platform::forget(word);
  }
}

namespace detail {

// Loads a misaligned vector on hardware that needs aligned accesses: `load` reads the aligned words
// around it, and `shift_into` extracts it. These are two steps so that all of a tile's loads can
// start before the first is needed.
template <class T, int V>
struct Straddle {
  // Wider accesses would be fewer, but take more registers and more shifting.
  static constexpr int kAccess = lesser(Vector<T, V>::kAccess, 8);
  static constexpr int kWords = Vector<T, V>::kWords + kAccess / 4;
  u32 words[kWords];

  TW_DEVICE void load(const T* from) {
    const char* aligned = reinterpret_cast<const char*>(from) - misalignment<kAccess>(from);
    TW_UNROLL for (int byte = 0; byte < 4 * kWords; byte += kAccess) {
      platform::load<kAccess>(words + byte / 4, aligned + byte);
    }
  }

  TW_DEVICE void shift_into(Vector<T, V>& vector, const T* from) {
    const int bytes = misalignment<kAccess>(from);
    if constexpr (kAccess == 8 && sizeof(T) < 8) {
      TW_UNROLL for (int w = 0; w + 1 < kWords; ++w) words[w] = bytes & 4 ? words[w + 1] : words[w];
    }
    TW_UNROLL for (int w = 0; w < Vector<T, V>::kWords; ++w) {
      const u64 pair = u64(words[w + 1]) << 32 | words[w];
      vector.words[w] = sizeof(T) < 4 ? u32(pair >> (bytes % 4 * 8)) : words[w];
    }
  }
};

// Whether a whole vector at `from` lies within the memory that the operand may read.
template <int V, class T>
TW_DEVICE bool inside(const Memory& operand, const T* from) {
  const uintptr_t first = reinterpret_cast<uintptr_t>(from);
  const bool after = first >= reinterpret_cast<uintptr_t>(operand.begin);
  const bool before = first + V * sizeof(T) < reinterpret_cast<uintptr_t>(operand.end);
  return after & before;
}

// For runs that are broadcast, strided, or too near an end of their tensor.
template <class T, int V, int U, class Address, class Offset>
TW_DEVICE void load_singly(Vector<T, V> (&runs)[U], const Memory& operand, const Address (&from)[U],
                           Offset step, const int (&count)[U]) {
  T values[U] = {};
  if (step == 0) {
    TW_UNROLL for (int k = 0; k < U; ++k) values[k] = load_input(operand, from[k], count[k] != 0);
    TW_UNROLL for (int k = 0; k < U; ++k) runs[k].fill(values[k]);
    return;
  }
  TW_UNROLL for (int k = 0; k < U; ++k) runs[k] = {};
  // The loop stays rolled, or this rare path would decide every kernel's code size and register
  // count.
  TW_ROLLED for (int e = 0; e < V; ++e) {
    TW_UNROLL for (int k = 0; k < U; ++k) {
      if (e < count[k]) values[k] = load_element(from[k] + e * step);
    }
    TW_UNROLL for (int k = 0; k < U; ++k) runs[k].push(values[k]);
  }
}

}  // namespace detail

// Loads run k from `from[k]`, with `step` between its elements. It wants count[k] of them; the
// rest of the vector holds anything, and a run of none is not touched.
template <bool Streaming, Pattern Known, class T, int V, int U, class Offset>
TW_DEVICE void load_runs(Vector<T, V> (&runs)[U], const Memory& operand, const T* const (&from)[U],
                         Offset step, const int (&count)[U]) {
  constexpr int kAccess = Vector<T, V>::kAccess;

  constexpr bool kEven = Known != Pattern::kAny, kDense = Known >= Pattern::kLines;

  if constexpr (V == 1) {
    TW_UNROLL for (int k = 0; k < U; ++k) runs[k].set(
        0, load_input<Streaming>(operand, from[k], count[k] != 0));
    return;
  }

  if (Known == Pattern::kLines && step == 0)
    return detail::load_singly(runs, operand, from, Offset(0), count);

  if constexpr (platform::kUnalignedAccess && V > 1 && !kDense) {
    // AMD's compiler places the two sides of a branch one after the other, and makes the second
    // wait for the loads of the first. So the vector loads come first, and the rare path ends with
    // a wait of its own.
    bool whole = step == 1;
    TW_UNROLL for (int k = 0; k < U; ++k) {
      whole &= (count[k] % V == 0) | detail::inside<V>(operand, from[k]);
    }
    TW_UNROLL for (int k = 0; k < U; ++k) {
      if (whole & (count[k] != 0)) load_vector<Streaming, false>(runs[k], from[k]);
    }
    if (whole) return;
    detail::load_singly(runs, operand, from, step, count);
    settle(runs);
    return;
  }

  int flaws = step != 1;
  TW_UNROLL for (int k = 0; k < (kEven ? lesser(U, 2) : U); ++k) {
    const int own = misalignment<kAccess>(from[k]) | count[k] % V;
    flaws |= kEven || count[k] != 0 ? own : 0;
  }
  if (kDense || flaws == 0) {
    TW_UNROLL for (int k = 0; k < U; ++k) {
      if (count[k] != 0) load_vector<Streaming>(runs[k], from[k]);
    }
    return;
  }

  if constexpr (V > 1 && kAccess >= 4) {
    bool inside = step == 1;
    TW_UNROLL for (int k = 0; k < U; k += kEven ? greater(U - 1, 1) : 1) {
      inside &= detail::inside<V>(operand, from[k]) | (!kEven && count[k] == 0);
    }
    if (inside) {
      // Runs along a row normally start aligned, so there this path is rare. It then takes two runs
      // at a time, so as not to raise the kernel's register count.
      constexpr int kTogether = kEven && sizeof(Offset) == 4 && U % 2 == 0 ? 2 : U;
      TW_UNROLL for (int first = 0; first < U; first += kTogether) {
        detail::Straddle<T, V> around[kTogether] = {};
        TW_UNROLL for (int k = 0; k < kTogether; ++k) {
          if (count[first + k] != 0) around[k].load(from[first + k]);
        }
        TW_UNROLL for (int k = 0; k < kTogether; ++k) around[k].shift_into(runs[first + k],
                                                                           from[first + k]);
      }
      return;
    }
  }
  detail::load_singly(runs, operand, from, step, count);
}

// Stores the first `count` elements of a run. From Pattern::kLines on, the run must be whole.
template <bool Streaming, Pattern Known, class T, int V, class Offset>
TW_DEVICE void store_run(T* to, Offset step, int count, const Vector<T, V>& run) {
  const bool whole = count == V && (V == 1 || step == 1);
  if (Known >= Pattern::kLines) {
    store_vector<Streaming>(to, run);
  } else if (whole &&
             (platform::kUnalignedAccess || misalignment<Vector<T, V>::kAccess>(to) == 0)) {
    store_vector<Streaming, !platform::kUnalignedAccess>(to, run);
  } else if constexpr (V > 1) {
    // Runs across rows cannot be peeled to an aligned start, and are often aligned to 8 bytes only.
    if constexpr (sizeof(Offset) == 8 && sizeof(T) < 8 && Vector<T, V>::kBytes == 16) {
      if (whole && misalignment<8>(to) == 0) {
        platform::store<8, Streaming>(to, run.words);
        return platform::store<8, Streaming>(to + V / 2, run.words + 2);
      }
    }
    TW_UNROLL for (int e = 0; e < V; ++e) {
      if (e < count) store_element<Streaming>(e == 0 ? to : to += step, run[e]);
    }
  }
}

}  // namespace TW_ABI
}  // namespace tilewright
