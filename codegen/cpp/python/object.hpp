// References and errors, over the stable ABI of CPython 3.10: one build serves every later Python.
#pragma once

#define Py_LIMITED_API 0x030A0000
#include TW_PYTHON_HEADER

#include <utility>

namespace tilewright::python {

// Thrown once a Python exception is set, and caught where a call returns to Python.
struct Raised {};

template <class... Values>
[[noreturn]] void raise(PyObject* type, const char* format, Values... values) {
  PyErr_Format(type, format, values...);
  throw Raised{};
}

// Owns a new reference. A null one means that the function which gave it has raised.
class Ref {
 public:
  Ref() = default;
  explicit Ref(PyObject* object) : object_(object) {
    if (object == nullptr) throw Raised{};
  }
  Ref(Ref&& other) noexcept : object_(other.release()) {}
  Ref& operator=(Ref&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() { Py_XDECREF(object_); }

  static Ref share(PyObject* borrowed) { return Ref(Py_XNewRef(borrowed)); }
  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }

 private:
  PyObject* object_ = nullptr;
};

// `item(i)` gives a new reference.
template <class Item>
Ref make_tuple(int size, Item item) {
  Ref tuple(PyTuple_New(size));
  for (int i = 0; i < size; ++i) PyTuple_SetItem(tuple.get(), i, Ref(item(i)).release());
  return tuple;
}

inline Ref make_shape(int rank, const int64_t* lengths) {
  return make_tuple(rank, [&](int axis) { return PyLong_FromLongLong(lengths[axis]); });
}

template <class T>
T checked(T value) {
  if (value == T(-1) && PyErr_Occurred()) throw Raised{};
  return value;
}

inline long long as_integer(PyObject* object) { return checked(PyLong_AsLongLong(object)); }
inline bool is_true(PyObject* object) { return checked(PyObject_IsTrue(object)) != 0; }

// Lets other Python threads run for as long as it lives.
class Unlocked {
 public:
  Unlocked() : state_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  ~Unlocked() { PyEval_RestoreThread(state_); }

 private:
  PyThreadState* state_;
};

}  // namespace tilewright::python
