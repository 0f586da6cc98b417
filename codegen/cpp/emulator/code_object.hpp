// The machine code that one translation unit holds for one GPU, loaded and decoded.
#pragma once

#include <string>

#include "emulator/errors.hpp"
#include "emulator/gpus.hpp"
#include "emulator/metadata.hpp"
#include "emulator/wave.hpp"

namespace emulator {

struct Instruction {
  Action action;
  int bytes = 0;
  Unit unit = kScalarUnit;
  std::string text, unknown;  // the second says what kept it from being decoded
};

// AMD's kernel descriptor.
struct Descriptor {
  u32 shared_bytes, scratch_bytes, argument_bytes, reserved;
  i64 entry_offset;
  u32 more_reserved[5], resources3, resources1, resources2;
  u16 properties;
};

class CodeObject;

struct Kernel {
  std::string name;
  const CodeObject* code;
  const Metadata* metadata;
  Descriptor descriptor;
  u64 entry;
};

class CodeObject {
 public:
  // The ELF file for this GPU in one of clang's offload bundles, or nothing.
  static std::string_view find(const char* bundle, const Gpu& gpu);

  CodeObject(std::string_view elf, const Gpu& gpu, const char* objdump, Memory& memory);
  CodeObject(const CodeObject&) = delete;
  ~CodeObject() { memory_.unmap(image_.data()); }

  // Throws Unknown if any of its instructions is, whether or not a launch would reach it.
  const Kernel& kernel(const std::string& symbol);

  const Instruction& at(u64 address) const {
    const u64 word = (address - u64(image_.data())) / 4;
    if (word >= places_.size() || !places_[word]) throw Fault{"it jumps to where there is no code"};
    return instructions_[places_[word]];
  }

 private:
  struct Symbol {
    u64 offset, size;
  };

  void load(std::string_view elf);
  void disassemble(std::string_view elf, const Gpu& gpu, const char* objdump);

  Memory& memory_;
  std::vector<u8> image_;
  std::map<std::string, Symbol> symbols_;
  Metadata metadata_;
  std::vector<Instruction> instructions_{1};
  std::vector<u32> places_;  // for each word of the image, that of its instruction, or 0
  std::map<std::string, Kernel> kernels_;
};

}  // namespace emulator
