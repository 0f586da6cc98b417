// The calling thread's last error.
#include "tilewright/runtime/interface/error.hpp"

#include <stdarg.h>
#include <stdio.h>

namespace tilewright {
inline namespace TW_ABI {
namespace {

thread_local char message[2048];

}  // namespace

c::Status fail(c::Status status, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  return status;
}

const char* last_error() { return message; }

Text& Text::add(const char* format, ...) {
  if (used_ >= sizeof text_) return *this;
  va_list arguments;
  va_start(arguments, format);
  used_ += size_t(vsnprintf(text_ + used_, sizeof text_ - used_, format, arguments));
  va_end(arguments);
  return *this;
}

Text& Text::add_list(const i64* values, int count) {
  add("(");
  for (int i = 0; i < count; ++i)
    add("%s%lld", i == 0 ? "" : ", ", static_cast<long long>(values[i]));
  return add(")");
}

}  // namespace TW_ABI
}  // namespace tilewright
