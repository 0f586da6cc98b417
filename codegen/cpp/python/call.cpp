// Runs a call on its arrays, and allocates what the call lacks.
#include "python/call.hpp"

#include <memory>

#include "python/arguments.hpp"
#include "python/stand_ins.hpp"
#include "python/torch.hpp"
#include "python/xla.hpp"
#include "tilewright/platform/device_control.hpp"
#include "tilewright/runtime/checks/description.hpp"

namespace tilewright::python {
namespace {

void check(c::Status status) {
  if (status == c::kOk) return;
  const bool bad_value = status == c::kInvalidArgument || status == c::kUnsupported;
  raise(bad_value                    ? PyExc_ValueError
        : status == c::kNotGenerated ? PyExc_TypeError
        : status == c::kOutOfMemory  ? PyExc_MemoryError
                                     : PyExc_RuntimeError,
        "%s", TW_C(last_error)());
}

class Call {
 public:
  Call(PyObject* const* arguments, Py_ssize_t count) : given_(arguments, count) {
    given_.call.inputs = tensors_;
    given_.call.outputs = outputs_;
    given_.call.num_inputs = op_.num_inputs;
    given_.call.num_outputs = op_.num_outputs;
    for (int o = 0; o < op_.num_outputs; ++o)
      outputs_[o] = {nullptr, given_.dtypes[o], 0, nullptr, nullptr};
  }

  Ref run() {
    hold_arrays();
    if (Ref taken = offer_to_jax(); taken.get() != Py_None) return taken;
    if (Ref traced = review(); traced.get() != Py_None) return traced;
    read_inputs();
    const platform::DeviceScope scope(first_->device());
    check_device(scope.error());
    read_outputs();
    start();
    note_writes();
    return op_.num_outputs == 1 ? Ref::share(output(0).object()) : results();
  }

  Ref plan() {
    hold_arrays();
    read_inputs();
    read_outputs();
    size_t bytes = 0;
    check(TW_C(workspace_size)(&given_.call, &bytes));
    return Ref(Py_BuildValue("OOn", results().get(), description_of(given_.call).get(),
                             Py_ssize_t(bytes)));
  }

  Ref describe() {
    given_.read_scalars();
    int64_t shapes[kMaxOperands][kMaxRank];
    for (int i = 0; i < op_.num_inputs; ++i) {
      c::Tensor& tensor = tensors_[i] = {nullptr, c::kAnyDType, 0, shapes[i], nullptr};
      if (given_.is_number_input(i)) {
        tensor = given_.read_number(i);
        continue;
      }
      PyObject* shape;
      if (!PyArg_ParseTuple(given_.input(i), "iO!", &tensor.dtype, &PyTuple_Type, &shape))
        throw Raised{};
      tensor.rank = int32_t(PyTuple_Size(shape));
      for (int axis = 0; axis < lesser(tensor.rank, kMaxRank); ++axis)
        shapes[i][axis] = as_integer(PyTuple_GetItem(shape, axis));
      if (is_packed(tensor.dtype)) count_half_bytes(tensor.rank, shapes[i], nullptr);
      read_ |= 1u << i;
    }
    for (int o = 0; o < op_.num_outputs; ++o) {
      const Ref code = given_.output(o);
      if (code.get() == Py_None) continue;
      const auto dtype = c::DType(as_integer(code.get()));
      if (!names_packed_type(o, dtype)) outputs_[o].dtype = dtype;
      read_ |= 1u << (op_.num_inputs + o);
    }
    resolve_stand_ins(op_, tensors_, read_, [&](int i, c::DType dtype) {
      tensors_[i].dtype = dtype;
      if (is_packed(dtype)) count_half_bytes(tensors_[i].rank, shapes[i], nullptr);
    });
    read_axes();
    require_outputs();
    Description found;
    const Op& op = kRegistry.ops.data[given_.op_number()];
    // The inputs have dummy lengths of 1, which an op's shapes may reject. So this finds only that
    // op's dtypes, and _axes.py finds its shapes.
    check(op.shapes ? describe_types(op, given_.call, found)
                    : tilewright::describe(op, given_.call, given_.keepdims, found));
    return as_tuple(found);
  }

 private:
  const c::OperandInfo& input_info(int i) const { return *op_.operands[i]; }
  const c::OperandInfo& output_info(int o) const { return *op_.operands[op_.num_inputs + o]; }
  Array& output(int o) { return arrays_[op_.num_inputs + o]; }

  void hold_arrays() {
    for (int i = 0; i < op_.num_inputs; ++i) {
      if (given_.is_number_input(i)) continue;
      arrays_[i].hold(op_.name, input_info(i).name, Ref::share(given_.input(i)));
      if (first_ == nullptr) first_ = &arrays_[i];
    }
    if (first_ == nullptr)
      raise(PyExc_TypeError, "%s: at least one input must be an array that supports DLPack",
            op_.name);
    for (int o = 0; o < op_.num_outputs; ++o) {
      Ref array = given_.output(o);
      if (array.get() != Py_None) output(o).hold(op_.name, output_info(o).name, std::move(array));
    }
  }

