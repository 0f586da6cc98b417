// The two ways in which a launch stops.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <string>

namespace emulator {

// The kernel did what it must not. The launch returns an error.
struct Fault {
  std::string what;
};

// The emulator cannot tell what the GPU would do, so there is no verdict. The program ends.
struct Unknown {
  std::string what;
};

__attribute__((format(printf, 1, 2))) inline std::string format(const char* pattern, ...) {
  char text[2048];
  std::va_list values;
  va_start(values, pattern);
  std::vsnprintf(text, sizeof text, pattern, values);
  va_end(values);
  return text;
}

}  // namespace emulator
