// The wave size and lane exchange of each AMD generation. Part of amd.hpp.
//
// A DPP or permlane move stays in the vector unit. A swizzle or bpermute goes through the shared
// memory's crossbar and must be waited for, so those are left for what the others cannot reach.
#pragma once

namespace tilewright {
inline namespace TW_ABI {
namespace platform {

// kWaveSize means something in device code alone: one binary may hold both sizes, and the planner
// asks the device. `mask` is a constant once the caller's loop is unrolled, so one case remains.
#if defined(__GFX6__) || defined(__GFX7__)

inline constexpr int kWaveSize = 64;

// These have neither DPP nor bpermute.
TW_DEVICE u32 word_xor(u32 value, int mask) {
  u32 found = 0;
  TW_ROLLED for (int lane = 0; lane < kWaveSize; ++lane) {
    const u32 offered = __builtin_amdgcn_readlane(value, lane);
    if ((thread_id() % kWaveSize ^ mask) == lane) found = offered;
  }
  return found;
}

#else

template <int Control>
TW_DEVICE u32 dpp_move(u32 value) {
  constexpr int kAllRows = 0xf, kAllBanks = 0xf;
  return __builtin_amdgcn_update_dpp(0u, value, Control, kAllRows, kAllBanks, true);
}

// Any mask, at the price of the crossbar.
TW_DEVICE u32 permute_xor(u32 value, int mask) {
  const u32 lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
  return __builtin_amdgcn_ds_bpermute((lane ^ mask) * 4, value);
}

#if defined(__GFX8__) || defined(__GFX9__) || !defined(__HIP_DEVICE_COMPILE__)

inline constexpr int kWaveSize = 64;

TW_DEVICE u32 word_xor(u32 value, int mask) {
  // Each of these DPP controls happens to be an xor of the lane's number.
  constexpr int kXor1 = 0xb1, kXor2 = 0x4e, kXor3 = 0x1b;  // quad_perm
  constexpr int kXor7 = 0x141;                             // row_half_mirror
  constexpr int kXor8 = 0x128;                             // row_ror:8
  constexpr int kSwizzleXor16 = 16 << 10 | 0x1f;           // the masks for xor and for and
  switch (mask) {
    case 1:
      return dpp_move<kXor1>(value);
    case 2:
      return dpp_move<kXor2>(value);
    case 4:
      return dpp_move<kXor3>(dpp_move<kXor7>(value));
    case 8:
      return dpp_move<kXor8>(value);
    case 16:
      return __builtin_amdgcn_ds_swizzle(value, kSwizzleXor16);
  }
  return permute_xor(value, mask);
}

#else  // gfx10 and later

inline constexpr int kWaveSize = 32;

TW_DEVICE u32 word_xor(u32 value, int mask) {
  constexpr int kRowXor = 0x160;                                  // row_xmask
  constexpr u32 kLowLanes = 0x76543210, kHighLanes = 0xfedcba98;  // each takes its own twin
  switch (mask) {
    case 1:
      return dpp_move<kRowXor | 1>(value);
    case 2:
      return dpp_move<kRowXor | 2>(value);
    case 4:
      return dpp_move<kRowXor | 4>(value);
    case 8:
      return dpp_move<kRowXor | 8>(value);
    case 16:
      value = __builtin_amdgcn_permlanex16(value, value, kLowLanes, kHighLanes, false, false);
      // Clang 15 would sink it into a branch that uses the result, where the twins are inactive.
      forget(value);
      return value;
  }
  return permute_xor(value, mask);
}

#endif
#endif

template <int N>
TW_DEVICE void lane_xor(u32 (&words)[N], int mask) {
  TW_UNROLL for (u32& word : words) word = word_xor(word, mask);
}

}  // namespace platform
}  // namespace TW_ABI
}  // namespace tilewright
