// One instruction as the disassembler prints it, and the decoders that turn it into an action.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "emulator/errors.hpp"
#include "emulator/gpus.hpp"
#include "emulator/wave.hpp"

namespace emulator {

inline bool starts(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}
inline bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != text.npos;
}
// Replaces the first `from`, and says whether there was one.
bool replace(std::string& text, std::string_view from, std::string_view to = "");

struct Operand {
  enum Kind { kConstant, kScalar, kVector } kind = kConstant;
  int index = 0, words = 1;  // of registers
  u64 value = 0;             // of a constant
  bool is_real = false;      // written as 0.5 rather than as bits; `value` is then an f64
  bool is_literal = false;   // 32 bits that follow the instruction
  bool high_half = false, negate = false, absolute = false, extend_sign = false;

  Operand() = default;
  Operand(Kind kind, int index, int words = 1) : kind(kind), index(index), words(words) {}
  explicit Operand(std::string text);
  static Operand constant(u64 value);

  u64 read(const Wave& wave, int lane = 0) const {
    if (kind == kConstant) return value;
    if (kind == kScalar) return words > 1 ? wave.pair(index) : wave.s[index];
    return wave.v[index][lane] | (words > 1 ? u64(wave.v[index + 1][lane]) << 32 : 0);
  }
};

class Statement {
 public:
  // `encoding` is the instruction's first word.
  Statement(std::string_view text, u32 encoding, const Gpu& gpu);

  // Each of these uses up a modifier, such as `offset:16` or `op_sel:[0,1]`.
  std::optional<std::string> take(std::string_view name);
  i64 number(std::string_view name, i64 absent = 0);
  std::vector<int> list(std::string_view name);
  void ignore(std::initializer_list<std::string_view> names);

  // Throws Unknown if a modifier is left that no decoder took.
  void finish() const;
  // Throws Unknown unless there are this many operands.
  void expect(std::size_t count) const;

  std::string opcode;  // without the suffix that names its encoding
  std::vector<Operand> operands;
  u32 encoding;
  const Gpu& gpu;

 private:
  std::vector<std::pair<std::string, std::string>> modifiers_;
};

// Each gives an empty action for an opcode that is not its own.
Action decode_control(Statement& statement);
Action decode_exchange(Statement& statement);
Action decode_access(Statement& statement);
// `partner` is the other half of a dual instruction, if any.
Action decode_arithmetic(Statement& statement, Statement* partner);

}  // namespace emulator
