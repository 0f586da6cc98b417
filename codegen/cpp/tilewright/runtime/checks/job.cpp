// Checks a call's shapes and axes, and broadcasts its tensors to one shape.
#include "tilewright/runtime/checks/job.hpp"

#include <initializer_list>

#include "tilewright/runtime/checks/numbers.hpp"
#include "tilewright/runtime/interface/error.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

// The most elements in a shape, and bytes in a span. It is far above any real memory, and low
// enough that a sum of a few such numbers cannot overflow.
constexpr i64 kLimit = i64(1) << 58;

Text shape_of(const c::Tensor& tensor) { return Text().add_list(tensor.shape, tensor.rank); }

#define TW_REFUSE(job, i, format, ...)                                                          \
  fail(c::kInvalidArgument, "%s: %s '%s' " format, (job).op->info.name, (job).tensor[i].role(), \
       (job).tensor[i].info->name, __VA_ARGS__)

c::Status check_packing(const Job& job, int i, const c::Tensor& tensor) {
  const int last = tensor.rank - 1;
  bool pairs = last >= 0 && tensor.shape[last] % 2 == 0, empty = false;
  for (int axis = 0; axis <= last; ++axis) empty |= tensor.shape[axis] == 0;
  for (int axis = 0; tensor.strides && !empty && axis <= last; ++axis) {
    const i64 stride = tensor.strides[axis];
    pairs &= axis == last ? stride == 1 : stride % 2 == 0 || tensor.shape[axis] == 1;
  }
  if (pairs || tensor.data == NumberInputs::address()) return c::kOk;
  return TW_REFUSE(job, i,
                   "of shape %s is %s, two to a byte; its last axis must be contiguous and of even "
                   "length, and its other strides even",
                   shape_of(tensor).c_str(), dtype_name(tensor.dtype));
}

c::Status check_header(const Job& job, int i, const c::Tensor& tensor) {
  if (dtype_size(tensor.dtype) == 0)
    return TW_REFUSE(job, i, "has no dtype: its code is %d", tensor.dtype);
  if (tensor.rank < 0 || tensor.rank > kMaxRank) {
    return TW_REFUSE(job, i, "has rank %d; the most is %d", tensor.rank, kMaxRank);
  }
  if (tensor.rank > 0 && tensor.shape == nullptr) {
    return TW_REFUSE(job, i, "has rank %d and a null shape", tensor.rank);
  }
  if (const int picked = job.tensor[i].info->subscripts; tensor.rank < picked && !job.op->shapes) {
    return TW_REFUSE(job, i, "has rank %d, and the op subscripts %d of its axes", tensor.rank,
                     picked);
  }
  for (int axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.shape[axis] < 0) {
      return TW_REFUSE(job, i, "has a negative length: %s", shape_of(tensor).c_str());
    }
  }
  return is_packed(tensor.dtype) ? check_packing(job, i, tensor) : c::kOk;
}

// The axes of a tensor that take part in broadcasting: all except those that subscripts replace.
struct Shown {
  Shown(const c::OperandInfo& info, const c::Tensor& tensor)
      : first(info.whole || info.picks_last ? 0 : info.subscripts),
        rank(tensor.rank - (info.whole ? 0 : info.subscripts)),
        shape(tensor.shape + first) {}

  int first, rank;
  const i64* shape;
};

// The job's axis for each of a tensor's, matched from the last. A tensor with one value a row has
// the kept axes, or all of them. Returns false if it has too many.
bool match_axes(const Job& job, bool per_row, int rank, int* axes) {
  const bool skips = per_row && rank != job.rank;
  int axis = job.rank;
  for (int own = rank - 1; own >= 0; --own) {
    do --axis;
    while (axis >= 0 && skips && job.is_reduced(axis));
    if (axis < 0) return false;
    axes[own] = axis;
  }
  return true;
}

// What a load gives if its subscript is too large and the op states no fill: NaN, or for a type
// without one its highest value.
u64 bits_of_a_mistake(c::DType dtype) {
  const u64 nan = bits_of({false, 0, quiet_nan<f64>()}, dtype);  // 0 if the type has none
  return nan != 0 ? nan : bits_of({false, 0, highest<f64>()}, dtype);
}

// "(8, 64)", or for a tensor with subscripts "(100, 64), whose subscripts leave (64),".
Text shape_left(const c::Tensor& tensor, const Shown& shown) {
  Text text = shape_of(tensor);
  if (shown.rank != tensor.rank)
    text.add(", whose subscripts leave ").add_list(shown.shape, shown.rank).add(",");
  return text;
}

