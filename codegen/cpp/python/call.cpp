// Turns Python's arguments into a call of the C interface, and allocates what the call lacks.
#include "python/call.hpp"

#include <memory>

#include "python/array.hpp"
#include "tilewright/platform/device_control.hpp"

namespace tilewright::python {
namespace {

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

void check(c::Status status) {
  if (status == c::kOk) return;
  const bool bad_value = status == c::kInvalidArgument || status == c::kUnsupported;
  raise(bad_value                    ? PyExc_ValueError
        : status == c::kNotGenerated ? PyExc_TypeError
        : status == c::kOutOfMemory  ? PyExc_MemoryError
                                     : PyExc_RuntimeError,
        "%s", TW_C(last_error)());
}

bool is_sequence(PyObject* object) { return PyTuple_Check(object) || PyList_Check(object); }

bool equals(PyObject* object, const char* text) {
  return PyUnicode_Check(object) && PyUnicode_CompareWithASCIIString(object, text) == 0;
}

const c::OpInfo& find_op(PyObject* const* arguments, Py_ssize_t count) {
  const c::OpInfo* op = count > kOp ? TW_C(op_at)(int32_t(as_integer(arguments[kOp]))) : nullptr;
  if (op == nullptr || count != kInputs + op->num_inputs + op->num_scalars) {
    raise(PyExc_RuntimeError, "%s", "the module's files are from different builds; build it again");
  }
  return *op;
}

class Call {
 public:
  Call(PyObject* const* arguments, Py_ssize_t count)
      : given_(arguments), op_(find_op(arguments, count)), call_(TW_C(call_init)(op_.name)) {
    call_.inputs = tensors_;
    call_.outputs = outputs_ = tensors_ + op_.num_inputs;
    call_.num_inputs = op_.num_inputs;
    call_.num_outputs = op_.num_outputs;
    read_options();
    read_scalars();
  }

  Ref run() {
    for (int i = 0; i < op_.num_inputs; ++i) read_array(i, op_.inputs[i], given_[kInputs + i]);
    read_axes();
    const platform::DeviceScope scope(arrays_[0].device());
    check_device(scope.error());
    if (!read_out()) complete_outputs();
    start();
    const auto result = [&](int o) { return Py_NewRef(arrays_[op_.num_inputs + o].object()); };
    return op_.num_outputs == 1 ? Ref(result(0)) : make_tuple(op_.num_outputs, result);
  }

  Ref output_dtypes() {
    int64_t ones[kMaxRank];
    for (int64_t& length : ones) length = 1;
    for (int i = 0; i < op_.num_inputs; ++i) {
      tensors_[i] = {nullptr, c::kAnyDType, 0, ones, nullptr};
      if (!PyArg_ParseTuple(given_[kInputs + i], "ii", &tensors_[i].dtype, &tensors_[i].rank))
        throw Raised{};
    }
    read_axes();
    describe_outputs();
    return make_tuple(op_.num_outputs, [&](int o) { return PyLong_FromLong(infos_[o].dtype); });
  }

 private:
  void read_options() {
    keepdims_ = is_true(given_[kKeepdims]);
    call_.nondeterministic = !is_true(given_[kDeterministic]);
    call_.batch_invariant = is_true(given_[kInvariant]);
    if (!equals(given_[kNan], "propagate")) {
      if (!equals(given_[kNan], "ignore"))
        refuse(PyExc_ValueError, kNan, "nan", "'propagate' or 'ignore'");
      call_.ignore_nan = 1;
    }
    if (given_[kInstance] != Py_None) {
      call_.instance = PyUnicode_AsUTF8AndSize(given_[kInstance], nullptr);
      if (call_.instance == nullptr)
        refuse(PyExc_TypeError, kInstance, "instance", "an instance's name");
    }
  }

