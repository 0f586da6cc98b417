// Draws the cases of an op that has shapes: lengths for its names, and layouts for its tensors.
#include <algorithm>

#include "tools/text.hpp"
#include "verifier/case.hpp"
#include "verifier/named_axes.hpp"
#include "verifier/suite.hpp"

namespace tilewright::verifier {
namespace {

// In each case one named axis is long, and the others are short. In an aligned case, the last name
// of each tensor has a length that is a multiple of the vector width.
constexpr std::int64_t kLongAligned[] = {16, 64, 256, 1024, 4096, 16384};
constexpr std::int64_t kLongOdd[] = {1, 2, 7, 18, 33, 130, 1000, 4099, 9002};
constexpr std::int64_t kShortAligned[] = {16, 16, 32, 48};
constexpr std::int64_t kShort[] = {1, 2, 2, 3, 4, 5, 6, 9};

constexpr const char* kAlignedLayouts[] = {
    "", "", " inplace", " scalars", " in=pad:16 out=pad:16", " broadcast", " number=last"};
constexpr const char* kOddLayouts[] = {"",
                                       " scalars inplace",
                                       " in=start:1 out=start:1",
                                       " in=order:rolled out=order:rolled",
                                       " in=order:reversed",
                                       " out=order:reversed scalars",
                                       " in=pad:1,flip:first out=pad:3 broadcast",
                                       " in=flip:last rest=step:2 out=flip:last",
                                       " in=start:3,step:2 inplace",
                                       " in=order:reversed out=order:reversed",
                                       " in=zero:first out=step:3"};

template <class T, std::size_t kCount>
T one_of(const T (&choices)[kCount], std::uint64_t random) {
  return choices[random % kCount];
}

std::string draw_lengths(const NamedAxes& named, std::size_t long_name, bool aligned, bool empty,
                         std::uint64_t random) {
  const std::vector<std::string> names = named.free_names();
  std::string text;
  for (const std::string& name : names) {
    random = scramble(random);
    Lengths lengths{one_of(kShort, random)};
    if (&name == &names[long_name % names.size()]) {
      lengths[0] = empty ? 0 : aligned ? one_of(kLongAligned, random) : one_of(kLongOdd, random);
    } else if (aligned && named.is_fastest(name)) {
      lengths[0] = one_of(kShortAligned, random);
    }
    if (name == kDots && (random >> 32) % 3 == 0) lengths.insert(lengths.begin(), 3);
    if (name == kDots && lengths == Lengths{1}) lengths.clear();
    text += (text.empty() ? "" : ",") + name + "=" + tools::join(lengths, "x");
  }
  return text.empty() ? "none" : text;
}

// The number of elements in the case's shape or in its largest tensor, whichever is more. It is -1
// if the case is no valid call.
std::int64_t size_of(const std::string& text, const tools::Variant& variant) {
  try {
    const tools::Workload workload = Case(text, variant).workload;
    // Ask the library whether the op's shapes keep the two elements of each byte together.
    if (workload.has_packed() &&
        TW_C(supports)(tools::Call(workload, nullptr).get()) == c::kInvalidArgument)
      return -1;
    std::int64_t size = tools::product(workload.shape);
    for (const tools::Operand& tensor : workload.operands) size = std::max(size, tensor.span());
    return size;
  } catch (const tools::UsageError&) {
    return -1;
  } catch (const WrongShapes&) {  // keep the case, so that running it reports the fault
    return 0;
  }
}

}  // namespace

std::vector<std::string> named_cases(const tools::Variant& variant, bool full, std::uint64_t seed) {
  constexpr int kAttempts = 64, kEmptyCases = 3;
  const NamedAxes named(tools::blank_workload(variant));
  const std::vector<std::string> kinds = tools::split(kDataNames, ' ');
  std::vector<std::string> cases;
  for (int turn = 0; turn < (full ? 240 : 60); ++turn) {
    const bool aligned = turn % 2 == 0;
    const int own = turn / 2;
    // About half the cases take the first kind of data, which shows a lost element.
    const std::uint64_t choice = scramble(seed + turn);
    const std::string words = (aligned ? one_of(kAlignedLayouts, own) : one_of(kOddLayouts, own)) +
                              (" data=" + kinds[choice % 2 * (choice >> 8) % kinds.size()]);
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      // The limit doubles every 16 attempts, since the `lengths` of some ops allow no small case.
      const std::int64_t most = std::int64_t{full ? 200000 : 50000} << attempt / 16;
      const bool empty = !aligned && own >= 1 && own <= kEmptyCases;
      const std::string text =
          draw_lengths(named, own + choice % 2, aligned, empty, choice + attempt) + words;
      const std::int64_t size = size_of(text, variant);
      if (size < 0 || size > most) continue;
      if (std::find(cases.begin(), cases.end(), text) == cases.end()) cases.push_back(text);
      break;
    }
  }
  return cases;
}

}  // namespace tilewright::verifier
