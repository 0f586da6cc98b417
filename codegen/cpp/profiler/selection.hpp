// Turns the profiler's flags into a workload, and finds the instances that are meant for it.
#pragma once

#include "tools/driver.hpp"
#include "tools/text.hpp"

namespace tilewright::profiler {

using namespace tools;

struct Selection {
  // Throws UsageError unless the flags make a call that the library takes.
  explicit Selection(const Arguments& arguments);

  Variant variant;
  Workload workload;
};

}  // namespace tilewright::profiler
