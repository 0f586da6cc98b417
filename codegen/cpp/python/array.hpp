// A Python array as the library sees it. What differs between kinds of array is in _arrays.py.
#pragma once

#include "python/dlpack.hpp"
#include "python/object.hpp"
#include "tilewright/runtime/checks/job.hpp"

namespace tilewright::python {

// Takes KINDS, CODES, DLPACK_CODES and Packed of _arrays.py.
void bind_tables(PyObject* kinds, PyObject* codes, PyObject* dlpack_codes, PyObject* packed);

// The library's code for a dtype's name, or for a framework's dtype.
c::DType dtype_code(PyObject* dtype);

bool is_array(PyObject* object);

inline bool is_packed(c::DType dtype) { return TW_C(dtype_bits)(dtype) == 4; }

// Turns the lengths and strides, if any, of an array of bytes into those of its 4-bit elements.
void count_half_bytes(int rank, int64_t* shape, int64_t* strides);

class Array {
 public:
  // Finds the object's kind, and reads nothing. `op` and `name` are for messages.
  void hold(const char* op, const char* name, Ref object);
  // `tensor` points into this object from then on.
  void read(c::Tensor& tensor);
  // Reads the bytes of a tensor that has been read as another dtype.
  void read_as(c::DType dtype, c::Tensor& tensor);

  // Raises unless the library can reach this array in the same call as `first`.
  void check_beside(const Array& first) const;
  void check_writable() const;

  // Holds a new packed array of `like`'s kind, on its device.
  void allocate(const Array& like, const char* name, c::DType dtype, int rank,
                const int64_t* shape);

  // Null for a kind that does not tell its stream: `waits` is then true on a GPU.
  void* current_stream(bool& waits) const;

  int device() const { return device_.id; }
  PyObject* object() const { return object_.get(); }
  // Null unless it is a tensor of PyTorch's.
  PyObject* torch_hooks() const { return torch_hooks_; }
  bool is_new() const { return is_new_; }

 private:
  bool borrow(c::Tensor& tensor);
  void read_capsule(c::Tensor& tensor);
  void read_dlpack(const dlpack::Tensor& from, c::Tensor& tensor);
  void read_description(c::Tensor& tensor);

  const char* op_;
  const char* name_;
  Ref object_;
  Ref exported_;    // keeps a capsule's memory alive
  PyObject* kind_;  // KINDS holds it for good, and the hooks
  PyObject* torch_hooks_ = nullptr;
  const dlpack::ExchangeApi* api_;
  dlpack::Device device_;
  bool is_new_ = false;
  bool read_only_ = false;
  c::DType named_ = c::kAnyDType;  // by `packed`
  int64_t shape_[kMaxRank];
  int64_t strides_[kMaxRank];
};

}  // namespace tilewright::python
