// Device memory. Its addresses are the host's, but a kernel may touch only what was mapped.
#pragma once

#include <bitset>
#include <map>
#include <unordered_map>

#include "emulator/counts.hpp"
#include "emulator/numbers.hpp"

namespace emulator {

class Memory {
 public:
  // Constants are a launch's arguments and a code object's tables: read-only, and never counted.
  enum Kind { kData, kConstants };

  void map(const void* start, u64 size, Kind kind);
  bool unmap(const void* start);

  // Faults unless all the bytes lie in one mapping.
  u8* at(u64 address, int size, bool writes);

  // Adds the lines touched since the last call.
  void count_block();

  Counts* counts = nullptr;

 private:
  struct Mapping {
    u64 start, end;
    Kind kind;
  };
  using Lines = std::unordered_map<u64, std::bitset<kLineBytes>>;

  std::map<u64, Mapping> mappings_;  // by their ends
  Mapping last_ = {};
  Lines loaded_, stored_;
};

}  // namespace emulator