  Ref results() {
    return make_tuple(op_.num_outputs, [&](int o) { return Py_NewRef(output(o).object()); });
  }

  // Gives the results if JAX takes the call, or None.
  Ref offer_to_jax() const {
    for (int i = 0; i < count_; ++i) {
      if (PyObject* take = arrays_[i].jax_hook())
        return Ref(PyObject_CallObject(take, given_.as_tuple().get()));
    }
    return Ref::share(Py_None);
  }

  // Shows the call to PyTorch, if it may care. Gives a tracer's results, or None.
  Ref review() const {
    PyObject *hooks = nullptr, *tensors[kMaxOperands];
    int count = 0;
    for (int i = 0; i < count_; ++i) {
      if (arrays_[i].torch_hooks() == nullptr) continue;
      hooks = arrays_[i].torch_hooks();
      tensors[count++] = arrays_[i].object();
    }
    const Torch torch(hooks);
    if (count == 0 || !torch.may_care(tensors, count)) return Ref::share(Py_None);
    return torch.review(op_.name, make_tuple(count, [&](int i) { return Py_NewRef(tensors[i]); }),
                        given_.as_tuple());
  }

  void note_writes() {
    for (int o = 0; o < op_.num_outputs; ++o) {
      const Array& array = output(o);
      if (array.torch_hooks() != nullptr && !array.is_new())
        Torch(array.torch_hooks()).note_write(array.object());
    }
  }

  void read_inputs() {
    for (int i = 0; i < op_.num_inputs; ++i) {
      if (arrays_[i].object() != nullptr) {
        read_array(i);
      } else {
        tensors_[i] = given_.read_number(i);
      }
    }
    given_.read_scalars();
    read_axes();
  }

  // Reads those that `out` has, and allocates the others.
  void read_outputs() {
    const bool complete = read_out();
    resolve_stand_ins(op_, tensors_, read_,
                      [&](int i, c::DType dtype) { arrays_[i].read_as(dtype, tensors_[i]); });
    if (!complete) complete_outputs();
  }

  void read_array(int i) {
    arrays_[i].read(tensors_[i]);
    arrays_[i].check_beside(*first_);
    read_ |= 1u << i;
  }

  // Whether `dtype=` says what an output array of this type holds.
  bool names_packed_type(int o, c::DType array) const {
    return array == TW_C_CONSTANT(U8) && is_packed(given_.dtypes[o]);
  }

  void read_axes() {
    for (int i = 0; i < op_.num_inputs; ++i) {
      rank_ = greater(rank_, tensors_[i].rank - hidden_axes(input_info(i)));
    }
    given_.read_axes(rank_);
  }

  bool heeds_keepdims(int o) const {
    const c::OperandInfo& info = output_info(o);
    return info.extent == c::kRow && info.subscripts == 0 && info.shape == nullptr;
  }

  // Whether `out` holds every output, and none has a rank that `keepdims` may forbid.
  bool read_out() {
    bool complete = true;
    for (int o = 0; o < op_.num_outputs; ++o) {
      if (output(o).object() == nullptr) {
        complete = false;
        continue;
      }
      read_array(op_.num_inputs + o);
      output(o).check_writable();
      if (names_packed_type(o, outputs_[o].dtype)) output(o).read_as(given_.dtypes[o], outputs_[o]);
      complete &= !heeds_keepdims(o) || (outputs_[o].rank == rank_) == given_.keepdims;
    }
    return complete;
  }

  // The fields of Description, in _shapes.py.
  Ref as_tuple(const Description& found) const {
    const Job& job = found.job;
    const c::InstanceInfo& types = found.variant->types();
    const auto rank_of = [&](int o) { return greater(found.outputs[o].rank, 0); };
    const Ref dtypes =
        make_tuple(count_, [&](int i) { return PyLong_FromLong(dtype_in(types, i)); });
    const Ref reduces =
        make_tuple(job.rank, [&](int a) { return PyBool_FromLong(job.is_reduced(a)); });
    const Ref axes = make_tuple(count_, [&](int i) {
      const int o = i - op_.num_inputs;
      const int* own = o < 0 ? job.tensor[i].axes : found.output_axes[o];
      const auto item = [&](int a) { return PyLong_FromLong(own[a]); };
      return make_tuple(op_.operands[i]->shape ? 0
                        : o < 0                ? tensors_[i].rank
                                               : rank_of(o),
                        item)
          .release();
    });
    const Ref least = make_tuple(op_.num_outputs, [&](int o) {
      return make_shape(rank_of(o), found.outputs[o].shape).release();
    });
    return Ref(Py_BuildValue("OOOOO", dtypes.get(), types.ignore_nan ? Py_True : Py_False,
                             reduces.get(), axes.get(), least.get()));
  }

