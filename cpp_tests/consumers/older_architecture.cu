// Hand-made kernels, compiled for an older GPU than the library was, beside its calls. They can
// neither wait for the stream's previous kernel nor form clusters, so must be launched with
// neither.
#include <kernels.hpp>
#include <tilewright/kernel/rowwise_kernel.hpp>
#include <tilewright/runtime/launch.hpp>
#include <vector>

#include "../check.h"

using namespace tilewright;

struct RowSums : Problem {
  using Functor = Reduction<Add<f32>>;
  using Inputs = List<f32>;
  using RowOutputs = List<f32>;
};

struct LessTheSum : Problem {
  struct Functor : Reduction<Add<f32>> {
    TW_DEVICE f32 operator()(i64, f32 x) const { return x - value; }
  };
  using Inputs = List<f32>;
  using Outputs = List<f32>;
};

f32* filled(int count, f32 value) {
  f32* data = nullptr;
  CHECK(cudaMalloc(&data, count * sizeof(f32)) == cudaSuccess);
  cudaMemcpy(data, std::vector<f32>(count, value).data(), count * sizeof(f32), cudaMemcpyDefault);
  return data;
}

std::vector<f32> fetched(const f32* data, int count) {
  std::vector<f32> values(count);
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
  cudaMemcpy(values.data(), data, count * sizeof(f32), cudaMemcpyDefault);
  return values;
}

// In a graph, kernels follow each other closely enough for a missing wait to show.
void each_sum_sees_the_call_before_it() {
  constexpr int kRows = 2048, kColumns = 1024, kRounds = 500;
  f32 *x = filled(kRows * kColumns, 1), *sums = filled(kRounds * kRows, 0);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int round = 0; round < kRounds; ++round) {
    CHECK(kernels::neg({x, {kRows, kColumns}}, {x, {kRows, kColumns}}, {.stream = stream}).ok());
    const auto& sum = launch<ReduceKernel<RowSums, policy::Rows>>;
    CHECK(sum({x, {kRows, kColumns}}, {sums + round * kRows, {kRows}}, {.stream = stream}).ok());
  }
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&replay, graph);
  cudaGraphLaunch(replay, stream);
  const std::vector<f32> found = fetched(sums, kRounds * kRows);
  for (int i = 0; i < kRounds * kRows; ++i)
    CHECK(found[i] == (i / kRows % 2 ? kColumns : -kColumns));
}

void a_long_row_stays_in_one_block() {
  constexpr int kLength = 50000;
  f32 *x = filled(kLength, 1), *y = filled(kLength, 0);
  const auto& subtract = launch<RowwiseKernel<LessTheSum, policy::Shared>>;
  CHECK(subtract({x, {kLength}}, {y, {kLength}}).ok());
  for (const f32 value : fetched(y, kLength)) CHECK(value == 1 - kLength);
}

int main() {
  each_sum_sees_the_call_before_it();
  a_long_row_stays_in_one_block();
  return failures != 0;
}
