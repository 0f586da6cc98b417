// Checks each access to device memory, and counts the lines that it touches.
#include "emulator/memory.hpp"

#include <cinttypes>

#include "emulator/errors.hpp"

namespace emulator {

void Memory::map(const void* start, u64 size, Kind kind) {
  mappings_[u64(start) + size] = {u64(start), u64(start) + size, kind};
}

bool Memory::unmap(const void* start) {
  const auto found = mappings_.upper_bound(u64(start));
  if (found == mappings_.end() || found->second.start != u64(start)) return false;
  mappings_.erase(found);
  last_ = {};
  return true;
}

u8* Memory::at(u64 address, int size, bool writes) {
  if (address < last_.start || address >= last_.end) {
    const auto found = mappings_.upper_bound(address);
    last_ = found == mappings_.end() ? Mapping{} : found->second;
  }
  if (address < last_.start || address >= last_.end || last_.end - address < u64(size)) {
    throw Fault{format("%d bytes at 0x%" PRIx64 " are not inside an allocation", size, address)};
  }
  if (writes && last_.kind == kConstants) throw Fault{"it writes to constants"};
  if (counts && last_.kind == kData) {
    for (u64 byte = address, end = address + size; byte < end;) {
      auto& line = (writes ? stored_ : loaded_)[byte / kLineBytes];
      do line.set(byte % kLineBytes);
      while (++byte < end && byte % kLineBytes);
    }
  }
  return reinterpret_cast<u8*>(address);
}

void Memory::count_block() {
  const auto add = [](Lines& lines, Traffic& traffic) {
    traffic.lines += lines.size();
    for (const auto& line : lines) traffic.bytes += line.second.count();
    lines.clear();
  };
  add(loaded_, counts->loads);
  add(stored_, counts->stores);
}

}  // namespace emulator
