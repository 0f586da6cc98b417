// The words in which the generated registry.cpp writes its tables.
#pragma once

#include "tilewright/runtime/tuning.hpp"

namespace tilewright::compiled {

using Kernel = const KernelInfo&();

// Arrays that are named by their contents, so that each exists once.
template <c::DType... kItems>
constexpr c::DType kTypes[] = {kItems...};
template <u8... kItems>
constexpr u8 kSlots[] = {kItems...};
template <int32_t... kItems>
constexpr int32_t kAxes[sizeof...(kItems) + 1] = {kItems...};
template <int64_t... kItems>
constexpr int64_t kLengths[sizeof...(kItems) + 1] = {kItems...};

template <int32_t... kItems>
constexpr Span<int32_t> axes() {
  return {kAxes<kItems...>, sizeof...(kItems)};
}

// What the instances of a variant share.
struct Signature {
  const Op& op;
  const c::DType* inputs;
  const c::DType* outputs;
  c::DType acc;
  bool ignore_nan;
};

struct NamedTile {
  const char* name;
  MN block_tile;
};
inline constexpr NamedTile kAuto{"auto", {0, 0}};

constexpr Instance row(const char* name, const Signature& types, NamedTile tile, KernelRef kernel,
                       KernelRef second = nullptr) {
  return {{name,
           &types.op.info,
           tile.name,
           types.inputs,
           types.outputs,
           types.acc,
           types.ignore_nan,
           /*atomic=*/false,
           {tile.block_tile.m, tile.block_tile.n}},
          kernel,
          second};
}

constexpr Instance atomic(Instance instance) {
  instance.info.atomic = true;
  return instance;
}

}  // namespace tilewright::compiled
