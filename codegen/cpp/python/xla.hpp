// Lets XLA run the library's ops, as custom calls. _jax.py makes those.
#pragma once

#include "python/array.hpp"

namespace tilewright::python {

// A call without its addresses and strides, as the text that its custom call carries.
Ref description_of(const c::Call& call);

// The capsule that jax.ffi.register_ffi_target takes.
Ref xla_handler(PyObject* const*, Py_ssize_t);

}  // namespace tilewright::python
