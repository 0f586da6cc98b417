// Makes random valid and invalid calls through the C interface of a host build. A valid one must be
// right; an invalid one must be refused with a message, and write nothing. Usage: CALLS SEED
#include <algorithm>
#include <cstdio>

#include "tools/text.hpp"
#include "verifier/case.hpp"
#include "verifier/trial.hpp"

namespace {

using namespace tilewright;
using namespace tilewright::tools;

std::uint64_t counter = 0;

int below(int bound) { return static_cast<int>(verifier::scramble(++counter) % bound); }

// About one in `odds` of the axes, in any order.
std::string some_axes(int rank, int odds) {
  std::string digits;
  for (int axis = 0; axis < rank; ++axis) {
    if (below(odds) == 0) digits.insert(below(digits.size() + 1), format("%x", axis));
  }
  return digits;
}

std::string random_layout(int rank, bool input) {
  std::string layout = format("start:%d", below(3) ? 0 : below(9));
  if (below(3) == 0) layout += ",order:" + some_axes(rank, 1);
  if (below(4) == 0) layout += format(",pad:%d", 1 + below(8));
  if (below(8) == 0) layout += format(",step:%d", 2 + below(2));
  if (below(5) == 0) layout += ",flip:" + some_axes(rank, 2);
  if (input && below(5) == 0) layout += (below(2) ? ",ones:" : ",zero:") + some_axes(rank, 2);
  return layout;
}

// Whether an input is used whole and as t[..., i].
bool needs_last_axis(const c::OpInfo& op) {
  return std::any_of(op.operands, op.operands + op.num_inputs,
                     [](const c::OperandInfo* input) { return input->whole && input->subscripts; });
}

std::string random_case(bool may_be_empty, bool last_axis) {
  const int rank = std::max<int>(below(8) ? 1 + below(4) : below(13), last_axis);
  Lengths shape;
  int room = below(10) ? 3000 : 60000;  // elements
  for (int axis = 0; axis < rank; ++axis) {
    const int most = std::min(room, rank > 4 ? 4 : 4 << 2 * below(8));
    const int length = below(3) == 0 && most >= 8 ? 8 * (1 + below(most / 8)) : 1 + below(most);
    shape.insert(shape.begin() + below(axis + 1), may_be_empty && below(60) == 0 ? 0 : length);
    room /= length;
  }
  std::string text = (rank ? join(shape, "x") : "scalar") + " axes=";
  text += last_axis ? format("%x", rank - 1) : some_axes(rank, 2);
  text += " in=" + random_layout(rank, true);
  if (below(2)) text += " last=" + random_layout(rank, true);
  text += " out=" + random_layout(rank, false);
  text += format(" left=%d keys=", below(4)) + random_layout(rank, true);
  if (below(2)) text += ",ones:" + some_axes(rank, 1 + below(2));
  if (below(3) == 0) text += " keepdims";
  if (below(4) == 0) text += " inplace";
  if (below(8) == 0) return text + " scalars data=integers";
  const std::vector<std::string> kinds = split(verifier::kDataNames, ' ');
  return text + " data=" + kinds[below(kinds.size())];
}

// A valid call with its own copy of everything that it points to, ready to be spoilt.
struct Victim {
  Victim(const Workload& workload, const c::Call& valid)
      : op(workload.op), call(valid), operands(workload.operands) {
    for (int place = 0; place < workload.num_operands(); ++place) {
      tensors.push_back(valid.inputs[place]);  // the driver keeps the outputs behind the inputs
      tensors.back().shape = operands[place].shape.data();
      tensors.back().strides = operands[place].strides.data();
    }
    call.inputs = tensors.data();
    call.outputs = tensors.data() + call.num_inputs;
  }

