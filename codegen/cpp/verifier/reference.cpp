// Interprets a program a row at a time, with one pass over the row for each reducer and output.
#include "verifier/reference.hpp"

#include <algorithm>
#include <stdexcept>

#include "verifier/arithmetic.hpp"
#include "verifier/functions.hpp"
#include "verifier/reducers.hpp"

namespace tilewright::verifier {
namespace {

class Interpreter {
 public:
  Interpreter(const Program& program, const tools::Workload& workload, const Views& views,
              const tools::Bytes& memory, bool atomic)
      : nodes_(program.nodes),
        stored_(program.stored),
        results_(program.results),
        targets_(program.targets),
        workload_(workload),
        views_(views),
        memory_(memory.data()),
        atomic_(atomic),
        values_(nodes_.size()),
        scanned_(nodes_.size()),
        passes_(nodes_.size()) {
    for (const Node& node : nodes_) {
      if (!node.is_reducer() && !node.is_scan()) continue;
      for (const int arg : node.args) plan_pass(arg);
    }
    for (const int result : results_) plan_pass(result);
    for (const std::vector<int>& target : targets_) {
      for (const int subscript : target) plan_pass(subscript);
    }
  }

  Expectation run() {
    const int first = workload_.num_inputs(), outputs = workload_.op->num_outputs;
    Expectation expected(outputs);
    std::vector<Stores> stores(outputs);
    for (int output = 0; output < outputs; ++output)
      expected[output].elements.reserve(views_.rows * views_.operands[first + output].columns());
    for (row_ = 0; row_ < views_.rows; ++row_) {
      for (std::size_t place = 0; place < nodes_.size(); ++place) {
        column_ = 0;
        if (nodes_[place].level != Level::kElement) values_[place] = compute(nodes_[place]);
        if (nodes_[place].is_scan()) scanned_[place] = scan_row(nodes_[place]);
      }
      for (std::size_t store = 0; store < results_.size(); ++store) {
        const View& view = views_.operands[stored_[store]];
        const int output = stored_[store] - first;
        for (column_ = 0; column_ < view.columns(); ++column_) {
          if (targets_[store].empty()) {
            expected[output].elements.push_back(finish(results_[store], view));
          } else {
            scatter(store, stores[output]);
          }
        }
      }
    }
    for (int output = 0; output < outputs; ++output) {
      expected[output].scattered =
          stores[output].outcome(*views_.operands[first + output].format,
                                 workload_.info(first + output).accumulates, memory_);
    }
    return expected;
  }

 private:
  Bits load(const View& view) const {
    return view.format->load(memory_, view.offset(row_, column_));
  }

  // Lists the nodes that must be worked out anew for each element to get `root`.
  void plan_pass(int root) {
    std::vector<char> needed(root + 1, false);
    needed[root] = true;
    passes_[root].clear();
    for (int place = root; place >= 0; --place) {
      if (!needed[place] || nodes_[place].level != Level::kElement) continue;
      passes_[root].insert(passes_[root].begin(), place);
      for (const int arg : nodes_[place].args) needed[arg] |= !nodes_[place].is_scan();
    }
  }

  const Value& at_element(int root) {
    for (const int place : passes_[root])
      values_[place] = nodes_[place].is_scan() ? scanned_[place][column_] : compute(nodes_[place]);
    return values_[root];
  }

  // visit(subscripts) for each value that they may have. -1 and the length stand for all outside.
  template <class Visit>
  void each_pick(const View& view, const std::vector<int>& subscripts, Visit visit,
                 Lengths chosen = {}) const {
    if (chosen.size() == subscripts.size()) return visit(chosen);
    const Integers range = values_[subscripts[chosen.size()]].whole;
    const std::int64_t length = view.picked_lengths[chosen.size()];
    const std::int64_t first = std::clamp<std::int64_t>(range.lo, -1, length),
                       last = std::clamp<std::int64_t>(range.hi, -1, length);
    for (chosen.push_back(first); chosen.back() <= last; ++chosen.back())
      each_pick(view, subscripts, visit, chosen);
  }

