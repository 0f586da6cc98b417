// A Python array as the library sees it. What differs between kinds of array is in _arrays.py.
#pragma once

#include "python/dlpack.hpp"
#include "python/object.hpp"
#include "tilewright/runtime/checks/job.hpp"

namespace tilewright::python {

// Takes the arguments of `bind` in _native.pyi.
void bind_tables(PyObject* const* tables);

// The 4-bit type that a u8 array holds as this operand of the op, or kAnyDType if it holds bytes.
c::DType implied_dtype(const c::OpInfo& op, int operand);

// Whether the op uses its input or scalar of this name only as a seed.
bool is_seed(const c::OpInfo& op, const char* name);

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
  // Null unless it is an array of JAX's.
  PyObject* jax_hook() const { return jax_hook_; }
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
  PyObject* jax_hook_ = nullptr;
  const dlpack::ExchangeApi* api_;
  dlpack::Device device_;
  bool is_new_ = false;
  bool read_only_ = false;
  bool immutable_ = false;         // so are all arrays of its type, though DLPack may not say so
  c::DType named_ = c::kAnyDType;  // by `packed`
  int64_t shape_[kMaxRank];
  int64_t strides_[kMaxRank];
};

}  // namespace tilewright::python
