// Runs the same C++ in the emulator and on the host, and prints each line whose results differ. It
// reaches families of instructions that the library's kernels may not use yet.
#include <cstdint>
#include <cstdio>
#include <initializer_list>

struct dim3 {
  unsigned x, y, z;
};
extern "C" {
int hipLaunchKernel(const void*, dim3, dim3, void**, size_t, struct ihipStream_t*);
int hipHostRegister(void*, size_t, unsigned);
const char* hipGetErrorString(int);
}

#define BOTH __attribute__((host, device, always_inline))
#define KERNEL __attribute__((global, amdgpu_flat_work_group_size(1, 64))) void
#define THREAD __builtin_amdgcn_workitem_id_x()
#define BLOCK __builtin_amdgcn_workgroup_id_x()

using u64 = uint64_t;
template <class T>
using Two = T __attribute__((ext_vector_type(2)));
template <int N>
using Words = uint32_t __attribute__((ext_vector_type(N)));

constexpr int kLanes = 64, kCases = 16 * kLanes, kMostResults = 400, kCells = kLanes;

struct Results {
  u64 values[kMostResults];
  int lines[kMostResults];
};

struct Log {
  Results& results;
  int count = 0;

  template <class T>
  BOTH void add(T value, int line) {
    u64 bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    results.values[count] = bits, results.lines[count++] = line;
  }
};
#define LOG(...) log.add(__VA_ARGS__, __LINE__)

