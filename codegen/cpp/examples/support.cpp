// The examples' command line and their report.
#include "support.hpp"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>

namespace example {
namespace {

namespace device = tilewright::tool_device;

constexpr i64 kMostElements = i64(1) << 34;
constexpr i64 kMostRuns = 100000;

struct Option {
  const char* name;
  std::string value;
  const char* meaning;
};

i64 integer(const Option& option, i64 least, i64 most) {
  i64 value = 0;
  const char* end = option.value.data() + option.value.size();
  const auto parsed = std::from_chars(option.value.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || value < least || value > most) {
    stop(kBadInput, "-" + std::string(option.name) + "=" + option.value +
                        ": give an integer from " + std::to_string(least) + " to " +
                        std::to_string(most));
  }
  return value;
}

void read(std::vector<Option>& options, const std::string& word) {
  if (word == "-?" || word == "-h" || word == "--help") {
    for (const Option& each : options) {
      std::printf("  -%-7s %s (default: %s)\n", each.name, each.meaning, each.value.c_str());
    }
    std::exit(kPassed);
  }
  for (Option& option : options) {
    const std::string start = "-" + std::string(option.name) + "=";
    if (word.compare(0, start.size(), start) == 0) {
      option.value = word.substr(start.size());
      return;
    }
  }
  stop(kBadInput, "'" + word + "' is no argument; write -name=value, and see -? for the names");
}

}  // namespace

void stop(Exit status, const std::string& message) {
  std::fprintf(stderr, "error: %s\n", message.c_str());
  std::exit(status);
}

Arguments::Arguments(int argc, char** argv) {
  // The CPU executor is slow, and its times say nothing, so it gets few runs.
  const bool on_cpu = device::present() && !device::properties().is_gpu;
  std::vector<Option> options = {
      {"m", "3328", "rows"},
      {"n", "4096", "elements in a row"},
      {"stride", "-1", "elements from one row to the next; -1 is n"},
      {"prec", "fp16", "fp16, bf16 or fp32"},
      {"v", "1", "1 checks the result on the host"},
      {"warmup", on_cpu ? "0" : "5", "runs before the timing"},
      {"repeat", on_cpu ? "1" : "20", "timed runs"},
  };
  for (int i = 1; i < argc; ++i) read(options, argv[i]);

  m = integer(options[0], 1, kMostElements);
  n = integer(options[1], 1, kMostElements / m);
  stride = integer(options[2], -1, kMostElements / m);
  prec = options[3].value;
  verify = integer(options[4], 0, 1);
  warmup = integer(options[5], 0, kMostRuns);
  repeat = integer(options[6], 1, kMostRuns);
  if (stride == -1) stride = n;
  if (stride < n) {
    stop(kBadInput, "-stride=" + std::to_string(stride) + " is below the row length -n=" +
                        std::to_string(n) + "; give at least that, or -1");
  }
  if (prec != "fp16" && prec != "bf16" && prec != "fp32") {
    stop(kBadInput, "-prec=" + prec + ": give fp16, bf16 or fp32");
  }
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

}  // namespace example
