// A job in its simplest form: axes of length 1 dropped, the rest sorted by stride and merged.
#pragma once

#include "tilewright/runtime/checks/job.hpp"

namespace tilewright {
inline namespace TW_ABI {

// A key that sorts strides by magnitude, and puts the stride 0 of a broadcast last.
inline u64 stride_rank(i64 stride) { return u64(greater(stride, -stride)) - 1; }

// The operands are numbered as the kernels take them: see OperandCounts.
struct Layout {
  struct Dim {
    i64 length;
    i64 index_stride;
    i64 stride[kMaxOperands];
  };

  // Fastest first, and never empty: a dimension of length 1 stands in for none.
  struct Dims {
    int count;
    Dim dim[kMaxRank];

    const Dim& operator[](int i) const { return dim[i]; }
  };

  bool elementwise;
  bool ordered;  // the op has a scan, so the reduced axes stay in their logical order
  OperandCounts counts;
  int operands;
  int lead;  // the operand whose strides set the order: an elementwise output, or the largest input
  // A bit for each operand that is `position` and so has no memory, and for each that has 4-bit
  // elements. The size, span and misalignment of a 4-bit operand count half bytes.
  u32 positions, packed;
  u32 numbers;  // a bit for each input that the call gives as a number
  // A bit for each of those numbers that its dtype cannot hold exactly. `dispatch` sets it.
  u32 inexact_numbers;
  int size[kMaxOperands];        // of an element
  i64 span[kMaxOperands];        // in bytes, without the axes that subscripts pick along
  i64 table_bits[kMaxOperands];  // the strides of the subscripted axes, or-ed together
  // The most elements that any table spans, has along an axis, or reaches from element 0.
  i64 table_reach;
  i64 origin[kMaxOperands];  // bytes from the tensor's data to element 0, which flipping moves
  int misalignment[kMaxOperands];  // element 0's address modulo 16
  Dims reduced;
  Dims kept;  // all of an elementwise job's
  i64 rows;
  i64 count;

  bool is_input(int operand) const { return operand < counts.inputs; }
  int full_operands() const { return counts.inputs + counts.outputs; }

  // Operand i's strides along all dimensions but `line`, or-ed together. A power of two that
  // divides the result divides the distance between any two of its lines.
  i64 pitch_bits(int i, const Dim& line) const;
  // Whether each of operand i's lines starts at an address that is a multiple of `elements`
  // elements.
  bool starts_aligned(int i, const Dim& line, int elements) const;
  // Whether all full-shape operands have whole, aligned runs of `vector` elements along `line`, and
  // no key changes along it. With `or_broadcast`, an input may have one value for each line
  // instead.
  bool has_whole_runs(const Dim& line, int vector, bool or_broadcast) const;
};

// Mixes one value into the hash `key`.
inline u64 mixed(u64 key, i64 value) {
  key = (key ^ u64(value)) * 0x9e3779b97f4a7c15;
  return key ^ key >> 32;
}

// Mixes the layout's lengths and strides into the digest `key`.
u64 digest(u64 key, const Layout& layout);

// With `invariant`, the reduced axes stay in their logical order and direction, and the first input
// leads.
void simplify(const Job& job, char* const* data, const u8* slots, const KernelInfo& kernel,
              bool invariant, Layout& layout);

}  // namespace TW_ABI
}  // namespace tilewright
