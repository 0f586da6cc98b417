// device.h over the device layer of the tools.
#include "device.h"

#include "support.hpp"

namespace tilewright::example {
namespace {

// No exception may reach a C caller.
template <class Action>
auto or_exit(Action action) try {
  if (!tool_device::present()) stop(kNoGpu, "there is no GPU to run on");
  return action();
} catch (const std::exception& error) {
  stop(kFailed, error.what());
}

}  // namespace

extern "C" {

void* tile_example_allocate(size_t bytes) {
  return or_exit([&] { return tool_device::allocate(bytes); });
}

void tile_example_release(void* memory) { tool_device::release(memory); }

void tile_example_upload(void* to, const void* from, size_t bytes) {
  or_exit([&] { tool_device::upload(to, from, bytes); });
}

void tile_example_download(void* to, const void* from, size_t bytes) {
  or_exit([&] { tool_device::download(to, from, bytes); });
}

void* tile_example_stream(void) { return or_exit(tool_device::stream); }

}  // extern "C"
}  // namespace tilewright::example
