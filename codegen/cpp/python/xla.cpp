// A custom call takes the op's inputs that are arrays, and returns its outputs and a workspace. All
// are packed. Its description holds the rest by value, so a compiled program can be cached on disk.
#include "python/xla.hpp"

#include <memory>
#include <string>

#include "python/xla_ffi.hpp"
#include "tilewright/platform/device_control.hpp"

namespace tilewright::python {
namespace {

// Owns all that a call points to.
struct StoredCall {
  c::Call call = TW_C(call_init)(nullptr);
  std::string op, instance, names[2 * kMaxScalars + 2];
  c::Tensor tensors[kMaxOperands] = {};
  int64_t shapes[kMaxOperands][kMaxRank];
  c::Number numbers[kMaxOperands];
  c::Scalar scalars[kMaxScalars + 2];
  TW_C(integer) integers[kMaxScalars];
  int32_t axes[kMaxRank];

  // Hands each field to `visit`, which writes it to a description or reads it from one. A count
  // comes before what it counts.
  template <class Visit>
  void each_field(Visit visit) {
    visit(op, instance, call.num_inputs, call.num_outputs, call.num_scalars, call.num_integers,
          call.num_axes, call.ignore_nan, call.nondeterministic, call.batch_invariant);
    for (int i = 0; i < call.num_inputs + call.num_outputs; ++i) {
      visit(tensors[i].dtype, tensors[i].rank);
      for (int axis = 0; axis < tensors[i].rank; ++axis) visit(shapes[i][axis]);
      if (tensors[i].dtype == c::kNumber)
        visit(numbers[i].is_integer, numbers[i].integer, numbers[i].real);
    }
    for (int s = 0; s < call.num_scalars; ++s) visit(names[s], scalars[s].value);
    for (int s = 0; s < call.num_integers; ++s)
      visit(names[call.num_scalars + s], integers[s].value);
    for (int a = 0; a < call.num_axes; ++a) visit(axes[a]);
  }

  void copy(const c::Call& from) {
    call = from;
    op = from.op;
    instance = from.instance ? from.instance : "";
    for (int i = 0; i < from.num_inputs + from.num_outputs; ++i) {
      tensors[i] = i < from.num_inputs ? from.inputs[i] : from.outputs[i - from.num_inputs];
      for (int axis = 0; axis < tensors[i].rank; ++axis) shapes[i][axis] = tensors[i].shape[axis];
      if (tensors[i].dtype == c::kNumber) numbers[i] = *static_cast<c::Number*>(tensors[i].data);
    }
    for (int s = 0; s < from.num_scalars; ++s) names[s] = (scalars[s] = from.scalars[s]).name;
    for (int s = 0; s < from.num_integers; ++s)
      names[from.num_scalars + s] = (integers[s] = from.integers[s]).name;
    for (int a = 0; a < from.num_axes; ++a) axes[a] = from.axes[a];
  }

  // Makes `call` point to the other members.
  void link() {
    call.op = op.c_str();
    call.instance = instance.empty() ? nullptr : instance.c_str();
    call.inputs = tensors;
    call.outputs = tensors + call.num_inputs;
    call.scalars = scalars;
    call.integers = integers;
    call.axes = axes;
    for (int i = 0; i < call.num_inputs + call.num_outputs; ++i) {
      tensors[i].shape = shapes[i];
      if (tensors[i].dtype == c::kNumber) tensors[i].data = numbers + i;
    }
    for (int s = 0; s < call.num_scalars; ++s) scalars[s].name = names[s].c_str();
    for (int s = 0; s < call.num_integers; ++s)
      integers[s].name = names[call.num_scalars + s].c_str();
  }
};

// A description is words that each end in a space. A float is written as the integer of its bits.
template <class Integer>
std::string word_of(Integer value) {
  return std::to_string(value);
}
std::string word_of(double value) { return word_of(bit_cast<int64_t>(value)); }
std::string word_of(const std::string& value) { return value; }

template <class Integer>
void read_word(const std::string& word, Integer& value) {
  value = Integer(strtoll(word.c_str(), nullptr, 10));
}
void read_word(const std::string& word, double& value) {
  value = bit_cast<double>(strtoll(word.c_str(), nullptr, 10));
}
void read_word(const std::string& word, std::string& value) { value = word; }

xla::Error* failure(const xla::CallFrame& frame, c::Status status) {
  using New = xla::NewError;
  New error{{offsetof(New, code) + sizeof(int), nullptr},
            TW_C(last_error)(),
            status == c::kInvalidArgument ? New::kInvalidArgument : New::kInternal};
  return frame.api->create_error(&error);
}

xla::Error* handle(xla::CallFrame* frame) {
  if (const xla::Extension* asked = frame->header.extension;
      asked != nullptr && asked->type == xla::Extension::kMetadata) {
    asked->metadata->version = {
        {sizeof(xla::Version), nullptr}, xla::kMajorVersion, xla::kMinorVersion};
    asked->metadata->traits = 0;
    return nullptr;
  }

  StoredCall stored;
  std::string_view rest(frame->attributes.items[0]->data, frame->attributes.items[0]->size);
  const auto next_word = [&] {
    const std::string word(rest.substr(0, rest.find(' ')));
    rest.remove_prefix(word.size() + 1);
    return word;
  };
  stored.each_field([&](auto&... fields) { (read_word(next_word(), fields), ...); });
  stored.link();

  const void* data[kMaxOperands] = {};
  const int inputs = stored.call.num_inputs, outputs = stored.call.num_outputs;
  for (int i = 0, next = 0; i < inputs; ++i) {
    const c::DType dtype = stored.tensors[i].dtype;
    if (dtype != c::kNumber && dtype != c::kAnyDType)
      data[i] = frame->arguments.items[next++]->data;
  }
  for (int o = 0; o < outputs; ++o) data[inputs + o] = frame->results.items[o]->data;
  const xla::Buffer& workspace = *frame->results.items[outputs];

  xla::StreamQuery query{{sizeof query, nullptr}, frame->context, nullptr};
  if (strcmp(platform::kMemoryName, "cpu") != 0) {
    if (xla::Error* error = frame->api->get_stream(&query)) return error;
  }

  c::Plan* made = nullptr;
  c::Status status = TW_C(plan_create)(&stored.call, &made);
  const std::unique_ptr<c::Plan, void (*)(c::Plan*)> plan(made, TW_C(plan_destroy));
  if (status == c::kOk) {
    status = TW_C(plan_run)(made, data, inputs + outputs, workspace.data,
                            size_t(workspace.shape[0]), query.stream);
  }
  return status == c::kOk ? nullptr : failure(*frame, status);
}

}  // namespace

Ref description_of(const c::Call& call) {
  StoredCall stored;
  stored.copy(call);
  std::string text;
  stored.each_field([&](const auto&... fields) { ((text += word_of(fields) + ' '), ...); });
  return Ref(PyUnicode_FromString(text.c_str()));
}

Ref xla_handler(PyObject* const*, Py_ssize_t) {
  return Ref(PyCapsule_New(reinterpret_cast<void*>(handle), nullptr, nullptr));
}

}  // namespace tilewright::python
