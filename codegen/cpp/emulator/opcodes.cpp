// Gathers the rows of the table.
#include "emulator/opcodes.hpp"

#include "emulator/statement.hpp"

namespace emulator {

Table::Table() {
  add_scalar_opcodes(*this);
  add_integer_opcodes(*this);
  add_float_opcodes(*this);
  add_conversions(*this);
}

Opcode& Table::operator[](const char* name) {
  std::string whole = name;
  while (replace(whole, "?", suffix_)) continue;
  if (holds(whole, "#")) replace(whole, "#", suffix_.substr(1));
  return rows_[whole];
}

const Opcode* Table::find(const std::string& name) const {
  const auto found = rows_.find(name);
  return found == rows_.end() ? nullptr : &found->second;
}

void Table::add(void (*family)(Table&), const char* suffix) {
  suffix_ = suffix;
  family(*this);
}

}  // namespace emulator
