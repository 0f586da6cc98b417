// A code object's metadata: a tree in the MessagePack format.
#pragma once

#include <string_view>
#include <vector>

#include "emulator/errors.hpp"
#include "emulator/numbers.hpp"

namespace emulator {

struct Metadata {
  u64 number = 0;
  std::string_view text;
  std::vector<Metadata> items;  // a map's keys and values take turns

  // Reads one value, and moves past it.
  static Metadata read(const u8*& bytes) {
    const auto big_endian = [&](int size) {
      u64 value = 0;
      while (size--) value = value << 8 | *bytes++;
      return value;
    };
    const u8 tag = *bytes++;
    Metadata value;
    u64 letters = 0, count = 0;
    // clang-format off
    if (tag < 0x80)                      value.number = tag;
    else if (tag < 0x90)                 count = 2 * (tag - 0x80);
    else if (tag < 0xa0)                 count = tag - 0x90;
    else if (tag < 0xc0)                 letters = tag - 0xa0;
    else if (tag == 0xc2 || tag == 0xc3) value.number = tag - 0xc2;
    else if (tag >= 0xcc && tag <= 0xcf) value.number = big_endian(1 << (tag - 0xcc));
    else if (tag >= 0xd9 && tag <= 0xdb) letters = big_endian(1 << (tag - 0xd9));
    else if (tag == 0xdc || tag == 0xdd) count = big_endian(2 << (tag - 0xdc));
    else if (tag == 0xde || tag == 0xdf) count = 2 * big_endian(2 << (tag - 0xde));
    else throw Unknown{format("the tag 0x%x in a code object's metadata", tag)};
    // clang-format on
    value.text = {reinterpret_cast<const char*>(bytes), letters};
    bytes += letters;
    while (count--) value.items.push_back(read(bytes));
    return value;
  }

  // An empty value if the map lacks the key.
  const Metadata& operator[](std::string_view key) const {
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
      if (items[i].text == key) return items[i + 1];
    }
    static const Metadata kAbsent;
    return kAbsent;
  }
};

}  // namespace emulator
