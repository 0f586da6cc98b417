// Times how long the host takes to start small kernels. Each figure is the median over many rounds
// of a burst of calls into an idle stream, too short to fill the stream's queue.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <kernels.hpp>
#include <tilewright/kernel/arguments.hpp>
#include <tilewright/kernel/map/walks.hpp>

namespace {

constexpr int kRounds = 300, kBurst = 100;
constexpr int kRows = 8, kColumns = 128, kSize = kRows * kColumns;

// As many bytes of parameters as the library's `add` takes.
struct Padding {
  char bytes[sizeof(tilewright::Arguments<tilewright::FlatWalk, 3>)];
};

__global__ void bare(const float* a, const float* b, float* y) {
  y[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
}

__global__ void padded(Padding) {}

[[noreturn]] void stop(const char* message) {
  std::fprintf(stderr, "error: %s\n", message);
  std::exit(1);
}

void require(cudaError_t status) {
  if (status != cudaSuccess) stop(cudaGetErrorString(status));
}

void require(const kernels::Status& status) {
  if (!status.ok()) stop(status.message().c_str());
}

struct Case {
  const char* name;
  std::function<void()> call;
  std::vector<double> microseconds = {};
};

// The cases take turns, so that a drifting clock speed meets them all alike.
void measure(std::vector<Case>& cases, cudaStream_t stream) {
  using Clock = std::chrono::steady_clock;
  for (int round = 0; round < kRounds; ++round) {
    for (Case& each : cases) {
      const Clock::time_point start = Clock::now();
      for (int i = 0; i < kBurst; ++i) each.call();
      const std::chrono::duration<double, std::micro> spent = Clock::now() - start;
      each.microseconds.push_back(spent.count() / kBurst);
      require(cudaGetLastError());
      require(cudaStreamSynchronize(stream));
    }
  }
  for (Case& each : cases) std::sort(each.microseconds.begin(), each.microseconds.end());
}

}  // namespace

int main() {
  cudaStream_t stream;
  float* a;
  require(cudaStreamCreate(&stream));
  require(cudaMalloc(&a, 3 * kSize * sizeof(float)));
  require(cudaMemset(a, 0, 3 * kSize * sizeof(float)));
  float *b = a + kSize, *y = b + kSize;

  kernels::add_options adding;
  kernels::sum_options summing;
  adding.stream = summing.stream = stream;
  summing.axes = {1};
  const kernels::Dims shape{kRows, kColumns};
  const kernels::Plan add = kernels::plan::add({a, shape}, {b, shape}, {y, shape}, adding);
  const kernels::Plan sum = kernels::plan::sum({a, shape}, {y, {kRows}}, summing);

  std::vector<Case> cases = {
      {"bare launch", [&] { bare<<<1, kSize, 0, stream>>>(a, b, y); }},
      {"bare launch, our parameters' size", [&] { padded<<<1, kSize, 0, stream>>>({}); }},
      {"add, a call", [&] { require(kernels::add({a, shape}, {b, shape}, {y, shape}, adding)); }},
      {"add, a plan's run", [&] { require(add.run({a, b, y})); }},
      {"sum, a call", [&] { require(kernels::sum({a, shape}, {y, {kRows}}, summing)); }},
      {"sum, a plan's run", [&] { require(sum.run({a, y})); }},
  };
  measure(cases, stream);

  std::printf("f32 %d x %d; parameters: %zu bytes\n", kRows, kColumns, sizeof(Padding));
  std::printf("%-36s %8s %10s\n", "", "us", "over bare");
  for (const Case& each : cases) {
    const double median = each.microseconds[kRounds / 2];
    std::printf("%-36s %8.2f %10.2f\n", each.name, median,
                median - cases[0].microseconds[kRounds / 2]);
  }
}