Text call_shape(const Job& job, bool kept_only) {
  i64 shape[kMaxRank];
  int rank = 0;
  for (int axis = 0; axis < job.rank; ++axis) {
    if (!kept_only || !job.is_reduced(axis)) shape[rank++] = job.length[axis];
  }
  return Text().add("%s", kept_only ? "the kept axes " : "").add_list(shape, rank);
}

c::Status broadcast(Job& job, int i, const c::Tensor& tensor) {
  const bool per_row = job.tensor[i].per_row();
  const Shown shown(*job.tensor[i].info, tensor);
  int axes[kMaxRank];
  bool fits = match_axes(job, per_row, shown.rank, axes);
  for (int own = 0; fits && own < shown.rank; ++own) {
    const i64 length = job.length[axes[own]];
    fits = shown.shape[own] == 1 ||
           ((length == 1 || length == shown.shape[own]) && !(per_row && job.is_reduced(axes[own])));
  }
  if (!fits) {
    return TW_REFUSE(job, i, "of shape %s does not broadcast against %s",
                     shape_left(tensor, shown).c_str(), call_shape(job, per_row).c_str());
  }
  for (int own = 0; own < shown.rank; ++own) {
    if (shown.shape[own] != 1) job.length[axes[own]] = shown.shape[own];
  }
  return place(job, i, tensor, axes);
}

// Refuses a key that broadcasts only against the axes that remain of a table after its subscripts.
// Each element along those axes would come from a different row of the table, which gives a
// diagonal where the caller almost surely wanted whole rows.
c::Status check_keys(const Job& job, const c::Call& call, int i, const c::Tensor& table) {
  const c::OperandInfo& info = *job.tensor[i].info;
  if (info.keys == 0 || info.picks_last) return c::kOk;
  const auto has_several = [](const i64* shape, int rank) {
    while (rank > 0 && shape[rank - 1] <= 1) --rank;
    return rank > 0;
  };
  const Shown left(info, table);
  for (int k = 0; k < job.inputs && has_several(left.shape, left.rank); ++k) {
    const c::Tensor& key = call.inputs[k];
    if (!(info.keys >> k & 1) || job.tensor[k].info->extent != info.extent ||
        key.rank > left.rank || !has_several(key.shape, key.rank))
      continue;
    return TW_REFUSE(job, k,
                     "of shape %s subscripts '%s' of shape %s and so would give a diagonal; add "
                     "axes of length 1 at its end, until it has %d or more",
                     shape_of(key).c_str(), info.name, shape_left(table, left).c_str(),
                     left.rank + 1);
  }
  return c::kOk;
}

// Matches a subscripted output to the call's axes. The axes that remain after its subscripts must
// equal the call's last axes, except that a reduced one may have length 1. If the output does not
// vary along the reduced axes, they may equal the last kept axes instead.
c::Status match_scattered(const Job& job, int i, const c::Tensor& tensor, int* axes) {
  const Shown shown(*job.tensor[i].info, tensor);
  const bool per_row = job.tensor[i].per_row() || job.tensor[i].info->picks_last;
  for (const bool kept_only : {false, per_row}) {
    bool fits = match_axes(job, kept_only, shown.rank, axes);
    for (int own = 0; fits && own < shown.rank; ++own) {
      const bool same = shown.shape[own] == job.length[axes[own]];
      fits = job.is_reduced(axes[own]) ? shown.shape[own] == 1 || (same && !per_row) : same;
    }
    if (fits) return c::kOk;
  }
  return TW_REFUSE(job, i, "has shape %s which must be the end of %s",
                   shape_left(tensor, shown).c_str(), call_shape(job, per_row).c_str());
}

c::Status match_output(const Job& job, int i, const c::Tensor& tensor, int* axes) {
  i64 shape[kMaxRank];
  const int rank = output_shape(job, i - job.inputs, tensor.rank == job.rank, shape, axes);
  if (rank < 0) return match_scattered(job, i, tensor, axes);
  bool fits = rank == tensor.rank;
  for (int axis = 0; fits && axis < rank; ++axis) fits = shape[axis] == tensor.shape[axis];
  if (!fits) {
    return TW_REFUSE(job, i, "has shape %s; it must be %s", shape_of(tensor).c_str(),
                     Text().add_list(shape, rank).c_str());
  }
  return c::kOk;
}

