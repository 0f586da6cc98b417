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

// For each lane, so that the two wave sizes compare.
double per_byte(emulator::Unit unit, const Report& report, const Result& result) {
  const double instructions = result.counts.instructions[unit] * result.counts.wave_size;
  return report.bytes ? instructions / static_cast<double>(report.bytes) : 0;
}

double line_use(const emulator::Traffic& traffic) {
  return traffic.lines ? static_cast<double>(traffic.bytes) / (traffic.lines * emulator::kLineBytes)
                       : 1;
}

std::string figures_text(const Report& report, const Result& result) {
  if (!emulated()) {
    return format("%12.2f %10.2f %10.2f", result.seconds * 1e6,
                  billions_a_second(report.bytes, result), billions_a_second(report.flops, result));
  }
  return format("%11.2f %11.2f %11.2f %10.1f%% %10.1f%%",
                per_byte(emulator::kVectorUnit, report, result),
                per_byte(emulator::kMemoryUnit, report, result),
                per_byte(emulator::kSharedUnit, report, result),
                100 * line_use(result.counts.loads), 100 * line_use(result.counts.stores));
}

std::string figures_json(const Report& report, const Result& result) {
  if (!emulated()) {
    return format(R"("time_us": %.6g, "gb_per_s": %.6g, "gflop_per_s": %.6g)", result.seconds * 1e6,
                  billions_a_second(report.bytes, result), billions_a_second(report.flops, result));
  }
  const emulator::Counts& counts = result.counts;
  const std::pair<const char*, double> figures[] = {
      {"vector_per_byte", per_byte(emulator::kVectorUnit, report, result)},
      {"memory_per_byte", per_byte(emulator::kMemoryUnit, report, result)},
      {"shared_per_byte", per_byte(emulator::kSharedUnit, report, result)},
      {"scalar_per_byte", per_byte(emulator::kScalarUnit, report, result)},
      {"fetched_line_use", line_use(counts.loads)},
      {"stored_line_use", line_use(counts.stores)},
      {"fetched_lines", counts.loads.lines},
      {"stored_lines", counts.stores.lines},
      {"launches", counts.launches},
      {"waves", counts.waves}};
  std::string json;
  for (const auto& [key, value] : figures)
    json += format(R"(%s"%s": %.12g)", json.empty() ? "" : ", ", key, value);
  return json;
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
    "rank": %zu,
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
                workload.shape.size(), join(workload.axes, ", ").c_str(), scalars.c_str(),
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
  text += emulated()              ? ": counts, not times\n"
          : !report.device.is_gpu ? ": these times mean nothing for a GPU\n"
          : report.cold           ? ", cold caches\n"
                                  : ", warm caches\n";
  text += describe(report.workload, "  ");

  int width = std::strlen("instance");
  for (const Result& result : report.ranked) {
    width = std::max<int>(width, std::strlen(result.instance->name));
  }
  if (!report.ranked.empty()) {
    const char* figures = emulated() ? "vector/byte memory/byte shared/byte fetched use  stored use"
                                     : "   time (us)       GB/s    GFLOP/s";
    text += format("\n  %-*s %s %10s\n", width, "instance", figures, "workspace");
  }
  for (const Result& result : report.ranked) {
    text += format("%c %-*s %s %10zu%s\n", report.dispatch == result.instance->name ? '*' : ' ',
                   width, result.instance->name, figures_text(report, result).c_str(),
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
        format(R"({"instance": %s, "tile": %s, "atomic": %s, "workspace_bytes": %zu, %s})",
               quoted(result.instance->name).c_str(), quoted(result.instance->tile).c_str(),
               boolean(result.instance->atomic), result.workspace_bytes,
               figures_json(report, result).c_str()));
  }
  return format(
      R"({
  "version": 1,
  "library": "%s",
  "device": {"name": %s, "architecture": %s, "gpu": %s%s},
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
      quoted(report.device.architecture).c_str(), boolean(report.device.is_gpu && !emulated()),
      emulated() ? R"(, "emulated": true)" : "", workload_json(report).c_str(),
      report.cold ? "cold" : "warm", boolean(report.verified), quoted(report.dispatch).c_str(),
      array(ranked, "  ").c_str(), reasons_json(report.unsupported).c_str(),
      reasons_json(report.wrong).c_str());
}

}  // namespace tilewright::profiler
