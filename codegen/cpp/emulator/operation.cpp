// Runs an operation: reads its sources for all lanes at once, applies its row, and writes the
// result.
#include "emulator/operation.hpp"

namespace emulator {
namespace {

// With this table in place of a shift, the loops over a mask's bits become vector code.
constexpr auto kBit = [] {
  std::array<u32, 32> bits = {};
  for (int bit = 0; bit < 32; ++bit) bits[bit] = 1u << bit;
  return bits;
}();

// All ones in each lane of the mask.
void spread(u64 mask, Words& words, int lanes) {
  for (int first = 0; first < lanes; first += 32) {
    for (int bit = 0; bit < 32; ++bit)
      words[first + bit] = u32(mask >> first) & kBit[bit] ? ~0u : 0;
  }
}

u64 gather(const Words& flags, int lanes) {
  u64 mask = 0;
  for (int first = 0; first < lanes; first += 32) {
    u32 half = 0;
    for (int bit = 0; bit < 32; ++bit) half |= -flags[first + bit] & kBit[bit];
    mask |= u64(half) << first;
  }
  return mask;
}

template <class Function>
void transform(const Words& from, Words& to, int lanes, Function function) {
  for (int lane = 0; lane < lanes; ++lane) to[lane] = function(from[lane]);
}

const Words* fetch(const Wave& wave, const Field& source, Words* spare, int lanes) {
  if (source.kind == Operand::kVector) return &wave.v[source.index];
  const u64 value = source.read(wave);
  if (lanes == 1) {
    spare[0][0] = value, spare[1][0] = value >> 32;
  } else if (source.type.kind == Type::kFlag) {
    spread(value, spare[0], lanes);
  } else {
    spare[0].fill(value);
    if (source.type.bits == 64) spare[1].fill(value >> 32);
  }
  return spare;
}

const Words* modify(const Words* words, const Field& source, Words* spare, int lanes) {
  if (source.shift || source.bits < 32) {
    const int up = std::max(32 - source.shift - source.bits, 0), down = up + source.shift;
    const u32 kept = source.extend_sign ? ~0u : ones(32 - down);
    transform(*words, *spare, lanes, [=](u32 word) { return i32(word << up) >> down & kept; });
    words = spare;
  }
  if (source.widens) {
    transform(*words, *spare, lanes, [](u32 word) { return bits_of<f32>(from_bits<f16>(word)); });
    words = spare;
  }
  if (source.absolute || source.negate) {
    const int top = source.type.bits == 64;
    const u32 sign = 1u << (source.type.bits - 1) % 32;
    const u32 cleared = source.absolute ? sign : 0, flipped = source.negate ? sign : 0;
    if (top) spare[0] = words[0];
    transform(words[top], spare[top], lanes, [=](u32 word) { return (word & ~cleared) ^ flipped; });
    words = spare;
  }
  return words;
}

}  // namespace

u64 Operation::compute(const Wave& wave, Results& results) const {
  const int lanes = is_scalar ? 1 : wave.size;
  u64 written = is_scalar ? 1 : wave.exec();
  if (!written) return 0;
  Words spare[kMostArguments][2];
  const Words* arguments[kMostArguments];
  for (int place = 0; place < opcode->arity; ++place) {
    const Words* words = fetch(wave, sources[place], spare[place], lanes);
    if (place == 0 && dpp) {
      for (int word = 0; word < sources[0].words; ++word)
        written = dpp->apply(wave, words[word], spare[0][word]);
      words = spare[0];
    }
    arguments[place] = modify(words, sources[place], spare[place], lanes);
  }
  opcode->run(arguments, results, lanes);
  if (clamp) {
    std::copy_n(results.value, 2, spare[0]);
    arguments[0] = spare[0];
    clamp->run(arguments, results, lanes);
  }
  return written;
}

void Operation::commit(Wave& wave, Results& results, u64 lanes) const {
  const int words = (opcode->result.bits + 31) / 32, size = wave.size;
  if (is_scalar) {
    for (int word = 0; word < words; ++word) wave.s[target.index + word] = results.value[word][0];
    if (opcode->sets_flag) wave.s[kScc] = results.flag[0];
    return;
  }
  if (opcode->sets_flag)
    wave.set_mask(flag_register, lanes ? gather(results.flag, size) & lanes : 0);
  if (!lanes) return;
  for (int word = 0; word < words; ++word) {
    Words &value = results.value[word], &old = wave.v[target.index + word];
    if (target.bits < 32) {
      const u32 shift = target.shift, own = ones(target.bits) << shift,
                kept = target.keeps_rest ? ~own : 0;
      for (int lane = 0; lane < size; ++lane)
        value[lane] = (value[lane] << shift & own) | (old[lane] & kept);
    }
    if (lanes == ones(size)) {
      old = value;
    } else {
      Words chosen;
      spread(lanes, chosen, size);
      for (int lane = 0; lane < size; ++lane) old[lane] ^= (old[lane] ^ value[lane]) & chosen[lane];
    }
  }
}

}  // namespace emulator