template <class T>
BOTH T as(u64 bits) {
  T value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
BOTH void arithmetic(Log& log, T a, T b, T c) {
  LOG(T(a + b));
  LOG(T(c - a));
  LOG(T(a * b));
  LOG(__builtin_elementwise_max(a, b));
  LOG(__builtin_elementwise_min(__builtin_elementwise_min(a, b), c));
  LOG(__builtin_elementwise_min(__builtin_elementwise_max(a, b), c));
}

template <class T, int kBits>
BOTH void integers(Log& log, u64 x, u64 y, u64 z) {
  const T a = as<T>(x), b = as<T>(y), c = as<T>(z), n = c & T(kBits - 1);
  arithmetic(log, a, b, c);
  LOG(T(a * b + c));
  LOG(T(a << n));
  LOG(T(a >> n));
  LOG(T((a & ~b) | (c ^ b)));
  LOG(T(~(a ^ b) & ~(b | c)));
  LOG(__builtin_elementwise_add_sat(a, b));
  LOG(__builtin_elementwise_sub_sat(a, b));
}

template <class T>
BOTH void floats(Log& log, T a, T b, T c) {
  arithmetic(log, a, b, c);
  LOG(T(-a * __builtin_elementwise_abs(b)));
  LOG(T(a * T(0.5) + T(2)));
  LOG(T(a / b));
  LOG(__builtin_elementwise_fma(a, b, -c));
  LOG(__builtin_elementwise_maximum(a, c));
  LOG(__builtin_elementwise_floor(a));
  LOG(__builtin_elementwise_roundeven(b));
}

// The device has an instruction for each of these, which the compiler seldom finds by itself.
BOTH void fields(Log& log, uint32_t a, uint32_t b, uint32_t c) {
  const int start = c % 16, width = 1 + c / 16 % 16;
  const uint32_t picks = c & 0x07070707;
#ifdef __HIP_DEVICE_COMPILE__
  const uint32_t found[] = {
      __builtin_amdgcn_ubfe(a, start, width), __builtin_amdgcn_sbfe(a, start, width),
      __builtin_amdgcn_alignbyte(a, b, c % 4), __builtin_amdgcn_perm(a, b, picks)};
#else
  const u64 both = u64(a) << 32 | b;
  uint32_t found[] = {a << (32 - start - width) >> (32 - width),
                      uint32_t(int32_t(a << (32 - start - width)) >> (32 - width)),
                      uint32_t(both >> c % 4 * 8), 0};
  for (int at = 0; at < 32; at += 8) found[3] |= (both >> 8 * (picks >> at & 7) & 255) << at;
#endif
  for (const uint32_t value : found) LOG(value);
}

BOTH void everything(Results& results, u64 x, u64 y, u64 z) {
  Log log{results};
  integers<int8_t, 8>(log, x, y, z);
  integers<uint16_t, 16>(log, x, y, z);
  integers<int16_t, 16>(log, x >> 16, y, z >> 16);
  integers<Two<uint16_t>, 16>(log, x, y, z);
  integers<Two<int16_t>, 16>(log, x, y, z);
  integers<uint32_t, 32>(log, x, y, z);
  integers<int32_t, 32>(log, x, y, z);
  integers<u64, 64>(log, x, y, z);
  integers<int64_t, 64>(log, x, y, z);

  const uint32_t a = x, b = y, c = z;
  fields(log, a, b, c);
  LOG(uint32_t(u64(a) * b >> 32));
  LOG(int32_t(int64_t(int32_t(a)) * int32_t(b) >> 32));
  LOG(u64(__uint128_t(x) * y >> 64));
  LOG(int64_t(int32_t(a)) * int32_t(b) + int64_t(z));
  LOG((a & 0xffffff) * (b >> 8) + c);
  LOG((int32_t(a) >> 8) * (int32_t(b) >> 9));
  LOG(a / (b >> c % 32 | 1));
  LOG(int64_t(x) % (int64_t(y >> 1 >> c % 64) | 1));
  LOG(__builtin_clzg(a >> c % 32, 32) + 100 * __builtin_clzg(x >> c % 64, 64));
  LOG(__builtin_ctzg(a << c % 32, 32) + 100 * __builtin_ctzg(x << c % 64, 64));
  LOG(__builtin_clrsb(int32_t(a) >> c % 32));
  LOG(__builtin_popcount(a) + 100 * __builtin_popcountll(~y));
  LOG(__builtin_bitreverse64(x) ^ __builtin_bitreverse32(b));
  LOG(__builtin_bswap64(x));
  LOG(__builtin_rotateleft32(a, c) + __builtin_rotateright64(y, c));
  LOG((a >> 5 & 0x7ff) + (int32_t(b << 7) >> 19));
  LOG(a | 1u << c % 32);
  LOG((a & 0xffff) | (b & 0xffff0000));
  LOG((x < y) + 2 * (int32_t(a) >= int32_t(c)) + 4 * (int16_t(a) > -77) + 8 * (b < 40000));

  // No NaN and no zero, whose bits the host may choose otherwise.
  const float p = int32_t(a | 1) / 1e8f, q = int32_t(b | 1) / 3e8f, r = int32_t(c | 1) / 7e6f;
  using f16 = _Float16;
  const auto half = [](float value) {
    return as<f16>(__builtin_bit_cast(uint16_t, f16(value)) | 1);
  };
  floats<f16>(log, half(p), half(q), half(r));
  floats(log, Two<f16>{half(p), half(r)}, Two<f16>(half(q)), Two<f16>{half(r), half(p)});
  floats<float>(log, p, q, r);
  floats(log, Two<float>{p, r}, Two<float>(q), Two<float>{r, p});
  floats<double>(log, p, q / 3.0, r);
  LOG(__builtin_fmaf(half(p), q, half(r)));
  LOG(float(x) + float(int64_t(y)) + float(b >> 8 & 255));
  LOG(int32_t(r) + int64_t(r * 1e12) + int16_t(half(r)));
  LOG(f16(int16_t(a)));
}

struct Memory {
  u64 inputs[kCases + 2];
  Results vector[kCases], scalar[kCases];
  u64 cells[2][kCells], sums[kLanes];
  Results lanes[kLanes], loads;
};

KERNEL by_lanes(Memory* m) {
  const u64* in = m->inputs + BLOCK * kLanes + THREAD;
  everything(m->vector[in - m->inputs], in[0], in[1], in[2]);
}
// Its values are the same in every lane, so the compiler turns to the scalar unit.
KERNEL by_blocks(Results* __restrict results, const u64* __restrict in) {
  everything(results[BLOCK], in[BLOCK], in[BLOCK + 1], in[BLOCK + 2]);
}

// Every width of scalar load.
template <class... T>
BOTH void load_each(Results& results, const u64* in) {
  Log log{results};
  const auto fold = [&](auto value) {
    if constexpr (__is_integral(decltype(value)))
      LOG(int64_t(value));
    else
      LOG(__builtin_reduce_xor(value * (value + 1)));
  };
  int place = 0;
  (fold(reinterpret_cast<const T*>(in)[place += 7]), ...);
}
BOTH void load_all(Results& results, const u64* in) {
  load_each<int8_t, uint8_t, int16_t, uint16_t, int32_t, Words<2>, Words<3>, Words<4>, Words<8>,
            Words<16>>(results, in);
}
KERNEL loads(Results* __restrict results, const u64* __restrict in) { load_all(*results, in); }

// What a lane learns of the others in its half of the block, which is a wave or part of one.
KERNEL across_lanes(Memory* m) {
  Log log{m->lanes[THREAD]};
  const uint32_t own = m->inputs[THREAD], half = THREAD % __builtin_amdgcn_wavefrontsize() & 32;
  const u64 votes = __builtin_amdgcn_ballot_w64(own & 1) & 0xffffffffull << half;
  LOG(uint32_t(votes >> half));
  LOG(__builtin_amdgcn_mbcnt_hi(votes >> 32, __builtin_amdgcn_mbcnt_lo(votes, 0)));
  LOG(__builtin_amdgcn_ds_bpermute(4 * (half + own % 32), own));
  LOG(__builtin_amdgcn_ds_permute(4 * (half + (THREAD + 5) % 32), own));
}
void across_lanes_on_host(Results& results, const u64* half, int lane) {
  Log log{results};
  uint32_t votes = 0;
  for (int other = 0; other < 32; ++other) votes |= (half[other] & 1) << other;
  LOG(votes);
  LOG(__builtin_popcount(votes & ~(~0u << lane)));
  LOG(uint32_t(half[half[lane] % 32]));
  LOG(uint32_t(half[(lane + 27) % 32]));
}

// Their order does not matter.
#define FETCH(verb, ...) \
  __hip_atomic_##verb(__VA_ARGS__, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
template <class T>
BOTH void update(u64* cells, u64 bits) {
  const auto cell = [&](int index) { return reinterpret_cast<T*>(cells + index); };
  const T value = T(int64_t(bits));
  FETCH(fetch_add, cell(0), T(bits % 1000));
  FETCH(fetch_min, cell(1), value);
  FETCH(fetch_max, cell(2), value);
  // What the lanes take out, and what is left, add up to what they put in.
  FETCH(fetch_add, cell(3), FETCH(exchange, cell(4), T(bits % 1000)));
  if constexpr (__is_integral(T)) {
    FETCH(fetch_sub, cell(5), value);
    FETCH(fetch_xor, cell(6), value);
    FETCH(fetch_or, cell(7), T(1) << bits % 23);
    FETCH(fetch_and, cell(7), value | 0xffffff);
    for (T old = 0; !FETCH(compare_exchange_strong, cell(8), &old, old - value, __ATOMIC_RELAXED);)
      continue;
  }
}
template <class... T>
struct Updates {
  static BOTH void apply(u64* cells, u64 bits) { ((update<T>(cells, bits), cells += 9), ...); }
  static void settle(u64* cells) {
    ((cells[3] = as<T>(cells[3]) + as<T>(cells[4]), cells[4] = 0, cells += 9), ...);
  }
};
using AllUpdates = Updates<uint32_t, int32_t, u64, int64_t, float, double>;

KERNEL atomics(Memory* m) {
  __attribute__((shared)) u64 cells[kCells];
  const auto barrier = [] {
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
    __builtin_amdgcn_s_barrier();
  };
  cells[THREAD] = 0;
  barrier();
  const u64 bits = m->inputs[THREAD];
  const int zero = bits == 12345;  // an index that the compiler cannot see keeps each lane's atomic
  AllUpdates::apply(m->cells[0] + zero, bits);
  AllUpdates::apply(cells + zero, bits);
  barrier();
  m->cells[1][THREAD] = cells[THREAD];
  // The compiler makes this a scan across the wave, and one atomic.
  m->sums[THREAD] = FETCH(fetch_add, (uint32_t*)m->cells[0] + 2 * kCells - 1, uint32_t(bits));
}

int main() {
  alignas(64) static Memory m;
  hipHostRegister(&m, sizeof m, 0);
  const u64 edges[] = {0, 1, ~0ull, 0x8000000080008080, 0x7fffffff7fff7f7f};
  u64 random = 1;
  for (u64& input : m.inputs) {
    random = random * 6364136223846793005 + 1442695040888963407;
    input = random >> 62 ? random ^ random >> 29 : edges[(random >> 32) % 5];
  }
  void *whole = &m, *scalar = m.scalar, *inputs = m.inputs;
  void *one[] = {&whole}, *two[] = {&scalar, &inputs};
  int error =
      hipLaunchKernel((void*)by_lanes, {kCases / kLanes, 1, 1}, {kLanes, 1, 1}, one, 0, nullptr);
  error |= hipLaunchKernel((void*)by_blocks, {kCases, 1, 1}, {1, 1, 1}, two, 0, nullptr);
  error |= hipLaunchKernel((void*)atomics, {1, 1, 1}, {kLanes, 1, 1}, one, 0, nullptr);
  error |= hipLaunchKernel((void*)across_lanes, {1, 1, 1}, {kLanes, 1, 1}, one, 0, nullptr);
  scalar = &m.loads;
  error |= hipLaunchKernel((void*)loads, {1, 1, 1}, {1, 1, 1}, two, 0, nullptr);
  if (error) return std::puts(hipGetErrorString(error)), 1;

  int compared = 0;
  const auto compare = [&](u64 found, u64 wanted, const char* what, int where) {
    ++compared;
    if (found != wanted) std::printf("%s %d: %lx, not %lx\n", what, where, found, wanted);
  };
  const auto compare_all = [&](const Results& found, const Results& wanted, const char* what) {
    for (int k = 0; wanted.lines[k]; ++k)
      compare(found.values[k], wanted.values[k], what, wanted.lines[k]);
  };
  for (int i = 0; i < kCases; ++i) {
    Results wanted = {};
    everything(wanted, m.inputs[i], m.inputs[i + 1], m.inputs[i + 2]);
    compare_all(m.vector[i], wanted, "vector, line");
    compare_all(m.scalar[i], wanted, "scalar, line");
  }
  Results loaded = {}, learnt = {};
  load_all(loaded, m.inputs);
  compare_all(m.loads, loaded, "load, line");
  u64 cells[kCells] = {};
  for (int lane = 0; lane < kLanes; ++lane) {
    across_lanes_on_host(learnt, m.inputs + lane / 32 * 32, lane % 32);
    compare_all(m.lanes[lane], learnt, "across lanes, line");
    AllUpdates::apply(cells, m.inputs[lane]);
  }
  for (u64* some : {cells, m.cells[0], m.cells[1]}) AllUpdates::settle(some);
  for (int k = 0; k < kCells - 1; ++k) {
    compare(m.cells[0][k], cells[k], "global cell", k);
    compare(m.cells[1][k], cells[k], "shared cell", k);
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    if (lane % 32)
      compare(uint32_t(m.sums[lane] - m.sums[lane - 1]), uint32_t(m.inputs[lane - 1]), "scan, lane",
              lane);
  }
  std::printf("compared %d\n", compared);
}
