// Starts waves as the hardware would, and has them take turns. Blocks run one after another.
#include "emulator/launch.hpp"

#include <cinttypes>
#include <cstring>
#include <numeric>

namespace emulator {
namespace {

// What registers and memory start as. In most types: NaN, huge, or hugely negative.
constexpr u8 kPoisons[] = {0xff, 0x7b, 0xfb};

class Random {
 public:
  explicit Random(u64 seed) : state_(seed) {}
  u64 below(u64 limit) {
    u64 bits = state_ += 0x9e3779b97f4a7c15;
    for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9;
    return (bits >> 32) % limit;
  }

 private:
  u64 state_;
};

// The kernel's arguments, followed by the packet that describes the launch.
class Constants {
 public:
  Constants(const Launch& launch, Memory& memory)
      : memory_(memory),
        bytes_((launch.kernel.descriptor.argument_bytes + 63) / 64 * 64 + kPacketBytes) {
    const auto put = [&](u64 offset, u64 size, u64 value) {
      std::memcpy(&bytes_[offset], &value, size);
    };
    void** argument = launch.arguments;
    for (const Metadata& entry : (*launch.kernel.metadata)[".args"].items) {
      const std::string_view kind = entry[".value_kind"].text;
      const u64 offset = entry[".offset"].number, size = entry[".size"].number;
      if (kind.substr(0, 7) != "hidden_") std::memcpy(&bytes_[offset], *argument++, size);
      if (kind.substr(0, 18) == "hidden_block_count")
        put(offset, size, kind.back() == 'x' ? launch.blocks : 1);
      if (kind.substr(0, 17) == "hidden_group_size")
        put(offset, size, kind.back() == 'x' ? launch.threads : 1);
    }
    for (int axis = 0; axis < 3; ++axis) {
      put(packet() - arguments() + 4 + 2 * axis, 2, axis ? 1 : launch.threads);
      put(packet() - arguments() + 12 + 4 * axis, 4, axis ? 1 : launch.threads * launch.blocks);
    }
    memory.map(bytes_.data(), bytes_.size(), Memory::kConstants);
  }
  ~Constants() { memory_.unmap(bytes_.data()); }

  u64 arguments() const { return u64(bytes_.data()); }
  u64 packet() const { return arguments() + bytes_.size() - kPacketBytes; }

 private:
  static constexpr int kPacketBytes = 64;
  Memory& memory_;
  std::vector<u8> bytes_;
};

class Grid {
 public:
  Grid(const Launch& launch, Memory& memory)
      : launch_(launch),
        kernel_(launch.kernel),
        memory_(memory),
        constants_(launch, memory),
        random_(launch.seed),
        poison_(kPoisons[random_.below(sizeof kPoisons)]),
        size_(launch.gpu.wave_size()),
        count_((launch.threads + size_ - 1) / size_),
        vectors_(std::min<int>((*kernel_.metadata)[".vgpr_count"].number, kAccumulators)),
        accumulators_((*kernel_.metadata)[".agpr_count"].number) {}

  void run() {
    u64 step = 1 + random_.below(launch_.blocks), block = random_.below(launch_.blocks);
    while (std::gcd(step, launch_.blocks) != 1) ++step;
    for (u64 left = launch_.blocks; left--; block = (block + step) % launch_.blocks)
      run_block(block);
    if (Counts* counts = memory_.counts) {
      for (int unit = 0; unit < kUnits; ++unit) counts->instructions[unit] += executed_[unit];
      counts->launches += 1, counts->waves += launch_.blocks * count_, counts->wave_size = size_;
    }
  }

