// The arguments that a function of the generated __init__.py passes, as the C interface's call.
#pragma once

#include "python/array.hpp"

namespace tilewright::python {

// Checks and converts every argument but the arrays.
class Arguments {
 public:
  Arguments(PyObject* const* given, Py_ssize_t count)
      : op(find_op(given, count)), call(TW_C(call_init)(op.name)), given_(given) {
    read_options();
    for (int o = 0; o < op.num_outputs; ++o) dtypes[o] = wanted_dtype(o);
  }
  Arguments(const Arguments&) = delete;

  Ref as_tuple() const {
    return make_tuple(kInputs + op.num_inputs + op.num_scalars,
                      [&](int i) { return Py_NewRef(given_[i]); });
  }

  int op_number() const { return int(as_integer(given_[kOp])); }
  PyObject* input(int i) const { return given_[kInputs + i]; }

  // Whether input `i` is a number, or is left to its default.
  bool is_number_input(int i) const {
    const c::OperandInfo& info = *op.operands[i];
    return input(i) == Py_None ? info.has_default : info.subscripts == 0 && is_number(input(i));
  }

  c::Tensor read_number(int i) {
    if (input(i) == Py_None) return TW_C(number_input)(nullptr);
    numbers_[i] = number(kInputs + i, op.operands[i]->name);
    return TW_C(number_input)(&numbers_[i]);
  }

  // Converting a tracer's symbol would fix its value, so this waits until no tracer wants the call.
  void read_scalars() {
    call.scalars = scalars_;
    call.integers = integers_;
    for (int s = 0; s < op.num_scalars; ++s) {
      const char* name = op.scalars[s].name;
      const int place = kInputs + op.num_inputs + s;
      if (!is_builtin_number(given_[place]) && is_array(given_[place])) {
        raise(PyExc_TypeError,
              "%s: scalar `%s` must be a number, not an array; pass its item(), or make it one of "
              "the op's `inputs`",
              op.name, name);
      }
      const c::Number given = number(place, name);
      if (given.is_integer && op.scalar_defaults[s].is_integer) {
        integers_[call.num_integers++] = {name, given.integer};
      } else {
        scalars_[call.num_scalars++] = {name, given.real};
      }
    }
  }

  // What `out` has for output `o`, or None.
  Ref output(int o) const {
    PyObject* out = given_[kOut];
    const bool bare = out == Py_None || (op.num_outputs == 1 && !is_sequence(out));
    return bare ? Ref::share(out) : entry(kOut, "out", o);
  }

  bool reads_output() const { return op.blends && scalars_[call.num_scalars - 1].value != 0; }

  // None is every axis, as in NumPy: an op's own default is in its signature.
  void read_axes(int rank) {
    PyObject* axis = given_[kAxis];
    call.axes = axes_;
    if (axis == Py_None) {
      for (; call.num_axes < lesser(rank, kMaxRank); ++call.num_axes)
        axes_[call.num_axes] = call.num_axes;
    } else if (is_sequence(axis)) {
      // One more than any rank is enough for the library to find one repeated or out of range.
      const Py_ssize_t count = lesser<Py_ssize_t>(PySequence_Size(axis), kMaxRank + 1);
      for (int a = 0; a < count; ++a) add_axis(Ref(PySequence_GetItem(axis, a)).get());
    } else {
      add_axis(axis);
    }
    // NumPy and PyTorch let a single value be reduced along axis 0 or -1.
    if (rank == 0 && call.num_axes == 1 && (axes_[0] == 0 || axes_[0] == -1)) call.num_axes = 0;
  }

  const c::OpInfo& op;
  c::Call call;  // its tensors are left to the user of this class
  bool keepdims;
  c::DType dtypes[kMaxOperands];  // what `dtype` asks of each output

 private:
  enum Place {
    kOp,
    kOut,
    kDType,
    kAxis,
    kKeepdims,
    kNan,
    kInstance,
    kDeterministic,
    kInvariant,
    kInputs
  };

  static bool is_sequence(PyObject* object) {
    return PyTuple_Check(object) || PyList_Check(object);
  }

  static bool is_builtin_number(PyObject* object) {
    return PyFloat_CheckExact(object) || PyLong_CheckExact(object);
  }

  // NumPy's scalars count. Most arrays are sequences, which is the quickest question.
  static bool is_number(PyObject* object) {
    return !PySequence_Check(object) && PyNumber_Check(object) && !is_array(object);
  }

  static bool equals(PyObject* object, const char* text) {
    return PyUnicode_Check(object) && PyUnicode_CompareWithASCIIString(object, text) == 0;
  }

