// One call of an op, from Python's arguments to Python's results.
#pragma once

#include "python/object.hpp"

namespace tilewright::python {

// Both take (op's index, out, dtype, axis, keepdims, nan, instance, deterministic, batch_invariant,
// *inputs, *scalars), which is what each function of the generated __init__.py passes.
Ref run_op(PyObject* const* arguments, Py_ssize_t count);

// The code of each output's dtype. An input is a pair: the code of its dtype, and its rank.
Ref output_dtypes(PyObject* const* arguments, Py_ssize_t count);

}  // namespace tilewright::python