 private:
  void start(Wave& wave, u32 block, int first_thread) {
    const Descriptor& descriptor = kernel_.descriptor;
    wave.size = size_, wave.pc = kernel_.entry, wave.state = Wave::kRunning, wave.barriers = 0;
    wave.memory = &memory_, wave.shared = &shared_;
    wave.scratch.assign(descriptor.scratch_bytes * size_, poison_);
    std::memset(wave.s, poison_, sizeof wave.s);
    std::memset(wave.v, poison_, vectors_ * sizeof(Words));
    std::memset(wave.v + kAccumulators, poison_, accumulators_ * sizeof(Words));
    wave.s[kScc] &= 1;
    wave.set_pair(kExec, ones(std::min<int>(size_, launch_.threads - first_thread)));
    std::iota(wave.v[kLaneNumbers].begin(), wave.v[kLaneNumbers].end(), 0);
    std::iota(wave.v[0].begin(), wave.v[0].end(), first_thread);
    if (launch_.gpu.generation == 10) {  // the others pack y and z into v0
      for (u32 axis = 1; axis <= (descriptor.resources2 >> 11 & 3); ++axis) wave.v[axis].fill(0);
    }

    // The descriptor's bits ask for these, in this order: the stack's buffer, the packet, the
    // queue, the arguments, the launch's number and the flat scratch.
    const u64 pairs[] = {0, constants_.packet(), 0, constants_.arguments(), 0, 0};
    for (int bit = 0, next = 0; bit < 6; ++bit) {
      if (!(descriptor.properties >> bit & 1)) continue;
      wave.set_pair(next, pairs[bit]);
      next += bit == 0 ? 4 : 2;
    }
    if (launch_.gpu.generation >= 12) {
      wave.s[kTtmp + 9] = block, wave.s[kTtmp + 7] = 0,
                     wave.s[kTtmp + 8] = first_thread / size_ << 25;
      return;
    }
    // After the user's registers: the block's x, y and z, and the wave's offset in the stack's
    // buffer.
    int next = descriptor.resources2 >> 1 & 31;
    for (const int bit : {7, 8, 9, 0}) {
      if (descriptor.resources2 >> bit & 1) wave.s[next++] = bit == 7 ? block : 0;
    }
  }

  bool can_run(const Wave& wave) const {
    const auto has_come = [&](const Wave& other) {
      return other.state == Wave::kEnded || other.barriers >= wave.barriers;
    };
    return wave.state == Wave::kRunning ||
           (wave.state == Wave::kAtBarrier && std::all_of(waves_, waves_ + count_, has_come));
  }

  void run_block(u32 block) {
    shared_.assign(kernel_.descriptor.shared_bytes + launch_.shared_bytes, poison_);
    for (int wave = 0; wave < count_; ++wave) start(waves_[wave], block, wave * size_);
    // Long turns let one wave run far ahead of the rest; short ones interleave them closely.
    const u64 longest_turn = random_.below(4) ? 1 << 20 : 200;
    for (int live = count_; live;) {
      Wave& wave = waves_[random_.below(count_)];
      if (!can_run(wave)) continue;
      take_turn(wave, 1 + random_.below(longest_turn), block);
      live -= wave.state == Wave::kEnded;
    }
    if (memory_.counts) memory_.count_block();
  }

  void take_turn(Wave& wave, u64 length, u32 block) {
    const Instruction* instruction = &kernel_.code->at(wave.pc);
    const auto place = [&] { return " in `" + instruction->text + "` of " + kernel_.name; };
    try {
      for (wave.state = Wave::kRunning; wave.state == Wave::kRunning && length--;) {
        instruction = &kernel_.code->at(wave.pc);
        wave.pc += instruction->bytes;
        ++executed_[instruction->unit];
        instruction->action(wave);
      }
    } catch (const Fault& fault) {
      throw Fault{
          format("%s, for wave %d of block %u", fault.what.c_str(), int(&wave - waves_), block) +
          place()};
    } catch (const Unknown& unknown) {
      throw Unknown{unknown.what + place()};
    }
  }

  static inline Wave waves_[32];
  const Launch& launch_;
  const Kernel& kernel_;
  Memory& memory_;
  Constants constants_;
  Random random_;
  u8 poison_;
  int size_, count_, vectors_, accumulators_;
  std::vector<u8> shared_;
  i64 executed_[kUnits] = {};
};

}  // namespace

void Launch::check() const {
  const u64 most_threads = (*kernel.metadata)[".max_flat_workgroup_size"].number;
  const u64 shared = shared_bytes + kernel.descriptor.shared_bytes;
  const auto require = [&](bool holds, u64 value, const char* problem) {
    if (!holds) throw Fault{format("%" PRIu64 " %s, for ", value, problem) + kernel.name};
  };
  require(threads >= 1 && threads <= most_threads, threads,
          "threads are not a block that the kernel takes");
  require(blocks >= 1 && blocks * threads >> 32 == 0, blocks,
          "blocks are not a grid that the GPU takes");
  require(shared <= u64(gpu.shared_bytes), shared,
          "bytes of shared memory are more than a block has");

  constexpr u32 kNearestWithSubnormals = 0xf0;
  if ((kernel.descriptor.resources1 >> 12 & 0xff) != kNearestWithSubnormals) {
    throw Unknown{"the mode that flushes subnormals or rounds otherwise, of " + kernel.name};
  }
  if ((*kernel.metadata)[".wavefront_size"].number != u64(gpu.wave_size())) {
    throw Unknown{"the wave size of " + kernel.name};
  }
}

void Launch::run(Memory& memory) const { Grid(*this, memory).run(); }

}  // namespace emulator
