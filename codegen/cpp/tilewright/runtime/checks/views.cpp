// Adds a variant's views to a job. These are the operands that its kernels take for a tensor with
// literal or linear subscripts, and for a coordinate along a named axis: see NamedView, in
// registry/shapes.hpp.
#include "tilewright/runtime/checks/formulas.hpp"
#include "tilewright/runtime/checks/numbers.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace {

c::Status too_far(const Job& job) {
  return fail(c::kInvalidArgument, "%s: a subscript reaches beyond any memory; check the scalars",
              job.op->info.name);
}

// Folds a linear subscript into a view: its constant term goes to `shift`, in elements, and the
// coefficient of each coordinate to that axis's stride. `stride` is that of the subscripted axis.
c::Status fold(const Job& job, Formula formula, i64 stride, Job::Tensor& view) {
  i64 first = 0, moved = 0;
  TW_TRY(evaluate(job, formula, kNoName, first));
  if (!multiply(first, stride, moved)) return too_far(job);
  view.shift += moved;
  for (u32 names = names_in(formula, Term::kPlace); names != 0; names &= names - 1) {
    const int name = __builtin_ctz(names), axis = axis_of(job, name);
    if (job.length[axis] <= 1) continue;
    TW_TRY(evaluate(job, formula, name, moved));
    if (__builtin_sub_overflow(moved, first, &moved) || !multiply(moved, stride, moved))
      return too_far(job);
    view.stride[axis] += moved;
  }
  return c::kOk;
}

// The kernels move 4-bit elements in pairs, unless a subscript picks them one by one.
c::Status check_pairs(const Job& job, const Job::Tensor& tensor, bool is_picked) {
  int contiguous = 0;
  bool pairs = tensor.shift % 2 == 0;
  for (int axis = 0; axis < job.rank; ++axis) {
    contiguous += tensor.stride[axis] == 1;
    pairs &= (tensor.stride[axis] == 1 ? job.length[axis] : tensor.stride[axis]) % 2 == 0;
  }
  if (pairs && (contiguous == 1 || (contiguous == 0 && is_picked))) return c::kOk;
  return fail(c::kInvalidArgument,
              "%s: %s '%s' has two elements to a byte, and \"%s\" parts them; its last name must "
              "have an even length and no literal subscript",
              job.op->info.name, tensor.role(), tensor.info->name, tensor.info->shape);
}

c::Status add_view(const Job& job, const NamedView& made, Job::Tensor& view) {
  const bool has_memory = made.source >= 0;
  view = has_memory ? job.tensor[made.source] : counting_tensor();
  const Table table = view.table;
  const int brackets = has_memory ? view.info->subscripts : 1;
  view.table = {{}, {}, table.fill, table.beyond};
  for (int n = 0, passed = 0; n < brackets; ++n) {
    const Formula formula = made.folded[n];
    if (formula.size != 0) TW_TRY(fold(job, formula, has_memory ? table.stride[n] : 1, view));
    if (made.passed >> n & 1) {
      view.table.length[passed] = table.length[n];
      view.table.stride[passed++] = formula.size != 0 ? 0 : table.stride[n];
    } else if (has_memory && formula.data->kind == Term::kNumber && !job.is_empty() &&
               formula.data->value >= table.length[n]) {
      return fail(
          c::kInvalidArgument, "%s: %s '%s' has %lld along its bracket %d, and so no place %lld",
          job.op->info.name, view.role(), view.info->name, static_cast<long long>(table.length[n]),
          n + 1, static_cast<long long>(formula.data->value));
    }
  }
  if (view.packed && !view.empty) TW_TRY(check_pairs(job, view, made.passed != 0));

  // A window may reach beyond its tensor, so the view's span is computed from its own strides. A
  // planner takes the span to be the tensor's minus `table_bytes`, so `table_bytes` is set below to
  // make the two equal. It may then be negative.
  i64 span = view.size;
  for (int axis = 0; axis < job.rank; ++axis) {
    const i64 stride = greater(view.stride[axis], -view.stride[axis]);
    i64 reach;
    if (!multiply(stride, greater<i64>(job.length[axis] - 1, 0), reach) ||
        !multiply(reach, view.size, reach))
      return too_far(job);
    span += reach >> view.packed;
  }
  if (!multiply(view.shift, view.size, view.shift)) return too_far(job);
  // For a view with no memory, the span is a bound on the magnitude of its values.
  if (!has_memory) return view.end_byte = span + greater(view.shift, -view.shift), c::kOk;
  view.table_bytes = view.end_byte - view.first_byte - span;
  view.shift /= 1 + view.packed;
  view.first_byte -= view.shift;
  view.end_byte -= view.shift;
  return c::kOk;
}

}  // namespace

c::Status add_views(Span<NamedView> views, Job& job, Constants& constants) {
  int scalar = job.op->info.num_scalars - (job.op->info.blends ? 2 : 0);
  for (const int name : job.op->shapes->measured)
    constants.scalars[scalar++].whole = job.names.length[name];
  for (int i = 0; i < job.tensors; ++i) {
    const Job::Tensor& tensor = job.tensor[i];
    const bool is_number = tensor.data == NumberInputs::address();
    if (tensor.packed && !tensor.empty && !is_number)
      TW_TRY(check_pairs(job, tensor, tensor.info->subscripts != 0));
  }
  Job::Tensor* next = job.tensor + job.tensors + 1;
  for (const NamedView& view : views) TW_TRY(add_view(job, view, *next++));
  return c::kOk;
}

}  // namespace TW_ABI
}  // namespace tilewright
