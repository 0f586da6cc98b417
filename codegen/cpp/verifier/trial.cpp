// Runs an instance between guard bands and judges what it left behind.
#include "verifier/trial.hpp"

#include <algorithm>
#include <cinttypes>
#include <cmath>

#include "tilewright/platform/tool_device.hpp"
#include "tools/text.hpp"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

namespace tilewright::verifier {
namespace {

using tools::format;

// What lies around the inputs, should a kernel read it: in most types NaN, huge, or hugely
// negative.
constexpr unsigned char kFillers[] = {0xff, 0x7b, 0xfb};

// A workspace of exactly the stated size, full of rubbish, between guard bands.
class GuardedWorkspace {
 public:
  GuardedWorkspace(std::size_t size, unsigned char filler, tools::DeviceBuffer& buffer)
      : contents_(size + 2 * kGuard, filler), memory_(buffer.reserve(contents_.size())) {
    tool_device::upload(memory_, contents_.data(), contents_.size());
  }

  void* data() const { return memory_ + kGuard; }

  bool guards_are_intact() const {
    unsigned char band[kGuard];
    for (const std::size_t start : {std::size_t{0}, contents_.size() - kGuard}) {
      tool_device::download(band, memory_ + start, kGuard);
      if (std::memcmp(band, contents_.data(), kGuard) != 0) return false;
    }
    return true;
  }

 private:
  // The interface promises a workspace no more alignment than 16 bytes.
  static constexpr std::size_t kGuard = tools::Placement::kGuardBytes + 16;
  tools::Bytes contents_;
  unsigned char* memory_;
};

// While it lives, AddressSanitizer stops a CPU executor that so much as reads a guard band.
class SealedGuards {
 public:
  SealedGuards(const tools::Workload& workload, const tools::Placement& placement,
               unsigned char* memory)
      : memory_(memory), size_(placement.size) {
    static const bool on_gpu = tool_device::properties().is_gpu;
    if (on_gpu) size_ = 0;
    ASAN_POISON_MEMORY_REGION(memory_, size_);
    for (int place = 0; place < workload.num_operands() && !on_gpu; ++place) {
      const tools::Operand& tensor = workload.operands[place];
      const std::int64_t skipped = tensor.bytes(tensor.start);
      ASAN_UNPOISON_MEMORY_REGION(memory + placement.origins[place] - tensor.origin() + skipped,
                                  tensor.end() - skipped);
    }
  }
  ~SealedGuards() { ASAN_UNPOISON_MEMORY_REGION(memory_, size_); }

