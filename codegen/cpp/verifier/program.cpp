// Reads a program from its row of the generated table.
#include "verifier/program.hpp"

#include <algorithm>

#include "tools/text.hpp"
#include "verifier/functions.hpp"

namespace tilewright::verifier {
namespace {

// In the order of Kind. Any other name is a function's.
constexpr const char* kKindNames =
    "input gather scalar number index position count place length convert round_to where random "
    "lt le gt ge eq ne and or not add sub mul div floordiv mod pow maximum minimum atan2 copysign "
    "bit_and bit_or bit_xor shift_left shift_right neg abs sign relu floor ceil round trunc sqrt "
    "(function) cumsum cumprod cummax cummin scan rank sum prod max min var centre argmax argmin "
    "threshold";

Node parse_node(const std::string& text) {
  static const std::vector<std::string> names = tools::split(kKindNames, ' ');
  const std::vector<std::string> words = tools::split(text, ' ');
  const auto name = std::find(names.begin(), names.end(), words[0]);
  Node node;
  node.kind = name == names.end() ? Kind::kFunction : static_cast<Kind>(name - names.begin());
  if (node.kind == Kind::kFunction) node.function = &function_named(words[0]);
  node.type = &Format::named(words[1]);
  if (node.kind == Kind::kInput || node.kind == Kind::kGather || node.kind == Kind::kPlace)
    node.level = Level::kElement;
  for (auto word = words.begin() + 2; word != words.end(); ++word) {
    const std::string value = word->substr(1);
    if (*word == "row") {
      node.level = Level::kRow;
    } else if (*word == "fast") {
      node.fast = true;
    } else if (*word == "reverse") {
      node.reverse = true;
    } else if (*word == "exclusive") {
      node.exclusive = true;
    } else if (word->front() != '=') {
      node.args.push_back(static_cast<int>(tools::parse_integer(*word, text)));
    } else if (node.kind == Kind::kPlace || node.kind == Kind::kLength) {
      node.axis = value;
    } else if (node.kind == Kind::kRoundTo) {
      node.target = &Format::named(value);
    } else if (node.kind == Kind::kNumber && node.type->is_float()) {
      node.real = tools::parse_real(value, text);
    } else {
      node.whole = tools::parse_integer(value, text);
    }
  }
  return node;
}

}  // namespace

Program::Program(const ProgramText& text, const c::OpInfo& op) : default_axes(text.axes) {
  for (const std::string& part : tools::split(text.nodes, ';')) {
    Node node = parse_node(part);
    for (const int arg : node.args) node.level = std::max(node.level, nodes[arg].level);
    if (node.is_reducer()) node.level = Level::kRow;
    if (node.kind == Kind::kIndex || node.kind == Kind::kPosition || node.is_scan())
      node.level = Level::kElement;
    if (node.kind == Kind::kRank && nodes[node.args[1]].kind == Kind::kConvert)
      limits |= 1u << nodes[nodes[node.args[1]].args[0]].whole;
    nodes.push_back(node);
  }
  std::vector<char> in_subscript(nodes.size(), false);
  for (const std::string& output : tools::split(text.results, ' ')) {
    const std::vector<std::int64_t> places = tools::parse_integers(output, ',', text.signature);
    stored.push_back(op.num_inputs + static_cast<int>(places[0]));
    results.push_back(static_cast<int>(places[1]));
    for (const int place : targets.emplace_back(places.begin() + 2, places.end()))
      in_subscript[place] = true;
  }
  std::vector<bool> in_random(nodes.size()), in_factor(nodes.size());
  for (std::size_t place = nodes.size(); place-- > 0;) {
    const Node& node = nodes[place];
    const bool loads = node.kind == Kind::kInput || node.kind == Kind::kGather;
    if (loads && in_subscript[place]) keys |= 1u << node.whole;
    if (loads && in_random[place]) seeds |= 1u << node.whole;
    if (loads && in_factor[place]) factors |= 1u << node.whole;
    for (const int arg : node.args) in_factor[arg] = in_factor[arg] || in_factor[place];
    if (node.kind == Kind::kScan) in_factor[node.args[0]] = true;
    for (const int arg : node.args)
      in_random[arg] = in_random[arg] || in_random[place] || node.kind == Kind::kRandom;
    for (const int arg : node.args)
      in_subscript[arg] |= node.kind == Kind::kGather ||
                           (in_subscript[place] && !node.is_reducer() && node.kind != Kind::kRank);
  }
}

std::vector<std::vector<int>> Program::subscripts_of(int operand) const {
  std::vector<std::vector<int>> uses;
  for (const Node& node : nodes) {
    if (node.kind == Kind::kGather && node.whole == operand) uses.push_back(node.args);
  }
  for (std::size_t store = 0; store < stored.size(); ++store) {
    if (stored[store] == operand && !targets[store].empty()) uses.push_back(targets[store]);
  }
  return uses;
}

bool Program::has_scans() const {
  return std::any_of(nodes.begin(), nodes.end(), [](const Node& node) { return node.is_scan(); });
}

bool Program::uses(Kind kind) const {
  for (const Node& node : nodes) {
    if (node.kind == kind) return true;
  }
  return false;
}

}  // namespace tilewright::verifier
