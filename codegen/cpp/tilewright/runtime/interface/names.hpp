// The library's name, and the names of the environment variables that it reads.
#pragma once

namespace tilewright {
inline namespace TW_ABI {

struct LibraryNames {
  const char* name;
  const char* log_variable;
  const char* record_variable;
};

// The registry defines it, so that `codegen.load` can link one runtime into libraries of any name.
LibraryNames library_names();

}  // namespace TW_ABI
}  // namespace tilewright