  void read_scalars() {
    call_.scalars = scalars_;
    for (int s = 0; s < op_.num_scalars; ++s) {
      const int place = kInputs + op_.num_inputs + s;
      const double value = PyFloat_AsDouble(given_[place]);
      if (value == -1 && PyErr_Occurred())
        refuse(PyExc_TypeError, place, op_.scalars[s].name, "a number");
      scalars_[call_.num_scalars++] = {op_.scalars[s].name, value};
    }
  }

  void read_array(int i, const char* name, PyObject* object) {
    arrays_[i].read(op_.name, name, object, tensors_[i]);
    arrays_[i].check_beside(arrays_[0]);
  }

  // None is every axis, as in NumPy: an op's own default is in its signature.
  void read_axes() {
    for (int i = 0; i < op_.num_inputs; ++i) {
      if (!(op_.row_inputs >> i & 1)) rank_ = greater(rank_, tensors_[i].rank);
    }
    PyObject* axis = given_[kAxis];
    call_.axes = axes_;
    if (axis == Py_None) {
      for (; call_.num_axes < lesser(rank_, kMaxRank); ++call_.num_axes)
        axes_[call_.num_axes] = call_.num_axes;
    } else if (is_sequence(axis)) {
      // One more than any rank is enough for the library to find one repeated or out of range.
      const Py_ssize_t count = lesser<Py_ssize_t>(PySequence_Size(axis), kMaxRank + 1);
      for (int a = 0; a < count; ++a) add_axis(Ref(PySequence_GetItem(axis, a)).get());
    } else {
      add_axis(axis);
    }
    // NumPy and PyTorch let a single value be reduced along axis 0 or -1.
    if (rank_ == 0 && call_.num_axes == 1 && (axes_[0] == 0 || axes_[0] == -1)) call_.num_axes = 0;
  }

  void add_axis(PyObject* axis) {
    if (!PyIndex_Check(axis) || PyBool_Check(axis))
      refuse(PyExc_TypeError, kAxis, "axis", "an integer, a tuple of integers or None");
    const Py_ssize_t value = checked(PyNumber_AsSsize_t(axis, nullptr));
    if (value != int32_t(value)) refuse(PyExc_ValueError, kAxis, "axis", "within the rank");
    axes_[call_.num_axes++] = int32_t(value);
  }

  // The entry for output `o` of `out` or `dtype`, given as a sequence.
  Ref entry(int place, const char* name, int o) const {
    if (!is_sequence(given_[place]) || PySequence_Size(given_[place]) != op_.num_outputs) {
      raise(PyExc_TypeError, "%s: `%s` must be a tuple with an entry for each of its %d outputs",
            op_.name, name, op_.num_outputs);
    }
    return Ref(PySequence_GetItem(given_[place], o));
  }

  bool has_output(int o) const { return arrays_[op_.num_inputs + o].object() != nullptr; }

  // Whether `out` holds every output, and none has a rank that `keepdims` may forbid.
  bool read_out() {
    PyObject* out = given_[kOut];
    if (out == Py_None) return false;
    const bool bare = op_.num_outputs == 1 && !is_sequence(out);
    bool complete = true;
    for (int o = 0; o < op_.num_outputs; ++o) {
      const Ref array = bare ? Ref::share(out) : entry(kOut, "out", o);
      if (array.get() != Py_None) {
        read_array(op_.num_inputs + o, op_.outputs[o], array.get());
        arrays_[op_.num_inputs + o].check_writable();
      }
      complete &= has_output(o) &&
                  (!(op_.row_outputs >> o & 1) || (outputs_[o].rank == rank_) == keepdims_);
    }
    return complete;
  }

  // One dtype is for the outputs whose type the matrix sets, if there are any.
  c::DType wanted_dtype(int o) const {
    PyObject* dtype = given_[kDType];
    if (dtype == Py_None) return c::kAnyDType;
    if (is_sequence(dtype)) {
      const Ref own = entry(kDType, "dtype", o);
      return own.get() == Py_None ? c::kAnyDType : dtype_code(own.get());
    }
    return op_.free_outputs == 0 || op_.free_outputs >> o & 1 ? dtype_code(dtype) : c::kAnyDType;
  }

