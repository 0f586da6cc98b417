// The state of one wave, which is all that an instruction sees.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "emulator/memory.hpp"

namespace emulator {

// One vector register. A 64-bit value is two of them in a row.
using Words = std::array<u32, 64>;

// Scalar registers with names. SCC, and a pair that swallows writes to `null`, are put after them.
enum {
  kFlatScratch = 102,
  kVcc = 106,
  kTtmp = 108,
  kM0 = 124,
  kExec = 126,
  kScc = 128,
  kNull,
  kScalars = 132
};
// Vector registers. The accumulation registers follow, and then one that holds each lane's number.
enum { kAccumulators = 256, kLaneNumbers = 512, kVectors };

// A flat address with one of these as its high word lies in shared or in private memory.
inline constexpr u32 kSharedAperture = 0xfffe0000, kPrivateAperture = 0xffff0000;

struct Wave {
  Words v[kVectors];
  u32 s[kScalars];
  int size;
  u64 pc;  // of the next instruction
  enum { kRunning, kAtBarrier, kEnded } state;
  int barriers;  // that it has signalled
  Memory* memory;
  std::vector<u8>* shared;
  std::vector<u8> scratch;  // each lane's private memory, one after another

  u64 pair(int index) const { return s[index] | u64(s[index + 1]) << 32; }
  void set_pair(int index, u64 value) { s[index] = value, s[index + 1] = value >> 32; }

  // A mask has a bit for each lane, in one register or two.
  u64 mask(int index) const { return pair(index) & ones(size); }
  void set_mask(int index, u64 value) {
    s[index] = value;
    if (size == 64) s[index + 1] = value >> 32;
  }
  u64 exec() const { return mask(kExec); }
};

template <class Function>
void each_lane(u64 mask, Function function) {
  for (; mask; mask &= mask - 1) function(__builtin_ctzll(mask));
}

// An instruction, once decoded.
using Action = std::function<void(Wave&)>;

}  // namespace emulator