  // Raises unless `out` has each output that cannot be allocated.
  void require_outputs() const {
    if (given_.reads_output() && given_.output(0).get() == Py_None)
      raise(PyExc_ValueError, "%s: beta scales what `out` holds, so it needs an `out`", op_.name);
    for (int o = 0; o < op_.num_outputs; ++o) {
      if (!output_info(o).is_allocated && given_.output(o).get() == Py_None) {
        raise(
            PyExc_TypeError,
            "%s: output '%s' is subscripted, and the op may not write all of it; pass it as `out`",
            op_.name, output_info(o).name);
      }
    }
  }

  void allocate(int o) {
    c::OutputInfo info = infos_[o];
    const bool packed = is_packed(info.dtype);
    if (packed && (info.rank == 0 || info.shape[info.rank - 1] % 2 != 0)) {
      raise(PyExc_ValueError, "%s: output '%s' of shape %R is %s, so its last length must be even",
            op_.name, output_info(o).name, make_shape(info.rank, info.shape).get(),
            TW_C(dtype_name)(info.dtype));
    }
    if (packed) info.shape[info.rank - 1] /= 2;
    output(o).allocate(*first_, output_info(o).name, info.dtype, info.rank, info.shape);
    read_array(op_.num_inputs + o);
    if (packed) output(o).read_as(info.dtype, outputs_[o]);
  }

  void complete_outputs() {
    require_outputs();
    check(TW_C(describe_outputs)(&given_.call, given_.keepdims, infos_));
    for (int o = 0; o < op_.num_outputs; ++o) {
      const c::OutputInfo& info = infos_[o];
      if (output(o).object() == nullptr) {
        allocate(o);
        if (outputs_[o].dtype != info.dtype) {
          raise(PyExc_TypeError, "%s: output '%s' is %s, which this kind of array did not allocate",
                op_.name, output_info(o).name, TW_C(dtype_name)(info.dtype));
        }
      } else if (outputs_[o].rank != info.rank && heeds_keepdims(o)) {
        raise(PyExc_ValueError, "%s: output '%s' has rank %d; with keepdims=%s it must have %d",
              op_.name, output_info(o).name, outputs_[o].rank, given_.keepdims ? "True" : "False",
              info.rank);
      }
    }
  }

  // The workspace goes back at once: the allocator reuses it only for later work on this stream.
  void start() {
    c::Plan* made = nullptr;
    check(TW_C(plan_create)(&given_.call, &made));
    const std::unique_ptr<c::Plan, void (*)(c::Plan*)> plan(made, TW_C(plan_destroy));

    const int64_t bytes = int64_t(TW_C(plan_workspace_size)(made));
    Array workspace;
    c::Tensor scratch{};
    if (bytes != 0) {
      workspace.allocate(*first_, "workspace", TW_C_CONSTANT(U8), 1, &bytes);
      workspace.read(scratch);
    }

    const void* data[kMaxOperands];
    for (int i = 0; i < count_; ++i)
      data[i] = tensors_[i].dtype == c::kNumber ? nullptr : tensors_[i].data;
    bool waits;
    void* stream = first_->current_stream(waits);
    c::Status status;
    const char* error = nullptr;
    {
      const Unlocked unlocked;
      status = TW_C(plan_run)(made, data, count_, scratch.data, size_t(bytes), stream);
      if (waits) error = platform::wait_for(stream);
    }
    check(status);
    check_device(error);
  }

  void check_device(const char* error) const {
    if (error != nullptr) raise(PyExc_RuntimeError, "%s: %s", op_.name, error);
  }

  Arguments given_;
  const c::OpInfo& op_ = given_.op;
  const int count_ = op_.num_inputs + op_.num_outputs;
  int32_t rank_ = 0;            // of the shape that the inputs broadcast to
  Array arrays_[kMaxOperands];  // that of a number holds nothing
  u32 read_ = 0;                // a bit for each operand that is an array
  const Array* first_ = nullptr;
  c::Tensor tensors_[kMaxOperands];
  c::Tensor* const outputs_ = tensors_ + op_.num_inputs;
  c::OutputInfo infos_[kMaxOperands];
};

}  // namespace

Ref run_op(PyObject* const* arguments, Py_ssize_t count) { return Call(arguments, count).run(); }

Ref plan_op(PyObject* const* arguments, Py_ssize_t count) { return Call(arguments, count).plan(); }

Ref describe_op(PyObject* const* arguments, Py_ssize_t count) {
  return Call(arguments, count).describe();
}

}  // namespace tilewright::python
