// The tables of an op that has shapes: its named axes, and the views that its kernels take.
#pragma once

#include "tilewright/kernel/arguments.hpp"
#include "tilewright/runtime/interface/c_api.hpp"
#include "tilewright/runtime/registry/span.hpp"

namespace tilewright {
inline namespace TW_ABI {

// One step of an integer expression in postfix order.
struct Term {
  // The first four push a value; kPlace pushes an element's coordinate along a named axis. The
  // others pop two values and push their result.
  // clang-format off
  enum Kind {
    kNumber, kScalar, kLength, kPlace,
    kAdd, kSub, kMul, kFloordiv, kMod, kMaximum, kMinimum,
  };
  // clang-format on
  Kind kind;
  i64 value;  // the literal, or the index of the scalar or of the named axis
};
using Formula = Span<Term>;

struct AxisName {
  const char* name;
  Formula length;  // empty unless `lengths` gives it
};

inline constexpr int kNoName = -1;

// One name or number of a tensor's shape. `axis` numbers the shape's items, so the parts of one
// group in parentheses have the same `axis`.
struct Part {
  int axis;
  int name;
  i64 length;   // if it has no name
  bool picked;  // whether it stands in brackets
};

// An operand of a kernel that is derived from the call: a tensor with some subscripts folded into
// its strides and offset, or a linear function of the coordinates, which has no memory.
struct NamedView {
  // The number of its tensor, counting inputs and then outputs, or -1 if it has no memory.
  int source;
  u32 passed;  // a bit for each bracket whose subscript the kernel gets
  // For each bracket, the subscript that is folded into the strides and the offset, or an empty
  // formula. It is linear in the coordinates. For a view with no memory, the first is its value.
  Formula folded[kMaxSubscripts];
};

struct Job;

// These are in checks/named_axes.cpp and checks/views.cpp, and do for such an op what the functions
// of checks/job.hpp do for others.
c::Status read_named_inputs(const c::Call& call, Job& job);
c::Status read_named_outputs(const c::Call& call, Job& job);
int named_output_shape(const Job& job, int output, i64* shape);
c::Status add_views(Span<NamedView> views, Job& job, Constants& constants);

struct Shapes {
  Span<AxisName> names;
  int axes;                 // how many of `names`, from the first, are the call's axes
  int dots;                 // which name is "...", or -1
  u32 reduced;              // a bit for each name
  Span<int32_t> measured;   // the names whose lengths the kernels get, after the op's scalars
  const Span<Part>* parts;  // of each tensor

  // The runtime calls those functions through these pointers, so that a library in which no op has
  // shapes need not compile them.
  decltype(&read_named_inputs) read_inputs = read_named_inputs;
  decltype(&read_named_outputs) read_outputs = read_named_outputs;
  decltype(&named_output_shape) output_shape = named_output_shape;
  decltype(&tilewright::add_views) add_views = tilewright::add_views;
};

}  // namespace TW_ABI
}  // namespace tilewright
