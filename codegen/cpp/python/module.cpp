// The extension module `_native`; _native.pyi gives its signatures.
#include "python/array.hpp"
#include "python/call.hpp"
#include "python/xla.hpp"

namespace tilewright::python {
namespace {

using Function = Ref (*)(PyObject* const*, Py_ssize_t);

Ref bind(PyObject* const* arguments, Py_ssize_t count) {
  if (count != 6) raise(PyExc_TypeError, "%s", "bind takes five tables and a type");
  bind_tables(arguments);
  return Ref::share(Py_None);
}

// The argument of its first call. A process never unloads an extension, so this outlives an import.
Ref first_seen(PyObject* const* arguments, Py_ssize_t count) {
  if (count != 1) raise(PyExc_TypeError, "%s", "first_seen takes one argument");
  static PyObject* const first = Py_NewRef(arguments[0]);
  return Ref::share(first);
}

Ref dtype_names(const c::DType* dtypes, int count) {
  return make_tuple(count,
                    [&](int i) { return PyUnicode_FromString(TW_C(dtype_name)(dtypes[i])); });
}

// In the order of the fields of Instance, in _library.py.
Ref instances(PyObject* const*, Py_ssize_t) {
  return make_tuple(TW_C(instance_count)(), [](int index) {
    const c::InstanceInfo& info = *TW_C(instance_at)(index);
    return Py_BuildValue("ssssOOssO", info.name, info.op->name, info.op->family, info.tile,
                         dtype_names(info.inputs, info.op->num_inputs).get(),
                         dtype_names(info.outputs, info.op->num_outputs).get(),
                         TW_C(dtype_name)(info.acc), info.ignore_nan ? "ignore" : "propagate",
                         info.atomic ? Py_True : Py_False);
  });
}

// Each op's name, inputs and outputs, as Input and Output of _derivations.py have them.
Ref ops(PyObject* const*, Py_ssize_t) {
  return make_tuple(TW_C(op_count)(), [](int index) {
    const c::OpInfo& op = *TW_C(op_at)(index);
    const Ref inputs = make_tuple(op.num_inputs, [&](int i) {
      const c::OperandInfo& input = *op.operands[i];
      return Py_BuildValue("iii", hidden_axes(input), input.subscripts, input.has_default);
    });
    const Ref outputs = make_tuple(op.num_outputs, [&](int o) {
      const c::OperandInfo& output = *op.operands[op.num_inputs + o];
      return Py_BuildValue("iiiiI", output.length_scalar, output.fixed_type, output.is_allocated,
                           op.blends, output.updates);
    });
    return Py_BuildValue("sOO", op.name, inputs.get(), outputs.get());
  });
}

Ref targets(PyObject* const*, Py_ssize_t) { return Ref(PyUnicode_FromString(TW_C(targets)())); }

template <Function function>
PyObject* entry(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  try {
    return function(arguments, count).release();
  } catch (const Raised&) {
    return nullptr;
  }
}

template <Function function>
PyMethodDef method(const char* name) {
  const auto erased = reinterpret_cast<void (*)()>(entry<function>);
  return {name, reinterpret_cast<PyCFunction>(erased), METH_FASTCALL, nullptr};
}

PyMethodDef methods[] = {method<run_op>("run"),
                         method<describe_op>("describe"),
                         method<plan_op>("plan"),
                         method<xla_handler>("xla_handler"),
                         method<ops>("ops"),
                         method<bind>("bind"),
                         method<first_seen>("first_seen"),
                         method<instances>("instances"),
                         method<targets>("targets"),
                         {}};

PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "_native", nullptr, 0, methods, nullptr, nullptr, nullptr, nullptr};

}  // namespace
}  // namespace tilewright::python

extern "C" __attribute__((visibility("default"))) PyObject* PyInit__native() {
  return PyModuleDef_Init(&tilewright::python::definition);
}
