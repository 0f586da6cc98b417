// What the profiler found, as a table or as JSON.
#pragma once

#include <string>
#include <vector>

#include "emulator/counts.hpp"
#include "tilewright/platform/tool_device.hpp"
#include "tools/workload.hpp"

namespace tilewright::profiler {

using namespace tools;

// The emulator has no times to give, but counts.
inline bool emulated() { return tilewright_emulator_count != nullptr; }

struct Result {
  const c::InstanceInfo* instance;
  std::size_t workspace_bytes = 0;
  double seconds = 0;
  std::string reason = "";  // why it is unsupported, or what it got wrong
  emulator::Counts counts = {};
};

struct Report {
  const Workload& workload;
  tool_device::Properties device;
  std::int64_t bytes, flops;  // of one call
  bool cold, verified;
  std::string dispatch;             // the instance that a call which names none runs
  std::vector<Result> ranked = {};  // the fastest first, or the one with the least to do
  std::vector<Result> wrong = {}, unsupported = {};
};

std::string as_table(const Report& report);
std::string as_json(const Report& report);

}  // namespace tilewright::profiler
