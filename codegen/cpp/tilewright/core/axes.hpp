// How a kernel finds its elements, in every family: lengths, and a stride for each operand.
#pragma once

#include "tilewright/core/extent.hpp"

namespace tilewright {
inline namespace TW_ABI {

// Twelve, and a stand-in for N or M if that has none.
inline constexpr int kMaxAxes = 13;

// The innermost axis along N and along M have fixed places, which kernels read without a search.
inline constexpr int kInnerN = 0;
inline constexpr int kInnerM = 1;
// The second axis along N, if there is one.
inline constexpr int kNextN = 2;

struct Axis {
  Extent extent;
  // The stride of the one operand that has no memory: an element's `index`.
  i64 index_stride;
};

struct Memory {
  char* data;
  // The aligned 16-byte units that lie wholly within the tensor's span. A load may take in the
  // neighbours of the elements that it wants, but only from these.
  const char* begin;
  const char* end;

  // An input that a call gives as a number has no memory: no stride, no `end`, and its bits for a
  // `begin`. Only the loads of single elements meet one.
  TW_DEVICE bool is_number() const { return end == nullptr; }
};

struct StridedMemory : Memory {
  i64 stride[kMaxAxes];  // in elements
};

// Some of a layout's axes, fastest first, packed so that a kernel steps through them in registers.
struct AxisList {
  u64 digits;  // four bits each: the axis plus one

  TW_HOST_DEVICE bool empty() const { return digits == 0; }
  TW_HOST_DEVICE int front() const { return int(digits & 15) - 1; }
  TW_HOST_DEVICE AxisList rest() const { return {digits >> 4}; }

  void push_back(int axis) {
    int shift = 0;
    while (digits >> shift != 0) shift += 4;
    digits |= u64(axis + 1) << shift;
  }
};

// Where an element lies in each of N operands. Offsets that a kernel never uses cost nothing.
template <class Offset, int N>
struct Place {
  Offset offset[N];
  Offset index;

  template <class Args>
  TW_DEVICE void move(const Args& args, int axis, Offset steps) {
    TW_UNROLL for (int i = 0; i < N; ++i) offset[i] += steps * Offset(args.operand[i].stride[axis]);
    index += steps * Offset(args.axis[axis].index_stride);
  }

  // Moves to element number `id` of the box that `axes` span.
  template <class Args>
  TW_DEVICE void locate(const Args& args, AxisList axes, Offset id) {
    if (axes.empty()) return;
    TW_ROLLED for (; !axes.rest().empty(); axes = axes.rest()) {
      const Division<Offset> parts = args.axis[axes.front()].extent.divide(id);
      move(args, axes.front(), parts.remainder);
      id = parts.quotient;
    }
    move(args, axes.front(), id);
  }

  // The same for the axis `first` and then `rest`. A constant `first` spares a search.
  template <class Args>
  TW_DEVICE void locate_from(const Args& args, int first, AxisList rest, Offset id) {
    if (!rest.empty()) {
      const Division<Offset> parts = args.axis[first].extent.divide(id);
      locate(args, rest, parts.quotient);
      id = parts.remainder;
    }
    move(args, first, id);
  }
};

}  // namespace TW_ABI
}  // namespace tilewright
