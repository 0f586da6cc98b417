/* The one assertion of the C and C++ tests. A failed check is printed, and the test goes on. */
#pragma once

#include <stdio.h>

#ifdef __cplusplus
inline int failures = 0;
#else
static int failures = 0;
#endif

static inline int record(int holds, const char* file, int line, const char* text) {
  enum { kMostPrinted = 30 };
  if (!holds && ++failures <= kMostPrinted) printf("%s:%d: failed: %s\n", file, line, text);
  return holds;
}

#define CHECK(...) record((__VA_ARGS__) ? 1 : 0, __FILE__, __LINE__, #__VA_ARGS__)
