// DPP, and the instructions that move values between lanes.
#include "emulator/exchange.hpp"

namespace emulator {
namespace {

template <class Source>
Exchange exchange_of(Source source) {
  Exchange exchange;
  for (int lane = 0; lane < 64; ++lane) exchange.sources[lane] = source(lane);
  return exchange;
}

// A row is 16 lanes.
int in_row(int lane, int place) { return place < 0 || place > 15 ? -1 : lane / 16 * 16 + place; }

// clang-format off
constexpr struct { const char* name; int (*source)(int lane, int n); } kDppControls[] = {
    {"row_shl",         [](int lane, int n) { return in_row(lane, lane % 16 + n); }},
    {"row_shr",         [](int lane, int n) { return in_row(lane, lane % 16 - n); }},
    {"row_ror",         [](int lane, int n) { return in_row(lane, (lane - n) & 15); }},
    {"row_share",       [](int lane, int n) { return in_row(lane, n); }},
    {"row_newbcast",    [](int lane, int n) { return in_row(lane, n); }},
    {"row_xmask",       [](int lane, int n) { return lane ^ n; }},
    {"row_mirror",      [](int lane, int)   { return lane ^ 15; }},
    {"row_half_mirror", [](int lane, int)   { return lane ^ 7; }},
    {"row_bcast",       [](int lane, int n) { return lane / (n + 1) * (n + 1) - 1; }},
    {"wave_shl",        [](int lane, int)   { return lane < 63 ? lane + 1 : -1; }},
    {"wave_shr",        [](int lane, int)   { return lane - 1; }},
    {"wave_rol",        [](int lane, int)   { return (lane + 1) & 63; }},
    {"wave_ror",        [](int lane, int)   { return (lane - 1) & 63; }},
};
// clang-format on

std::optional<Exchange> take_dpp_control(Statement& statement) {
  for (const char* name : {"quad_perm", "dpp8"}) {
    const std::vector<int> picks = statement.list(name);
    const int size = picks.size();
    if (size) return exchange_of([&](int lane) { return lane / size * size + picks[lane % size]; });
  }
  for (const auto& control : kDppControls) {
    const int n = statement.number(control.name, -1);
    if (n >= 0) return exchange_of([&](int lane) { return control.source(lane, n); });
  }
  return {};
}

Exchange swizzle(u16 pattern) {
  if (pattern >= 0xc000) throw Unknown{"this kind of swizzle"};
  return exchange_of([&](int lane) {
    if (pattern & 0x8000) return lane / 4 * 4 + (pattern >> lane % 4 * 2 & 3);
    return (lane & 32) | ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
  });
}

void move(Wave& wave, const Exchange& exchange, int to, int from) {
  Words moved;
  each_lane(exchange.apply(wave, wave.v[from], moved),
            [&](int lane) { wave.v[to][lane] = moved[lane]; });
}

Action permute_rows(Statement& statement, int other_row) {
  statement.expect(4);
  std::vector<int> flags = statement.list("op_sel");
  flags.resize(2);
  return [=, o = statement.operands](Wave& wave) {
    const u64 places = u32(o[2].read(wave)) | o[3].read(wave) << 32;
    Exchange exchange = exchange_of(
        [&](int lane) { return in_row(lane ^ other_row, places >> lane % 16 * 4 & 15); });
    exchange.reads_inactive = flags[0], exchange.zero_fills = flags[1];
    move(wave, exchange, o[0].index, o[1].index);
  };
}

// The first register's lanes that have the bit `distance` trade with the second's that lack it.
Action swap_rows(const std::vector<Operand>& o, int distance) {
  return [=](Wave& wave) {
    if (wave.exec() != ones(64)) throw Unknown{"a swap of rows with inactive lanes"};
    for (int lane = 0; lane < 64; ++lane) {
      if (lane & distance) std::swap(wave.v[o[0].index][lane], wave.v[o[1].index][lane - distance]);
    }
  };
}

}  // namespace

u64 Exchange::apply(const Wave& wave, const Words& from, Words& to) const {
  const u64 readable = reads_inactive ? ones(wave.size) : wave.exec();
  u64 written = wave.exec() & enabled;
  for (int lane = 0; lane < wave.size; ++lane) {
    const bool valid = sources[lane] >= 0 && readable >> sources[lane] & 1;
    to[lane] = valid ? from[sources[lane]] : 0;
    if (!valid && !zero_fills) written &= ~(u64{1} << lane);
  }
  return written;
}

std::optional<Exchange> take_dpp(Statement& statement) {
  std::optional<Exchange> dpp = take_dpp_control(statement);
  if (!dpp) return {};
  const int rows = statement.number("row_mask", -1), banks = statement.number("bank_mask", -1);
  for (int lane = 0; lane < 64; ++lane) {
    if (!(rows >> lane / 16 & banks >> lane / 4 % 4 & 1)) dpp->enabled &= ~(u64{1} << lane);
  }
  dpp->reads_inactive = statement.number("fi");
  dpp->zero_fills = statement.take("bound_ctrl") || rows < 0;  // dpp8 has neither modifier
  return dpp;
}

Action decode_exchange(Statement& statement) {
  const std::string& opcode = statement.opcode;
  const std::vector<Operand>& o = statement.operands;
  if (opcode == "v_permlane16_b32") return permute_rows(statement, 0);
  if (opcode == "v_permlanex16_b32") return permute_rows(statement, 16);
  if (opcode == "v_permlane16_swap_b32") return swap_rows(o, 16);
  if (opcode == "v_permlane32_swap_b32") return swap_rows(o, 32);
  if (opcode == "v_readfirstlane_b32") {
    return
        [o](Wave& w) { w.s[o[0].index] = o[1].read(w, w.exec() ? __builtin_ctzll(w.exec()) : 0); };
  }
  if (opcode == "v_readlane_b32") {
    return [o](Wave& w) { w.s[o[0].index] = o[1].read(w, o[2].read(w) % w.size); };
  }
  if (opcode == "v_writelane_b32") {
    const Operand value =
        o[1].is_real ? Operand::constant(bits_of(f32(from_bits<f64>(o[1].value)))) : o[1];
    return [o, value](Wave& w) { w.v[o[0].index][o[2].read(w) % w.size] = value.read(w); };
  }
  if (opcode == "ds_swizzle_b32") {
    statement.take("offset");  // it is printed in five notations, and stored in one
    return [o, exchange = swizzle(statement.encoding)](Wave& w) {
      move(w, exchange, o[0].index, o[1].index);
    };
  }
  if (opcode == "ds_bpermute_b32" || opcode == "ds_permute_b32") {
    return [o, pulls = opcode == "ds_bpermute_b32", offset = statement.number("offset")](Wave& w) {
      Exchange exchange = exchange_of([](int) { return -1; });
      each_lane(w.exec(), [&](int lane) {
        const int other = (o[1].read(w, lane) + offset) / 4 % w.size;
        exchange.sources[pulls ? lane : other] = pulls ? other : lane;
      });
      move(w, exchange, o[0].index, o[2].index);
    };
  }
  return {};
}

}  // namespace emulator