  Value gather(const Node& node) const {
    const View& view = views_.operands[node.whole];
    const Format& format = *view.format;
    const c::OperandInfo& info = workload_.info(node.whole);
    const Value fill = number_as(info.fill, format);
    const Value beyond = info.has_fill ? fill : nan_or_highest(format);
    Value found = format.is_float() ? Value(Reals::none()) : Value(Integers::none());
    each_pick(view, node.args, [&](const Lengths& at) {
      const std::optional<std::int64_t> offset = view.pick(row_, column_, at);
      const Value& outside = *std::min_element(at.begin(), at.end()) < 0 ? fill : beyond;
      const Value one = offset ? value_of(format.load(memory_, *offset), format) : outside;
      format.is_float() ? found.real.include(one.real) : found.whole.include(one.whole);
    });
    return found;
  }

  static Value nan_or_highest(const Format& format) {
    if (!format.is_float()) return Integers::exactly(format.highest());

    return Reals::exactly(format.kind == Format::kNumbersOnly ? format.largest() : NAN);
  }

  static Value number_as(const c::Number& number, const Format& format) {
    if (number.is_integer)
      return convert(Integers::exactly(number.integer), Format::named("i64"), format);
    return convert(Reals::exactly(number.real), Format::named("f64"), format);
  }

  void scatter(std::size_t store, Stores& stores) {
    const View& view = views_.operands[stored_[store]];
    const auto ranked = workload_.ranked_length(stored_[store]);
    bool sure = true;
    for (const int subscript : targets_[store]) sure &= at_element(subscript).whole.is_one_number();
    const Value& value = at_element(results_[store]);
    each_pick(view, targets_[store], [&](const Lengths& at) {
      if (ranked > 0 && at[0] >= ranked) return;
      if (const auto offset = view.pick(row_, column_, at))
        stores.add(*offset, value, *nodes_[results_[store]].type, sure);
    });
  }

  // Rows and columns each count through their axes in row-major order.
  std::int64_t place_along(const std::string& name) const {
    std::int64_t rest[] = {row_, column_};
    for (int axis = static_cast<int>(workload_.shape.size()) - 1;; --axis) {
      std::int64_t& own = rest[is_column_axis(workload_, axis)];
      const std::int64_t length = std::max<std::int64_t>(workload_.shape[axis], 1);
      if (workload_.axis_names[axis] == name) return own % length;
      own /= length;
    }
  }

  Expected finish(int result, const View& output) {
    const Format &type = *nodes_[result].type, &format = *output.format;
    if (nodes_.size() == 1 && nodes_[0].kind == Kind::kInput) {
      if (const View& input = views_.operands[nodes_[0].whole];
          input.format == &format && format.width >= 8) {
        const std::int64_t same = format.ordinal(load(input));  // a copy keeps every bit
        return {same, same, false};
      }
    }
    const Value& value = at_element(result);
    if (!workload_.op->blends) return expect(value, type, format);
    const double alpha = workload_.scalars.end()[-2], beta = workload_.scalars.back();
    if (alpha == 1 && beta == 0) return expect(value, type, format);

    const Format& blend = type.is_float() ? type : Format::named("f64");
    const auto scaled = [&](double factor, const Value& x, const Format& from) {
      return apply(Kind::kMul, Reals::exactly(blend.round(factor)), convert(x, from, blend).real,
                   blend);
    };
    Reals total = scaled(alpha, value, type);
    if (beta != 0) {
      total = apply(Kind::kAdd, total, scaled(beta, value_of(load(output), format), format), blend);
    }
    return expect(total.with_either_zero(), blend, format);
  }

  Value compute(const Node& node) {
    const Format& type = *node.type;
    switch (node.kind) {
      case Kind::kInput: {
        const View& view = views_.operands[node.whole];
        return value_of(load(view), *view.format);
      }
      case Kind::kGather:
        return gather(node);
      case Kind::kScalar: {
        const double value = workload_.scalars[node.whole];
        if (type.is_float()) return Reals::exactly(type.round(value));
        // A default is exact, where a double may not be.
        const c::Number& usual = workload_.op->scalar_defaults[node.whole];
        return Integers::exactly(value == usual.real ? usual.integer : type.saturate(value));
      }
      case Kind::kIndex:
        return Integers::exactly(column_);
      case Kind::kPosition:
        return Integers::exactly(views_.row_positions[row_] + views_.column_positions[column_]);
      case Kind::kPlace:
        return Integers::exactly(place_along(node.axis));
      case Kind::kLength:
        return Integers::exactly(workload_.lengths.at(node.axis)[0]);
      case Kind::kCount:
        return Integers::exactly(views_.columns);
      case Kind::kNumber:
        if (type.is_float()) return Reals::exactly(type.round(node.real));
        return Integers::exactly(type.wrap(node.whole));
      case Kind::kThreshold:
        return threshold_of_row(node);
      default:
        return node.is_reducer() ? reduce_row(node) : operate(node);
    }
  }

