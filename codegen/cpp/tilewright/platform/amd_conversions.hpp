// The narrow float conversions that AMD GPUs have instructions for. Part of amd.hpp.
#pragma once

#ifdef __HIP_DEVICE_COMPILE__

namespace tilewright {
inline namespace TW_ABI {
namespace platform {

// Rounds to nearest, two at a time where there is an instruction for that.
template <class Half>
TW_DEVICE u32 encode_halves(f32 low, f32 high) {
  typedef f32 Wide __attribute__((ext_vector_type(2)));
  typedef Half Narrow __attribute__((ext_vector_type(2)));
  return __builtin_bit_cast(u32, __builtin_convertvector((Wide{low, high}), Narrow));
}

template <>
struct Conversion<f16> {
  static constexpr bool kNative = true;
  static TW_DEVICE f32 decode(u32 bits) { return __builtin_bit_cast(_Float16, u16(bits)); }
  static TW_DEVICE u32 encode(f32 low, f32 high) {
    return encode_halves<_Float16>(opaque(low), opaque(high));
  }

 private:
  // Else clang rounds a product as fma(a, b, 0), which turns -0 into +0.
  static TW_DEVICE f32 opaque(f32 value) {
    asm("" : "+v"(value));
    return value;
  }
};

#ifdef __gfx950__
template <>
struct Conversion<bf16> {
  static constexpr bool kNative = true;
  static TW_DEVICE f32 decode(u32 bits) { return __builtin_bit_cast(f32, bits << 16); }
  static TW_DEVICE u32 encode(f32 low, f32 high) { return encode_halves<__bf16>(low, high); }
};

template <>
struct Conversion<f4e2m1> {
  static constexpr bool kNative = true;
  static TW_DEVICE f32 decode(u32 bits) {
    return __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(bits, 1, 0)[0];
  }
  static TW_DEVICE u32 encode(f32 low, f32 high) {
    return __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(0, low == low ? low : 0,
                                                    high == high ? high : 0, 1, 0);
  }
};
#endif

// The same instructions mean the fnuz formats on gfx942, and the OCP formats on later GPUs.
#if defined(__gfx942__) || defined(__gfx950__) || defined(__gfx1200__) || defined(__gfx1201__)

// What the instructions make of a value out of range depends on a mode bit, so they never see one.
template <bool FiveExponentBits, int Largest, bool HasInfinity = false>
struct Float8Conversion {
  static constexpr bool kNative = true;

  static TW_DEVICE f32 decode(u32 bits) {
    return FiveExponentBits ? __builtin_amdgcn_cvt_f32_bf8(bits, 0)
                            : __builtin_amdgcn_cvt_f32_fp8(bits, 0);
  }

  static TW_DEVICE u32 encode(f32 low, f32 high) {
    const f32 a = saturated(low), b = saturated(high);
    const u32 pair = u16(FiveExponentBits ? __builtin_amdgcn_cvt_pk_bf8_f32(a, b, 0, false)
                                          : __builtin_amdgcn_cvt_pk_fp8_f32(a, b, 0, false));
    if constexpr (!HasInfinity) return pair;
    // Infinity's code is the one above the largest value's.
    return pair + (__builtin_isinf(low) ? 0x1 : 0) + (__builtin_isinf(high) ? 0x100 : 0);
  }

 private:
  static TW_DEVICE f32 saturated(f32 value) {
    return value != value ? value : __builtin_amdgcn_fmed3f(value, -Largest, Largest);
  }
};

#ifdef __gfx942__
template <>
struct Conversion<f8e4m3fnuz> : Float8Conversion<false, 240> {};
template <>
struct Conversion<f8e5m2fnuz> : Float8Conversion<true, 57344> {};
#else
template <>
struct Conversion<f8e4m3> : Float8Conversion<false, 448> {};
template <>
struct Conversion<f8e5m2> : Float8Conversion<true, 57344, true> {};
#endif

#endif

}  // namespace platform
}  // namespace TW_ABI
}  // namespace tilewright

#endif