  void describe_outputs() {
    for (int o = 0; o < op_.num_outputs; ++o) {
      if (!has_output(o)) outputs_[o] = {nullptr, wanted_dtype(o), 0, nullptr, nullptr};
    }
    check(TW_C(describe_outputs)(&call_, keepdims_, infos_));
  }

  void complete_outputs() {
    if (op_.blends && scalars_[op_.num_scalars - 1].value != 0 && !has_output(0))
      raise(PyExc_ValueError, "%s: beta scales what `out` holds, so it needs an `out`", op_.name);
    describe_outputs();
    for (int o = 0; o < op_.num_outputs; ++o) {
      const c::OutputInfo& info = infos_[o];
      if (!has_output(o)) {
        const Ref made = arrays_[0].empty(info.dtype, info.rank, info.shape);
        read_array(op_.num_inputs + o, op_.outputs[o], made.get());
        if (outputs_[o].dtype != info.dtype) {
          raise(PyExc_TypeError, "%s: output '%s' is %s, which this kind of array did not allocate",
                op_.name, op_.outputs[o], TW_C(dtype_name)(info.dtype));
        }
      } else if (outputs_[o].rank != info.rank) {
        raise(PyExc_ValueError, "%s: output '%s' has rank %d; with keepdims=%s it must have %d",
              op_.name, op_.outputs[o], outputs_[o].rank, keepdims_ ? "True" : "False", info.rank);
      }
    }
  }

  // The workspace goes back at once: the allocator reuses it only for later work on this stream.
  void start() {
    c::Plan* made = nullptr;
    check(TW_C(plan_create)(&call_, &made));
    const std::unique_ptr<c::Plan, void (*)(c::Plan*)> plan(made, TW_C(plan_destroy));

    const int64_t bytes = int64_t(TW_C(plan_workspace_size)(made));
    Array workspace;
    c::Tensor scratch{};
    if (bytes != 0)
      workspace.read(op_.name, "workspace", arrays_[0].empty(TW_C_CONSTANT(U8), 1, &bytes).get(),
                     scratch);

    const void* data[kMaxOperands];
    const int count = op_.num_inputs + op_.num_outputs;
    for (int i = 0; i < count; ++i) data[i] = tensors_[i].data;
    bool waits;
    void* stream = arrays_[0].current_stream(waits);
    c::Status status;
    const char* error = nullptr;
    {
      const Unlocked unlocked;
      status = TW_C(plan_run)(made, data, count, scratch.data, size_t(bytes), stream);
      if (waits) error = platform::wait_for(stream);
    }
    check(status);
    check_device(error);
  }

  void check_device(const char* error) const {
    if (error != nullptr) raise(PyExc_RuntimeError, "%s: %s", op_.name, error);
  }

  [[noreturn]] void refuse(PyObject* type, int place, const char* name, const char* wanted) const {
    PyErr_Clear();
    raise(type, "%s: `%s` must be %s, not %R", op_.name, name, wanted, given_[place]);
  }

  PyObject* const* given_;
  const c::OpInfo& op_;
  c::Call call_;
  bool keepdims_;
  int32_t rank_ = 0;  // of the shape that the inputs broadcast to
  Array arrays_[kMaxOperands];
  c::Tensor tensors_[kMaxOperands];
  c::Tensor* outputs_;
  c::OutputInfo infos_[kMaxOperands];
  c::Scalar scalars_[kMaxScalars + 2];
  int32_t axes_[kMaxRank + 1];
};

}  // namespace

Ref run_op(PyObject* const* arguments, Py_ssize_t count) { return Call(arguments, count).run(); }

Ref output_dtypes(PyObject* const* arguments, Py_ssize_t count) {
  return Call(arguments, count).output_dtypes();
}

}  // namespace tilewright::python
