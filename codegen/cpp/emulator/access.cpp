// Loads, stores and atomics, in every address space.
#include <cstring>

#include "emulator/floats.hpp"
#include "emulator/statement.hpp"

namespace emulator {
namespace {

enum Space { kGlobal, kFlat, kShared, kPrivate };

// The sum of two operands and an offset.
struct Address {
  Space space;
  Operand first, second;
  i64 offset;
  std::optional<Operand> buffer = {};  // its descriptor

  u8* of(Wave& wave, int lane, int size, bool writes) const {
    u64 base = second.read(wave);
    if (buffer) {
      // The stack's buffer starts at 0 here, and its scalar offset counts the bytes of all lanes.
      if (buffer->read(wave)) throw Unknown{"a buffer other than the stack"};
      base /= wave.size;
    }
    const u64 address = first.read(wave, lane) + base + offset;
    const u32 aperture = space == kFlat ? address >> 32 : 0;
    const auto within = [&](u8* start, std::size_t limit, const char* name) {
      if (u64(u32(address)) + size <= limit) return start + u32(address);
      throw Fault{format("%d bytes at %d are outside the %zu bytes of %s", size, i32(address),
                         limit, name)};
    };
    if (space == kShared || aperture == kSharedAperture) {
      return within(wave.shared->data(), wave.shared->size(), "the block's shared memory");
    }
    if (space == kPrivate || aperture == kPrivateAperture) {
      const std::size_t each = wave.scratch.size() / wave.size;
      return within(wave.scratch.data() + lane * each, each, "the thread's scratch memory");
    }
    return wave.memory->at(address, size, writes);
  }
};

// Takes the address from the operands that are left once the data is removed.
Address take_address(Statement& statement, std::vector<Operand> o) {
  const std::string& opcode = statement.opcode;
  o.resize(3);
  const i64 offset = statement.number("offset");
  if (starts(opcode, "ds_")) return {kShared, o[0], {}, offset};
  if (starts(opcode, "flat_")) return {kFlat, o[0], {}, offset};
  if (starts(opcode, "scratch_")) return {kPrivate, o[0], o[1], offset};
  if (!starts(opcode, "buffer_")) return {kGlobal, o[0], o[1], offset};
  statement.take("offen");
  return {kPrivate, o[0], o[2], offset, o[1]};
}

// What is moved for each lane.
struct Element {
  int bytes;
  bool is_signed, is_half, is_high;  // a half leaves the rest of its register alone

