// How the runtime reports a failure: a status, and a message kept for the calling thread.
#pragma once

#include "tilewright/platform/base.hpp"
#include "tilewright/runtime/interface/c_api.hpp"

// Returns from the calling function unless the expression is kOk.
#define TW_TRY(expression)                                                      \
  do {                                                                          \
    if (const ::tilewright::c::Status failure_ = (expression)) return failure_; \
  } while (false)

namespace tilewright {
inline namespace TW_ABI {

// Sets this thread's message, and returns `status`.
__attribute__((format(printf, 2, 3), cold)) c::Status fail(c::Status status, const char* format,
                                                           ...);
const char* last_error();

// A piece of a message, built with no allocation. What does not fit is dropped.
class Text {
 public:
  Text() { text_[0] = 0; }
  __attribute__((format(printf, 2, 3))) Text& add(const char* format, ...);
  // "(3, 4)"
  Text& add_list(const i64* values, int count);
  const char* c_str() const { return text_; }

 private:
  char text_[1024];
  size_t used_ = 0;
};

}  // namespace TW_ABI
}  // namespace tilewright
