// The examples' command line and their report.
#include "support.hpp"

#include <cstdio>
#include <cstdlib>

#include "tools/text.hpp"

namespace tilewright::example {
namespace {

namespace device = tool_device;

constexpr i64 kMostElements = i64(1) << 34;
constexpr i64 kMostRuns = 100000;

constexpr const char* kHelp = R"(  -m       rows (default: 3328)
  -n       elements in a row (default: 4096)
  -stride  elements from one row to the next (default: -1, which is n)
  -prec    fp16, bf16 or fp32 (default: fp16)
  -v       1 checks the result on the host (default: 1)
  -warmup  runs before the timing (default: 5; 0 on the CPU executor)
  -repeat  timed runs (default: 20; 1 on the CPU executor)
)";

}  // namespace

void stop(Exit status, const std::string& message) {
  std::fprintf(stderr, "error: %s\n", message.c_str());
  std::exit(status);
}

Arguments::Arguments(int argc, char** argv) try {
  const tools::Arguments given(argc, argv, "-? -h --help",
                               "-m -n -stride -prec -v -warmup -repeat");
  if (given.has("-?") || given.has("-h") || given.has("--help")) {
    std::fputs(kHelp, stdout);
    std::exit(kPassed);
  }
  // The CPU executor is slow, and its times say nothing, so it gets few runs.
  const bool on_cpu = device::present() && !device::properties().is_gpu;
  m = given.integer("-m", 3328, 1, kMostElements);
  n = given.integer("-n", 4096, 1, kMostElements / m);
  stride = given.integer("-stride", -1, -1, kMostElements / m);
  prec = given.get("-prec", "fp16");
  verify = given.integer("-v", 1, 0, 1);
  warmup = given.integer("-warmup", on_cpu ? 0 : 5, 0, kMostRuns);
  repeat = given.integer("-repeat", on_cpu ? 1 : 20, 1, kMostRuns);
  if (stride == -1) stride = n;
  if (stride < n) {
    stop(kBadInput, "-stride=" + std::to_string(stride) + " is below the row length -n=" +
                        std::to_string(n) + "; give at least that, or -1");
  }
  if (prec != "fp16" && prec != "bf16" && prec != "fp32") {
    stop(kBadInput, "-prec=" + prec + ": give fp16, bf16 or fp32");
  }
} catch (const tools::UsageError& error) {
  stop(kBadInput, error.what());
}

bool report(const char* name, const Arguments& arguments, double bytes,
            const std::function<Status()>& launch, const std::function<bool()>& is_right) try {
  const auto run = [&](i64 times) {
    for (i64 i = 0; i < times; ++i) {
      if (const Status status = launch(); !status.ok()) stop(kFailed, status.message());
    }
  };
  run(1);
  const bool right = !arguments.verify || is_right();
  run(arguments.warmup);
  const double seconds = device::time([&] { run(arguments.repeat); }, 1)[0] / arguments.repeat;
  std::printf("%-10s %s %lld x %lld: %.4f ms, %.2f GB/s%s%s\n", name, arguments.prec.c_str(),
              static_cast<long long>(arguments.m), static_cast<long long>(arguments.n),
              seconds * 1e3, bytes / seconds * 1e-9,
              device::properties().is_gpu ? "" : " (on the CPU executor: no guide to a GPU)",
              !arguments.verify ? ""
              : right           ? ", valid"
                                : ", WRONG");
  return right;
} catch (const std::exception& error) {
  stop(kFailed, error.what());
}

}  // namespace tilewright::example
