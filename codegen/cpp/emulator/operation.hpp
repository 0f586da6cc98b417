// A row of the opcode table bound to its operands. A packed or dual instruction is two of these.
#pragma once

#include "emulator/exchange.hpp"
#include "emulator/opcodes.hpp"

namespace emulator {

// An operand, or the bits of it that are read or written.
struct Field : Operand {
  Field() = default;
  Field(const Operand& operand, Type type)
      : Operand(operand), type(type), shift(high_half ? 16 : 0) {}

  Type type = {};
  int shift = 0, bits = 32;
  bool widens = false;      // a source that is an f16, for a row that takes an f32
  bool keeps_rest = false;  // a destination whose other bits stay as they were
};

struct Operation {
  const Opcode* opcode;
  const Opcode* clamp = nullptr;  // of a float result
  bool is_scalar;
  Field sources[kMostArguments], target;
  int flag_register;
  std::optional<Exchange> dpp;

  // Returns the lanes that are to be written. Nothing changes until `commit`.
  u64 compute(const Wave& wave, Results& results) const;
  void commit(Wave& wave, Results& results, u64 lanes) const;
};

}  // namespace emulator
