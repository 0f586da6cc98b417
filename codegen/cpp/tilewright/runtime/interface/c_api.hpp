// The library's C interface under names that do not depend on the library's own.
// Its functions are reached as TW_C(run), TW_C(plan_create), and so on.
#pragma once

#include "library_names.hpp"

namespace tilewright {
inline namespace TW_ABI {
namespace c {

using Status = TW_C(status);
using DType = TW_C(dtype);
using Tensor = TW_C(tensor);
using Scalar = TW_C(scalar);
using Integer = TW_C(integer);
using Number = TW_C(number);
using Call = TW_C(call);
using Plan = TW_C(plan);
using OutputInfo = TW_C(output_info);
using Role = TW_C(role);
using Extent = TW_C(extent);
using OperandInfo = TW_C(operand_info);
using OpInfo = TW_C(op_info);
using InstanceInfo = TW_C(instance_info);

inline constexpr Status kOk = TW_C_CONSTANT(OK);
inline constexpr Status kInvalidArgument = TW_C_CONSTANT(INVALID_ARGUMENT);
inline constexpr Status kNotGenerated = TW_C_CONSTANT(NOT_GENERATED);
inline constexpr Status kUnsupported = TW_C_CONSTANT(UNSUPPORTED);
inline constexpr Status kWorkspaceTooSmall = TW_C_CONSTANT(WORKSPACE_TOO_SMALL);
inline constexpr Status kDeviceError = TW_C_CONSTANT(DEVICE_ERROR);
inline constexpr Status kNoDevice = TW_C_CONSTANT(NO_DEVICE);
inline constexpr Status kOutOfMemory = TW_C_CONSTANT(OUT_OF_MEMORY);

inline constexpr DType kAnyDType = TW_C_CONSTANT(ANY_DTYPE);
inline constexpr DType kNumber = TW_C_CONSTANT(NUMBER);

inline constexpr Role kInput = TW_C_CONSTANT(ROLE_INPUT);
inline constexpr Role kOutput = TW_C_CONSTANT(ROLE_OUTPUT);
inline constexpr Extent kFull = TW_C_CONSTANT(EXTENT_FULL);
inline constexpr Extent kRow = TW_C_CONSTANT(EXTENT_ROW);

}  // namespace c
}  // namespace TW_ABI
}  // namespace tilewright
