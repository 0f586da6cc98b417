// The verifier: runs every instance, and dispatch's own pick, against the reference.
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "tilewright/platform/tool_device.hpp"
#include "tools/text.hpp"
#include "verifier/case.hpp"
#include "verifier/suite.hpp"
#include "verifier/trial.hpp"

namespace tilewright::verifier {
namespace {

using tools::format;

constexpr const char* kHelp = R"(Checks this library's kernels against an independent reference.

  --op GLOB        only these ops
  --dtype GLOB     only these types of the first input
  --instance GLOB  only these instances; dispatch's own pick is called "dispatch"
  --case TEXT      only this case, which need not be one of the suite's; may be repeated
  --full           the exhaustive set of cases
  --largest N      skip cases of more than N elements; those of fixed instances always run
  --seed N         other data, and another order of the CPU executor's threads (default 0)
  --list           print the cases and run nothing

Exit status: 0 all right, 1 a failure, 2 bad arguments, 77 no GPU.

)";

constexpr const char* kDispatch = "dispatch";

// The report for the run in progress, should it never return.
std::string last_words;

void report_crash(int signal) {
  [[maybe_unused]] const auto written = write(STDOUT_FILENO, last_words.data(), last_words.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// A sanitizer's own handler says more, so it stays.
void report_crashes() {
  for (const int signal : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
    struct sigaction current;
    sigaction(signal, nullptr, &current);
    if (current.sa_handler == SIG_DFL) std::signal(signal, report_crash);
  }
}

std::string shell_word(const std::string& text) {
  if (text.find_first_of(" '\"\\$`*?[]()<>&;|#~!{}") == std::string::npos) return text;
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

struct Options {
  std::string command, instances;
  std::vector<std::string> cases;
  bool full;
  std::int64_t largest, seed;
};

// An instance, or dispatch, and how it has fared.
struct Candidate {
  const c::InstanceInfo* instance;
  int passed = 0, failed = 0;
  bool worked = false;  // on a case with elements: an empty one is right with no kernel at all
  std::string refusal = "it was given none that has elements and a defined result";

  const char* name() const { return instance ? instance->name : kDispatch; }
};

class VariantCheck {
 public:
  VariantCheck(const tools::Variant& variant, const Options& options, Scratch& scratch)
      : variant_(variant),
        options_(options),
        scratch_(scratch),
        program_(program_of(tools::blank_workload(variant))) {
    if (tools::matches(options.instances, kDispatch)) candidates_.push_back({nullptr});
    for (const c::InstanceInfo* instance : variant) {
      if (tools::matches(options.instances, instance->name)) candidates_.push_back({instance});
    }
  }

  int size() const { return static_cast<int>(candidates_.size()); }

  std::vector<std::string> cases() const {
    if (!options_.cases.empty()) return options_.cases;
    std::vector<std::string> all = suite(variant_, program_, options_.full, options_.seed);
    const auto too_large = [&](const std::string& text) { return is_too_large(text); };
    all.erase(std::remove_if(all.begin(), all.end(), too_large), all.end());
    return all;
  }

  // Returns how many candidates failed.
  int run() {
    const auto is_for_another = [](const Candidate& candidate) {
      const char* own = candidate.instance ? candidate.instance->architecture : nullptr;
      return own && tool_device::properties().architecture != own;
    };
    candidates_.erase(std::remove_if(candidates_.begin(), candidates_.end(), is_for_another),
                      candidates_.end());
    for (const std::string& text : cases()) {
      try {
        run_case(text);
      } catch (const WrongShapes& fault) {
        fail_all(text, fault.what());
      }
    }
    int failures = 0;
    for (const Candidate& candidate : candidates_) {
      // An instance may well refuse the cases that the user chose, so long as another takes them.
      const bool ran = options_.cases.empty() ? candidate.worked : candidate.passed > 0;
      const bool idle = !ran && !candidate.failed;
      // An op's shapes may rule out every layout that some `auto` kernel takes, so such a kernel
      // may run no case. For example, "(D [2])" has the stride 2 along D, and never gives
      // contiguous vectors.
      const bool may_idle = !options_.cases.empty() ||
                            (tools::blank_workload(variant_).has_shapes() && candidate.instance &&
                             std::string_view(candidate.instance->tile) == "auto");
      const bool failed = candidate.failed || (idle && (!may_idle || size() == 1));
      std::printf("%-6s %s: ", failed ? "FAILED" : idle ? "-" : "ok", title(candidate).c_str());
      if (idle) {
        std::printf("it ran no case: %s\n", candidate.refusal.c_str());
      } else {
        std::printf("%d of %d cases right\n", candidate.passed,
                    candidate.passed + candidate.failed);
      }
      failures += failed;
    }
    return failures;
  }

 private:
  bool is_too_large(const std::string& text) const try {
    const Case test(text, variant_);
    return !test.is_exact && tools::product(test.workload.shape) > options_.largest;
  } catch (const WrongShapes&) {
    return false;  // its run reports that
  }

  std::string title(const Candidate& candidate) const {
    return candidate.instance ? candidate.name()
                              : "dispatch of " + signature_of(tools::blank_workload(variant_));
  }

  void run_case(const std::string& text) {
    const Case test(text, variant_);
    std::uint64_t seed = options_.seed;
    for (const char letter : text) seed = scramble(seed + letter);
    Trial trial(program_, test.workload, test.data, seed);
    if (trial.breaks_promise()) {
      if (options_.cases.empty()) return;  // a case that the user did not name is left out
      throw tools::UsageError("in the case '" + text +
                              "' two stores go to one element, which `unique` rules out");
    }
    // The CPU executor then takes threads and blocks in another order for each case.
    setenv("TILEWRIGHT_SEED", format("%" PRIu64, seed).c_str(), 1);

    std::string picked;
    Bits picked_digest = 0;
    for (Candidate& candidate : candidates_) {
      // With a number, dispatch may rightly pick another variant.
      if (!candidate.instance && text.find("number=") != text.npos) continue;
      // The others have cases of their own, and a problem may be large.
      if (candidate.instance && test.is_exact && !is_fixed(*candidate.instance)) continue;
      const std::string context =
          tools::describe(test.workload, "  ") + repeat_line(candidate, text);
      last_words = format("FAILED %s: it crashed\n%s", title(candidate).c_str(), context.c_str());
      Verdict verdict = attempt(trial, candidate);
      if (verdict.kind == Verdict::kRight && picked == candidate.name() &&
          trial.digest() != picked_digest) {
        verdict = {Verdict::kWrong, "two runs of the same call gave different bits"};
      }
      if (verdict.kind == Verdict::kRight && !candidate.instance) {
        picked = trial.instance_name();
        picked_digest = trial.digest();
      }
      if (verdict.kind == Verdict::kRight && test.workload.batch_invariant &&
          !test.workload.has_any(&c::OperandInfo::subscripts) && !program_.uses(Kind::kPosition) &&
          !test.workload.has_packed() && !test.workload.has_shapes()) {
        verdict = check_invariance(trial, test, seed, candidate);
      }
      candidate.worked |=
          verdict.kind == Verdict::kRight && tools::product(test.workload.shape) > 0;
      record(candidate, verdict, trial.instance_name(), context);
    }
  }

  void fail_all(const std::string& text, const std::string& reason) {
    for (Candidate& candidate : candidates_) {
      record(candidate, {Verdict::kWrong, reason}, "", repeat_line(candidate, text));
    }
  }

  // After a fault on a GPU nothing more can run, so the error ends the program.
  Verdict attempt(Trial& trial, const Candidate& candidate) {
    try {
      return trial.run(candidate.instance, scratch_);
    } catch (const tools::NoDevice&) {
      throw;
    } catch (const std::runtime_error&) {
      std::fputs(last_words.c_str(), stdout);
      throw;
    }
  }

  // The rows are all alike, so each must have the bits that it has alone, at another alignment.
  Verdict check_invariance(const Trial& batch, const Case& test, std::uint64_t seed,
                           const Candidate& candidate) {
    std::int64_t length = 1;
    for (int axis = 0; axis < static_cast<int>(test.workload.shape.size()); ++axis) {
      if (test.workload.reduces(axis)) length *= test.workload.shape[axis];
    }
    Case alone(format("1x%" PRId64 " in=start:1 out=start:1 invariant", length), variant_);
    alone.workload.scalars = test.workload.scalars;
    Trial trial(program_, alone.workload, test.data, seed);
    const Verdict verdict = attempt(trial, candidate);
    if (verdict.kind == Verdict::kUnsupported) return {Verdict::kRight, ""};
    if (verdict.kind == Verdict::kWrong) return {verdict.kind, "one row alone: " + verdict.reason};
    for (std::int64_t row = 0; row < batch.rows(); ++row) {
      if (batch.row_bits(row) == trial.row_bits(0)) continue;
      return {Verdict::kWrong, format("row %" PRId64 " has other bits than it has alone", row)};
    }
    return verdict;
  }

  void record(Candidate& candidate, const Verdict& verdict, const std::string& used,
              const std::string& context) {
    constexpr int kMostReports = 3;  // for each candidate; the rest are only counted
    if (verdict.kind == Verdict::kRight) ++candidate.passed;
    if (verdict.kind == Verdict::kUnsupported) candidate.refusal = verdict.reason;
    if (verdict.kind != Verdict::kWrong || ++candidate.failed > kMostReports) return;
    const std::string pick = candidate.instance || used.empty() ? "" : ", which picked " + used;
    std::printf("FAILED %s%s: %s\n%s", title(candidate).c_str(), pick.c_str(),
                verdict.reason.c_str(), context.c_str());
  }

  std::string repeat_line(const Candidate& candidate, const std::string& text) const {
    const c::InstanceInfo& any = *variant_.front();
    return format("  repeat: %s --op %s --dtype %s --instance %s --seed %" PRId64 " --case %s\n",
                  shell_word(options_.command).c_str(), any.op->name,
                  TW_C(dtype_name)(any.inputs[0]), shell_word(candidate.name()).c_str(),
                  options_.seed, shell_word(text).c_str());
  }

  const tools::Variant& variant_;
  const Options& options_;
  Scratch& scratch_;
  Program program_;
  std::vector<Candidate> candidates_;
};

int verify(int argc, char** argv) {
  const tools::Arguments arguments(argc, argv, "--help -h --full --list",
                                   "--op --dtype --instance --case --largest --seed");
  if (arguments.has("--help") || arguments.has("-h")) {
    std::printf("usage: %s [FLAG...]\n\n%s%s", argv[0], kHelp, kCaseHelp);
    return tools::kDone;
  }
  const Options options{argv[0],
                        arguments.get("--instance", "*"),
                        arguments.all("--case"),
                        arguments.has("--full"),
                        arguments.integer("--largest", INT64_MAX, 1, INT64_MAX),
                        arguments.integer("--seed", 0, 0, INT64_MAX)};
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  report_crashes();

  Scratch scratch;
  int checked = 0, failures = 0;
  for (const tools::Variant& variant : tools::variants()) {
    const c::InstanceInfo& first = *variant.front();
    if (!tools::matches(arguments.get("--op", "*"), first.op->name) ||
        !tools::matches(arguments.get("--dtype", "*"), TW_C(dtype_name)(first.inputs[0]))) {
      continue;
    }
    VariantCheck check(variant, options, scratch);
    if (check.size() == 0) continue;
    checked += check.size();
    if (arguments.has("--list")) {
      const std::string signature = signature_of(tools::blank_workload(variant));
      for (const std::string& text : check.cases()) {
        std::printf("%s: %s\n", signature.c_str(), text.c_str());
      }
    } else {
      tools::require_device();
      failures += check.run();
    }
  }
  if (checked == 0) {
    throw tools::UsageError(
        "no instance fits --op, --dtype and --instance; `tilewright list` shows them all");
  }
  if (failures) std::printf("%d of %d failed on %s\n", failures, checked, TW_C(targets)());
  return failures ? tools::kFailed : tools::kDone;
}

}  // namespace
}  // namespace tilewright::verifier

int main(int argc, char** argv) {
  return tilewright::tools::run_tool(tilewright::verifier::verify, argc, argv);
}
