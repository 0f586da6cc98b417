// The types of the C++ interface, a thin layer over kernels.h.
#pragma once

#if __cplusplus < 201703L
#error "kernels.hpp needs C++17; kernels.h works with any C++"
#endif

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "kernels.h"

namespace kernels {

enum class DType : std::int32_t {
#define TW_ENUMERATOR(name, code) name = ::code,
  KERNELS_FOR_EACH_DTYPE(TW_ENUMERATOR)
#undef TW_ENUMERATOR
};

enum class Nan { propagate, ignore };

namespace detail {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// A short list of integers of any types, from braces, an array or a container.
template <class T>
class Numbers {
 public:
  // `{}` is a list that is not given, which asks for the default.
  Numbers() = default;

  template <class... Integers, class = std::enable_if_t<(sizeof...(Integers) > 0) &&
                                                        (std::is_integral_v<Integers> && ...)>>
  Numbers(Integers... values) : given_(true) {
    (append(values), ...);
  }

  template <class Range, class = decltype(std::begin(std::declval<const Range&>()))>
  Numbers(const Range& values) : given_(true) {
    for (const auto value : values) append(value);
  }

  // A list that is given, and holds nothing.
  static Numbers none() { return Numbers(std::initializer_list<T>{}); }

  const T* data() const { return given_ ? values_ : nullptr; }
  std::int32_t size() const { return size_; }

 private:
  // One too many is kept, so that a list that is too long is refused rather than cut short.
  static constexpr std::int32_t kCapacity = ::KERNELS_MAX_RANK + 1;

  template <class Integer>
  void append(Integer value) {
    if (size_ < kCapacity) values_[size_++] = static_cast<T>(value);
  }

  T values_[kCapacity] = {};
  std::int32_t size_ = 0;
  bool given_ = false;
};

constexpr DType dtype_of(const double*) { return DType::f64; }
constexpr DType dtype_of(const float*) { return DType::f32; }
constexpr DType dtype_of(const signed char*) { return DType::i8; }
constexpr DType dtype_of(const unsigned char*) { return DType::u8; }
constexpr DType dtype_of(const bool*) { return DType::boolean; }
constexpr DType dtype_of(const short*) { return DType::i16; }
constexpr DType dtype_of(const unsigned short*) { return DType::u16; }
constexpr DType dtype_of(const unsigned*) { return DType::u32; }
constexpr DType dtype_of(const int*) { return DType::i32; }
constexpr DType dtype_of(const long*) { return sizeof(long) == 8 ? DType::i64 : DType::i32; }
constexpr DType dtype_of(const long long*) { return DType::i64; }

}  // namespace detail

using Dims = detail::Numbers<std::int64_t>;
// `{}` is the op's default axes; Axes::none() and an empty container reduce no axis.
using Axes = detail::Numbers<std::int32_t>;

// A view of device memory. Strides count elements; with none, the last axis is the fastest.
// An input may instead be a number, or std::nullopt for its default.
struct Tensor {
  Tensor(const void* memory, DType type, const Dims& lengths, const Dims& steps = {})
      : data(memory), dtype(type), shape(lengths), strides(steps) {}

  // For the types that C++ has: float, double, bool and the integers.
  template <class T, class = decltype(detail::dtype_of(std::declval<const T*>()))>
  Tensor(const T* memory, const Dims& lengths, const Dims& steps = {})
      : Tensor(memory, detail::dtype_of(memory), lengths, steps) {}

  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  Tensor(T value) : data(nullptr), dtype(), number({false, 0, static_cast<double>(value)}) {
    if constexpr (std::is_integral_v<T>) {
      const auto integer = static_cast<std::int64_t>(value);
      if (std::is_signed_v<T> || integer >= 0) number = ::kernels_number{true, integer, 0};
    }
  }

  Tensor(std::nullopt_t) : data(nullptr), dtype() {}

  const void* data;
  DType dtype;
  Dims shape;
  Dims strides;
  std::optional<::kernels_number> number;
};

// Device memory that a call may use as it likes, aligned to 16 bytes.
struct Workspace {
  void* data = nullptr;
  std::size_t size = 0;
};

// Success, or one of the codes of kernels.h with a message that says what to change.
class Status {
 public:
  Status() = default;
  Status(::kernels_status code, std::string message) : code_(code), message_(std::move(message)) {}

  bool ok() const { return code_ == ::KERNELS_OK; }
  ::kernels_status code() const { return code_; }
  const std::string& message() const { return message_; }

 private:
  ::kernels_status code_ = ::KERNELS_OK;
  std::string message_;
};

namespace detail {

// The outcome of the C function that this thread has just called.
inline Status outcome(::kernels_status code) {
  return code == ::KERNELS_OK ? Status() : Status(code, ::kernels_last_error());
}

}  // namespace detail

// A call that is checked and has its instance, for the device that was current. The tensors that
// it is made from need no data. Copies share it, and many threads may run it at once.
class Plan {
 public:
  // The inputs' pointers, then the outputs'.
  using Pointers = std::initializer_list<const void*>;

