// Runs a probe in one block, and brings back what each thread found. A probe is a plain struct
// whose operator()(thread) is device code.
#pragma once

#include <stdexcept>
#include <vector>

#include "tilewright/core/meta.hpp"
#include "tilewright/platform/device.hpp"
#include "tilewright/platform/tool_device.hpp"
#include "unit/registry.hpp"

namespace unit {

using namespace tilewright;

template <class T>
class OnDevice {
 public:
  explicit OnDevice(const std::vector<T>& values)
      : size_(values.size()), data_(static_cast<T*>(tool_device::allocate(size_ * sizeof(T)))) {
    tool_device::upload(data_, values.data(), size_ * sizeof(T));
  }
  OnDevice(const OnDevice&) = delete;
  ~OnDevice() { tool_device::release(data_); }

  T* data() const { return data_; }

  std::vector<T> download() const {
    std::vector<T> values(size_);
    tool_device::download(values.data(), data_, size_ * sizeof(T));
    return values;
  }

 private:
  size_t size_;
  T* data_;
};

template <class Probe, class Found>
struct ProbeKernel {
  struct Args {
    Probe probe;
    Found* found;
  };
  static constexpr int kMaxThreads = 1024;
  static constexpr int kMinBlocks = 1;

  static TW_DEVICE void run(const Args& args) {
    args.found[platform::thread_id()] = args.probe(platform::thread_id());
  }
};

template <class Found, class Probe>
std::vector<Found> on_device(const Probe& probe, int threads = 1, int shared_bytes = 0) {
  using Kernel = ProbeKernel<Probe, Found>;
  const OnDevice<Found> found{std::vector<Found>(size_t(threads))};
  const typename Kernel::Args args{probe, found.data()};
  const platform::Error error = platform::launch(
      platform::handle<Kernel>(), {1, threads, shared_bytes}, &args, tool_device::stream());
  if (error) throw std::runtime_error(error.message);
  return found.download();
}

template <class Function, class Input>
struct EachInput {
  const Input* inputs;
  TW_DEVICE auto operator()(int thread) const { return Function{}(inputs[thread]); }
};

// check(input, Function{}(input)) for each input, with the function run on the host and the device.
template <class Function, class Input, class Check>
void on_both(const std::vector<Input>& inputs, Check check) {
  using Found = decltype(Function{}(inputs[0]));
  const OnDevice<Input> copy(inputs);
  const auto found = on_device<Found>(EachInput<Function, Input>{copy.data()}, int(inputs.size()));
  for (size_t i = 0; i < inputs.size(); ++i) {
    check(inputs[i], Function{}(inputs[i]));
    check(inputs[i], found[i]);
  }
}

inline int wave_size() {
  const platform::Device* device = nullptr;
  if (const platform::Error error = platform::current_device(device)) {
    throw std::runtime_error(error.message);
  }
  return device->wave_size;
}

// Equal, or both NaN.
template <class T>
bool same(T a, T b) {
  return a == b || (a != a && b != b);
}

inline constexpr f32 kNan = __builtin_nanf("");
inline constexpr f32 kInf = __builtin_huge_valf();

}  // namespace unit