  static const c::OpInfo& find_op(PyObject* const* arguments, Py_ssize_t count) {
    const c::OpInfo* op = count > kOp ? TW_C(op_at)(int32_t(as_integer(arguments[kOp]))) : nullptr;
    if (op == nullptr || count != kInputs + op->num_inputs + op->num_scalars) {
      raise(PyExc_RuntimeError, "%s",
            "the module's files are from different builds; build it again");
    }
    return *op;
  }

  void read_options() {
    keepdims = is_true(given_[kKeepdims]);
    call.nondeterministic = !is_true(given_[kDeterministic]);
    call.batch_invariant = is_true(given_[kInvariant]);
    if (!equals(given_[kNan], "propagate")) {
      if (!equals(given_[kNan], "ignore"))
        refuse(PyExc_ValueError, kNan, "nan", "'propagate' or 'ignore'");
      call.ignore_nan = 1;
    }
    if (given_[kInstance] != Py_None) {
      call.instance = PyUnicode_AsUTF8AndSize(given_[kInstance], nullptr);
      if (call.instance == nullptr)
        refuse(PyExc_TypeError, kInstance, "instance", "an instance's name");
    }
  }

  // An integer keeps all its bits if an i64 holds it, and a seed also if a u64 does.
  c::Number number(int place, const char* name) const {
    if (PyIndex_Check(given_[place])) {
      int overflow = 0;
      const long long value = PyLong_AsLongLongAndOverflow(given_[place], &overflow);
      if (!overflow && !PyErr_Occurred()) return {true, value, double(value)};
      PyErr_Clear();
      if (overflow > 0 && is_seed(op, name)) {
        const auto bits = PyLong_AsUnsignedLongLong(Ref(PyNumber_Index(given_[place])).get());
        if (PyErr_Occurred()) refuse(PyExc_ValueError, place, name, "a seed of at most 64 bits");
        return {true, int64_t(bits), double(int64_t(bits))};
      }
    }
    const double value = PyFloat_AsDouble(given_[place]);
    if (value == -1 && PyErr_Occurred()) refuse(PyExc_TypeError, place, name, "a number");
    return {false, 0, value};
  }

  void add_axis(PyObject* axis) {
    if (!is_builtin_number(axis) && is_array(axis))
      refuse(PyExc_TypeError, kAxis, "axis", "an integer, such as the array's item()");
    if (!PyIndex_Check(axis) || PyBool_Check(axis))
      refuse(PyExc_TypeError, kAxis, "axis", "an integer, a tuple of integers or None");
    const Py_ssize_t value = checked(PyNumber_AsSsize_t(axis, nullptr));
    if (value != int32_t(value)) refuse(PyExc_ValueError, kAxis, "axis", "within the rank");
    axes_[call.num_axes++] = int32_t(value);
  }

  // The entry for output `o` of `out` or `dtype`, given as a sequence.
  Ref entry(int place, const char* name, int o) const {
    if (!is_sequence(given_[place]) || PySequence_Size(given_[place]) != op.num_outputs) {
      raise(PyExc_TypeError, "%s: `%s` must be a tuple with an entry for each of its %d outputs",
            op.name, name, op.num_outputs);
    }
    return Ref(PySequence_GetItem(given_[place], o));
  }

  // One dtype is for the outputs whose type the matrix sets, if there are any.
  c::DType wanted_dtype(int o) const {
    PyObject* dtype = given_[kDType];
    if (dtype == Py_None) return c::kAnyDType;
    if (is_sequence(dtype)) {
      const Ref own = entry(kDType, "dtype", o);
      return own.get() == Py_None ? c::kAnyDType : dtype_code(own.get());
    }
    const c::OperandInfo* const* outputs = op.operands + op.num_inputs;
    bool all_fixed = true;
    for (int other = 0; other < op.num_outputs; ++other)
      all_fixed &= outputs[other]->fixed_type != 0;
    return all_fixed || !outputs[o]->fixed_type ? dtype_code(dtype) : c::kAnyDType;
  }

  [[noreturn]] void refuse(PyObject* type, int place, const char* name, const char* wanted) const {
    PyErr_Clear();
    raise(type, "%s: `%s` must be %s, not %R", op.name, name, wanted, given_[place]);
  }

  PyObject* const* given_;
  c::Number numbers_[kMaxOperands];
  c::Scalar scalars_[kMaxScalars + 2];
  TW_C(integer) integers_[kMaxScalars];
  int32_t axes_[kMaxRank + 1];
};

}  // namespace tilewright::python
