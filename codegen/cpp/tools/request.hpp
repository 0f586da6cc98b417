// Turns the profiler's flags into a problem, and finds the instances that are meant for it.
#pragma once

#include "tools/driver.hpp"
#include "tools/text.hpp"

namespace tilewright::tools {

struct Request {
  // Throws UsageError unless the flags make a call that the library takes.
  explicit Request(const Arguments& arguments);

  Variant variant;
  Problem problem;
};

}  // namespace tilewright::tools
