// One call of an op, from Python's arguments to Python's results.
#pragma once

#include "python/array.hpp"

namespace tilewright::python {

// These take (op's index, out, dtype, axis, keepdims, nan, instance, deterministic,
// batch_invariant, *inputs, *scalars), which is what each function of the generated __init__.py
// passes.
Ref run_op(PyObject* const* arguments, Py_ssize_t count);

// Plans a call on the placeholders of _jax.py, and runs nothing. Gives its outputs, its description
// for xla.hpp, and the bytes of its workspace.
Ref plan_op(PyObject* const* arguments, Py_ssize_t count);

// Checks the call and runs nothing. An input is a pair, the code of its dtype and its shape, and
// an entry of `out` is a code. Gives such a pair for each output.
Ref describe_op(PyObject* const* arguments, Py_ssize_t count);

// How many of an input's axes add nothing to the call's rank.
inline int hidden_axes(const c::OperandInfo& input) {
  return input.extent == c::kRow ? kMaxRank : input.whole ? 0 : input.subscripts;
}

}  // namespace tilewright::python