c::Status read_axes(const c::Call& call, Job& job) {
  const Op& op = *job.op;
  const char* name = op.info.name;
  job.reduced = 0;
  if (call.num_axes < 0 || (call.axes == nullptr && call.num_axes != 0)) {
    return fail(c::kInvalidArgument, "%s: num_axes is %d, and axes is%s null", name, call.num_axes,
                call.axes ? " not" : "");
  }
  if (op.elementwise) {
    return call.num_axes == 0
               ? c::kOk
               : fail(c::kInvalidArgument, "%s is elementwise: it takes no axes", name);
  }
  const Span<int32_t> axes = call.axes ? Span<int32_t>{call.axes, call.num_axes} : op.default_axes;
  if (axes.data == nullptr || (call.axes == nullptr && job.rank == 0)) {
    job.reduced = (1u << job.rank) - 1;
    return c::kOk;
  }
  for (const int axis : axes) {
    if (axis < -job.rank || axis >= job.rank) {
      return fail(c::kInvalidArgument, "%s: axis %d is out of range for rank %d", name, axis,
                  job.rank);
    }
    const int counted = axis < 0 ? axis + job.rank : axis;
    if (job.is_reduced(counted))
      return fail(c::kInvalidArgument, "%s: axis %d is repeated", name, counted);
    job.reduced |= 1u << counted;
  }
  return c::kOk;
}

c::Status broadcast_inputs(const c::Call& call, Job& job) {
  job.rank = 0;
  for (int i = 0; i < job.inputs; ++i) {
    if (!job.tensor[i].per_row())
      job.rank = greater(job.rank, Shown(*job.tensor[i].info, call.inputs[i]).rank);
  }
  for (int i = 0; i < job.inputs; ++i) TW_TRY(check_keys(job, call, i, call.inputs[i]));
  TW_TRY(read_axes(call, job));

  for (int axis = 0; axis < job.rank; ++axis) job.length[axis] = 1;
  for (const bool per_row : {false, true}) {
    for (int i = 0; i < job.inputs; ++i) {
      if (job.tensor[i].per_row() == per_row) TW_TRY(broadcast(job, i, call.inputs[i]));
    }
  }
  return c::kOk;
}

c::Status match_outputs(const c::Call& call, Job& job) {
  for (int i = job.inputs; i < job.tensors; ++i) {
    const c::Tensor& tensor = call.outputs[i - job.inputs];
    TW_TRY(check_keys(job, call, i, tensor));
    int axes[kMaxRank];
    TW_TRY(match_output(job, i, tensor, axes));
    TW_TRY(place(job, i, tensor, axes));
  }
  return c::kOk;
}

void place_positions(Job& job) {
  Job::Tensor& positions = job.tensor[job.tensors] = counting_tensor();
  for (int axis = job.rank - 1; axis >= 0; --axis) {
    positions.stride[axis] = job.length[axis] > 1 ? positions.end_byte : 0;
    positions.end_byte *= job.length[axis];
  }
}

c::Status check_count(const Op& op, const char* what, const void* array, int given, int wanted) {
  if (given == wanted && array != nullptr) return c::kOk;
  return fail(c::kInvalidArgument, "%s takes %d %s, but the call has %d", op.info.name, wanted,
              what, array != nullptr ? given : 0);
}

}  // namespace

bool multiply(i64 a, i64 b, i64& product) {
  return !__builtin_mul_overflow(a, b, &product) && product <= kLimit && product >= -kLimit;
}

c::Status place(Job& job, int i, const c::Tensor& tensor, const int* axes) {
  Job::Tensor& placed = job.tensor[i];
  const c::OperandInfo& info = *placed.info;
  const Shown shown(info, tensor);
  const int first_picked = info.picks_last ? tensor.rank - 1 : 0;
  placed.source = i;
  placed.shift = placed.table_bytes = 0;
  if (info.subscripts != 0) {
    const u64 fill = bits_of(info.fill, tensor.dtype);
    placed.table = {{}, {}, fill, info.has_fill ? fill : bits_of_a_mistake(tensor.dtype)};
  }
  placed.data = static_cast<char*>(tensor.data);
  placed.size = dtype_size(tensor.dtype);
  placed.packed = is_packed(tensor.dtype);
  placed.first_byte = 0;
  placed.end_byte = placed.size;
  placed.empty = false;
  for (int axis = 0; axis < job.rank; ++axis) placed.stride[axis] = 0;
  for (int own = 0; own < tensor.rank; ++own) {
    const int at = own - shown.first;
    placed.axes[own] = at >= 0 && at < shown.rank ? axes[at] : -1;
    placed.empty |= tensor.shape[own] == 0;
  }
  if (placed.empty) return c::kOk;

  i64 packed = 1;
  for (int own = tensor.rank - 1; own >= 0; --own) {
    const i64 length = tensor.shape[own], stride = tensor.strides ? tensor.strides[own] : packed;
    i64 reach = 0;
    if (!multiply(packed, length, packed) || !multiply(stride, length - 1, reach) ||
        !multiply(reach, placed.size, reach)) {
      return TW_REFUSE(job, i, "of shape %s is larger than any memory", shape_of(tensor).c_str());
    }
    if (placed.packed) reach /= 2;
    (reach < 0 ? placed.first_byte : placed.end_byte) += reach;
    if (length > 1 && placed.axes[own] >= 0) placed.stride[placed.axes[own]] = stride;
    if (const int at = own - first_picked; at >= 0 && at < info.subscripts) {
      placed.table.length[at] = length;
      placed.table.stride[at] = length > 1 ? stride : 0;
      placed.table_bytes += greater(reach, -reach);
    }
  }
  return c::kOk;
}

