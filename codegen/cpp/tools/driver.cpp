// Runs and times workloads through the C interface.
#include "tools/driver.hpp"

#include <algorithm>

#include "tilewright/platform/tool_device.hpp"
#include "tools/text.hpp"

namespace tilewright::tools {
namespace {

bool same_variant(const c::InstanceInfo& a, const c::InstanceInfo& b) {
  return a.op == b.op && a.ignore_nan == b.ignore_nan &&
         std::equal(a.inputs, a.inputs + a.op->num_inputs, b.inputs) &&
         std::equal(a.outputs, a.outputs + a.op->num_outputs, b.outputs);
}

std::int64_t aligned(std::int64_t bytes) {
  constexpr std::int64_t kAlignment = tool_device::kAlignment;
  return (bytes + kAlignment - 1) / kAlignment * kAlignment;
}

}  // namespace

std::vector<Variant> variants() {
  std::vector<Variant> found;
  for (int index = 0; index < TW_C(instance_count)(); ++index) {
    const c::InstanceInfo* instance = TW_C(instance_at)(index);
    // The registry is sorted by op, so the search ends at the first variant of another.
    auto variant = found.rbegin();
    while (variant != found.rend() && variant->front()->op == instance->op &&
           !same_variant(*variant->front(), *instance)) {
      ++variant;
    }
    const bool known = variant != found.rend() && variant->front()->op == instance->op;
    (known ? *variant : found.emplace_back()).push_back(instance);
  }
  return found;
}

Workload blank_workload(const Variant& variant) {
  const c::InstanceInfo& instance = *variant.front();
  Workload workload;
  workload.op = instance.op;
  workload.ignore_nan = instance.ignore_nan;
  workload.operands.resize(workload.num_operands());
  for (int place = 0; place < workload.num_operands(); ++place) {
    const int output = place - workload.num_inputs();
    workload.operands[place].dtype = output < 0 ? instance.inputs[place] : instance.outputs[output];
  }
  for (int place = 0; place < instance.op->num_scalars; ++place) {
    workload.scalars.push_back(instance.op->scalars[place].value);
  }
  return workload;
}

void require_device() {
  if (tool_device::present()) return;
  throw NoDevice(format("no GPU is present, and this library was built for %s", TW_C(targets)()));
}

void require(c::Status status) {
  if (status == c::kNoDevice) throw NoDevice(TW_C(last_error)());
  if (status != c::kOk) throw std::runtime_error(TW_C(last_error)());
}

void require_valid(c::Status status) {
  if (status == c::kInvalidArgument) throw UsageError(TW_C(last_error)());
  require(status);
}

DeviceBuffer::~DeviceBuffer() {
  if (memory_) tool_device::release(memory_);
}

unsigned char* DeviceBuffer::reserve(std::size_t bytes) {
  if (bytes > size_) {
    void* larger = tool_device::allocate(bytes);
    if (memory_) tool_device::release(memory_);
    memory_ = larger;
    size_ = bytes;
  }
  return static_cast<unsigned char*>(memory_);
}

Placement::Placement(const Workload& workload) : size(kGuardBytes) {
  for (int place = 0; place < workload.num_operands(); ++place) {
    const Operand& operand = workload.operands[place];
    const int owner = workload.owner_of(place);
    origins.push_back(owner == place ? size + operand.origin() : origins[owner]);
    if (owner == place) size += aligned(operand.end()) + kGuardBytes;
  }
}

Call::Call(const Workload& workload, const c::InstanceInfo* instance)
    : axes_(workload.axes.begin(), workload.axes.end()), call_(TW_C(call_init)(workload.op->name)) {
  for (const Operand& operand : workload.operands) {
    tensors_.push_back({nullptr, operand.dtype, static_cast<std::int32_t>(operand.shape.size()),
                        operand.shape.data(), operand.strides.data()});
    if (operand.number) tensors_.back() = TW_C(number_input)(&*operand.number);
  }
  for (int place = 0; place < workload.op->num_scalars; ++place) {
    const c::Scalar& scalar = workload.op->scalars[place];
    // A scalar at its default is left out, which checks that the library knows the default.
    if (workload.scalars[place] != scalar.value) {
      scalars_.push_back({scalar.name, workload.scalars[place]});
    }
  }
  call_.inputs = tensors_.data();
  call_.num_inputs = workload.op->num_inputs;
  call_.outputs = tensors_.data() + call_.num_inputs;
  call_.num_outputs = workload.op->num_outputs;
  call_.scalars = scalars_.data();
  call_.num_scalars = static_cast<std::int32_t>(scalars_.size());
  if (!is_elementwise(*workload.op) && !workload.has_shapes()) {
    call_.num_axes = static_cast<std::int32_t>(axes_.size());
    axes_.push_back(0);  // an empty list must not be NULL, which means the op's default
    call_.axes = axes_.data();
  }
  call_.ignore_nan = workload.ignore_nan;
  call_.batch_invariant = workload.batch_invariant;
  call_.instance = instance ? instance->name : nullptr;
  call_.nondeterministic = instance ? instance->atomic : workload.nondeterministic;
  call_.nondeterministic |= workload.has_any(&c::OperandInfo::accumulates);
}

std::string Call::instance_name() const {
  c::Plan* plan = nullptr;
  require(TW_C(plan_create)(&call_, &plan));
  const std::string name = TW_C(plan_instance)(plan);
  TW_C(plan_destroy)(plan);
  return name;
}

std::size_t Call::workspace_size() const {
  std::size_t bytes = 0;
  require(TW_C(workspace_size)(&call_, &bytes));
  return bytes;
}

void Call::bind(unsigned char* memory, const Placement& placement) {
  for (std::size_t place = 0; place < tensors_.size(); ++place) {
    if (tensors_[place].dtype != c::kNumber)
      tensors_[place].data = memory + placement.origins[place];
  }
}

c::Status Call::run(void* workspace, std::size_t workspace_size) {
  call_.stream = tool_device::stream();
  call_.workspace = workspace_size ? workspace : nullptr;
  call_.workspace_size = workspace_size;
  return TW_C(run)(&call_);
}

std::vector<Lengths> output_shapes(const Workload& workload, bool keepdims) {
  std::vector<c::OutputInfo> infos(workload.op->num_outputs);
  require_valid(TW_C(describe_outputs)(Call(workload, nullptr).get(), keepdims, infos.data()));
  std::vector<Lengths> shapes;
  for (const c::OutputInfo& info : infos)
    shapes.emplace_back(info.shape, info.shape + std::max(info.rank, 0));
  return shapes;
}

Stopwatch::Stopwatch(const Workload& workload, const Bytes& contents, bool cold)
    : workload_(workload), placement_(workload) {
  // Caches do not evict strictly the oldest line, so they are overrun several times. The limits
  // bound the graph for tiny workloads, and the memory for those that touch little of their span.
  constexpr std::int64_t kOverrun = 4, kMostCopies = 8192, kMostBytes = std::int64_t{4} << 30;
  if (cold) {
    const std::int64_t wanted = kOverrun * tool_device::properties().cache_bytes;
    const std::int64_t touched = std::max<std::int64_t>(bytes_moved(workload), 1);
    copies_ =
        std::min({(wanted + touched - 1) / touched, kMostCopies, kMostBytes / placement_.size});
    copies_ = std::max<std::int64_t>(copies_, 1);
  }
  memory_ = buffer_.reserve(copies_ * placement_.size);
  for (std::int64_t copy = 0; copy < copies_; ++copy) {
    tool_device::upload(memory_ + copy * placement_.size, contents.data(), contents.size());
  }
}

double Stopwatch::time(const c::InstanceInfo* instance, int warmup, int repeat) {
  constexpr int kSamples = 5;
  Call call(workload_, instance);
  call.bind(memory_, placement_);
  const std::size_t workspace_size = call.workspace_size();
  void* workspace = workspace_.reserve(workspace_size);
  const auto enqueue = [&](std::int64_t calls) {
    for (std::int64_t turn = 0; turn < calls; ++turn) {
      call.bind(memory_ + turn % copies_ * placement_.size, placement_);
      require(call.run(workspace, workspace_size));
    }
  };
  enqueue(warmup);
  const std::int64_t calls = (repeat + copies_ - 1) / copies_ * copies_;
  std::vector<double> seconds = tool_device::time([&] { enqueue(calls); }, kSamples);
  std::nth_element(seconds.begin(), seconds.begin() + kSamples / 2, seconds.end());
  return seconds[kSamples / 2] / static_cast<double>(calls);
}

void Stopwatch::run(const c::InstanceInfo* instance) {
  Call call(workload_, instance);
  call.bind(memory_, placement_);
  require(call.run(workspace_.reserve(call.workspace_size()), call.workspace_size()));
}

std::int64_t bytes_moved(const Workload& workload) {
  std::int64_t total = 0;
  for (int place = 0; place < workload.num_operands(); ++place) {
    const Operand& operand = workload.operands[place];
    std::int64_t elements = 1;
    for (std::size_t axis = 0; axis < operand.shape.size(); ++axis) {
      if (operand.strides[axis] != 0 || operand.shape[axis] == 0) elements *= operand.shape[axis];
    }
    if (workload.is_table(place)) {
      const Lengths picks =
          workload.has_one_value_a_row(place) ? workload.kept_shape(false) : workload.shape;
      elements = std::min(elements, product(picks) * workload.lined_up(place).uses);
    }
    const bool read_too = workload.reads_output() || workload.info(place).accumulates;
    total += operand.bytes(!workload.is_input(place) && read_too ? 2 * elements : elements);
  }
  return total;
}

}  // namespace tilewright::tools