  Value operate(const Node& node) const {
    const Format &type = *node.type, &first_type = *nodes_[node.args[0]].type;
    const Value &a = values_[node.args[0]], &b = values_[node.args.back()];
    switch (node.kind) {
      case Kind::kConvert:
        return convert(a, first_type, type);
      case Kind::kRoundTo:
        return convert(a, first_type, *node.target);
      case Kind::kWhere:
        return choose(a.whole, values_[node.args[1]], b, type);
      case Kind::kRandom:
        return draw(a.whole, b.whole);
      case Kind::kAnd:
        return Integers{a.whole.lo & b.whole.lo, a.whole.hi & b.whole.hi};
      case Kind::kOr:
        return Integers{a.whole.lo | b.whole.lo, a.whole.hi | b.whole.hi};
      case Kind::kNot:
        return Integers{!a.whole.hi, !a.whole.lo};
      case Kind::kFunction:
        return evaluate(*node.function, a.real, type, node.fast);
      case Kind::kDiv:
        return divide(node, a.real, b.real);
      default:
        break;
    }
    if (node.kind <= Kind::kNe) return compare(node.kind, a, b, first_type);
    if (!type.is_float()) return apply(node.kind, a.whole, b.whole, type);
    if (node.kind == Kind::kMul && &a == &b && !a.real.is_one_number()) {
      const Reals size = apply(Kind::kAbs, a.real, a.real, type);  // a square is never negative
      return apply(Kind::kMul, size, size, type);
    }
    return apply(node.kind, a.real, b.real, type);
  }

  static Value choose(const Integers& condition, Value a, const Value& b, const Format& type) {
    if (condition.is_one_number()) return condition.lo ? a : b;
    type.is_float() ? a.real.include(b.real) : a.whole.include(b.whole);
    return a;
  }

  // Elements that share a divisor may be multiplied by its reciprocal.
  Reals divide(const Node& node, const Reals& a, const Reals& b) const {
    const Format& type = *node.type;
    Reals quotient = apply(Kind::kDiv, a, b, type);
    const bool shared = node.level == Level::kElement && nodes_[node.args[1]].level != node.level;
    if (!quotient.has_numbers() || !(shared || node.fast)) return quotient;
    for (const double end : {quotient.lo, quotient.hi}) {
      // What lies next to infinity is the largest number.
      const double finite = std::isinf(end) && b.lo != 0 && std::isfinite(a.lo + a.hi)
                                ? std::copysign(type.largest(), end)
                                : end;
      const double least = std::copysign(type.smallest_normal() * type.ulp(), end);
      const bool underflows = end == 0 && (a.lo != 0 || a.hi != 0) && std::isfinite(b.lo + b.hi);
      if (end != 0) quotient.include(near(finite, node.fast ? kFastError : type.ulp(), type));
      if (underflows) quotient.include(Reals::exactly(least));
    }
    return quotient;
  }

  std::vector<Value> whole_row(int root) {
    std::vector<Value> terms;
    for (column_ = 0; column_ < views_.columns; ++column_) terms.push_back(at_element(root));
    return terms;
  }

  std::vector<Value> scan_row(const Node& node) {
    const std::vector<Value> first = whole_row(node.args[0]);
    const bool ignore_nan = workload_.ignore_nan;
    if (node.kind == Kind::kRank)
      return ranks(first, *nodes_[node.args[0]].type, ignore_nan, values_[node.args[1]].whole.lo);
    return running_totals(node, first, node.kind == Kind::kScan ? whole_row(node.args[1]) : first,
                          ignore_nan);
  }

  Value threshold_of_row(const Node& node) {
    const int weight = node.args[1], total = node.args[2];
    return threshold({whole_row(node.args[0]), whole_row(weight), values_[total], *node.type,
                      *nodes_[weight].type, *nodes_[total].type, workload_.ignore_nan});
  }

