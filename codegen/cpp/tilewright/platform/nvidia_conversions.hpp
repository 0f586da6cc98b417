// The narrow float conversions that NVIDIA GPUs have instructions for. Part of nvidia.hpp.
#pragma once

namespace tilewright {
inline namespace TW_ABI {
namespace platform {

#if __CUDA_ARCH__ >= 800
template <>
struct Conversion<f16> {
  static constexpr bool kNative = true;
  static TW_DEVICE f32 decode(u32 bits) {
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(u16(bits)));
    return value;
  }
  static TW_DEVICE u32 encode(f32 low, f32 high) {
    u32 pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
  }
};

template <>
struct Conversion<bf16> {
  static constexpr bool kNative = true;
  static TW_DEVICE f32 decode(u32 bits) { return __uint_as_float(bits << 16); }
  static TW_DEVICE u32 encode(f32 low, f32 high) {
    u32 pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
  }
};
#endif

#if __CUDA_ARCH__ >= 890
template <>
struct Conversion<f8e4m3> {
  static constexpr bool kNative = true;
  static TW_DEVICE f32 decode(u32 bits) {
    u32 halves;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(u16(bits)));
    return Conversion<f16>::decode(halves);
  }
  static TW_DEVICE u32 encode(f32 low, f32 high) {
    u16 pair;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
    return pair;
  }
};

template <>
struct Conversion<f8e5m2> {
  static constexpr bool kNative = true;
  static TW_DEVICE f32 decode(u32 bits) { return Conversion<f16>::decode(bits << 8); }
  static TW_DEVICE u32 encode(f32 low, f32 high) {
    u16 pair;
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
    // The instruction saturates infinity too, whose code is the next one up.
    return pair + (isinf(low) ? 0x1 : 0) + (isinf(high) ? 0x100 : 0);
  }
};
#endif

// Only a target with a suffix, such as sm_100a or sm_120f, has these instructions.
#if __CUDA_ARCH_FAMILY_SPECIFIC__ >= 1000
template <>
struct Conversion<f4e2m1> {
  static constexpr bool kNative = true;
  static TW_DEVICE f32 decode(u32 bits) {
    u32 halves;
    asm("{ .reg .b8 pair; cvt.u8.u32 pair, %1; cvt.rn.f16x2.e2m1x2 %0, pair; }"
        : "=r"(halves)
        : "r"(bits));
    return Conversion<f16>::decode(halves);
  }
  static TW_DEVICE u32 encode(f32 low, f32 high) {
    u32 codes;
    asm("{ .reg .b8 pair; cvt.rn.satfinite.e2m1x2.f32 pair, %1, %2; cvt.u32.u8 %0, pair; }"
        : "=r"(codes)
        : "f"(high == high ? high : 0), "f"(low == low ? low : 0));
    return codes;
  }
};
#endif

}  // namespace platform
}  // namespace TW_ABI
}  // namespace tilewright
