// Sorts, flips and merges a job's axes.
#include "tilewright/runtime/dispatch/layout.hpp"

#include <initializer_list>

#include "tilewright/runtime/checks/numbers.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// Rows of kFreeRowBytes or more are read at full speed in any order. An input of kUncachedBytes or
// more is taken to be too large for the cache.
constexpr int kFreeRowBytes = 1024, kUncachedBytes = 16 << 20;

int pick_lead(const Job& job, const u8* slots, OperandCounts counts) {
  if (job.op->elementwise) return counts.inputs;
  int lead = 0;
  i64 most = 0;
  for (int i = 0; counts.inputs > 1 && i < counts.inputs; ++i) {
    i64 elements = 1;
    for (int axis = 0; axis < job.rank; ++axis) {
      // What a subscripted input loads also changes with its keys.
      bool moves = job.tensor[slots[i]].stride[axis] != 0;
      for (int key = 0; counts.subscripted >> i & 1 && key < counts.keys; ++key)
        moves |= job.tensor[slots[counts.inputs + counts.outputs + key]].stride[axis] != 0;
      if (moves) elements *= job.length[axis];
    }
    if (elements > most && job.tensor[slots[i]].source >= 0) most = elements, lead = i;
  }
  return lead;
}

bool continues(const Layout::Dim& inner, const Layout::Dim& outer, int operands) {
  // The strides are multiplied as unsigned numbers, so that an overflow is only a mismatch.
  bool joins = outer.index_stride == inner.index_stride * inner.length;
  for (int i = 0; i < operands; ++i)
    joins &= u64(outer.stride[i]) == u64(inner.stride[i]) * u64(inner.length);
  return joins;
}

void collect(const Job& job, const u8* slots, bool reduced, bool keep_order, Layout& layout) {
  const i64* lead = job.tensor[slots[layout.lead]].stride;
  const auto key = [&](int axis) { return stride_rank(lead[axis]); };

  int order[kMaxRank], count = 0;
  i64 index_stride[kMaxRank], index = reduced && job.op->uses_index;
  for (int axis = job.rank - 1; axis >= 0; --axis) {
    if (job.is_reduced(axis) != reduced || job.length[axis] == 1 || (reduced && layout.count == 1))
      continue;
    index_stride[axis] = index;
    index *= job.length[axis];
    int at = count++;
    for (; at > 0 && !keep_order && key(order[at - 1]) > key(axis); --at) order[at] = order[at - 1];
    order[at] = axis;
  }
  const bool no_elements = reduced && layout.count == 0;

  Layout::Dims& dims = reduced ? layout.reduced : layout.kept;
  dims.count = 0;
  for (int n = 0; n < count && !no_elements; ++n) {
    const int axis = order[n];
    Layout::Dim& dim = dims.dim[dims.count];
    dim.length = job.length[axis];
    dim.index_stride = index_stride[axis];
    // Kernels assume that `index` grows along a run, so an axis that contributes to it is not
    // flipped. Nor is an axis along which a 4-bit tensor has an odd stride, since its origin could
    // then fall in the middle of a byte.
    bool flip = lead[axis] < 0 && dim.index_stride == 0 && !keep_order;
    for (int i = 0; flip && i < layout.operands; ++i)
      flip = !(layout.packed >> i & 1) || job.tensor[slots[i]].stride[axis] % 2 == 0;
    for (int i = 0; i < layout.operands; ++i) {
      const Job::Tensor& tensor = job.tensor[slots[i]];
      // If the op reads a tensor both whole and through a subscript, the subscript picks along the
      // reduced axis. The subscripted operand therefore has stride 0 along that axis.
      const bool picked = reduced && layout.counts.subscripted >> i & 1 && tensor.info->whole;
      const i64 stride = picked ? 0 : tensor.stride[axis];
      dim.stride[i] = flip ? -stride : stride;
      if (flip) layout.origin[i] += stride * (dim.length - 1) * layout.size[i];
    }
    if (dims.count > 0 && continues(dims[dims.count - 1], dim, layout.operands)) {
      dims.dim[dims.count - 1].length *= dim.length;
    } else {
      ++dims.count;
    }
  }

  if (dims.count == 0) {
    Layout::Dim& dim = dims.dim[dims.count++];
    dim.length = no_elements ? 0 : 1;
    dim.index_stride = 0;
    for (int i = 0; i < layout.operands; ++i) dim.stride[i] = 0;
  }
}

// Long rows can be taken in any order. So if a large input is broadcast along a kept axis, that
// axis becomes the fastest, and the rows that read the same data run together while it is cached.
void bring_repeats_together(Layout& layout) {
  const Layout::Dim& row = layout.reduced[0];
  if (row.stride[layout.lead] != 1 || row.length * layout.size[layout.lead] < kFreeRowBytes) return;
  int input = 0;
  for (int i = 1; i < layout.counts.inputs; ++i)
    input = layout.span[i] > layout.span[input] ? i : input;
  Layout::Dims& kept = layout.kept;
  for (int d = 1;
       d < kept.count && layout.span[input] >= kUncachedBytes && kept[0].stride[input] != 0; ++d) {
    if (kept[d].stride[input] != 0) continue;
    const Layout::Dim repeating = kept[d];
    for (int later = d; later > 0; --later) kept.dim[later] = kept[later - 1];
    kept.dim[0] = repeating;
  }
}

}  // namespace

