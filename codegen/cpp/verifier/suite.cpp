// Chooses a variant's cases: the fixed lists, rows of many lengths, and its named tiles' edges.
#include "verifier/suite.hpp"

#include <algorithm>

#include "tools/text.hpp"
#include "verifier/case.hpp"
#include "verifier/fixed_cases.hpp"
#include "verifier/shapes.hpp"
#include "verifier/view.hpp"

namespace tilewright::verifier {
namespace {

using tools::format;

class Suite {
 public:
  Suite(bool reduces, bool full, std::uint64_t seed)
      : reduces_(reduces), full_(full), turn_(seed) {}

  // A case that names no data gets some.
  void add(const std::string& text) {
    if (text.find("data=") != std::string::npos) return add_once(text);
    // One element that is lost, doubled or misplaced must show. In a long reduction it does with
    // only two kinds of data, and in a permute with values that all differ.
    constexpr std::int64_t kLarge = 8000, kHuge = 200000;
    const std::string shape = text.substr(0, text.find(' '));
    const std::int64_t size =
        shape == "scalar" ? 1 : tools::product(tools::parse_integers(shape, 'x', text));
    const std::vector<std::string> kinds =
        tools::split(full_ && size < kHuge ? kDataNames
                     : !reduces_           ? "random positive wide"
                     : size < kLarge ? "integers random spikes negative integers special positive"
                                     : "integers spikes",
                     ' ');
    ++turn_;
    for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
      if (full_ || kind == turn_ % kinds.size()) add_once(text + " data=" + kinds[kind]);
    }
  }

  template <std::size_t kCount>
  void add(const char* const (&texts)[kCount]) {
    for (const char* text : texts) add(text);
  }

  // Enough rows to fill a block and start another, with weights shaped as a model's are.
  void add_rows(int length, bool several_inputs) {
    const int rows = std::clamp(3000 / length, length > 20000 && !full_ ? 1 : 2, 260) + 1;
    const char* const weights[] = {" rest=ones:0", " last=ones:0", ""};
    const std::string text =
        format("%dx%d%s", rows, length, several_inputs ? weights[turn_ % 3] : "");
    if (full_) add(text + " in=start:1 inplace");
    add(text + (turn_ % 4 == 0 ? " inplace" : ""));
  }

  // Below, at and above a tile's edge along each axis, and past a second tile.
  void add_tile_edges(int m, int n) {
    const int edges[][2] = {{m, n},         {m + 1, n + 1}, {m - 1, n - 1}, {1, 2 * n + 1},
                            {2 * m + 1, 1}, {m + 1, n},     {m, n + 1},     {m + 1, 3 * n}};
    for (int edge = 0; edge < (full_ ? 8 : 5); ++edge) {
      const int rows = std::max(edges[edge][0], 1), columns = std::max(edges[edge][1], 1);
      add_for_tile(format("%dx%d", rows, columns));
      if (edge > 1 && !full_) continue;
      add_for_tile(reduces_ ? format("%dx%d axes=0", columns, rows)
                            : format("%dx%d in=pad:8 out=pad:8", rows, columns));
    }
  }

  std::vector<std::string> cases;

 private:
  void add_for_tile(const std::string& text) {
    add(text + (reduces_ ? " data=integers" : " data=random"));
    if (full_) add(text);
  }

  void add_once(const std::string& text) {
    if (std::find(cases.begin(), cases.end(), text) == cases.end()) cases.push_back(text);
  }

