// The tools' device on the CPU executor: ordinary memory, and calls that return when they are done.
#include <chrono>
#include <cstring>
#include <new>

#include "tilewright/platform/tool_device.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace tool_device {

bool present() { return true; }

Properties properties() {
  return {"CPU executor", "host" + std::to_string(TW_HOST_WAVE_SIZE), 0, false};
}

void* allocate(std::size_t bytes) { return ::operator new(bytes, std::align_val_t{kAlignment}); }

void release(void* memory) noexcept { ::operator delete(memory, std::align_val_t{kAlignment}); }

void upload(void* device, const void* host, std::size_t bytes) { std::memcpy(device, host, bytes); }

void download(void* host, const void* device, std::size_t bytes) {
  std::memcpy(host, device, bytes);
}

void* stream() { return nullptr; }

std::vector<double> time(const std::function<void()>& enqueue, int samples) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> seconds;
  for (int sample = 0; sample < samples; ++sample) {
    const Clock::time_point start = Clock::now();
    enqueue();
    seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  return seconds;
}

}  // namespace tool_device
}  // namespace TW_ABI
}  // namespace tilewright
