// Reads an array's address, shape and strides, with no copy and no synchronisation.
#include "python/array.hpp"

#include <vector>

#include "python/torch.hpp"
#include "tilewright/platform/device_control.hpp"

namespace tilewright::python {
namespace {

PyObject* kinds = nullptr;
PyObject* codes = nullptr;
PyObject* packed_type = nullptr;
PyObject* implied = nullptr;
PyObject* seeds = nullptr;

struct DTypeRow {
  unsigned char code, bits;
  c::DType dtype;
};

std::vector<DTypeRow> dlpack_dtypes;

c::DType dtype_of(dlpack::DataType type) {
  for (const DTypeRow& row : dlpack_dtypes) {
    if (row.code == type.code && row.bits == type.bits && type.lanes == 1 + is_packed(row.dtype))
      return row.dtype;
  }
  return c::kAnyDType;
}

const char* memory_name(int32_t device_type) {
  switch (device_type) {
    case dlpack::kCpu:
      return "cpu";
    case dlpack::kCuda:
    case dlpack::kCudaManaged:
      return "cuda";
    case dlpack::kRocm:
      return "rocm";
    default:
      return "another device's";
  }
}

const dlpack::ExchangeApi* usable_api(PyObject* capsule) {
  if (capsule == Py_None) return nullptr;
  auto* api =
      static_cast<const dlpack::ExchangeApi*>(PyCapsule_GetPointer(capsule, "dlpack_exchange_api"));
  if (api == nullptr) throw Raised{};
  while (api != nullptr && api->major != dlpack::kMajorVersion) api = api->previous;
  return api != nullptr && api->borrow != nullptr ? api : nullptr;
}

}  // namespace

void bind_tables(PyObject* const* tables) {
  kinds = Py_NewRef(tables[0]);
  codes = Py_NewRef(tables[1]);
  PyObject* const dlpack_codes = tables[2];
  packed_type = Py_NewRef(tables[3]);
  implied = Py_NewRef(tables[4]);
  seeds = Py_NewRef(tables[5]);
  dlpack_dtypes.resize(size_t(checked(PyTuple_Size(dlpack_codes))));
  Py_ssize_t index = 0;
  for (DTypeRow& row : dlpack_dtypes) {
    PyObject* given = PyTuple_GetItem(dlpack_codes, index++);
    if (!PyArg_ParseTuple(given, "bbi", &row.code, &row.bits, &row.dtype)) throw Raised{};
  }
}

c::DType implied_dtype(const c::OpInfo& op, int operand) {
  PyObject* row = PyDict_GetItemString(implied, op.name);
  return row != nullptr ? c::DType(as_integer(PyTuple_GetItem(row, operand))) : c::kAnyDType;
}

bool is_seed(const c::OpInfo& op, const char* name) {
  PyObject* names = PyDict_GetItemString(seeds, op.name);
  return names != nullptr &&
         checked(PySequence_Contains(names, Ref(PyUnicode_FromString(name)).get())) != 0;
}

c::DType dtype_code(PyObject* dtype) {
  return c::DType(as_integer(Ref(PyObject_GetItem(codes, dtype)).get()));
}

bool is_array(PyObject* object) {
  PyObject* type = reinterpret_cast<PyObject*>(Py_TYPE(object));
  return Ref(PyObject_GetItem(kinds, type)).get() != Py_None;
}

void count_half_bytes(int rank, int64_t* shape, int64_t* strides) {
  if (rank < 1 || rank > kMaxRank) return;
  for (int axis = 0; strides != nullptr && axis < rank - 1; ++axis) strides[axis] *= 2;
  if (strides != nullptr && shape[rank - 1] == 1) strides[rank - 1] = 1;
  shape[rank - 1] *= 2;
}

void Array::hold(const char* op, const char* name, Ref object) {
  op_ = op;
  name_ = name;
  object_ = std::move(object);
  if (reinterpret_cast<PyObject*>(Py_TYPE(object_.get())) == packed_type) {
    named_ = c::DType(as_integer(Ref(PyObject_GetAttrString(object_.get(), "code")).get()));
    object_ = Ref(PyObject_GetAttrString(object_.get(), "array"));
  }

  PyObject* type = reinterpret_cast<PyObject*>(Py_TYPE(object_.get()));
  const Ref entry(PyObject_GetItem(kinds, type));
  if (entry.get() == Py_None) {
    raise(PyExc_TypeError, "%s: '%s' must be an array that supports DLPack, not %R", op, name,
          type);
  }
  kind_ = PyTuple_GetItem(entry.get(), 0);
  api_ = usable_api(PyTuple_GetItem(entry.get(), 1));
  if (PyObject* hooks = PyTuple_GetItem(entry.get(), 2); hooks != Py_None) torch_hooks_ = hooks;
  immutable_ = PyTuple_GetItem(entry.get(), 3) == Py_True;
  if (PyObject* hook = PyTuple_GetItem(entry.get(), 4); hook != Py_None) jax_hook_ = hook;
}

void Array::read(c::Tensor& tensor) {
  if (api_ == nullptr || !borrow(tensor)) {
    exported_ = Ref(PyObject_CallMethod(kind_, "export", "(O)", object()));
    PyObject* exported = exported_.get();
    if (PyExceptionInstance_Check(exported))
      raise(PyExceptionInstance_Class(exported), "%s: '%s' %S", op_, name_, exported);
    PyTuple_Check(exported) ? read_description(tensor) : read_capsule(tensor);
  }

  if (tensor.dtype == c::kAnyDType) {
    PyObject* const named = PyObject_HasAttrString(object(), "dtype")
                                ? PyObject_GetAttrString(object(), "dtype")
                                : PyUnicode_FromString("unknown");
    raise(PyExc_TypeError, "%s: '%s' has dtype %S, which no library supports; convert it", op_,
          name_, Ref(named).get());
  }
  if (named_ == c::kAnyDType) return read_as(tensor.dtype, tensor);
  if (tensor.dtype != TW_C_CONSTANT(U8) && tensor.dtype != named_) {
    raise(PyExc_TypeError, "%s: '%s' is packed, so its array must be u8, not %s", op_, name_,
          TW_C(dtype_name)(tensor.dtype));
  }
  read_as(named_, tensor);
}

void Array::read_as(c::DType dtype, c::Tensor& tensor) {
  tensor.dtype = dtype;
  if (is_packed(dtype)) count_half_bytes(tensor.rank, shape_, tensor.strides ? strides_ : nullptr);
}

// Only PyTorch has an exchange API here. False leaves the tensor to `export`, which says plainly
// what is wrong with it.
bool Array::borrow(c::Tensor& tensor) {
  dlpack::Tensor borrowed;
  if (api_->borrow(object(), &borrowed) != 0) {
    PyErr_Clear();
    return false;
  }
  read_dlpack(borrowed, tensor);
  bool is_empty = false;
  for (int axis = 0; axis < borrowed.rank; ++axis) is_empty |= borrowed.shape[axis] == 0;
  if (!is_empty && Torch::may_lack_storage(tensor.data)) return false;
  return is_new_ || !Torch(torch_hooks_).is_negated(object());
}

// The capsule stays unconsumed, so its producer's destructor frees it.
void Array::read_capsule(c::Tensor& tensor) {
  PyObject* capsule = exported_.get();
  if (PyCapsule_IsValid(capsule, "dltensor")) {
    return read_dlpack(*static_cast<dlpack::Tensor*>(PyCapsule_GetPointer(capsule, "dltensor")),
                       tensor);
  }
  auto* held =
      static_cast<dlpack::VersionedTensor*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
  if (held == nullptr || held->major != dlpack::kMajorVersion) {
    raise(PyExc_TypeError, "%s: '%s' did not give a capsule of DLPack 0 or 1", op_, name_);
  }
  read_only_ = (held->flags & (held->kReadOnly | held->kCopied)) != 0;
  read_dlpack(held->tensor, tensor);
}

// Of a rank that is too high no length is copied: the library refuses it before it reads any.
void Array::read_dlpack(const dlpack::Tensor& from, c::Tensor& tensor) {
  device_ = from.device;
  tensor = {static_cast<char*>(from.data) + from.byte_offset, dtype_of(from.dtype), from.rank,
            shape_, from.strides != nullptr ? strides_ : nullptr};
  for (int axis = 0; axis < from.rank && from.rank <= kMaxRank; ++axis) {
    shape_[axis] = from.shape[axis];
    if (from.strides != nullptr) strides_[axis] = from.strides[axis];
  }
}

// A Description of _arrays.py.
void Array::read_description(c::Tensor& tensor) {
  unsigned long long address;
  int dtype, read_only;
  PyObject *shape, *strides;
  if (!PyArg_ParseTuple(exported_.get(), "KiO!O!iip", &address, &dtype, &PyTuple_Type, &shape,
                        &PyTuple_Type, &strides, &device_.type, &device_.id, &read_only)) {
    throw Raised{};
  }
  read_only_ = read_only != 0;
  tensor = {reinterpret_cast<void*>(address), dtype, int32_t(PyTuple_Size(shape)), shape_,
            strides_};
  const int64_t size = dtype > 0 ? int64_t(TW_C(dtype_size)(dtype)) : 1;
  for (int axis = 0; axis < tensor.rank && tensor.rank <= kMaxRank; ++axis) {
    shape_[axis] = as_integer(PyTuple_GetItem(shape, axis));
    const int64_t bytes = as_integer(PyTuple_GetItem(strides, axis));
    if (bytes % size != 0 && shape_[axis] > 1) {
      raise(PyExc_ValueError, "%s: the strides of '%s', %R bytes, are not whole elements; copy it",
            op_, name_, strides);
    }
    strides_[axis] = bytes / size;
  }
}

void Array::check_beside(const Array& first) const {
  const char* memory = memory_name(device_.type);
  if (strcmp(memory, platform::kMemoryName) != 0) {
    raise(PyExc_ValueError, "%s: '%s' is in %s memory; a library built for %s takes %s arrays", op_,
          name_, memory, TW_C(targets)(), platform::kMemoryName);
  }
  if (device_.type == dlpack::kCpu) return;
  if (device_.id != first.device_.id) {
    raise(PyExc_ValueError, "%s: '%s' is on device %d, but '%s' is on device %d", op_, name_,
          device_.id, first.name_, first.device_.id);
  }
  if (kind_ != first.kind_) {
    raise(PyExc_TypeError,
          "%s: '%s' and '%s' are different kinds of array, each with its own stream; convert one "
          "with from_dlpack",
          op_, first.name_, name_);
  }
}

void Array::check_writable() const {
  if (immutable_) {
    raise(PyExc_TypeError,
          "%s: output '%s' is a %R, which is immutable; leave `out` out and use the result, or "
          "pass an array of PyTorch, CuPy or NumPy",
          op_, name_, Py_TYPE(object()));
  }
  if (read_only_) raise(PyExc_ValueError, "%s: output '%s' is read-only", op_, name_);
}

void Array::allocate(const Array& like, const char* name, c::DType dtype, int rank,
                     const int64_t* shape) {
  static PyObject* const method = PyUnicode_InternFromString("empty");
  const Ref lengths = make_shape(rank, shape);
  const Ref code(PyLong_FromLong(dtype));
  hold(like.op_, name,
       Ref(PyObject_CallMethodObjArgs(like.kind_, method, like.object(), lengths.get(), code.get(),
                                      nullptr)));
  is_new_ = true;
}

void* Array::current_stream(bool& waits) const {
  void* stream = nullptr;
  waits = false;
  if (device_.type == dlpack::kCpu) return stream;
  if (api_ != nullptr) {
    if (api_->current_stream(device_.type, device_.id, &stream) != 0) throw Raised{};
    return stream;
  }
  const Ref handle(PyObject_CallMethod(kind_, "stream", "(i)", device_.id));
  waits = handle.get() == Py_None;
  return waits ? nullptr : reinterpret_cast<void*>(as_integer(handle.get()));
}

}  // namespace tilewright::python