  bool reduces_, full_;
  std::uint64_t turn_;
};

// The cases that an op with subscripts can run, with the keys and the tables laid out in turns.
std::vector<std::string> with_subscripts(const std::vector<std::string>& cases,
                                         const tools::Workload& blank) {
  bool picks_from_whole = false, has_whole = false;
  for (int input = 0; input < blank.num_inputs(); ++input) {
    picks_from_whole |= blank.info(input).subscripts != 0 && !blank.is_table(input);
    has_whole |= !blank.is_table(input) && !blank.has_one_value_a_row(input);
  }
  std::vector<std::string> kept;
  for (const std::string& text : cases) {
    const auto has = [&](const char* word) { return text.find(word) != text.npos; };
    const std::string shape = text.substr(0, text.find(' '));
    const int rank =
        shape == "scalar" ? 0 : 1 + static_cast<int>(std::count(shape.begin(), shape.end(), 'x'));
    if ((picks_from_whole && (rank == 0 || has("axes="))) || (!has_whole && rank > 8) ||
        (blank.has_any(&c::OperandInfo::accumulates) && has("invariant")))
      continue;
    const int turn = scramble(kept.size()) % 6, left = turn == 0 ? 0 : turn == 1 ? 2 : 1;
    std::string words = format(" left=%d", left);
    if (turn > 0 && turn < 5 && rank > 0) words += format(" keys=ones:%x", rank - 1);
    kept.push_back(has("keys=") || has("left=") ? text : text + words);
  }
  return kept;
}

bool suits(const std::string& text, const tools::Variant& variant) {
  try {
    Case(text, variant);
  } catch (const tools::UsageError&) {
    return false;
  } catch (const WrongShapes&) {  // its run reports that
  }
  return true;
}

// Lengthens the fewest last axes of each case that make it one for 4-bit tensors, or drops it.
std::vector<std::string> with_even_lengths(const std::vector<std::string>& cases,
                                           const tools::Variant& variant) {
  std::vector<std::string> kept;
  for (const std::string& text : cases) {
    const std::size_t end = std::min(text.find(' '), text.size());
    if (text.compare(0, end, "scalar") == 0) continue;
    tools::Lengths shape = tools::parse_integers(text.substr(0, end), 'x', text);
    for (auto length = shape.rbegin(); length != shape.rend(); ++length) {
      *length += *length % 2;
      const std::string even = tools::join(shape, "x") + text.substr(end);
      if (!suits(even, variant)) continue;
      kept.push_back(even);
      break;
    }
  }
  return kept;
}

// Gives the cases each k in turn, and drops those whose rows are too short for one that is fixed.
std::vector<std::string> with_limits(const std::vector<std::string>& cases,
                                     const tools::Variant& variant) {
  constexpr int kLimits[] = {2, 8, 50, 1, 34, 256, 4};
  std::vector<std::string> kept;
  std::size_t turn = 0;
  for (const std::string& text : cases) {
    const std::string own = text + format(" k=%d", kLimits[turn++ % std::size(kLimits)]);
    if (tools::blank_workload(variant).has_packed() || suits(own, variant)) kept.push_back(own);
  }
  return kept;
}

// For the instances that take any layout.
std::vector<std::string> general_cases(const tools::Variant& variant, const Program& program,
                                       bool full, std::uint64_t seed) {
  const c::OpInfo& op = *variant.front()->op;
  const bool reduces = !tools::is_elementwise(op);
  Suite suite(reduces, full, seed);
  if (reduces) {
    const auto is_full = [](const c::OperandInfo* tensor) { return tensor->extent == c::kFull; };
    const bool several_inputs =
        std::count_if(op.operands, op.operands + op.num_inputs, is_full) > 1;
    for (const int length : shapes::kRowLengths) suite.add_rows(length, several_inputs);
    suite.add(shapes::kReducing);
    if (op.num_inputs > 1) suite.add(shapes::kReducingBroadcasts);
    const auto outputs = op.operands + op.num_inputs;
    if (!std::all_of(op.operands, outputs, is_full) &&
        !std::all_of(outputs, outputs + op.num_outputs, is_full)) {
      suite.add(shapes::kRowsInPlace);
    }
    if (program.takes_empty_rows()) suite.add(shapes::kEmptyRows);
    if (full) {
      for (const int length : shapes::kRowLengthsFull) suite.add_rows(length, several_inputs);
      suite.add(shapes::kReducingFull);
    }
  } else {
    suite.add(shapes::kElementwise);
    if (full) suite.add(shapes::kElementwiseFull);
  }
  for (const c::InstanceInfo* instance : variant) {
    const auto [m, n] = instance->block_tile;
    if (m > 0) suite.add_tile_edges(m, n);
  }
  if (op.num_inputs > 1) suite.add(shapes::kNumbers);
  const tools::Workload blank = tools::blank_workload(variant);
  if (program.has_scans()) suite.add(shapes::kScans);
  if (program.uses(Kind::kRandom)) suite.add(shapes::kSeeds);
  if (blank.has_any(&c::OperandInfo::subscripts)) {
    suite.add(shapes::kSubscripts);
    suite.cases = with_subscripts(suite.cases, blank);
  }
  if (program.uses(Kind::kRank)) suite.cases = with_limits(suite.cases, variant);
  return blank.has_packed() ? with_even_lengths(suite.cases, variant) : suite.cases;
}

}  // namespace

std::vector<std::string> suite(const tools::Variant& variant, const Program& program, bool full,
                               std::uint64_t seed) {
  std::vector<std::string> cases;
  if (!is_fixed(*variant.front())) {
    cases = tools::blank_workload(variant).has_shapes()
                ? named_cases(variant, full, seed)
                : general_cases(variant, program, full, seed);
  }
  const auto add = [&](const std::string& text) {
    if (std::find(cases.begin(), cases.end(), text) == cases.end()) cases.push_back(text);
  };
  for (const c::InstanceInfo* instance : variant) {
    const std::vector<std::string> kinds = tools::split(kDataNames, ' ');
    std::vector<std::string> own;
    for (const FixedCase* listed = kFixedCases; listed->instance; ++listed) {
      if (std::string_view(listed->instance) == instance->name) own.push_back(listed->text);
    }
    if (own.empty()) continue;
    // Every length gets the data that shows a lost element. The other kinds take turns.
    for (std::size_t length = 0; length < own.size(); ++length) {
      for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
        if (full || kinds[kind] == "integers" || (kind + seed) % own.size() == length)
          add(own[length] + " data=" + kinds[kind]);
      }
    }
    add(own.back() + " scalars inplace data=random");
  }
  return cases;
}

}  // namespace tilewright::verifier
