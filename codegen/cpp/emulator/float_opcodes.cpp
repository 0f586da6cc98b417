// The opcodes of float arithmetic. Those that the hardware approximates are rounded well here.
#include "emulator/floats.hpp"

namespace emulator {
namespace {

constexpr f64 kTurn = 6.283185307179586;

template <class Half>
f32 dot2(u32 a, u32 b, f32 sum) {
  return sum + part<Half>(a, 0) * part<Half>(b, 0) + part<Half>(a, 1) * part<Half>(b, 1);
}

template <Nans kWinners, class T>
T least(T a, T b) {
  return extreme<kWinners>(a, b, false);
}
template <Nans kWinners, class T>
T most(T a, T b) {
  return extreme<kWinners>(a, b, true);
}

template <Nans k, class T>
T median(T a, T b, T c) {
  if (a != a || b != b || c != c) return least<k>(least<k>(a, b), c);
  const T top = most<k>(most<k>(a, b), c);
  return top == a ? most<k>(b, c) : top == b ? most<k>(a, c) : most<k>(a, b);
}

// clang-format off
// The three kinds of minimum and maximum have three sets of names.
template <class T, Nans k>
void extremes(Table& t, const std::string& min, const std::string& max, const std::string& end) {
  const auto row = [&](const std::string& name) -> Opcode& { return t["v_" + name + end]; };
  row(min) = [](T a, T b) { return least<k>(a, b); };
  row(max) = [](T a, T b) { return most<k>(a, b); };
  if constexpr (sizeof(T) < 8) {
    row(min + "3") = [](T a, T b, T c) { return least<k>(least<k>(a, b), c); };
    row(max + "3") = [](T a, T b, T c) { return most<k>(most<k>(a, b), c); };
    row(min + max) = [](T a, T b, T c) { return most<k>(least<k>(a, b), c); };
    row(max + min) = [](T a, T b, T c) { return least<k>(most<k>(a, b), c); };
    if constexpr (k != kAllNans) row("med3") = [](T a, T b, T c) { return median<k>(a, b, c); };
  }
}

template <class T>
void floats(Table& t) {
  using Int = std::conditional_t<sizeof(T) == 2, i16, i32>;
  t["v_add_?"]        = [](T a, T b) -> T { return a + b; };
  t["v_sub_?"]        = [](T a, T b) -> T { return a - b; };
  t["v_subrev_?"]     = [](T a, T b) -> T { return b - a; };
  t["v_mul_?"]        = [](T a, T b) -> T { return a * b; };
  t["v_fma_?"]        = [](T a, T b, T c) { return fused(a, b, c); };
  t["v_fmac_?"]       = t["v_fmaak_?"] = t["v_fmamk_?"] = t["v_fma_?"];
  t["v_floor_?"]      = [](T a) -> T { return std::floor(+a); };
  t["v_ceil_?"]       = [](T a) -> T { return std::ceil(+a); };
  t["v_trunc_?"]      = [](T a) -> T { return std::trunc(+a); };
  t["v_rndne_?"]      = [](T a) -> T { return std::rint(+a); };
  t["v_fract_?"]      = [](T a) { return fraction(a); };
  t["v_ldexp_?"]      = [](T a, Int n) -> T { return std::ldexp(+a, n); };
  t["v_frexp_mant_?"] = [](T a) -> T { int n; return std::frexp(+a, &n); };
  t[sizeof(T) == 2 ? "v_frexp_exp_i16_?" : "v_frexp_exp_i32_?"] =
                        [](T a) -> Int { return std::isfinite(+a) && a != 0 ? std::ilogb(+a) + 1 : 0; };
  t["v_rcp_?"]        = [](T a) { return flushed<T>(1 / flushed(a)); };
  t["v_sqrt_?"]       = [](T a) -> T { return std::sqrt(+flushed(a)); };
  t["v_rsq_?"]        = [](T a) -> T { return 1 / std::sqrt(f64(flushed(a))); };
  t["v_div_fixup_?"]  = [](T q, T b, T a) { return division_fixup(q, b, a); };
  t["v_cmp_class_?"]  = [](T a, Int classes) { return (classes >> class_of(a) & 1) != 0; };
  t["v_clamp_?"]      = [](T a) { return a > 1 ? T(1) : a > 0 ? a : T(0); };  // the modifier
  if constexpr (sizeof(T) < 8) {
    t["v_exp_?"] = [](T a) { return flushed<T>(std::exp2(f64(a))); };
    t["v_log_?"] = [](T a) -> T { return std::log2(f64(flushed(a))); };
    t["v_sin_?"] = [](T a) -> T { return std::sin(kTurn * std::fmod(f64(a), 1)); };
    t["v_cos_?"] = [](T a) -> T { return std::cos(kTurn * std::fmod(f64(a), 1)); };
  }
  if constexpr (sizeof(T) > 2) {
    t["v_div_scale_?"] = [](T x, T b, T a) { return division_scale(x, b, a); };
    t["v_div_fmas_?"]  = [](T a, T b, T c, bool vcc) { return division_fma(a, b, c, vcc); };
  }
  extremes<T, kSignallingNans>(t, "min", "max", "_?");
  extremes<T, kNoNans>(t, "min", "max", "_num_?");
  extremes<T, kAllNans>(t, "minimum", "maximum", "_?");
  add_comparisons<T>(t, "v_cmp_");
}

}  // namespace

void add_float_opcodes(Table& t) {
  t.add(floats<f16>, "f16");
  t.add(floats<f32>, "f32");
  t.add(floats<f64>, "f64");
  t["v_rcp_iflag_f32"]  = t["v_rcp_f32"];
  t["v_mad_f32"]        = [](f32 a, f32 b, f32 c) { return flushed(flushed(flushed(a) * flushed(b)) + flushed(c)); };
  t["v_mac_f32"]        = t["v_madak_f32"] = t["v_madmk_f32"] = t["v_mad_f32"];
  t["v_fma_mix_f32"]    = t["v_fma_f32"];
  t["v_fma_mixlo_f16"]  = t["v_fma_mixhi_f16"] = [](f32 a, f32 b, f32 c) -> f16 { return fused(a, b, c); };
  t["v_dot2_f32_f16"]   = t["v_dot2c_f32_f16"] = [](u32 a, u32 b, f32 c) { return dot2<f16>(a, b, c); };
  t["v_dot2_f32_bf16"]  = t["v_dot2c_f32_bf16"] = [](u32 a, u32 b, f32 c) { return dot2<bf16>(a, b, c); };
  t["v_pack_b32_f16"]   = [](f16 a, f16 b) { return pack(a, b); };
  t["v_trig_preop_f64"] = [](f64 a, u32 segment) { return two_over_pi(a, segment); };
}
// clang-format on

}  // namespace emulator