  u32 extended(const u8* from) const {
    if (bytes == 1) return is_signed ? i8(*from) : *from;
    const u16 both = from[0] | from[1] << 8;
    return is_signed ? i16(both) : both;
  }
  void load(const u8* from, u32* to, int stride) const {
    if (bytes >= 4) {
      for (int word = 0; word < bytes / 4; ++word)
        std::memcpy(to + word * stride, from + 4 * word, 4);
    } else {
      *to = !is_half  ? extended(from)
            : is_high ? pack<u16>(*to, extended(from))
                      : pack<u16>(extended(from), *to >> 16);
    }
  }
  void store(u8* to, const u32* from, int stride) const {
    for (int word = 0; word < bytes / 4; ++word)
      std::memcpy(to + 4 * word, from + word * stride, 4);
    for (int byte = 0; byte < bytes % 4; ++byte) to[byte] = *from >> (8 * byte + 16 * is_high);
  }
};

// From the end of an opcode, such as "ubyte_d16_hi" or "b128".
Element element_of(std::string name) {
  const bool is_high = replace(name, "_hi"),
             is_half = replace(name, "_d16") || replace(name, "d16_");
  const bool is_signed = name[0] == 'i' || name == "sbyte" || name == "sshort";
  static const std::map<std::string, int> kBytes = {
      {"byte", 1},     {"ubyte", 1},    {"sbyte", 1},     {"b8", 1},      {"u8", 1},
      {"i8", 1},       {"short", 2},    {"ushort", 2},    {"sshort", 2},  {"b16", 2},
      {"u16", 2},      {"i16", 2},      {"dword", 4},     {"dwordx2", 8}, {"dwordx3", 12},
      {"dwordx4", 16}, {"dwordx8", 32}, {"dwordx16", 64}, {"b32", 4},     {"b64", 8},
      {"b96", 12},     {"b128", 16},    {"b256", 32},     {"b512", 64}};
  if (!kBytes.count(name)) throw Unknown{"the opcode"};
  return {kBytes.at(name), is_signed, is_half, is_high};
}

constexpr int kRegisterStride = sizeof(Words) / sizeof(u32);

struct Transfer {
  Address address;
  int data;  // its first register
};

// Two transfers happen at once, since the first may load into the second's address.
Action transfer(std::vector<Transfer> transfers, Element element, bool stores) {
  return [=](Wave& wave) {
    each_lane(wave.exec(), [&](int lane) {
      u8* places[2];
      for (std::size_t i = 0; i < transfers.size(); ++i) {
        places[i] = transfers[i].address.of(wave, lane, element.bytes, stores);
      }
      for (std::size_t i = 0; i < transfers.size(); ++i) {
        u32* data = &wave.v[transfers[i].data][lane];
        stores ? element.store(places[i], data, kRegisterStride)
               : element.load(places[i], data, kRegisterStride);
      }
    });
  };
}

Action scalar_load(Statement& statement, Element element) {
  statement.expect(3);
  return [element, o = statement.operands, offset = statement.number("offset")](Wave& wave) {
    const u64 address =
        (o[1].read(wave) + o[2].read(wave) + offset) & -u64(std::min(element.bytes, 4));
    element.load(wave.memory->at(address, element.bytes, false), &wave.s[o[0].index], 1);
  };
}

// `name` is what follows the verb.
Action load_or_store(Statement& statement, std::string name, bool stores) {
  const bool is_pair = replace(name, "2addr_") || (name[0] == '2' && replace(name, "2"));
  const int stride = replace(name, "stride64_") || replace(name, "st64") ? 64 : 1;
  const Element element = element_of(name.substr(name[0] == '_'));
  if (starts(statement.opcode, "s_load")) return scalar_load(statement, element);

  std::vector<Operand> o = statement.operands;
  const int data = stores && !starts(statement.opcode, "buffer_");
  const int first = o[data].index, second = stores ? o.back().index : first + element.bytes / 4;
  o.erase(o.begin() + data);
  const Address address = take_address(statement, o);
  if (!is_pair) return transfer({{address, first}}, element, stores);
  std::vector<Transfer> pair = {{address, first}, {address, second}};
  pair[0].address.offset = statement.number("offset0") * stride * element.bytes;
  pair[1].address.offset = statement.number("offset1") * stride * element.bytes;
  return transfer(pair, element, stores);
}

// The new value, from the old one and the instruction's data.
using Update = u64 (*)(u64 old, u64 data);

template <class T>
Update update_of(const std::string& name) {
  // clang-format off
  if (name == "add") return [](u64 a, u64 b) { return bits_of<T>(from_bits<T>(a) + from_bits<T>(b)); };
  if constexpr (std::is_integral_v<T>) {
    if (name == "sub") return [](u64 a, u64 b) { return a - b; };
    if (name == "min") return [](u64 a, u64 b) { return T(b) < T(a) ? b : a; };
    if (name == "max") return [](u64 a, u64 b) { return T(b) > T(a) ? b : a; };
    if (name == "inc") return [](u64 a, u64 b) { return a >= b ? 0 : a + 1; };
    if (name == "dec") return [](u64 a, u64 b) { return a == 0 || a > b ? b : a - 1; };
    if (name == "and") return [](u64 a, u64 b) { return a & b; };
    if (name == "or")  return [](u64 a, u64 b) { return a | b; };
    if (name == "xor") return [](u64 a, u64 b) { return a ^ b; };
    if (name == "swap" || name == "wrxchg" || name == "storexchg" || starts(name, "cmp")) return [](u64, u64 b) { return b; };
  } else {
    if (name == "min" || name == "min_num") return [](u64 a, u64 b) { return bits_of(extreme<kNoNans>(from_bits<T>(a), from_bits<T>(b), false)); };
    if (name == "max" || name == "max_num") return [](u64 a, u64 b) { return bits_of(extreme<kNoNans>(from_bits<T>(a), from_bits<T>(b), true)); };
  }
  // clang-format on
  return nullptr;
}

template <class Half>
u64 add_halves(u64 a, u64 b) {
  return pack<Half>(part<Half>(a, 0) + part<Half>(b, 0), part<Half>(a, 1) + part<Half>(b, 1));
}

// With the size of its value. `name` is like "smax_x2" or "fmax" up to RDNA2, and "max_i64" later.
std::pair<Update, int> atomic_of(std::string name) {
  if (name == "pk_add_f16") return {add_halves<f16>, 4};
  if (name == "pk_add_bf16") return {add_halves<bf16>, 4};
  if (starts(name, "fm")) name = name.substr(1, 3) + (holds(name, "_x2") ? "_f64" : "_f32");
  if (replace(name, "_f32")) return {update_of<f32>(name), 4};
  if (replace(name, "_f64")) return {update_of<f64>(name), 8};
  const bool is_wide = replace(name, "_x2") || holds(name, "64");
  const bool is_signed = replace(name, "sm", "m") || holds(name, "_i");
  replace(name, "um", "m");
  for (const char* type : {"_b32", "_u32", "_i32", "_b64", "_u64", "_i64"}) replace(name, type);
  if (is_wide) return {is_signed ? update_of<i64>(name) : update_of<u64>(name), 8};
  return {is_signed ? update_of<i32>(name) : update_of<u32>(name), 4};
}

Action atomic(Statement& statement, std::string name) {
  std::vector<Operand> o = statement.operands;
  const bool is_shared = starts(statement.opcode, "ds_"), compares = starts(name, "cmp");
  const bool returns =
      is_shared ? replace(name, "_rtn") : o.size() == (starts(statement.opcode, "flat_") ? 3 : 4);
  const auto [update, bytes] = atomic_of(name);
  if (!update) throw Unknown{"the opcode"};
  const int result = o[0].index;
  o.erase(o.begin(), o.begin() + returns);
  Operand data(Operand::kVector, o[1].index, bytes / 4), expected = data;
  if (compares) expected.index = is_shared ? o[2].index : data.index + data.words;
  if (starts(name, "cmpst_")) std::swap(data, expected);
  o.erase(o.begin() + 1);
  return [=, address = take_address(statement, o), update = update, bytes = bytes](Wave& wave) {
    each_lane(wave.exec(), [&](int lane) {
      u8* place = address.of(wave, lane, bytes, true);
      if (u64(place) % bytes) throw Fault{"an atomic access is misaligned"};
      u64 old = 0;
      std::memcpy(&old, place, bytes);
      const u64 fresh =
          compares && old != expected.read(wave, lane) ? old : update(old, data.read(wave, lane));
      std::memcpy(place, &fresh, bytes);
      for (int word = 0; returns && word < bytes / 4; ++word)
        wave.v[result + word][lane] = old >> 32 * word;
    });
  };
}

}  // namespace

Action decode_access(Statement& statement) {
  const std::string& opcode = statement.opcode;
  const std::string space = opcode.substr(0, opcode.find('_'));
  if (space == "v" || (space == "s" && !starts(opcode, "s_load_"))) return {};
  statement.ignore({"glc", "slc", "dlc", "sc0", "sc1", "nt", "th", "scope"});  // for the caches
  std::string name = opcode.substr(space.size() + 1);
  if (replace(name, "load_") || replace(name, "read")) return load_or_store(statement, name, false);
  if (starts(name, "store_") || starts(name, "write"))
    return load_or_store(statement, name.substr(name[0] == 's' ? 6 : 5), true);
  if (space == "ds" || (space != "buffer" && replace(name, "atomic_")))
    return atomic(statement, name);
  throw Unknown{"the opcode"};
}

}  // namespace emulator