 private:
  unsigned char* memory_;
  std::size_t size_;
};

std::string describe(const Expected& expected, const Format& type) {
  if (expected.lo > expected.hi) return "NaN";
  std::string text = type.print(expected.lo);
  if (expected.hi != expected.lo) text += " to " + type.print(expected.hi);
  return expected.nan ? text + ", or NaN" : text;
}

}  // namespace

Trial::Trial(const Program& program, const tools::Workload& workload, Data data, std::uint64_t seed)
    : program_(program),
      workload_(workload),
      placement_(workload),
      views_(workload, placement_),
      before_(placement_.size, kFillers[seed % sizeof kFillers]) {
  fill(before_, program, workload, views_, data, seed);
  expected_ = run_reference(program, workload, views_, before_, false);
  if (!workload.reads_output()) poison_outputs();
}

// Each element starts as a wrong result, so one that is never written shows; NaN where that is
// wrong, so one that is read shows too.
void Trial::poison_outputs() {
  for (int operand = workload_.num_inputs(); operand < workload_.num_operands(); ++operand) {
    if (workload_.owner_of(operand) != operand || workload_.is_table(operand)) continue;
    const View& view = views_.operands[operand];
    const Format& type = *view.format;
    const Bits other = 0x5b5b5b5b5b5b5b5b >> (64 - type.width);
    const Bits usual =
        type.is_float() ? type.encode(std::nan("")) : other ^ Bits{1} << (type.width - 1);
    const Expected* expected = expected_[operand - workload_.num_inputs()].elements.data();
    for (const std::int64_t row : view.row_offsets) {
      for (const std::int64_t column : view.column_offsets) {
        type.store(before_.data(), row + column, expected++->allows(usual, type) ? other : usual);
      }
    }
  }
}

bool Trial::breaks_promise() const {
  for (int operand = workload_.num_inputs(); operand < workload_.num_operands(); ++operand) {
    for (const auto& [offset, allowed] : expected_[operand - workload_.num_inputs()].scattered) {
      if (allowed.size() > 1 && workload_.owner_of(operand) != operand) return true;
    }
  }
  return false;
}

Verdict Trial::run(const c::InstanceInfo* instance, Scratch& scratch) {
  unsigned char* memory = scratch.tensors.reserve(before_.size());
  tools::Call call(workload_, instance);
  call.bind(memory, placement_);
  instance_name_ = instance ? instance->name : "";
  if (const c::Status status = TW_C(supports)(call.get()); status != c::kOk) {
    if (status == c::kNoDevice) tools::require(status);
    if (instance && status == c::kUnsupported) return {Verdict::kUnsupported, TW_C(last_error)()};
    return {Verdict::kWrong, format("a valid call was refused: %s", TW_C(last_error)())};
  }
  if (!instance) instance_name_ = call.instance_name();

  const std::size_t workspace_size = call.workspace_size();
  const GuardedWorkspace workspace(workspace_size, before_[0], scratch.workspace);
  tool_device::upload(memory, before_.data(), before_.size());
  if (const SealedGuards sealed(workload_, placement_, memory);
      call.run(workspace.data(), workspace_size) != c::kOk) {
    return {Verdict::kWrong, format("the call failed: %s", TW_C(last_error)())};
  }
  after_.resize(before_.size());
  tool_device::download(after_.data(), memory, after_.size());

  std::string fault = check_outputs(expected_);
  if (!fault.empty() && call.get()->nondeterministic &&
      !workload_.has_any(&c::OperandInfo::accumulates)) {
    fault = check_outputs(run_reference(program_, workload_, views_, before_, true));
  }
  if (fault.empty()) fault = check_other_bytes();
  if (fault.empty() && !workspace.guards_are_intact()) {
    fault = format("it wrote outside its workspace of %zu bytes", workspace_size);
  }
  return {fault.empty() ? Verdict::kRight : Verdict::kWrong, fault};
}

std::string Trial::check_outputs(const Expectation& expectation) {
  digest_ = 0;
  for (int operand = workload_.num_inputs(); operand < workload_.num_operands(); ++operand) {
    const View& view = views_.operands[operand];
    const Format& type = *view.format;
    const auto& [expected, scattered] = expectation[operand - workload_.num_inputs()];
    if (workload_.is_table(operand)) {
      if (std::string fault = check_scattered(operand, scattered); !fault.empty()) return fault;
      continue;
    }
    std::int64_t place = 0, wrong = 0, first = 0;
    for (const std::int64_t row : view.row_offsets) {
      for (const std::int64_t column : view.column_offsets) {
        const Bits bits = type.load(after_.data(), row + column);
        digest_ = digest_ * 0x9e3779b97f4a7c15 + bits;
        if (!expected[place].allows(bits, type) && wrong++ == 0) first = place;
        ++place;
      }
    }
    if (wrong == 0) continue;
    const std::int64_t row = first / view.columns(), column = first % view.columns();
    const Bits bits = type.load(after_.data(), view.offset(row, column));
    return format(
        "%s[%s] is %s%s, but should be %s (%" PRId64 " of %" PRId64 " elements are wrong)",
        workload_.name_of(operand),
        tools::join(index_of(workload_, operand, row, column), ", ").c_str(),
        type.print(type.ordinal(bits)).c_str(),
        bits == type.load(before_.data(), view.offset(row, column)) ? " as before the call" : "",
        describe(expected[first], type).c_str(), wrong, place);
  }
  return "";
}

// No digest covers it: which of two stores stays may differ from run to run.
std::string Trial::check_scattered(int operand, const Scattered& scattered) const {
  const View& view = views_.operands[operand];
  const Format& type = *view.format;
  for (const auto& [offset, allowed] : scattered) {
    const Bits bits = type.load(after_.data(), offset);
    if (std::any_of(allowed.begin(), allowed.end(),
                    [&](const Expected& one) { return one.allows(bits, type); }))
      continue;
    return format("the element at offset %" PRId64 " of %s is %s%s, but should be %s%s",
                  (offset - view.origin) / type.step(), workload_.name_of(operand),
                  type.print(type.ordinal(bits)).c_str(),
                  bits == type.load(before_.data(), offset) ? " as before the call" : "",
                  describe(allowed.back(), type).c_str(),
                  allowed.size() > 1 ? ", or another store's value" : "");
  }
  return "";
}

std::string Trial::check_other_bytes() const {
  tools::Bytes rest = after_;
  for (int operand = workload_.num_inputs(); operand < workload_.num_operands(); ++operand) {
    const View& view = views_.operands[operand];
    const auto restore = [&](std::int64_t offset) {
      view.format->store(rest.data(), offset, view.format->load(before_.data(), offset));
    };
    for (const auto& element : expected_[operand - workload_.num_inputs()].scattered)
      restore(element.first);
    if (workload_.is_table(operand)) continue;
    for (const std::int64_t row : view.row_offsets) {
      for (const std::int64_t column : view.column_offsets) restore(row + column);
    }
  }
  if (rest == before_) return "";

  const std::int64_t byte =
      std::mismatch(rest.begin(), rest.end(), before_.begin()).first - rest.begin();
  int nearest = 0;  // each guard band is shared out between the tensors on its two sides
  for (int operand = 0; operand < workload_.num_operands(); ++operand) {
    const std::int64_t start = placement_.origins[operand] - workload_.operands[operand].origin();
    const bool own_memory = workload_.owner_of(operand) == operand;
    if (own_memory && byte >= start - tools::Placement::kGuardBytes / 2) nearest = operand;
  }
  const View& view = views_.operands[nearest];
  const std::int64_t step = view.format->step();
  const std::int64_t distance = (view.format->offset_of(byte - byte % step) - view.origin) / step;
  return format("it wrote where no output lies: at offset %" PRId64 " from the start of %s %s",
                distance, workload_.role_of(nearest), workload_.name_of(nearest));
}

std::vector<Bits> Trial::row_bits(std::int64_t row) const {
  std::vector<Bits> bits;
  for (int operand = workload_.num_inputs(); operand < workload_.num_operands(); ++operand) {
    const View& view = views_.operands[operand];
    for (std::int64_t column = 0; column < view.columns(); ++column) {
      bits.push_back(view.format->load(after_.data(), view.offset(row, column)));
    }
  }
  return bits;
}

}  // namespace tilewright::verifier