  Value reduce_row(const Node& node) {
    const int root = node.args[0];
    terms_.clear();
    for (column_ = 0; column_ < views_.columns; ++column_) {
      terms_.push_back(at_element(root));
      if (node.kind == Kind::kSum && nodes_[root].kind == Kind::kMul)
        allow_rescaling(nodes_[root], terms_.back().real);
    }
    const Format& type = *nodes_[root].type;
    const double extra_error = rescaling_error(root) + scaled_parts_error(node, type);
    return reduce({node.kind, type, workload_.ignore_nan, extra_error}, terms_);
  }

  // The parts of an atomic mean, or of a sum with alpha, are rounded even if the terms are whole.
  double scaled_parts_error(const Node& reducer, const Format& type) const {
    const bool blended = workload_.op->blends && workload_.scalars.end()[-2] != 1;
    const bool scaled = blended || &reducer != &nodes_[results_[0]];
    return atomic_ && scaled ? (2 + std::sqrt(views_.columns)) * type.ulp() : 0;
  }

  bool is_shifted_exponential(const Node& node) const {
    if (node.kind != Kind::kFunction || node.function != &exp_) return false;
    const Node& shifted = nodes_[node.args[0]];
    if (shifted.kind != Kind::kSub) return false;
    const Node& shift = nodes_[shifted.args[1]];
    return shift.kind == Kind::kMax && shift.args[0] == shifted.args[0];
  }

  // A sum of exp(v - max(v)) may be taken in one pass, and rescaled as the maximum rises.
  double rescaling_error(int term) const {
    return is_shifted_exponential(nodes_[term]) ? kRescalingUlps * nodes_[term].type->ulp() : 0;
  }

  // So may a sum of such a term times a weight. There a term that lies far down can count.
  void allow_rescaling(const Node& product, Reals& term) const {
    const Format& type = *product.type;
    for (const int side : {0, 1}) {
      const Node& factor = nodes_[product.args[side]];
      if (!is_shifted_exponential(factor)) continue;
      const Reals &gap = values_[factor.args[0]].real,
                  &weight = values_[product.args[1 - side]].real;
      const Reals& value = values_[nodes_[factor.args[0]].args[0]].real;
      if (!gap.has_numbers() || !weight.has_numbers() || (&gap == &weight && value.hi == -HUGE_VAL))
        return;
      const double size = std::max(-weight.lo, weight.hi);
      if (!(size * views_.columns < type.largest())) return void(term = Reals::anything());
      const double ulps = kRescalingUlps + 2 * std::min(-gap.lo, -std::log(type.smallest_normal()));
      const double slack = std::max(-term.lo, term.hi) * ulps * type.ulp() +
                           std::max(size, 1.0) * type.smallest_normal();
      term = {term.lo - slack, term.hi + slack, term.nan};
      return;
    }
  }

  static constexpr double kRescalingUlps = 16;
  const std::vector<Node>& nodes_;
  const std::vector<int>& stored_;
  const std::vector<int>& results_;
  const std::vector<std::vector<int>>& targets_;
  const tools::Workload& workload_;
  const Views& views_;
  const unsigned char* memory_;
  bool atomic_;
  const Function& exp_ = function_named("exp");
  std::vector<Value> values_, terms_;
  std::vector<std::vector<Value>> scanned_;  // of this row, for each scan
  std::vector<std::vector<int>> passes_;
  std::int64_t row_ = 0, column_ = 0;
};

}  // namespace

const ProgramText& text_of(const tools::Workload& workload) {
  const std::string signature = tools::signature_of(workload);
  for (const ProgramText* text = kPrograms; text->signature; ++text) {
    if (signature == text->signature) return *text;
  }
  throw std::runtime_error("the reference has no program for " + signature +
                           "; the library comes from another matrix");
}

Program program_of(const tools::Workload& workload) {
  return Program(text_of(workload), *workload.op);
}

Expectation run_reference(const Program& program, const tools::Workload& workload,
                          const Views& views, const tools::Bytes& memory, bool atomic) {
  return Interpreter(program, workload, views, memory, atomic).run();
}

}  // namespace tilewright::verifier
