// Splits an instruction's text into its opcode, operands and modifiers.
#include "emulator/statement.hpp"

#include <cctype>
#include <cstdlib>

namespace emulator {
namespace {

const std::map<std::string, Operand>& named_operands() {
  const auto scalar = [](int index, int words = 1) {
    return Operand(Operand::kScalar, index, words);
  };
  static const std::map<std::string, Operand> named = {
      {"vcc", scalar(kVcc, 2)},
      {"vcc_lo", scalar(kVcc)},
      {"vcc_hi", scalar(kVcc + 1)},
      {"exec", scalar(kExec, 2)},
      {"exec_lo", scalar(kExec)},
      {"exec_hi", scalar(kExec + 1)},
      {"flat_scratch_lo", scalar(kFlatScratch)},
      {"flat_scratch_hi", scalar(kFlatScratch + 1)},
      {"m0", scalar(kM0)},
      {"src_scc", scalar(kScc)},
      {"null", Operand::constant(0)},
      {"off", Operand::constant(0)},
      {"src_shared_base", Operand::constant(u64(kSharedAperture) << 32)},
      {"src_private_base", Operand::constant(u64(kPrivateAperture) << 32)},
      // Older compilers read the top 16 bits of each aperture from a hardware register.
      {"hwreg(HW_REG_SH_MEM_BASES, 0, 16)", Operand::constant(kPrivateAperture >> 16)},
      {"hwreg(HW_REG_SH_MEM_BASES, 16, 16)", Operand::constant(kSharedAperture >> 16)},
  };
  return named;
}

// Removes `open` and `close` from around the text, if they are there.
bool unwrap(std::string& text, std::string_view open, std::string_view close) {
  if (!starts(text, open)) return false;
  text = text.substr(open.size(), text.size() - open.size() - close.size());
  return true;
}

bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)); }

}  // namespace

bool replace(std::string& text, std::string_view from, std::string_view to) {
  const std::size_t place = text.find(from);
  if (place != text.npos) text.replace(place, from.size(), to);
  return place != text.npos;
}

Operand Operand::constant(u64 value) {
  Operand operand;
  operand.value = value;
  return operand;
}

Operand::Operand(std::string text) {
  negate = unwrap(text, "neg(", ")") || (!is_digit(text[1]) && unwrap(text, "-", ""));
  absolute = unwrap(text, "|", "|");
  extend_sign = unwrap(text, "sext(", ")");
  high_half = replace(text, ".h");
  replace(text, ".l");

  if (const auto named = named_operands().find(text); named != named_operands().end()) {
    kind = named->second.kind, index = named->second.index;
    words = named->second.words, value = named->second.value;
  } else if (is_digit(text[text[0] == '-'])) {
    is_real = holds(text, ".");
    is_literal = starts(text, "0x");
    value = is_real ? bits_of(std::atof(text.c_str())) : std::strtoull(text.c_str(), nullptr, 0);
    if (starts(text, "0.159")) value = 0x3fc45f306dc9c882;  // 1 / 2 pi, which is printed short
  } else {
    const std::size_t digits = text.find_first_of("[0123456789");
    const std::string file = text.substr(0, digits);
    if (digits == text.npos || (file != "v" && file != "a" && file != "s" && file != "ttmp")) {
      throw Unknown{"the operand " + text};
    }
    char* rest = nullptr;  // of "7" or "[4:7]"
    const int first = std::strtol(&text[digits + (text[digits] == '[')], &rest, 10);
    kind = file == "v" || file == "a" ? kVector : kScalar;
    index = first + (file == "a" ? int{kAccumulators} : file == "ttmp" ? int{kTtmp} : 0);
    words = *rest == ':' ? std::atoi(rest + 1) - first + 1 : 1;
  }
}

Statement::Statement(std::string_view text, u32 encoding, const Gpu& gpu)
    : encoding(encoding), gpu(gpu) {
  const auto next_word = [&] {
    const std::size_t bracket = starts(text, "hwreg(") ? text.find(')') : 0;  // it holds blanks
    const std::string_view word = text.substr(0, text.find(' ', bracket));
    text.remove_prefix(std::min(text.find_first_not_of(' ', word.size()), text.size()));
    return word;
  };
  opcode = next_word();
  for (const char* suffix : {"_e32", "_e64", "_sdwa", "_dpp"}) replace(opcode, suffix);
  for (bool more = !text.empty(); more;) {
    const std::string_view word = next_word();
    more = word.back() == ',';
    operands.emplace_back(std::string(word.substr(0, word.size() - more)));
  }
  while (!text.empty()) {
    const std::string_view word = next_word(), name = word.substr(0, word.find(':'));
    modifiers_.emplace_back(name, word.substr(std::min(name.size() + 1, word.size())));
  }
}

std::optional<std::string> Statement::take(std::string_view name) {
  for (auto modifier = modifiers_.begin(); modifier != modifiers_.end(); ++modifier) {
    if (modifier->first != name) continue;
    std::string value = std::move(modifier->second);
    modifiers_.erase(modifier);
    return value;
  }
  return {};
}

i64 Statement::number(std::string_view name, i64 absent) {
  const auto value = take(name);
  return value ? std::strtoll(value->c_str(), nullptr, 0) : absent;
}

std::vector<int> Statement::list(std::string_view name) {
  std::vector<int> digits;
  for (const char letter : take(name).value_or("")) {
    if (is_digit(letter)) digits.push_back(letter - '0');
  }
  return digits;
}

void Statement::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) take(name);
}

void Statement::finish() const {
  if (!modifiers_.empty()) throw Unknown{"the modifier " + modifiers_.front().first};
}

void Statement::expect(std::size_t count) const {
  if (operands.size() != count) throw Unknown{"this number of operands"};
}

}  // namespace emulator
