// The list of unit tests, which main.cpp runs.
#pragma once

#include "check.h"

namespace unit {

struct Test {
  const char* name;
  void (*body)();
};

bool enrol(Test test);

}  // namespace unit

#define TEST(name)                                                                 \
  static void name();                                                              \
  [[maybe_unused]] static const bool name##_enrolled = unit::enrol({#name, name}); \
  static void name()