i64 Layout::pitch_bits(int i, const Dim& line) const {
  i64 bits = table_bits[i];
  for (const Dims* dims : {&reduced, &kept}) {
    for (const Dim& dim : Span<Dim>{dims->dim, dims->count})
      bits |= &dim == &line ? 0 : dim.stride[i];
  }
  return bits;
}

bool Layout::starts_aligned(int i, const Dim& line, int elements) const {
  return (pitch_bits(i, line) | misalignment[i] / size[i]) % elements == 0;
}

bool Layout::has_whole_runs(const Dim& line, int vector, bool or_broadcast) const {
  bool whole = line.length % vector == 0;
  for (int i = 0; whole && i < full_operands() + counts.keys; ++i) {
    const i64 step = line.stride[i];
    if (positions >> i & 1) {
      whole = or_broadcast || step == 1;
    } else if (i >= full_operands()) {
      whole = step == 0;
    } else if (step == 0) {
      whole = or_broadcast && is_input(i);
    } else {
      whole =
          step == 1 && starts_aligned(i, line, lesser(vector, platform::kMaxAccessBytes / size[i]));
    }
  }
  return whole;
}

u64 digest(u64 key, const Layout& layout) {
  const Layout::Dims* const groups[] = {&layout.reduced, &layout.kept};
  for (const Layout::Dims* dims : groups) {
    key = mixed(key, dims->count);
    for (const Layout::Dim& dim : Span<Layout::Dim>{dims->dim, dims->count}) {
      key = mixed(key, dim.length);
      for (int i = 0; i < layout.operands; ++i) key = mixed(key, dim.stride[i]);
    }
  }
  return key;
}

void simplify(const Job& job, char* const* data, const u8* slots, const KernelInfo& kernel,
              bool invariant, Layout& layout) {
  const OperandCounts counts = kernel.operands;
  layout.elementwise = job.op->elementwise;
  layout.ordered = job.op->ordered;
  layout.counts = counts;
  layout.operands = counts.total();
  // Which input is the largest depends on the number of rows, and the lead's element size shapes
  // the block. So a batch-invariant call always takes the first.
  layout.lead = invariant ? 0 : pick_lead(job, slots, counts);
  layout.rows = job.rows;
  // An op that only reads its rows through subscripts makes no pass over them, so each row counts
  // as one element and gets one thread.
  layout.count =
      kernel.stages == 0 && counts.outputs == 0 && counts.subscripted != 0 ? 1 : job.count;
  layout.positions = layout.packed = layout.numbers = layout.inexact_numbers = 0;
  layout.table_reach = 0;
  for (int i = 0; i < layout.operands; ++i) {
    const Job::Tensor& tensor = job.tensor[slots[i]];
    layout.positions |= u32(tensor.source < 0) << i;
    layout.packed |= u32(tensor.packed) << i;
    layout.numbers |= u32(slots[i] < job.inputs && data[slots[i]] == NumberInputs::address()) << i;
    layout.size[i] = tensor.size;
    layout.span[i] = tensor.end_byte - tensor.first_byte;
    layout.table_bits[i] = 0;
    if (counts.subscripted >> i & 1) {
      i64& reach = layout.table_reach;
      reach = greater(reach, (layout.span[i] << tensor.packed) / tensor.size);
      for (const i64 length : tensor.table.length) reach = greater(reach, length);
      for (const i64 stride : tensor.table.stride) layout.table_bits[i] |= stride;
    }
    if (counts.subscripted >> i & 1 || !tensor.info->whole) layout.span[i] -= tensor.table_bytes;
    layout.span[i] <<= tensor.packed;
    layout.origin[i] = 0;
  }
  collect(job, slots, true, invariant || layout.ordered, layout);
  collect(job, slots, false, false, layout);
  bring_repeats_together(layout);
  for (int i = 0; i < layout.operands; ++i) {
    const int packed = layout.packed >> i & 1;
    layout.origin[i] >>= packed;
    if (counts.subscripted >> i & 1) {
      // Padding can put element 0 of a view outside its tensor.
      const Job::Tensor& tensor = job.tensor[slots[i]];
      const i64 bytes =
          greater(tensor.end_byte - layout.origin[i], layout.origin[i] - tensor.first_byte);
      layout.table_reach = greater(layout.table_reach, (bytes << packed) / tensor.size);
    }
    const uintptr_t address =
        reinterpret_cast<uintptr_t>(job.data_of(slots[i], data)) + uintptr_t(layout.origin[i]);
    layout.misalignment[i] = int(address % platform::kMaxAccessBytes) << packed;
  }
}

}  // namespace TW_ABI
}  // namespace tilewright