  // Makes one mistake and names it; null if the one drawn does not apply to this call.
  const char* spoil() {
    const int place = below(tensors.size());
    c::Tensor& tensor = tensors[place];
    Operand& operand = operands[place];
    const bool output = place >= call.num_inputs, filled = product(operand.shape) > 0;
    const bool subscripted = op->operands[place]->subscripts != 0;
    const int axis = tensor.rank ? below(tensor.rank) : -1;
    const bool long_axis = filled && axis >= 0 && operand.shape[axis] > 1;
    const auto make = [](auto& field, auto value, const char* name, bool applies = true) {
      if (applies) field = value;
      return applies ? name : nullptr;
    };
    std::int64_t none = 0;
    std::int64_t& length = axis < 0 ? none : operand.shape[axis];
    std::int64_t& stride = axis < 0 ? none : operand.strides[axis];
    char* const data = static_cast<char*>(tensor.data);
    switch (below(21)) {
      case 0:
        return make(call.op, below(2) ? nullptr : "no such op", "a bad op");
      case 1:
        return make(below(2) ? call.size : call.tensor_size, below(16), "a short struct");
      case 2:
        return make(call.num_inputs, below(2) ? -1 : call.num_inputs + 1, "an input count");
      case 3:
        return make(call.num_outputs, below(2) ? 0 : INT32_MAX, "an output count");
      case 4:
        return make(below(2) ? call.inputs : call.outputs, nullptr, "no tensors");
      case 5:
        return make(tensor.dtype, below(2) ? -below(9) : 1000, "a bad dtype");
      case 6:
        return make(tensor.rank, below(2) ? -1 : 13, "a bad rank");
      case 7:
        return make(tensor.shape, nullptr, "no shape", axis >= 0);
      case 8:
        return make(length, below(2) ? -1 : INT64_MIN, "a negative length", axis >= 0);
      case 9:
        return make(length, INT64_MAX, "a huge length", long_axis);
      case 10:
        return make(stride, below(2) ? INT64_MAX : INT64_MIN, "a huge stride", long_axis);
      case 11:
        return make(length, length + 1, "a wrong output shape",
                    output && long_axis && !subscripted);
      case 12:
        return make(stride, 0, "an output that overlaps itself", output && long_axis);
      case 13:
        return make(tensor.data, nullptr, "no data", has_work());
      case 14:
        return make(tensor.data, data + 1, "a misaligned element",
                    has_work() && TW_C(dtype_size)(operand.dtype) > 1);
      case 15:
        return make(call.instance, "no such instance", "a bad instance");
      case 16:
        return make(call.num_scalars, -1, "a scalar count");
      case 17:
        scalar = {below(2) ? nullptr : "no such scalar", 1};
        call.scalars = &scalar;
        return make(call.num_scalars, 1, "a bad scalar");
      case 18:
        axes[0] = below(3) ? 0 : below(2) ? INT32_MIN : 12;
        call.axes = axes;
        return make(call.num_axes, 2, "a repeated or missing axis");
      case 19:
        return make(call.workspace, nullptr, "no workspace", call.workspace_size > 0);
      default:
        return make(call.workspace_size, call.workspace_size - 1, "a short workspace",
                    call.workspace_size > 0);
    }
  }

  bool has_work() const {
    for (const Operand& operand : operands) {
      if (product(operand.shape) == 0) return false;
    }
    return true;
  }

  const c::OpInfo* op;
  c::Call call;
  std::vector<Operand> operands;
  std::vector<c::Tensor> tensors;
  c::Scalar scalar{};
  std::int32_t axes[2] = {};
};

// What went wrong when a spoilt copy of this workload's call was made, if anything.
std::string try_mistake(const verifier::Program& program, const Workload& workload, int& refused) {
  const Placement placement(workload);
  const Bytes contents = verifier::memory_for_timing(program, workload);
  Bytes memory = contents;
  Call valid(workload, nullptr);
  valid.bind(memory.data(), placement);
  Bytes workspace(valid.workspace_size());
  Victim victim(workload, *valid.get());
  victim.call.workspace = workspace.data();
  victim.call.workspace_size = workspace.size();
  const char* mistake = victim.spoil();
  if (!mistake) return "";

  // These may let a mistake in the pointers or the workspace pass, but must survive any.
  c::Plan* plan = nullptr;
  c::OutputInfo infos[8];
  if (TW_C(plan_create)(&victim.call, &plan) == c::kOk) TW_C(plan_destroy)(plan);
  TW_C(describe_outputs)(&victim.call, below(2), infos);

  TW_C(supports)(nullptr);
  const std::string stale = TW_C(last_error)();
  if (TW_C(run)(&victim.call) == c::kOk) return format("%s was accepted", mistake);
  if (stale == TW_C(last_error)()) return format("%s was refused with no message", mistake);
  if (memory != contents) return format("%s was refused, but memory changed", mistake);
  ++refused;
  return "";
}

int make_calls(int argc, char** argv) {
  if (argc != 3) throw UsageError("give the number of calls and a seed");
  const std::int64_t calls = parse_integer(argv[1], "CALLS");
  counter = verifier::scramble(parse_integer(argv[2], "SEED"));
  const std::vector<Variant> all = variants();
  verifier::Scratch scratch;
  int right = 0, refused = 0, failures = 0;
  for (std::int64_t turn = 0; turn < calls && failures < 10; ++turn) {
    const Variant& variant = all[below(all.size())];
    const verifier::Program program = verifier::program_of(blank_workload(variant));
    const std::string text =
        random_case(program.takes_empty_rows(), needs_last_axis(*variant[0]->op));
    const verifier::Case test(text, variant);
    verifier::Trial trial(program, test.workload, test.data, ++counter);
    const c::InstanceInfo* instance = below(2) ? nullptr : variant[below(variant.size())];
    const verifier::Verdict verdict = trial.run(instance, scratch);
    right += verdict.kind == verifier::Verdict::kRight;
    const bool wrong = verdict.kind == verifier::Verdict::kWrong;
    const std::string fault = wrong ? verdict.reason : try_mistake(program, test.workload, refused);
    if (fault.empty()) continue;
    ++failures;
    std::printf("FAILED %s on '%s': %s\n%s", trial.instance_name().c_str(), text.c_str(),
                fault.c_str(), describe(test.workload, "  ").c_str());
  }
  std::printf("%d right, %d refused\n", right, refused);
  return failures ? kFailed : kDone;
}

}  // namespace

int main(int argc, char** argv) { return run_tool(make_calls, argc, argv); }