Job::Tensor counting_tensor() {
  static constexpr c::OperandInfo kInfo{};
  Job::Tensor tensor{};
  tensor.info = &kInfo;
  tensor.source = -1;
  tensor.end_byte = tensor.size = 1;
  return tensor;
}

bool Job::is_empty() const {
  if (rows == 0 || count != 0) return rows == 0;
  for (int o = 0; o < op->info.num_outputs; ++o) {
    if (op->info.operands[inputs + o]->extent == c::kRow) return false;
  }
  return true;
}

c::Status read_inputs(const Op& op, const c::Call& call, Job& job) {
  TW_TRY(check_count(op, "inputs", call.inputs, call.num_inputs, op.info.num_inputs));
  job.op = &op;
  job.tensors = job.inputs = call.num_inputs;
  for (int i = 0; i < job.inputs; ++i) {
    job.tensor[i].info = op.info.operands[i];
    TW_TRY(check_header(job, i, call.inputs[i]));
  }
  TW_TRY(op.shapes ? op.shapes->read_inputs(call, job) : broadcast_inputs(call, job));

  i64 size = 1;
  job.rows = job.count = 1;
  for (int axis = 0; axis < job.rank; ++axis) {
    if (!multiply(size, greater<i64>(job.length[axis], 1), size)) {
      return fail(c::kInvalidArgument, "%s: the shape %s has too many elements", op.info.name,
                  Text().add_list(job.length, job.rank).c_str());
    }
    (job.is_reduced(axis) ? job.count : job.rows) *= job.length[axis];
  }
  for (int i = 0; i < job.inputs; ++i) {
    const c::OperandInfo& info = *job.tensor[i].info;
    if (info.subscripts != 0 && info.whole && job.reduced != 1u << (job.rank - 1)) {
      return TW_REFUSE(
          job, i,
          "is used whole and as %s[..., i], so the call must reduce its last axis and no other",
          info.name);
    }
  }
  if (job.count == 0 && op.needs_elements && !job.is_empty()) {
    return fail(c::kInvalidArgument,
                "%s: a reduced axis of %s is empty, and there is no max, min or index of nothing",
                op.info.name, Text().add_list(job.length, job.rank).c_str());
  }
  return c::kOk;
}

int output_shape(const Job& job, int i, bool keepdims, i64* shape, int* axes) {
  const c::OperandInfo& info = *job.op->info.operands[job.inputs + i];
  if (job.op->shapes && info.is_allocated) return job.op->shapes->output_shape(job, i, shape);
  if (info.subscripts != 0) return -1;
  const bool per_row = info.extent == c::kRow;
  int rank = 0;
  for (int axis = 0; axis < job.rank; ++axis) {
    const bool has = !per_row || !job.is_reduced(axis);
    if (!has && !keepdims) continue;
    axes[rank] = has ? axis : -1;
    shape[rank++] = has ? job.length[axis] : 1;
  }
  return rank;
}

c::Status read_outputs(const c::Call& call, Job& job) {
  const c::OpInfo& op = job.op->info;
  TW_TRY(check_count(*job.op, "outputs", call.outputs, call.num_outputs, op.num_outputs));
  for (int o = 0; o < op.num_outputs; ++o) {
    const int i = job.tensors++;
    job.tensor[i].info = op.operands[i];
    TW_TRY(check_header(job, i, call.outputs[o]));
  }
  TW_TRY(job.op->shapes ? job.op->shapes->read_outputs(call, job) : match_outputs(call, job));
  for (int o = 0; o < op.num_outputs; ++o)
    TW_TRY(check_distinct(job, job.inputs + o, call.outputs[o]));
  if (job.op->uses_position) place_positions(job);
  return c::kOk;
}

}  // namespace TW_ABI
}  // namespace tilewright
