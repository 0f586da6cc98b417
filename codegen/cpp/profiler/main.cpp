// The profiler: ranks the instances that can run one workload by their time.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "profiler/report.hpp"
#include "profiler/selection.hpp"
#include "verifier/trial.hpp"

namespace tilewright::profiler {
namespace {

constexpr const char* kHelp = R"(Times every instance that can run a problem, and ranks them.
In a build with --emulate it counts their instructions and their use of memory lines instead.

The problem:
  --op NAME
  --dtype [NAME=]TYPE     of the first input, or of the named input or output
  --out TYPE              of the outputs (default: as in a call that asks for none)
  --shape [NAME=]N,...    of every input, or of the named one; a subscripted input or
                          output needs its own
  --strides [NAME=]N,...  in elements, of every input that has the full shape, or of the named
                          input or output (default: packed)
  --offset [NAME=]N       likewise, the elements by which it starts past an aligned address
  --axes N,...|all        the reduced axes (default: the op's)
  --scalar NAME=VALUE
  --nan propagate|ignore
  --batch-invariant
  --nondeterministic      dispatch may pick an atomic instance

The measurement:
  --instance GLOB         only these instances; "dispatch" is the one that the library picks
  --verify                first check each instance against the reference
  --warmup N              calls before the timing (default 5; 0 on the CPU executor)
  --repeat N              the fewest calls in each timed sample (default 20; 1 on the CPU executor)
  --cache cold|warm       cold, the default, takes turns among copies of the tensors
  --json                  print JSON instead of a table

Exit status: 0 done, 1 a wrong result or a device error, 2 bad arguments, 77 no GPU.
)";

// One for each operator, function and reducer that an element goes through.
std::int64_t count_flops(const verifier::Program& program, const Workload& workload) {
  using verifier::Kind;
  std::int64_t each = 0;
  for (const verifier::Node& node : program.nodes) {
    const bool computes = node.kind >= Kind::kWhere && node.level == verifier::Level::kElement;
    each += computes || node.is_reducer();
  }
  return each * product(workload.shape);
}

void sort_out_instances(const Selection& selection, const std::string& glob, Report& report) {
  for (const c::InstanceInfo* instance : selection.variant) {
    if (!matches(glob == "dispatch" ? report.dispatch : glob, instance->name)) continue;
    const Call call(selection.workload, instance);
    if (const c::Status status = TW_C(supports)(call.get()); status == c::kUnsupported) {
      report.unsupported.push_back({instance, 0, 0, TW_C(last_error)()});
    } else {
      require(status);
      report.ranked.push_back({instance, call.workspace_size()});
    }
  }
  if (!report.ranked.empty() || !report.unsupported.empty()) return;
  std::string message = "--instance: none of these fits '" + glob + "':";
  for (const c::InstanceInfo* instance : selection.variant)
    message += format("\n  %s", instance->name);
  throw UsageError(message);
}

// An instance with a wrong result leaves the ranking.
void verify(const verifier::Program& program, Report& report) {
  verifier::Scratch scratch;
  for (const verifier::Data data : {verifier::Data::kIntegers, verifier::Data::kRandom}) {
    verifier::Trial trial(program, report.workload, data, 0);
    std::vector<Result> right;
    for (Result& result : report.ranked) {
      result.reason = trial.run(result.instance, scratch).reason;
      (result.reason.empty() ? right : report.wrong).push_back(result);
    }
    report.ranked.swap(right);
  }
}

void rank(const verifier::Program& program, Report& report, int warmup, int repeat) {
  Stopwatch stopwatch(report.workload, verifier::memory_for_timing(program, report.workload),
                      report.cold);
  std::vector<Result> ranked;
  for (Result& result : report.ranked) {
    result.seconds = stopwatch.time(result.instance, warmup, repeat);
    const auto slower = [&](const Result& other) { return other.seconds > result.seconds; };
    ranked.insert(std::find_if(ranked.begin(), ranked.end(), slower), result);
  }
  report.ranked.swap(ranked);
}

void count(const verifier::Program& program, Report& report) {
  Stopwatch stopwatch(report.workload, verifier::memory_for_timing(program, report.workload),
                      false);
  for (Result& result : report.ranked) {
    tilewright_emulator_count(&result.counts);
    stopwatch.run(result.instance);
    tilewright_emulator_count(nullptr);
  }
  const auto key = [](const Result& result) {
    return std::pair(result.counts.instructions[emulator::kVectorUnit], result.instance);
  };
  std::sort(report.ranked.begin(), report.ranked.end(),
            [&](auto& a, auto& b) { return key(a) < key(b); });
}

int profile(int argc, char** argv) {
  const Arguments arguments(argc, argv,
                            "--help -h --batch-invariant --nondeterministic --verify --json",
                            "--op --dtype --out --shape --strides --offset --axes --scalar --nan "
                            "--instance --warmup --repeat --cache");
  if (arguments.has("--help") || arguments.has("-h")) {
    std::printf("usage: %s --op sum --dtype f16 --shape 3328,4096 --axes 1 [FLAG...]\n\n%s",
                argv[0], kHelp);
    return kDone;
  }
  const std::string cache = arguments.get("--cache", "cold");
  if (cache != "cold" && cache != "warm") {
    throw UsageError(format("--cache is cold or warm, not '%s'", cache.c_str()));
  }
  if (emulated()) setenv("TILEWRIGHT_EMULATE_UNITS", "all", false);  // plan as for the real card
  const Selection selection(arguments);
  const Workload& workload = selection.workload;
  const verifier::Program program = verifier::program_of(workload);
  require_device();
  Report report{workload,
                tool_device::properties(),
                bytes_moved(workload),
                count_flops(program, workload),
                cache == "cold",
                arguments.has("--verify"),
                Call(workload, nullptr).instance_name()};
  constexpr int kMostCalls = 1000000;
  const bool gpu = report.device.is_gpu;
  const auto warmup = static_cast<int>(arguments.integer("--warmup", gpu ? 5 : 0, 0, kMostCalls));
  const auto repeat = static_cast<int>(arguments.integer("--repeat", gpu ? 20 : 1, 1, kMostCalls));

  sort_out_instances(selection, arguments.get("--instance", "*"), report);
  if (report.verified) verify(program, report);
  emulated() ? count(program, report) : rank(program, report, warmup, repeat);
  std::fputs((arguments.has("--json") ? as_json(report) : as_table(report)).c_str(), stdout);
  return report.wrong.empty() ? kDone : kFailed;
}

}  // namespace
}  // namespace tilewright::profiler

int main(int argc, char** argv) {
  return tilewright::tools::run_tool(tilewright::profiler::profile, argc, argv);
}
