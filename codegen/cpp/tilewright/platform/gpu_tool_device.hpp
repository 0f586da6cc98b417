// The part of tool_device.hpp that HIP and CUDA spell alike but for a prefix, which TW_VENDOR adds.
// It holds definitions: only the vendor's own source file includes it.
#pragma once

#include <stdexcept>

#include "tilewright/platform/tool_device.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace tool_device {
namespace {

using Stream = TW_VENDOR(Stream_t);

void check(TW_VENDOR(Error_t) error, const char* action) {
  if (error == TW_VENDOR(Success)) return;
  throw std::runtime_error(std::string("cannot ") + action + ": " +
                           TW_VENDOR(GetErrorString)(error));
}

Stream own_stream() {
  static const Stream created = [] {
    Stream stream;
    check(TW_VENDOR(StreamCreate)(&stream), "create a stream");
    return stream;
  }();
  return created;
}

void copy(void* to, const void* from, std::size_t bytes, TW_VENDOR(MemcpyKind) kind) {
  check(TW_VENDOR(MemcpyAsync)(to, from, bytes, kind, own_stream()), "copy");
  check(TW_VENDOR(StreamSynchronize)(own_stream()), "finish the stream's work");
}

// A handle that is destroyed with its scope.
template <class Handle, TW_VENDOR(Error_t) (*destroy)(Handle)>
struct Owned {
  Handle handle = nullptr;
  ~Owned() {
    if (handle) (void)destroy(handle);
  }
};

}  // namespace

bool present() {
  int count = 0;
  return TW_VENDOR(GetDeviceCount)(&count) == TW_VENDOR(Success) && count > 0;
}

void* allocate(std::size_t bytes) {
  void* memory = nullptr;
  check(TW_VENDOR(Malloc)(&memory, bytes), "allocate device memory");
  return memory;
}

void release(void* memory) noexcept { (void)TW_VENDOR(Free)(memory); }

void upload(void* device, const void* host, std::size_t bytes) {
  copy(device, host, bytes, TW_VENDOR(MemcpyHostToDevice));
}

void download(void* host, const void* device, std::size_t bytes) {
  copy(host, device, bytes, TW_VENDOR(MemcpyDeviceToHost));
}

void* stream() { return own_stream(); }

std::vector<double> time(const std::function<void()>& enqueue, int samples) {
  const Stream stream = own_stream();
  Owned<TW_VENDOR(Graph_t), TW_VENDOR(GraphDestroy)> graph;
  check(TW_VENDOR(StreamBeginCapture)(stream, TW_VENDOR(StreamCaptureModeGlobal)), "capture");
  try {
    enqueue();
  } catch (...) {
    (void)TW_VENDOR(StreamEndCapture)(stream, &graph.handle);
    throw;
  }
  check(TW_VENDOR(StreamEndCapture)(stream, &graph.handle), "capture");

  Owned<TW_VENDOR(GraphExec_t), TW_VENDOR(GraphExecDestroy)> replay;
  Owned<TW_VENDOR(Event_t), TW_VENDOR(EventDestroy)> start, stop;
  check(TW_VENDOR(GraphInstantiateWithFlags)(&replay.handle, graph.handle, 0), "build a graph");
  check(TW_VENDOR(EventCreate)(&start.handle), "create an event");
  check(TW_VENDOR(EventCreate)(&stop.handle), "create an event");

  std::vector<double> seconds;
  for (int sample = 0; sample < samples; ++sample) {
    // An untimed replay keeps the device busy while the host submits the timed one.
    check(TW_VENDOR(GraphLaunch)(replay.handle, stream), "launch a graph");
    check(TW_VENDOR(EventRecord)(start.handle, stream), "record an event");
    check(TW_VENDOR(GraphLaunch)(replay.handle, stream), "launch a graph");
    check(TW_VENDOR(EventRecord)(stop.handle, stream), "record an event");
    check(TW_VENDOR(EventSynchronize)(stop.handle), "finish the stream's work");
    float milliseconds = 0;
    check(TW_VENDOR(EventElapsedTime)(&milliseconds, start.handle, stop.handle), "read a timer");
    seconds.push_back(milliseconds * 1e-3);
  }
  return seconds;
}

}  // namespace tool_device
}  // namespace TW_ABI
}  // namespace tilewright
