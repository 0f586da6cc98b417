// How `permute` walks a layout: what the planner tells it.
#pragma once

#include "tilewright/core/axes.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Splits a number below 2^16 into coordinates along up to three axes, without taking remainders.
// With lengths a, b and strides s, t, u, element n lies at
//     n * s + (n / a) * (t - a * s) + (n / (a * b)) * (u - b * t).
// The three quotients are its digits, and what they are multiplied by are factors.
struct ShortAxes {
  static constexpr int kMost = 3;

  struct Digits {
    u32 digit[kMost];

    // The terms may wrap; their sum fits.
    template <class T>
    TW_DEVICE i32 dot(const T* factors) const {
      return i32(digit[0] * u32(factors[0]) + digit[1] * u32(factors[1]) +
                 digit[2] * u32(factors[2]));
    }
  };

  u32 inverse[kMost - 1];  // 0 where no axis follows
  i32 shared[kMost];       // the factors that give bytes of shared memory

  static u32 inverse_of(int length) { return ~0u / u32(length) + 1; }

  TW_DEVICE Digits digits(u32 n) const {
    return {{n, platform::multiply_high(n, inverse[0]), platform::multiply_high(n, inverse[1])}};
  }
};

// Elementwise through shared memory: each block moves a box that holds contiguous spans of both the
// staged inputs and the output.
struct PermuteWalk {
  // After kInnerN come the axes that count boxes.
  static constexpr int kFirstGridAxis = 1, kAxes = 10;

  struct Operand : Memory {
    i64 stride[kAxes];
    i32 span_factors[ShortAxes::kMost];  // ShortAxes factors for the offset of each of `out_spans`
  };

  // Boxes split up to two dimensions, and the last box along each may be short. Bits 0 and 1 of an
  // index into `size` say that a box is the last along them. This bit says that it is the last but
  // one along `halo_axis`, whose halo may be short.
  static constexpr int kBeforeLast = 4;
  static constexpr int kNoSwizzle = 24;

  struct Size {
    u16 in_length, in_spans, out_length, out_spans;
    u16 out_loaded;  // the output span's length with its halo
  };

  Size size[8];        // for each combination of those bits
  int cut_bit[kAxes];  // 0 for an axis that cuts no dimension
  int threads;
  int grid_end;
  // Along this axis a box also loads the start of the next one, its halo, so that the boundary
  // between their stores can lie at an aligned address.
  int halo_axis;
  u32 staged;        // bit i: input i goes through shared memory
  int region_bytes;  // for each of them

  ShortAxes in_spans;  // the axes that count the input's spans
  i32 in_steps[ShortAxes::kMost];
  u64 in_before, in_after;  // the bytes that a box reaches from its corner
  Extent units;             // 16-byte units in an input span, at most

  ShortAxes out_span;   // the axes along one span of the output
  ShortAxes out_spans;  // and those that count them
  Extent lanes;         // threads along a span
  int spans_at_once;
  bool interleaved;  // neighbouring lanes take neighbouring elements, not neighbouring runs
  u8 peel_mask;      // runs start where these bits of the element's address are 0
  // The next three fields are ways to keep a warp's reads in different banks of shared memory. The
  // swizzle shifts an address right by `swizzle_shift`, and xors that into its bits 4 to 6.
  u8 swizzle_shift;
  bool quads;  // a warp takes eight lanes of four spans, not 32 lanes of one
  bool turns;  // each group of eight lanes starts at a different quarter of its runs
};

}  // namespace TW_ABI
}  // namespace tilewright
