// One call of an op, from Python's arguments to Python's results.
#pragma once

#include "python/object.hpp"

namespace tilewright::python {

// Both take (op's index, out, dtype, axis, keepdims, nan, instance, deterministic, batch_invariant,
// *inputs, *scalars), which is what each function of the generated __init__.py passes.
Ref run_op(PyObject* const* arguments, Py_ssize_t count);

// Checks the call and runs nothing. An input is a pair, the code of its dtype and its shape, and
// an entry of `out` is a code. Gives such a pair for each output.
Ref describe_op(PyObject* const* arguments, Py_ssize_t count);

}  // namespace tilewright::python
