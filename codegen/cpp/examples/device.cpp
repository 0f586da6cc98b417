// device.h over the device layer of the tools.
#include "device.h"

#include "support.hpp"

using namespace tilewright::tool_device;

namespace {

// No exception may reach a C caller.
template <class Action>
auto or_exit(Action action) try {
  if (!present()) example::stop(example::kNoGpu, "there is no GPU to run on");
  return action();
} catch (const std::exception& error) {
  example::stop(example::kFailed, error.what());
}

}  // namespace

void* device_allocate(size_t bytes) {
  return or_exit([&] { return allocate(bytes); });
}

void device_release(void* memory) { release(memory); }

void device_upload(void* to, const void* from, size_t bytes) {
  or_exit([&] { upload(to, from, bytes); });
}

void device_download(void* to, const void* from, size_t bytes) {
  or_exit([&] { download(to, from, bytes); });
}

void* device_stream(void) { return or_exit(stream); }
