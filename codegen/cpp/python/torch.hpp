// What PyTorch keeps beside a tensor's memory, which DLPack leaves out. Every call with a tensor
// asks these few questions; one that gets an unusual answer goes to _tensors.py.
#pragma once

#include "python/object.hpp"

namespace tilewright::python {

// Wraps HOOKS of _tensors.py.
class Torch {
 public:
  explicit Torch(PyObject* hooks) : hooks_(hooks) {}

  // Whether a tracer, torch.func or autograd may expect to see a call on these tensors.
  bool may_care(PyObject* const* tensors, int count) const {
    if (ask(kIsTracing) || ask(kDispatchModes) || ask(kHasFunctionMode) || ask(kHasTransforms))
      return true;
    static PyObject* const level = PyUnicode_InternFromString("_current_level");
    if (as_integer(Ref(PyObject_GetAttr(hook(kForwardAd), level)).get()) >= 0) return true;
    if (!ask(kIsGradEnabled)) return false;
    static PyObject* const requires_grad = PyUnicode_InternFromString("requires_grad");
    for (int i = 0; i < count; ++i) {
      if (is_true(Ref(PyObject_GetAttr(tensors[i], requires_grad)).get())) return true;
    }
    return false;
  }

  bool is_negated(PyObject* tensor) const {
    return is_true(Ref(PyObject_CallFunctionObjArgs(hook(kIsNeg), tensor, nullptr)).get());
  }

  // A slice of a tensor with no storage has its offset for an address, which is seldom this high.
  static bool may_lack_storage(const void* address) {
    return reinterpret_cast<uintptr_t>(address) < uint64_t(1) << 40;
  }

  // The call's results if a tracer has taken it, else None.
  Ref review(const char* op, const Ref& tensors, const Ref& arguments) const {
    return Ref(PyObject_CallFunction(hook(kReview), "sOO", op, tensors.get(), arguments.get()));
  }

  // Autograd then refuses to use a value that it saved before.
  void note_write(PyObject* tensor) const {
    const Ref tensors(PyTuple_Pack(1, tensor));
    Ref(PyObject_CallFunctionObjArgs(hook(kNoteWrites), tensors.get(), nullptr));
  }

 private:
  enum Place {
    kIsTracing,
    kDispatchModes,
    kHasFunctionMode,
    kHasTransforms,
    kForwardAd,
    kIsGradEnabled,
    kIsNeg,
    kReview,
    kNoteWrites
  };

  PyObject* hook(Place place) const { return PyTuple_GetItem(hooks_, place); }
  bool ask(Place place) const { return is_true(Ref(PyObject_CallNoArgs(hook(place))).get()); }

  PyObject* hooks_;
};

}  // namespace tilewright::python
