// What the verifier and the profiler need from a device. Failures throw std::runtime_error.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace tilewright {
inline namespace TW_ABI {
namespace tool_device {

struct Properties {
  std::string name;
  std::string architecture;  // "gfx942", "sm_90" or "host64"
  std::size_t cache_bytes;   // what must be touched to push older data out of every cache
  bool is_gpu;
};

bool present();
Properties properties();

// Allocations start at a multiple of this.
inline constexpr std::size_t kAlignment = 256;

void* allocate(std::size_t bytes);
void release(void* memory) noexcept;

// Each waits for the stream's earlier work, and for its own.
void upload(void* device, const void* host, std::size_t bytes);
void download(void* host, const void* device, std::size_t bytes);

// The one stream that the tools use.
void* stream();

// The seconds that the work which `enqueue` puts on the stream takes, once for each sample. A GPU
// replays it from a graph, so the host's time to make the calls is left out.
std::vector<double> time(const std::function<void()>& enqueue, int samples);

}  // namespace tool_device
}  // namespace TW_ABI
}  // namespace tilewright
