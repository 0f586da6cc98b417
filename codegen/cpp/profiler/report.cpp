// Prints a report. The JSON form is an interface: docs/tuning.md gives it.
#include "profiler/report.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tools/text.hpp"

namespace tilewright::profiler {
namespace {

double billions_a_second(std::int64_t amount, const Result& result) {
  return result.seconds > 0 ? static_cast<double>(amount) / result.seconds * 1e-9 : 0;
}

std::string quoted(const std::string& text) {
  std::string json = "\"";
  for (const unsigned char letter : text) {
    const bool plain = letter >= ' ' && letter != '"' && letter != '\\';
    json += format(plain ? "%c" : "\\u%04x", letter);
  }
  return json + '"';
}

const char* boolean(bool value) { return value ? "true" : "false"; }

// An array with an item a line.
std::string array(const std::vector<std::string>& items, const char* indent) {
  std::string json;
  for (const std::string& item : items) {
    json += format("%s\n%s  %s", json.empty() ? "" : ",", indent, item.c_str());
  }
  return json.empty() ? "[]" : format("[%s\n%s]", json.c_str(), indent);
}

std::string tensors_json(const Workload& workload, int first, int end) {
  std::vector<std::string> items;
  for (int place = first; place < end; ++place) {
    const Operand& tensor = workload.operands[place];
    items.push_back(format(R"({"name": %s, "dtype": "%s", "shape": [%s], "strides": [%s]})",
                           quoted(workload.name_of(place)).c_str(), TW_C(dtype_name)(tensor.dtype),
                           join(tensor.shape, ", ").c_str(), join(tensor.strides, ", ").c_str()));
  }
  return array(items, "    ");
}

std::string workload_json(const Report& report) {
  const Workload& workload = report.workload;
  std::string scalars;
  for (int place = 0; place < workload.op->num_scalars; ++place) {
    const double value = workload.scalars[place];
    scalars += format(std::isfinite(value) ? "%s%s: %.17g" : "%s%s: \"%g\"", place ? ", " : "",
                      quoted(workload.op->scalars[place].name).c_str(), value);
  }
  return format(R"({
    "op": %s,
    "inputs": %s,
    "outputs": %s,
    "axes": [%s],
    "scalars": {%s},
    "nan": "%s",
    "batch_invariant": %s,
    "deterministic": %s,
    "bytes": %lld,
    "flops": %lld
  })",
                quoted(workload.op->name).c_str(),
                tensors_json(workload, 0, workload.num_inputs()).c_str(),
                tensors_json(workload, workload.num_inputs(), workload.num_operands()).c_str(),
                join(workload.axes, ", ").c_str(), scalars.c_str(),
                workload.ignore_nan ? "ignore" : "propagate", boolean(workload.batch_invariant),
                boolean(!workload.nondeterministic), static_cast<long long>(report.bytes),
                static_cast<long long>(report.flops));
}

std::string reasons_json(const std::vector<Result>& results) {
  std::vector<std::string> items;
  for (const Result& result : results) {
    items.push_back(format(R"({"instance": %s, "reason": %s})",
                           quoted(result.instance->name).c_str(), quoted(result.reason).c_str()));
  }
  return array(items, "  ");
}

std::string reasons_text(const char* title, const std::vector<Result>& results) {
  std::string text = results.empty() ? "" : format("\n%s:\n", title);
  for (const Result& result : results) {
    const bool names_itself = result.reason.rfind(result.instance->name, 0) == 0;
    text +=
        "  " + (names_itself ? "" : format("%s: ", result.instance->name)) + result.reason + '\n';
  }
  return text;
}

}  // namespace

std::string as_table(const Report& report) {
  std::string text = format("%s on %s (%s)", signature_of(report.workload).c_str(),
                            report.device.name.c_str(), TW_C(targets)());
  text += !report.device.is_gpu ? ": these times mean nothing for a GPU\n"
          : report.cold         ? ", cold caches\n"
                                : ", warm caches\n";
  text += describe(report.workload, "  ");

  int width = std::strlen("instance");
  for (const Result& result : report.ranked) {
    width = std::max<int>(width, std::strlen(result.instance->name));
  }
  if (!report.ranked.empty()) {
    text += format("\n  %-*s %12s %10s %10s %10s\n", width, "instance", "time (us)", "GB/s",
                   "GFLOP/s", "workspace");
  }
  for (const Result& result : report.ranked) {
    text += format("%c %-*s %12.2f %10.2f %10.2f %10zu%s\n",
                   report.dispatch == result.instance->name ? '*' : ' ', width,
                   result.instance->name, result.seconds * 1e6,
                   billions_a_second(report.bytes, result), billions_a_second(report.flops, result),
                   result.workspace_bytes, report.verified ? "  verified" : "");
  }
  text += format("\n* Dispatch picks %s.\n", report.dispatch.c_str());
  return text + reasons_text("Unsupported", report.unsupported) +
         reasons_text("Wrong results", report.wrong);
}

std::string as_json(const Report& report) {
  std::vector<std::string> ranked;
  for (const Result& result : report.ranked) {
    ranked.push_back(
        format(R"({"instance": %s, "tile": %s, "atomic": %s, "workspace_bytes": %zu, )"
               R"("time_us": %.6g, "gb_per_s": %.6g, "gflop_per_s": %.6g})",
               quoted(result.instance->name).c_str(), quoted(result.instance->tile).c_str(),
               boolean(result.instance->atomic), result.workspace_bytes, result.seconds * 1e6,
               billions_a_second(report.bytes, result), billions_a_second(report.flops, result)));
  }
  return format(R"({
  "version": 1,
  "library": "%s",
  "device": {"name": %s, "architecture": %s, "gpu": %s},
  "problem": %s,
  "cache": "%s",
  "verified": %s,
  "dispatch": %s,
  "results": %s,
  "unsupported": %s,
  "wrong": %s
}
)",
                TW_LIBRARY_NAME, quoted(report.device.name).c_str(),
                quoted(report.device.architecture).c_str(), boolean(report.device.is_gpu),
                workload_json(report).c_str(), report.cold ? "cold" : "warm",
                boolean(report.verified), quoted(report.dispatch).c_str(),
                array(ranked, "  ").c_str(), reasons_json(report.unsupported).c_str(),
                reasons_json(report.wrong).c_str());
}

}  // namespace tilewright::profiler
