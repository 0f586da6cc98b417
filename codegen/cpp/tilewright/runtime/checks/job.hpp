// A call's tensors, checked and brought onto one set of axes.
#pragma once

#include "tilewright/kernel/arguments.hpp"
#include "tilewright/runtime/registry/registry.hpp"

namespace tilewright {
inline namespace TW_ABI {

inline constexpr int kMaxRank = TW_C_CONSTANT(MAX_RANK);

struct Job {
  struct Tensor {
    const c::OperandInfo* info;
    char* data;
    // `source` is the number of the caller's tensor whose memory this one uses, and `shift` the
    // offset in bytes from that tensor's data. For an operand with no memory, `source` is -1 and
    // `shift` is its value at the first element.
    int source;
    i64 shift;
    int size;  // of an element; 1 if it is packed
    bool packed;
    bool empty;
    i64 first_byte, end_byte;  // its span, from `data`
    i64 stride[kMaxRank];      // 0 along the axes that it is broadcast over, and those of length 1
    int axes[kMaxRank];  // for each of its own axes, the job's, or -1 if it is only picked along
    // Only for a subscripted tensor. Unless the op also uses it whole, `stride` then describes just
    // the axes that remain after the subscripts.
    Table table;
    i64 table_bytes;  // the bytes that the subscripted axes add to the span

    bool is_picked_only() const { return !info->whole; }
    bool per_row() const { return info->extent == c::kRow; }
    const char* role() const { return info->role == c::kInput ? "input" : "output"; }
  };

  // What a call gives the named axes of an op that has shapes.
  struct Names {
    i64 length[kMaxNames];
    int giver[kMaxNames];  // the tensor that gave each length, or -1 for `lengths`
    // A bit for each name whose length is known, and a bit for each whose formula was evaluated.
    u32 known, computed;
    int dots;  // how many axes "..." stands for
    Constants scalars;
  };

  const Op* op;
  int rank;
  u32 reduced;  // a bit for each axis
  i64 length[kMaxRank];
  i64 rows;   // the product of the kept lengths
  i64 count;  // and of the reduced ones
  int inputs;
  int tensors;
  // The inputs, then the outputs, then an entry for `position`, and then the variant's views.
  Tensor tensor[2 * kMaxOperands + 1];
  Names names;

  bool is_reduced(int axis) const { return reduced >> axis & 1; }
  char* data_of(int slot, char* const* data) const {
    const Tensor& own = tensor[slot];
    const uintptr_t first = own.source < 0 ? 0 : reinterpret_cast<uintptr_t>(data[own.source]);
    return reinterpret_cast<char*>(first + uintptr_t(own.shift));
  }
  // Whether there is no output element to write.
  bool is_empty() const;
};

// Fills in the shape and the inputs.
c::Status read_inputs(const Op& op, const c::Call& call, Job& job);
// Adds the outputs, after read_inputs.
c::Status read_outputs(const c::Call& call, Job& job);
// The shape that output `i` must have. Returns its rank, or -1 if the caller chooses it. `axes`
// gets the job's axis for each of its own, or -1 for one of length 1 that `keepdims` leaves.
int output_shape(const Job& job, int i, bool keepdims, i64* shape, int* axes);

// Records tensor i's strides, span and table in the job. `axes` has the job's axis for each of the
// tensor's own, apart from those that are only picked along.
c::Status place(Job& job, int i, const c::Tensor& tensor, const int* axes);
// An operand with no memory, whose value at an element is that element's offset. The caller sets
// its strides.
Job::Tensor counting_tensor();
// Multiplies, and returns false if the product is far larger than any real memory. The limit is low
// enough that a sum of a few accepted products cannot overflow.
bool multiply(i64 a, i64 b, i64& product);

// Checks each pointer's alignment, and that no output overlaps what it must not. With
// `allow_null`, a tensor with no data yet is passed over.
c::Status check_pointers(const Job& job, char* const* data, bool allow_null);
// Whether an output with one value a row is written over an input.
bool has_rows_in_place(const Job& job, char* const* data);
// Checks that no two elements of output tensor `i` share an address. `given` is the caller's view.
c::Status check_distinct(const Job& job, int i, const c::Tensor& given);

}  // namespace TW_ABI
}  // namespace tilewright
