// Loads a code object, and decodes the text that llvm-objdump makes of it.
#include "emulator/code_object.hpp"

#include <cxxabi.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "emulator/statement.hpp"

namespace emulator {
namespace {

// Instructions about timing and caches, of which there is no model, by how they start. The last
// places flat scratch memory, which has an aperture of its own here.
constexpr std::string_view kWithoutEffect[] = {"s_nop",
                                               "v_nop",
                                               "s_wait",
                                               "s_delay_alu",
                                               "s_clause",
                                               "s_sleep",
                                               "s_setprio",
                                               "s_inst_prefetch",
                                               "s_set_inst_prefetch",
                                               "s_prefetch",
                                               "s_dcache_",
                                               "buffer_gl",
                                               "buffer_inv",
                                               "buffer_wb",
                                               "global_inv",
                                               "global_wb",
                                               "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)",
                                               "s_setreg_b32 hwreg(HW_REG_FLAT_SCR"};

Action decode(std::string_view text, u32 encoding, const Gpu& gpu) {
  for (const std::string_view start : kWithoutEffect) {
    if (starts(text, start)) return [](Wave&) {};
  }
  // Such as ".long 0x00000000", which may be no more than the padding between two kernels.
  if (text.find('_') >= text.find(' ')) throw Unknown{"the encoding"};
  const std::size_t dual = text.find(" :: ");
  Statement statement(text.substr(0, dual), encoding, gpu);
  std::optional<Statement> partner;
  if (dual != text.npos) partner.emplace(text.substr(dual + 4), encoding, gpu);
  Action action;
  for (const auto decoder : {decode_control, decode_exchange, decode_access}) {
    if (!action) action = decoder(statement);
  }
  if (!action) action = decode_arithmetic(statement, partner ? &*partner : nullptr);
  statement.finish();
  if (partner) partner->finish();
  return action;
}

Unit unit_of(std::string_view text) {
  if (starts(text, "v_")) return kVectorUnit;
  return starts(text, "s_") ? kScalarUnit : starts(text, "ds_") ? kSharedUnit : kMemoryUnit;
}

template <class T>
T read(const char* bytes, u64 index = 0) {
  T value;
  std::memcpy(&value, bytes + index * sizeof value, sizeof value);
  return value;
}

std::string demangled(const std::string& symbol) {
  char* text = abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr);
  const std::string name = text ? text : symbol;
  std::free(text);
  return name;
}

}  // namespace

std::string_view CodeObject::find(const char* bundle, const Gpu& gpu) {
  constexpr std::string_view kMagic = "__CLANG_OFFLOAD_BUNDLE__";
  if (!starts({bundle, kMagic.size()}, kMagic))
    throw Unknown{"compressed code; build without --offload-compress"};
  const char* entry = bundle + kMagic.size() + 8;
  for (u64 left = read<u64>(bundle + kMagic.size()); left--;) {
    const auto [offset, size, letters] = read<std::array<u64, 3>>(entry);
    const std::string name(entry + 24, letters);  // hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-
    if (holds(name + ':', format("-%s:", gpu.target))) return {bundle + offset, size};
    entry += 24 + letters;
  }
  return {};
}

CodeObject::CodeObject(std::string_view elf, const Gpu& gpu, const char* objdump, Memory& memory)
    : memory_(memory) {
  load(elf);
  disassemble(elf, gpu, objdump);
  memory.map(image_.data(), image_.size(), Memory::kConstants);
}

void CodeObject::load(std::string_view elf) {
  constexpr u32 kMetadataNote = 32;
  const char* file = elf.data();
  const auto header = read<Elf64_Ehdr>(file);
  for (int index = 0; index < header.e_shnum; ++index) {
    const auto section = read<Elf64_Shdr>(file + header.e_shoff, index);
    const char *start = file + section.sh_offset, *end = start + section.sh_size;
    if (section.sh_flags & SHF_ALLOC) {
      image_.resize(std::max(image_.size(), section.sh_addr + section.sh_size));
      if (section.sh_type != SHT_NOBITS) std::copy(start, end, &image_[section.sh_addr]);
    }
    for (const char* at = start; section.sh_type == SHT_DYNSYM && at < end;
         at += sizeof(Elf64_Sym)) {
      const auto symbol = read<Elf64_Sym>(at);
      const char* names = file + read<Elf64_Shdr>(file + header.e_shoff, section.sh_link).sh_offset;
      symbols_[names + symbol.st_name] = {symbol.st_value, symbol.st_size};
    }
    for (const char* at = start; section.sh_type == SHT_NOTE && at < end;) {
      const auto note = read<Elf64_Nhdr>(at);
      at += sizeof note + (note.n_namesz + 3) / 4 * 4;
      const u8* contents = reinterpret_cast<const u8*>(at);
      if (note.n_type == kMetadataNote) metadata_ = Metadata::read(contents);
      at += (note.n_descsz + 3) / 4 * 4;
    }
  }
}

void CodeObject::disassemble(std::string_view elf, const Gpu& gpu, const char* objdump) {
  const int file = memfd_create("code_object", 0);
  const std::string command = format("'%s' -d --mcpu=%s /dev/fd/%d", objdump, gpu.target, file);
  FILE* listing = write(file, elf.data(), elf.size()) == ssize_t(elf.size())
                      ? popen(command.c_str(), "r")
                      : nullptr;
  close(file);
  places_.resize(image_.size() / 4);
  char* line = nullptr;  // "\ts_branch 12   // 000000002100: BF82000C <label>"
  for (std::size_t room = 0; listing && getline(&line, &room, listing) > 0;) {
    const char* comment = std::strstr(line, "//");
    if (line[0] != '\t' || !comment) continue;
    char* words = nullptr;
    places_.at(std::strtoull(comment + 2, &words, 16) / 4) = instructions_.size();
    Instruction& instruction = instructions_.emplace_back();
    instruction.text.assign(line + 1, comment - line - 1);
    instruction.text.erase(instruction.text.find_last_not_of(' ') + 1);
    instruction.bytes = std::strspn(words + 1, " 0123456789ABCDEF") / 9 * 4;
    instruction.unit = unit_of(instruction.text);
    try {
      instruction.action = decode(instruction.text, std::strtoul(words + 1, nullptr, 16), gpu);
    } catch (const Unknown& unknown) {
      instruction.unknown = unknown.what;
      instruction.action = [unknown](Wave&) { throw unknown; };
    }
  }
  std::free(line);
  if (!listing || pclose(listing) != 0) throw Unknown{"the code, since this failed: " + command};
}

const Kernel& CodeObject::kernel(const std::string& symbol) {
  if (const auto known = kernels_.find(symbol); known != kernels_.end()) return known->second;
  const Symbol code = symbols_.at(symbol);
  Kernel kernel{demangled(symbol), this, nullptr, {}, u64(&image_[code.offset])};
  std::memcpy(&kernel.descriptor, &image_[symbols_.at(symbol + ".kd").offset], sizeof(Descriptor));
  for (const Metadata& entry : metadata_["amdhsa.kernels"].items) {
    if (entry[".name"].text == symbol) kernel.metadata = &entry;
  }
  for (u64 word = code.offset / 4; word < (code.offset + code.size) / 4; ++word) {
    const Instruction& instruction = instructions_[places_[word]];
    if (instruction.unknown.empty()) continue;
    throw Unknown{instruction.unknown + " in `" + instruction.text + "` of " + kernel.name};
  }
  return kernels_[symbol] = kernel;
}

}  // namespace emulator