  Plan() : Plan(Status(::KERNELS_INVALID_ARGUMENT, "the plan is empty")) {}
  explicit Plan(Status failure) : status_(std::move(failure)) {}
  explicit Plan(const ::kernels_call& call)
      : stream_(call.stream), workspace_{call.workspace, call.workspace_size} {
    ::kernels_plan* made = nullptr;
    status_ = detail::outcome(::kernels_plan_create(&call, &made));
    plan_.reset(made, ::kernels_plan_destroy);
  }

  // Whether the call is supported, and if not, why not.
  bool ok() const { return status_.ok(); }
  const Status& status() const { return status_; }

  std::size_t workspace_size() const { return ::kernels_plan_workspace_size(plan_.get()); }
  // The name of the instance picked.
  const char* instance() const { return plan_ ? ::kernels_plan_instance(plan_.get()) : ""; }

  // A stream or a workspace that is left out is the one in the plan's options.
  [[nodiscard]] Status run(Pointers data) const { return run(data, stream_); }
  [[nodiscard]] Status run(Pointers data, void* stream) const {
    return run(data, stream, workspace_);
  }
  [[nodiscard]] Status run(Pointers data, void* stream, Workspace workspace) const {
    if (!ok()) return status_;
    const auto count = static_cast<std::int32_t>(data.size());
    return detail::outcome(::kernels_plan_run(plan_.get(), data.begin(), count, workspace.data,
                                              workspace.size, stream));
  }

 private:
  Status status_;
  std::shared_ptr<::kernels_plan> plan_;
  void* stream_ = nullptr;
  Workspace workspace_;
};

using Instance = ::kernels_instance_info;

// Those of one op, or of all. Name one in a call's `instance` option to plan or run it.
inline std::vector<const Instance*> instances(std::string_view op = {}) {
  std::vector<const Instance*> found;
  for (std::int32_t i = 0; i < ::kernels_instance_count(); ++i) {
    const Instance* instance = ::kernels_instance_at(i);
    if (op.empty() || op == instance->op->name) found.push_back(instance);
  }
  return found;
}

// What the library was built for: "gfx90a,gfx942", "sm_90", "host64", ...
inline const char* targets() { return ::kernels_targets(); }

namespace detail {

inline Status run(const ::kernels_call& call) { return outcome(::kernels_run(&call)); }
inline Plan make_plan(const ::kernels_call& call) { return Plan(call); }

struct Argument {
  const char* name;
  const Tensor& tensor;
};

// Hands `action` the call in the C interface's terms. The first `inputs` arguments are inputs.
template <class Action, std::size_t N, class Options>
auto with_call(Action action, const char* op, const Argument (&arguments)[N], std::int32_t inputs,
               std::initializer_list<::kernels_scalar> scalars,
               std::initializer_list<::kernels_integer> integers, const Axes& axes,
               const Options& options) {
  ::kernels_call call = ::kernels_call_init(op);
  ::kernels_tensor tensors[N];
  for (std::size_t i = 0; i < N; ++i) {
    const Tensor& tensor = arguments[i].tensor;
    if (tensor.strides.data() != nullptr && tensor.strides.size() != tensor.shape.size()) {
      const std::string subject = std::string(op) + ": '" + arguments[i].name;
      return decltype(action(call))(
          Status(::KERNELS_INVALID_ARGUMENT, subject + "' must have one stride for each axis"));
    }
    tensors[i] = {const_cast<void*>(tensor.data), static_cast<::kernels_dtype>(tensor.dtype),
                  tensor.shape.size(), tensor.shape.data(), tensor.strides.data()};
    if (tensor.number) tensors[i] = ::kernels_number_input(&*tensor.number);
  }
  call.inputs = tensors;
  call.num_inputs = inputs;
  call.outputs = tensors + inputs;
  call.num_outputs = static_cast<std::int32_t>(N) - inputs;
  call.scalars = scalars.begin();
  call.num_scalars = static_cast<std::int32_t>(scalars.size());
  call.integers = integers.begin();
  call.num_integers = static_cast<std::int64_t>(integers.size());
  call.axes = axes.data();
  call.num_axes = axes.size();
  call.instance = options.instance;
  call.stream = options.stream;
  call.workspace = options.workspace.data;
  call.workspace_size = options.workspace.size;
  call.ignore_nan = options.nan == Nan::ignore;
  call.nondeterministic = !options.deterministic;
  call.batch_invariant = options.batch_invariant;
  return action(call);
}

}  // namespace detail
}  // namespace kernels
